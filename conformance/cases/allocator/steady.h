// Tells a leak from a cache, seeing the allocator only from outside. A cache stops growing; a leak
// grows in step with the work. So a round of work is repeated in epochs that double, until the
// memory in use has stopped growing or has clearly kept pace.
#ifndef BERTH_CONFORMANCE_CASES_ALLOCATOR_STEADY_H
#define BERTH_CONFORMANCE_CASES_ALLOCATOR_STEADY_H

#include "cases/allocator/contents.h"

typedef enum gauge {
    GAUGE_RESIDENT,
    GAUGE_MAPPED,
    GAUGE_DESCRIPTORS,
    GAUGE_HOST_BLOCKS,
    GAUGE_HELD, // by the allocator's own statistics
    GAUGE_COUNT,
} gauge;

typedef struct footprint {
    uint64_t gauges[GAUGE_COUNT]; // 0 for one that cannot be read
} footprint;

footprint measure_footprint(const allocator_fixture *t);

// As `hold`, for use in a round. An address that has not been seen before is an early sign of a
// leak that is still too small to measure, and keeps the rounds going. For one thread at a time.
held_block hold_in_round(const allocator_fixture *t, uint64_t size, uint64_t alignment);

// Makes the same calls each time, and frees all that it allocates.
typedef void steady_round(const allocator_fixture *t, void *context);

// Fails if the footprint keeps growing. `what` says what a round does.
void expect_steady(const allocator_fixture *t, const char *what, uint64_t least_rounds,
                   steady_round *round, void *context);

#endif
