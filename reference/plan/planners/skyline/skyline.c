// The methods that need no complete search: quick at any size, but they prove only the lower bound.
#include "plan/planners/builtins.h"
#include "plan/planners/search/solve.h"

// Without a deadline the work ends here, since later fills seldom help.
enum { MOST_PASSES = 100 };
#define MOST_WORK (BERTH_SEARCH_DEFAULT_WORK / 4)

static berth_status plan(void *self, const berth_plan_request *request, berth_plan_result *result,
                         berth_error *error) {
    (void)self;
    const unsigned methods = BERTH_METHOD_BIT(BERTH_METHOD_LARGEST_FIRST) |
                             BERTH_METHOD_BIT(BERTH_METHOD_FILL) |
                             BERTH_METHOD_BIT(BERTH_METHOD_PEAKS);
    berth_search_recipe recipe = {
        .toolkit = {.methods = methods},
        .work =
            berth_min(MOST_PASSES * BERTH_METHOD_WORK_PER_ITEM * request->buffer_count, MOST_WORK)};
    // Fills prove nothing, so they cannot go on until there is a proof.
    berth_plan_request limited = *request;
    limited.time_limit_seconds = request->time_limit_seconds > 0 ? request->time_limit_seconds : 0;
    return berth_solve(&limited, recipe, result, NULL, error);
}

const berth_planner_ops berth_skyline_planner = {
    .struct_size = sizeof(berth_planner_ops),
    .name = "skyline",
    .capabilities = berth_builtin_capabilities,
    .plan = plan,
};
