// A stable sort, so that ties fall the same way on every machine. To sort by several keys, sort by
// each in turn, the least important first.
#ifndef BERTH_CORE_SORT_H
#define BERTH_CORE_SORT_H

#include "berth/base.h"

typedef struct berth_keyed {
    uint64_t key;
    size_t index;
} berth_keyed;

// Sorts by rising key, in linear time. Returns false, with the items as they were, on exhaustion.
bool berth_sort(berth_keyed *items, size_t count);

// A key that orders as the signed time does.
static inline uint64_t berth_time_key(int64_t time) {
    return (uint64_t)time ^ (UINT64_C(1) << 63);
}

// A key that orders the largest value first.
static inline uint64_t berth_falling_key(uint64_t value) {
    return UINT64_MAX - value;
}

#endif
