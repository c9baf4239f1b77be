// The expected values of onert's and Arm NN's own unit tests.
#include "plan/tests/problems.h"

// A claim of the next buffer, or a release of an earlier one.
typedef struct call {
    uint64_t size_or_number;
    uint64_t offset;
    bool releases;
} call;

#define CLAIM(size, expected_offset)                                                               \
    { (size), (expected_offset), false }
#define RELEASE(number)                                                                            \
    { (number), 0, true }

static void check_calls(const char *planner, const call *calls, size_t count, uint64_t capacity) {
    berth_problem *problem = problem_of(NULL, 0);
    for (const call *next = calls; next < calls + count; ++next) {
        assert_ok(next->releases
                      ? berth_problem_release(problem, (size_t)next->size_or_number, &test_error)
                      : berth_problem_claim(problem, NULL, next->size_or_number, 1, &test_error));
    }
    berth_plan *plan = PLAN(problem, planner);
    const berth_placement *placement = berth_plan_describe(plan)->placements;
    for (const call *next = calls; next < calls + count; ++next) {
        if (!next->releases) {
            assert_int_equal(placement++->offset, next->offset);
        }
    }
    assert_int_equal(berth_plan_describe(plan)->arena_bytes, capacity);
    berth_plan_destroy(plan);
    berth_problem_destroy(problem);
}

static void onert_bump(void **state) {
    (void)state;
    static const call calls[] = {CLAIM(10, 0), CLAIM(20, 10), CLAIM(30, 30), RELEASE(0)};
    check_calls("Bump", calls, BERTH_COUNT_OF(calls), 60);
}

static void onert_first_fit(void **state) {
    (void)state;
    static const call calls[] = {
        CLAIM(10, 0),  CLAIM(20, 10), CLAIM(30, 30), RELEASE(0),    CLAIM(20, 60), CLAIM(5, 0),
        CLAIM(10, 80), CLAIM(5, 5),   RELEASE(2),    CLAIM(35, 90), CLAIM(10, 30), RELEASE(4),
        CLAIM(10, 40), CLAIM(10, 50), RELEASE(6),    RELEASE(1),    RELEASE(8),    RELEASE(9),
        RELEASE(10),   RELEASE(3),    RELEASE(5),    RELEASE(7),
    };
    check_calls("FirstFit", calls, BERTH_COUNT_OF(calls), 125);
}

static void an_empty_claim_evicts_nothing(void **state) {
    (void)state;
    static const call calls[] = {CLAIM(10, 0), CLAIM(0, 0), CLAIM(10, 10), RELEASE(0), RELEASE(1)};
    check_calls("FirstFit", calls, BERTH_COUNT_OF(calls), 20);
}

static void onert_wic(void **state) {
    (void)state;
    static const call calls[] = {
        CLAIM(20, 0),  CLAIM(5, 20),  RELEASE(0),    CLAIM(10, 0), RELEASE(1),
        CLAIM(10, 10), RELEASE(2),    CLAIM(10, 20), RELEASE(3),   CLAIM(20, 0),
        RELEASE(4),    CLAIM(20, 20), RELEASE(5),
    };
    check_calls("WIC", calls, BERTH_COUNT_OF(calls), 40);
}

static void check_bins(const char *planner, berth_problem *problem, const size_t *bins,
                       const uint64_t *sizes, size_t bin_count) {
    berth_plan *plan = PLAN(problem, planner);
    const berth_plan_info *info = berth_plan_describe(plan);
    assert_int_equal(info->arena_count, bin_count);
    assert_memory_equal(info->arena_sizes, sizes, bin_count * sizeof *sizes);
    for (size_t i = 0; i < info->buffer_count; ++i) {
        assert_true(info->placements[i].arena == bins[i] && info->placements[i].offset == 0);
    }
    berth_plan_destroy(plan);
    berth_problem_destroy(problem);
}

static void armnn_constant(void **state) {
    (void)state;
    check_bins("constant",
               PROBLEM({BUFFER(0, 3, 20)}, {BUFFER(2, 4, 10)}, {BUFFER(3, 6, 15)},
                       {BUFFER(5, 7, 20)}, {BUFFER(7, 9, 5)}),
               (size_t[]){0, 1, 2, 3, 4}, (uint64_t[]){20, 10, 15, 20, 5}, 5);
}

static void armnn_single_axis_on_fsrcnn(void **state) {
    (void)state;
    enum { TINY = 691200, SMALL = 1843200, MEDIUM = 2764800, LARGE = 7372800, COUNT = 14 };
    static const uint64_t sizes[COUNT] = {TINY,  LARGE, LARGE, SMALL, SMALL,  SMALL,  SMALL,
                                          SMALL, SMALL, LARGE, LARGE, MEDIUM, MEDIUM, MEDIUM};
    berth_buffer buffers[COUNT];
    for (int64_t i = 0; i < COUNT; ++i) {
        buffers[i] = (berth_buffer){BUFFER(i, 2 * i + 2, sizes[i])};
    }
    berth_problem *problem = problem_of(buffers, COUNT);
    uint64_t bound = 0;
    assert_ok(berth_problem_lower_bound(problem, &bound, NULL, &test_error));
    assert_int_equal(bound, 28569600);
    check_bins("single-axis", problem, (size_t[]){1, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4},
               (uint64_t[]){LARGE, LARGE, MEDIUM, MEDIUM, MEDIUM, SMALL, SMALL, SMALL}, 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(onert_bump),
        leak_checked_test(onert_first_fit),
        leak_checked_test(an_empty_claim_evicts_nothing),
        leak_checked_test(onert_wic),
        leak_checked_test(armnn_constant),
        leak_checked_test(armnn_single_axis_on_fsrcnn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
