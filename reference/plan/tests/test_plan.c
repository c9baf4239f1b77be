// What berth_plan_create does around a planner.
#include "plan/tests/problems.h"

#include "core/fail.h"

// A planner that puts everything at offset 0 and says what the test tells it to.
typedef struct script {
    berth_status status;
    size_t arena_count;
    uint64_t proved_bound;
    berth_plan_request seen;
} script;

static uint32_t no_capabilities(void *self) {
    (void)self;
    return 0;
}

static berth_status follow_script(void *self, const berth_plan_request *request,
                                  berth_plan_result *result, berth_error *error) {
    (void)error;
    script *lines = self;
    lines->seen = *request;
    result->arena_sizes[0] = 10;
    result->arena_count = lines->arena_count;
    result->proved_bound = lines->proved_bound;
    return lines->status;
}

// Plans and destroys the problem. Only the numbers in `*out_info` stay valid.
static berth_status run_script(script *lines, berth_problem *problem, berth_plan_options options,
                               berth_plan_info *out_info) {
    berth_planner_ops ops = {sizeof ops, "scripted", NULL, NULL, no_capabilities, follow_script};
    berth_open_options open = {.struct_size = sizeof open, .user_data = lines};
    berth_planner *planner = NULL;
    berth_plan *plan = NULL;
    options.struct_size = sizeof options;
    assert_ok(berth_planner_open(&ops, &open, &planner, &test_error));
    assert_ptr_equal(berth_planner_unwrap(planner).self, lines);
    berth_status status = berth_plan_create(problem, planner, &options, &plan, &test_error);
    if (status == BERTH_OK) {
        *out_info = *berth_plan_describe(plan);
    }
    berth_plan_destroy(plan);
    berth_planner_release(planner);
    berth_problem_destroy(problem);
    return status;
}

static void a_faulty_planner_never_gives_a_bad_plan(void **state) {
    (void)state;
    static const struct {
        script lines;
        berth_buffer second;
        berth_status status;
        const char *message;
    } faults[] = {
        {{.arena_count = 1},
         {BUFFER(0, 1, 4)},
         BERTH_INVALID_PLAN,
         "'scripted' made an invalid plan: buffers"},
        {{.arena_count = 1}, {BUFFER(1, 2, 11)}, BERTH_INVALID_PLAN, "past the 10 bytes"},
        {{.arena_count = 4}, {BUFFER(1, 2, 4)}, BERTH_INVALID_PLAN, "4 arenas"},
        {{.arena_count = 1, .proved_bound = 11},
         {BUFFER(1, 2, 4)},
         BERTH_INVALID_PLAN,
         "no plan is below 11"},
        {{.status = BERTH_SYSTEM_ERROR},
         {BUFFER(1, 2, 4)},
         BERTH_SYSTEM_ERROR,
         "scripted: system error"},
        {{.arena_count = 1}, {BUFFER(1, 2, 4), PINNED_AT(0)}, BERTH_UNSUPPORTED, "pinned offsets"},
    };
    for (size_t i = 0; i < BERTH_COUNT_OF(faults); ++i) {
        script lines = faults[i].lines;
        berth_plan_info info;
        assert_fails(run_script(&lines, PROBLEM({BUFFER(0, 1, 4)}, faults[i].second),
                                (berth_plan_options){0}, &info),
                     faults[i].status, faults[i].message);
    }
}

static void outcomes_claim_only_what_is_proved(void **state) {
    (void)state;
    static const struct {
        script lines;
        uint64_t capacity;
        berth_plan_outcome outcome;
        bool optimal;
    } runs[] = {
        {{.arena_count = 1}, 10, BERTH_PLAN_OK, false},
        {{.arena_count = 1, .proved_bound = 10}, 10, BERTH_PLAN_OK, true},
        {{.arena_count = 1}, 9, BERTH_PLAN_NOT_FOUND, false},
        {{.arena_count = 0}, 9, BERTH_PLAN_NOT_FOUND, false},
        {{.arena_count = 0, .proved_bound = 10}, 9, BERTH_PLAN_INFEASIBLE, false},
        {{.arena_count = 1}, 3, BERTH_PLAN_INFEASIBLE, false},
    };
    for (size_t i = 0; i < BERTH_COUNT_OF(runs); ++i) {
        script lines = runs[i].lines;
        berth_plan_info info = {0};
        berth_plan_options options = {
            .has_capacity = true, .capacity = runs[i].capacity, .time_limit_seconds = 100};
        assert_ok(run_script(&lines, PROBLEM({BUFFER(0, 1, 4)}), options, &info));
        assert_int_equal(info.outcome, runs[i].outcome);
        assert_int_equal(info.optimal, runs[i].optimal);
        assert_int_equal(info.lower_bound, 4);
        assert_true(lines.seen.capacity == runs[i].capacity && lines.seen.thread_count == 1);
        assert_true(lines.seen.time_limit_seconds > 0 && lines.seen.time_limit_seconds <= 100);
    }
}

static void impossible_pins_are_infeasible(void **state) {
    (void)state;
    berth_problem *problem = PROBLEM({BUFFER(0, 2, 8), PINNED_AT(0)}, {BUFFER(0, 9, 1)},
                                     {BUFFER(1, 3, 8), PINNED_AT(7)});
    berth_plan *plan = PLAN(problem, "wic");
    const berth_plan_info *info = berth_plan_describe(plan);
    assert_true(info->outcome == BERTH_PLAN_INFEASIBLE && !info->placements);
    assert_contains(info->reason, "'0' and '2' clash at time 1");
    berth_plan_destroy(plan);
    berth_problem_destroy(problem);
}

static void bins_lie_end_to_end_at_their_alignments(void **state) {
    (void)state;
    berth_problem *problem =
        PROBLEM({BUFFER(0, 1, 5), .alignment = 3}, {BUFFER(0, 1, 2), .alignment = 4});
    berth_plan *bins = PLAN(problem, "constant");
    berth_plan *joined = plan_with(problem, "constant", (berth_plan_options){.one_arena = true});
    assert_int_equal(berth_plan_describe(bins)->arena_count, 2);
    assert_int_equal(berth_plan_describe(bins)->arena_bytes, 7);
    const berth_plan_info *info = berth_plan_describe(joined);
    assert_true(info->arena_count == 1 && info->arena_bytes == 10);
    assert_true(info->placements[1].offset == 8 && info->arena_alignments[0] == 12);
    berth_plan_destroy(bins);
    berth_plan_destroy(joined);
    berth_problem_destroy(problem);
}

static void arenas_past_64_bits_are_errors(void **state) {
    (void)state;
    const uint64_t half = UINT64_C(1) << 63;
    berth_problem *problem = PROBLEM({BUFFER(0, 1, half + 1)}, {BUFFER(0, 1, 1), .alignment = half},
                                     {BUFFER(1, 2, half)});
    static const char *const names[] = {"bump", "first-fit", "best-fit", "constant", "single-axis"};
    for (size_t i = 0; i < BERTH_COUNT_OF(names); ++i) {
        berth_planner *planner = NULL;
        berth_plan *plan = NULL;
        berth_plan_options options = {.struct_size = sizeof options, .one_arena = i != 3};
        assert_ok(berth_planner_open_by_name(names[i], &planner, &test_error));
        assert_fails(berth_plan_create(problem, planner, &options, &plan, &test_error),
                     BERTH_OVERFLOW, "overflows 64 bits");
        berth_planner_release(planner);
    }
    berth_problem_destroy(problem);
}

static void planners_are_found_under_their_upstream_names(void **state) {
    (void)state;
    static const char *const names[][2] = {{"FirstFit", "first-fit"},
                                           {"WIC", "wic"},
                                           {"bUMP", "bump"},
                                           {"TFLM_greedy", "tflm-greedy"},
                                           {"ConstantMemoryStrategy", "constant"},
                                           {"SingleAxisPriorityList", "single-axis"}};
    berth_planner *planner = NULL;
    for (size_t i = 0; i < BERTH_COUNT_OF(names); ++i) {
        assert_ok(berth_planner_open_by_name(names[i][0], &planner, &test_error));
        assert_string_equal(berth_planner_name(planner), names[i][1]);
        assert_int_equal(!!(berth_planner_capabilities(planner) & BERTH_PLANNER_SINGLE_AXIS),
                         i >= 4);
        berth_planner_release(planner);
    }
    assert_fails(berth_planner_open_by_name("wicked", &planner, &test_error), BERTH_NOT_FOUND,
                 "'wicked'; the planners are bump, first-fit, wic");
    assert_fails(berth_planner_open_by_name(NULL, &planner, &test_error), BERTH_NOT_FOUND,
                 "unknown");
}

static berth_status plan_with_each_kind(void *problem) {
    static const char *const names[] = {"bump", "single-axis", "best-fit"};
    for (size_t i = 0; i < BERTH_COUNT_OF(names); ++i) {
        berth_planner *planner = NULL;
        berth_plan *plan = NULL;
        BERTH_TRY(berth_planner_open_by_name(names[i], &planner, NULL));
        berth_status status = berth_plan_create(problem, planner, NULL, &plan, NULL);
        assert_true(status != BERTH_OK || berth_plan_describe(plan)->outcome == BERTH_PLAN_OK);
        berth_plan_destroy(plan);
        berth_planner_release(planner);
        BERTH_TRY(status);
    }
    return BERTH_OK;
}

static void every_host_allocation_may_fail(void **state) {
    (void)state;
    berth_problem *problem = random_problem(&(berth_random){4}, 90, true);
    testing_fail_each_allocation(plan_with_each_kind, problem);
    berth_problem_destroy(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(a_faulty_planner_never_gives_a_bad_plan),
        leak_checked_test(outcomes_claim_only_what_is_proved),
        leak_checked_test(impossible_pins_are_infeasible),
        leak_checked_test(bins_lie_end_to_end_at_their_alignments),
        leak_checked_test(arenas_past_64_bits_are_errors),
        leak_checked_test(planners_are_found_under_their_upstream_names),
        leak_checked_test(every_host_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
