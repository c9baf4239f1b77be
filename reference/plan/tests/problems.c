#include "plan/tests/problems.h"

berth_problem *problem_of(const berth_buffer *buffers, size_t count) {
    berth_problem *problem = NULL;
    assert_ok(berth_problem_create(&problem, &test_error));
    for (size_t i = 0; i < count; ++i) {
        assert_ok(berth_problem_add(problem, NULL, &buffers[i], &test_error));
    }
    return problem;
}

static void add_with_features(berth_problem *problem, berth_random *random, berth_buffer buffer) {
    size_t count = berth_problem_count(problem);
    berth_gap gap = {buffer.lower, buffer.upper - 1, 0, berth_random_below(random, buffer.size)};
    switch (berth_random_below(random, 6)) {
    case 0:
        buffer.alignment = berth_random_between(random, 2, 8);
        break;
    case 1:
        buffer.gaps = &gap;
        buffer.gap_count = 1;
        break;
    case 2:
        buffer.pinned = true;
        buffer.pinned_offset = 13 * count; // above every earlier pin, since sizes stay below 13
        break;
    case 3:
        buffer.upper = buffer.lower;
        break;
    case 4:
        if (count > 0) {
            uint64_t room = berth_problem_buffer(problem, count - 1).size;
            buffer.size = room / 2;
            assert_ok(
                berth_problem_add_alias(problem, NULL, &buffer, count - 1, room / 3, &test_error));
            return;
        }
        break;
    default:
        break;
    }
    assert_ok(berth_problem_add(problem, NULL, &buffer, &test_error));
}

berth_problem *random_problem(berth_random *random, size_t count, bool features) {
    berth_problem *problem = problem_of(NULL, 0);
    uint64_t horizon = berth_random_between(random, 1, 2 * count + 1);
    for (size_t i = 0; i < count; ++i) {
        berth_buffer buffer = {.lower = (int64_t)berth_random_below(random, horizon) - 3};
        buffer.upper = buffer.lower + (int64_t)berth_random_between(random, 1, horizon);
        buffer.size = berth_random_below(random, 13);
        if (features) {
            add_with_features(problem, random, buffer);
        } else {
            assert_ok(berth_problem_add(problem, NULL, &buffer, &test_error));
        }
    }
    return problem;
}

berth_plan *plan_with(const berth_problem *problem, const char *planner_name,
                      berth_plan_options options) {
    berth_planner *planner = NULL;
    berth_plan *plan = NULL;
    options.struct_size = sizeof options;
    assert_ok(berth_planner_open_by_name(planner_name, &planner, &test_error));
    assert_ok(berth_plan_create(problem, planner, &options, &plan, &test_error));
    berth_planner_release(planner);
    return plan;
}
