// Which cases a run has.
#ifndef BERTH_CONFORMANCE_RUNNER_SELECT_H
#define BERTH_CONFORMANCE_RUNNER_SELECT_H

#include "runner/run.h"

// Adds a result that has not run for each case of each target, in a fixed order, if its id or its
// requirement matches one of the run's filters or there are none. `targets` must outlive the
// results.
void select_cases(const target_list *targets, run *plan);

// Keeps every Nth result, as the run's shard says.
void select_shard(run *plan);

// The groups in the order in which they run, ending in NULL.
extern const char *const select_groups[];

// Whether a glob matches the result's id or its requirement.
bool select_matches(const char *glob, const result *one);

#endif
