// Time, for limits and reports.
#ifndef BERTH_CORE_CLOCK_H
#define BERTH_CORE_CLOCK_H

#include <time.h>

// Seconds on a clock that never goes back.
static inline double berth_clock_seconds(void) {
    struct timespec now = {0, 0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// What remains of a time limit, as a time limit: never 0 or less, which have meanings of their own.
static inline double berth_remaining_limit(double seconds_left) {
    const double shortest = 1e-6;
    return seconds_left > shortest ? seconds_left : shortest;
}

#endif
