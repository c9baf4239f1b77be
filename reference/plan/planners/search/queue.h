// A priority queue that gives the lowest key first, and among equal keys the lowest index. A zeroed
// queue is empty. `entries[0]` is the next to leave.
#ifndef BERTH_SEARCH_QUEUE_H
#define BERTH_SEARCH_QUEUE_H

#include "core/sort.h"

typedef struct berth_queue {
    berth_keyed *entries;
    size_t count;
    size_t capacity;
} berth_queue;

// Returns false, changing nothing, on exhaustion.
bool berth_queue_push(berth_queue *queue, uint64_t key, size_t index);

// The queue must not be empty.
berth_keyed berth_queue_pop(berth_queue *queue);

// Frees the queue's memory and leaves it empty.
void berth_queue_clear(berth_queue *queue);

#endif
