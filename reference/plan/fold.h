// A problem as planners see it: each family of aliases folded into one buffer.
#ifndef BERTH_PLAN_FOLD_H
#define BERTH_PLAN_FOLD_H

#include "berth/problem.h"

// Borrows the problem's gaps, so the problem must outlive it unchanged.
typedef struct berth_folded {
    const berth_problem *problem;
    berth_buffer *buffers; // first those that are alive at some time, in the problem's order
    size_t *numbers;       // each buffer's number in the problem
    size_t alive_count;
    size_t count; // with those that are never alive
} berth_folded;

// On failure there is nothing to clear.
berth_status berth_fold(const berth_problem *problem, berth_folded *out_folded, berth_error *error);

void berth_folded_clear(berth_folded *folded);

#endif
