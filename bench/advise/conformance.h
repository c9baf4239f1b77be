// Asks the berth-conform beside this program for its verdict on a target.
#ifndef BERTH_BENCH_ADVISE_CONFORMANCE_H
#define BERTH_BENCH_ADVISE_CONFORMANCE_H

#include "berth/status.h"

typedef enum conformance {
    CONFORMANCE_UNCHECKED, // also when it could not run, or not finish in time
    CONFORMANCE_PASSED,
    CONFORMANCE_FAILED,
} conformance;

// Unless it passed, the message of `out_cause` says why not. `device` may be NULL.
conformance conformance_check(const char *target_text, const char *device, double seconds,
                              berth_error *out_cause);

#endif
