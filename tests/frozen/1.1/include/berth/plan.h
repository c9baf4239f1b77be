// A plan: an arena and an offset for each buffer of a problem. It never changes once made, so any
// thread may read it, and it does not refer to its problem or its planner.
#ifndef BERTH_PLAN_H
#define BERTH_PLAN_H

#include "berth/planner.h"
#include "berth/problem.h"

BERTH_BEGIN_DECLS

typedef struct berth_plan berth_plan;

// A NULL pointer to these means the defaults. berth_plan_request explains the fields.
typedef struct berth_plan_options {
    size_t struct_size;
    bool has_capacity;
    bool one_arena; // lay the planner's arenas end to end, each at its own alignment
    uint64_t capacity;
    double time_limit_seconds;
    uint64_t seed;
    size_t thread_count;
    berth_plan_progress progress;
    void *progress_data;
} berth_plan_options;

typedef enum berth_plan_outcome {
    BERTH_PLAN_OK = 0,
    BERTH_PLAN_INFEASIBLE = 1, // proved: no plan meets the capacity and the pins
    BERTH_PLAN_NOT_FOUND = 2,  // this planner found none that does
} berth_plan_outcome;

// Unless the outcome is BERTH_PLAN_OK, the plan is either above the capacity or absent. When it is
// absent `arena_count` is 0 and the arrays are NULL.
typedef struct berth_plan_info {
    size_t struct_size;
    berth_plan_outcome outcome;
    bool optimal;                      // proved: no plan is smaller
    const char *reason;                // why the outcome is not BERTH_PLAN_OK; else empty
    uint64_t arena_bytes;              // all the arenas together
    uint64_t lower_bound;              // as berth_problem_lower_bound
    uint64_t proved_bound;             // the lower bound, raised by the pins and by the planner
    size_t buffer_count;               // the problem's, aliases included
    const berth_placement *placements; // in the problem's order
    size_t arena_count;
    const uint64_t *arena_sizes;
    const uint64_t *arena_alignments; // each arena's address must be a multiple; 0 if past 64 bits
} berth_plan_info;

// Folds the aliases, runs the planner and validates its answer, so a faulty planner gives
// BERTH_INVALID_PLAN and never a bad plan. Not fitting is an outcome, not a failure.
BERTH_API berth_status berth_plan_create(const berth_problem *problem, berth_planner *planner,
                                         const berth_plan_options *options, berth_plan **out_plan,
                                         berth_error *error);

BERTH_API void berth_plan_destroy(berth_plan *plan);

// Lives as long as the plan.
BERTH_API const berth_plan_info *berth_plan_describe(const berth_plan *plan);

BERTH_END_DECLS

#endif
