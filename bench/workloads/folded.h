// What passes between libberth and a planner's table, so that the table can be timed alone and
// still be held to libberth's rules. Both calls plan with a stand-in for `like`, which has its name
// and capabilities; NULL stands for a planner that can do everything.
#ifndef BERTH_BENCH_WORKLOADS_FOLDED_H
#define BERTH_BENCH_WORKLOADS_FOLDED_H

#include "berth/plan.h"

// A problem as a planner receives it, with aliases folded into their bases.
typedef struct folded_problem {
    berth_buffer *buffers;
    size_t count;
    berth_gap *gaps; // of all the buffers
} folded_problem;

// BERTH_UNSUPPORTED if the problem needs a capability that the planner lacks.
berth_status folded_capture(const berth_problem *problem, const berth_planner *like,
                            folded_problem *out_folded, berth_error *error);

void folded_clear(folded_problem *folded);

// Makes the plan, in one arena, from a planner's answer to the captured problem. A faulty answer is
// BERTH_INVALID_PLAN.
berth_status folded_accept(const berth_problem *problem, const berth_planner *like,
                           const berth_plan_result *answer, berth_plan **out_plan,
                           berth_error *error);

#endif
