// Turns a failure into something to act on: a small input, a saved file and commands to run.
#ifndef BERTH_CONFORMANCE_RUNNER_EXPLAIN_H
#define BERTH_CONFORMANCE_RUNNER_EXPLAIN_H

#include "runner/run.h"

// Shrinks the failures' inputs for about `shrink_seconds` in all, the smallest first, and saves
// every one in `folder`, which is made if need be.
void explain_failures(run *results, const char *folder, double shrink_seconds);

#endif
