// Makes a failing input as small as it can be while it still fails.
#ifndef BERTH_CONFORMANCE_RUNNER_SHRINK_H
#define BERTH_CONFORMANCE_RUNNER_SHRINK_H

#include "runner/saved_input.h"

// Whether the candidate fails as the original did.
typedef bool (*shrink_test)(void *context, const saved_input *candidate);

// Drops rows of `input`, then moves its numbers towards 0. Returns true if it came to an input
// that none of its steps can shrink, and false if berth_clock_seconds passed `deadline` first.
bool shrink(saved_input *input, shrink_test still_fails, void *context, double deadline);

#endif
