// Measures a head against a base until each row is either cleared or convicted.
#ifndef BERTH_BENCH_GATE_TRIAL_H
#define BERTH_BENCH_GATE_TRIAL_H

#include "compare/comparison.h"
#include "driver/repetition.h"

enum { BASE, HEAD, SIDE_COUNT };

typedef struct trial {
    job_list jobs[SIDE_COUNT];
    result_set results[SIDE_COUNT];
    comparison_rules rules;
    double timeout_seconds;
} trial;

// Fills the results, which must outlive the comparison.
comparison trial_hold(trial *self);

#endif
