// Searches that run side by side.
#include <pthread.h>

#include "plan/planners/search/tests/samples.h"

static sample problem;

static void the_winner_does_not_depend_on_scheduling(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 4; ++seed) {
        uint64_t height = sample_tiled(&problem, &(berth_random){seed}, 70, 0);
        berth_plan_options options = {.thread_count = 4};
        sample_result first = sample_plan(problem.buffers, problem.count, "auto", options);
        assert_int_equal(first.bytes, height);
        for (int again = 0; again < 3; ++again) {
            sample_result next = sample_plan(problem.buffers, problem.count, "auto", options);
            assert_int_equal(next.fingerprint, first.fingerprint);
        }
    }
}

static void more_threads_find_smaller_plans(void **state) {
    (void)state;
    uint64_t improved = 0;
    for (uint64_t seed = 0; seed < 4; ++seed) {
        sample_crowded(&problem, &(berth_random){seed}, 150, 100000, 0);
        uint64_t bytes[2];
        for (size_t i = 0; i < 2; ++i) {
            berth_plan_options options = {.thread_count = i == 0 ? 1 : 6};
            bytes[i] = sample_plan(problem.buffers, problem.count, "skyline", options).bytes;
        }
        assert_true(bytes[1] <= bytes[0]);
        improved += bytes[1] < bytes[0];
    }
    assert_true(improved > 0);
}

typedef struct listener {
    pthread_t caller;
    unsigned calls_left;
    bool called_elsewhere;
} listener;

static bool listen_briefly(void *user_data, uint64_t best_bytes, uint64_t proved_bound) {
    (void)best_bytes, (void)proved_bound;
    listener *heard = user_data;
    heard->called_elsewhere |= !pthread_equal(pthread_self(), heard->caller);
    return --heard->calls_left > 0;
}

static void the_callers_thread_reports_and_can_stop_them_all(void **state) {
    (void)state;
    sample_crowded(&problem, &(berth_random){1}, 300, 100000, 0);
    listener heard = {pthread_self(), 10, false};
    berth_plan_options options = {.thread_count = 3,
                                  .time_limit_seconds = BERTH_NO_TIME_LIMIT,
                                  .progress = listen_briefly,
                                  .progress_data = &heard};
    assert_false(sample_plan(problem.buffers, problem.count, "exact", options).optimal);
    assert_int_equal(heard.calls_left, 0);
    assert_false(heard.called_elsewhere);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_winner_does_not_depend_on_scheduling),
        cmocka_unit_test(more_threads_find_smaller_plans),
        cmocka_unit_test(the_callers_thread_reports_and_can_stop_them_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
