// A stranger's program: plans two buffers that can share memory, and prints the arena's size.
#include <stdio.h>

#include <berth/plan.h>

int main(void) {
    berth_error error;
    berth_problem *problem = NULL;
    berth_planner *planner = NULL;
    berth_plan *plan = NULL;
    berth_buffer first = {.lower = 0, .upper = 1, .size = 100};
    berth_buffer second = {.lower = 1, .upper = 2, .size = 60};
    bool failed = berth_problem_create(&problem, &error) ||
                  berth_problem_add(problem, "first", &first, &error) ||
                  berth_problem_add(problem, "second", &second, &error) ||
                  berth_planner_open_by_name("auto", &planner, &error) ||
                  berth_plan_create(problem, planner, NULL, &plan, &error);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        printf("%llu\n", (unsigned long long)berth_plan_describe(plan)->arena_bytes);
    }
    berth_plan_destroy(plan);
    berth_planner_release(planner);
    berth_problem_destroy(problem);
    return failed;
}
