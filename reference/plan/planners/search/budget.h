// When to stop. Effort is counted in work: steps of the algorithms, weighted so that one takes
// about a nanosecond on a desktop processor. Unlike time, it is the same on every machine.
#ifndef BERTH_SEARCH_BUDGET_H
#define BERTH_SEARCH_BUDGET_H

#include <pthread.h>

#include "berth/planner_ops.h"

#define BERTH_SEARCH_WORK_PER_MILLISECOND UINT64_C(1000000)

// What the threads that work on one request share.
typedef struct berth_search_race {
    const berth_plan_request *request;
    double deadline;      // on berth_clock_seconds; 0 for none
    pthread_mutex_t lock; // guards the rest
    uint64_t work_limit;  // for each thread
    uint64_t best_bytes;
    uint64_t proved_bound;
    bool interrupted;
} berth_search_race;

// One thread's account.
typedef struct berth_budget {
    berth_search_race *race;
    bool reports; // this is the caller's thread, which alone calls the progress function
    uint64_t spent;
    uint64_t next_check;
    bool stopped;
    bool interrupted; // stopped by the clock or the caller, and not by the work limit
} berth_budget;

// `default_work` applies if the request leaves the limit to the planner.
void berth_search_race_start(berth_search_race *race, const berth_plan_request *request,
                             uint64_t default_work);
void berth_search_race_end(berth_search_race *race);

// Consults the clock, the other threads and the caller. Returns whether to go on.
bool berth_budget_check(berth_budget *budget);

// Whether to go on. Cheap enough for an inner loop.
static inline bool berth_budget_remains(berth_budget *budget) {
    return budget->spent < budget->next_check || berth_budget_check(budget);
}

// About how much work there is time for in all: `default_work`, unless there is a deadline.
uint64_t berth_budget_expected_work(const berth_budget *budget, uint64_t default_work);

// Offers figures for the progress function.
void berth_budget_publish(berth_budget *budget, uint64_t best_bytes, uint64_t proved_bound);

// This thread has the answer. The others stop once they have done as much work, and not at once,
// so that the winner does not depend on how threads are scheduled.
void berth_budget_finish(berth_budget *budget);

#endif
