// A problem as calls in time order: at one time releases come first, then claims in row order.
#ifndef BERTH_BENCH_SUITES_EVENTS_H
#define BERTH_BENCH_SUITES_EVENTS_H

#include "berth/problem.h"

typedef struct event {
    uint64_t size;
    uint32_t buffer;
    bool release;
} event;

// Two events for each buffer, all of which must have `lower < upper`. Free with berth_heap_free.
event *events_of(const berth_problem *problem);

#endif
