// Failures that are worded alike, and so probably have one cause.
#ifndef BERTH_CONFORMANCE_RUNNER_ALIKE_H
#define BERTH_CONFORMANCE_RUNNER_ALIKE_H

#include "runner/run.h"

// A hash of a message's longer words, without the numbers, units and paths that vary with an input.
uint64_t alike_wording(const char *message);

typedef struct alike_group {
    uint64_t wording; // of the first line of each message
    size_t count;
    const result *example; // has the shortest first line, which is usually the simplest case's
} alike_group;

// Groups the failures of one target. The largest group is first, and equal ones keep the order of
// the run. Free the array with berth_heap_free.
alike_group *alike_failures(const run *results, const char *target_name, size_t *out_count);

#endif
