// The tables of the built-in planners.
#ifndef BERTH_PLAN_PLANNERS_BUILTINS_H
#define BERTH_PLAN_PLANNERS_BUILTINS_H

#include "berth/planner_ops.h"

extern const berth_planner_ops berth_bump_planner;
extern const berth_planner_ops berth_first_fit_planner;
extern const berth_planner_ops berth_wic_planner;
extern const berth_planner_ops berth_constant_planner;
extern const berth_planner_ops berth_single_axis_planner;
extern const berth_planner_ops berth_tflm_greedy_planner;
extern const berth_planner_ops berth_best_fit_planner;
extern const berth_planner_ops berth_skyline_planner;
extern const berth_planner_ops berth_exact_planner;
extern const berth_planner_ops berth_auto_planner;

// What every built-in planner declares, as the `capabilities` entry of its table.
uint32_t berth_builtin_capabilities(void *self);

// The same, with BERTH_PLANNER_SINGLE_AXIS.
uint32_t berth_builtin_bin_capabilities(void *self);

#endif
