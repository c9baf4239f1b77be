// The smallest plan of the other built-in planners.
#include "core/fail.h"
#include "core/heap.h"
#include "plan/planners/builtins.h"

static berth_status plan(void *self, const berth_plan_request *request, berth_plan_result *result,
                         berth_error *error) {
    static const berth_planner_ops *const candidates[] = {
        &berth_first_fit_planner, &berth_wic_planner, &berth_tflm_greedy_planner,
        &berth_best_fit_planner, NULL};
    const berth_planner_ops *best = NULL;
    uint64_t best_bytes = 0;
    for (const berth_planner_ops *const *ops = candidates; *ops; ++ops) {
        result->arena_sizes[0] = 0;
        BERTH_TRY((*ops)->plan(self, request, result, error));
        if (!best || result->arena_sizes[0] < best_bytes) {
            best = *ops;
            best_bytes = result->arena_sizes[0];
        }
    }
    result->arena_sizes[0] = 0;
    return best->plan(self, request, result, error);
}

const berth_planner_ops berth_auto_planner = {
    .struct_size = sizeof(berth_planner_ops),
    .name = "auto",
    .capabilities = berth_builtin_capabilities,
    .plan = plan,
};
