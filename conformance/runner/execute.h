// Runs cases, each in a fork of this process, which has loaded nothing of any target.
#ifndef BERTH_CONFORMANCE_RUNNER_EXECUTE_H
#define BERTH_CONFORMANCE_RUNNER_EXECUTE_H

#include "runner/run.h"

enum { MOST_JOBS = 256 };

// Fills in every result, running at most `jobs` cases at a time. With `replay`, each gets that
// input. It fails only if no process can be started.
berth_status execute_all(run *plan, size_t jobs, const saved_input *replay, berth_error *error);

// Runs the case of `original` again on one input. The caller clears `out_attempt`.
berth_status execute_again(const run *plan, const result *original, const saved_input *input,
                           double timeout_seconds, result *out_attempt, berth_error *error);

#endif
