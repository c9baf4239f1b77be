// The parts of berth_planner_ops that a CSV file cannot carry.
#include <stdatomic.h>

#include "cases/allocator/steady.h"
#include "cases/planner/fixture.h"

enum { TILING_HEIGHT = 1 << 12, THREAD_COUNT = 4 };

// For a search that has no reason to stop.
static const double brief_seconds = 0.02;
static const char requests[] = "the rest of a request";
static const recipe modest = {.count = 40, .horizon = 15, .longest = 6, .largest = 1000};

// The highest buffer is one that is easily left out of the total.
CASE(planner, arena__covers_a_brief_peak, "PLAN-7") {
    needs_table("the arena's size");
    for (int64_t peak = 0; peak < 6; ++peak) {
        for (int64_t step = 0; step < 6; ++step) {
            add_row(t, step, step + 2, 1000);
        }
        add_row(t, peak, peak + 1, peak % 2 ? 1 : 100001);
        check_plan(t);
    }
}

CASE(planner, arena__covers_padding_and_pins, "PLAN-7") {
    needs_table("the arena's size");
    for (uint64_t round = rounds(0, 20); round > 0; --round) {
        add_random(t, modest);
        if (claims(t, FEATURE_ALIGNMENT)) {
            align_at_random(t, 0, 4096);
        }
        if (claims(t, FEATURE_PINNED)) {
            pin_at_random(t, 0, 5, 1 << 20);
        }
        check_plan(t);
    }
}

// The same count, total and lifetimes, so that only a close look tells the problems apart.
static void test_variations(planner_fixture *t, const planner_row *rows, size_t count) {
    planner_row *varied = case_scratch(count, sizeof *varied);
    for (size_t shift = 0; shift < 3; ++shift) {
        for (size_t i = 0; i < count; ++i) {
            varied[i] = rows[i];
            varied[i].size = rows[(i + shift) % count].size;
        }
        require_valid_plan(&t->ask, varied, count);
    }
    for (size_t i = 0; i < count; ++i) {
        varied[i].lower = rows[count - 1 - i].lower;
        varied[i].upper = rows[count - 1 - i].upper;
    }
    require_valid_plan(&t->ask, varied, count);
}

CASE(planner, reuse__similar_problems, "PLAN-13") {
    add_random(t, modest);
    check_with(t, test_variations);
}

static void test_prefixes(planner_fixture *t, const planner_row *rows, size_t count) {
    require_valid_plan(&t->ask, rows, count / 4);
    require_valid_plan(&t->ask, rows, count);
    require_valid_plan(&t->ask, rows, count / 2);
}

CASE(planner, reuse__growing_and_shrinking_problems, "PLAN-13") {
    add_random(t, modest);
    check_with(t, test_prefixes);
}

CASE(planner, reuse__second_instance, "PLAN-13") {
    needs_table("instances");
    berth_planner *second = case_open_planner();
    add_random(t, modest);
    check_and_keep(t);
    berth_planner_release(t->planner);
    t->planner = second;
    t->ask.planner = berth_planner_unwrap(second);
    reverse_rows(t);
    check_plan(t);
}

static void add_gaps(planner_fixture *t, bool windows) {
    for (planner_row *row = t->rows; row < t->rows + t->count; ++row) {
        if (one_in(2)) {
            row->gap.lower = time_between(row->lower, row->upper - 1);
            row->gap.upper = time_between(row->gap.lower + 1, row->upper);
            row->gap.window_lower = windows ? between(0, row->size) : 0;
            row->gap.window_upper = windows ? between(row->gap.window_lower, row->size) : 0;
        }
    }
}

CASE(planner, gaps__buffer_returns_after_its_gap, "PLAN-14") {
    needs_table("gaps and hints");
    for (uint64_t round = rounds(0, 20); round > 0; --round) {
        add_random(t, modest);
        add_gaps(t, false);
        check_plan(t);
    }
}

CASE(planner, gaps__window_stays_held, "PLAN-14") {
    needs_table("gaps and hints");
    for (uint64_t round = rounds(0, 20); round > 0; --round) {
        add_random(t, modest);
        add_gaps(t, true);
        if (claims(t, FEATURE_PINNED) && round % 2) {
            pin_at_random(t, 0, 20, 2000);
        }
        check_plan(t);
    }
}

CASE(planner, hints__may_clash, "PLAN-15") {
    needs_table("gaps and hints");
    for (uint64_t round = rounds(0, 10); round > 0; --round) {
        add_random(t, modest);
        if (claims(t, FEATURE_ALIGNMENT)) {
            align_at_random(t, 0, 64);
        }
        for (size_t i = 0; i < t->count; ++i) {
            t->rows[i].hinted = round % 2 || one_in(2);
            t->rows[i].hint = one_in(10) ? NARROW_LIMIT / 2 : between(0, 2000);
        }
        check_plan(t);
    }
}

CASE(planner, capacity__none_given, "PLAN-1") {
    t->ask.request.capacity = BERTH_NO_CAPACITY;
    for (int i = 0; i < 5; ++i) {
        add_row(t, 0, 3, any_size(5000));
    }
    check_plan(t);
}

static void search_briefly(planner_fixture *t, uint64_t capacity) {
    t->ask.request.capacity = capacity;
    t->ask.request.time_limit_seconds = brief_seconds;
    t->ask.may_give_up = true;
}

CASE(planner, capacity__too_small_is_no_error, "PLAN-16") {
    needs_table(requests);
    static const uint64_t capacities[] = {1, TILING_HEIGHT / 2, TILING_HEIGHT - 1};
    for (size_t i = 0; i < BERTH_COUNT_OF(capacities); ++i) {
        search_briefly(t, capacities[i]);
        add_tiling(t, 20, TILING_HEIGHT);
        check_plan(t);
    }
}

CASE(planner, capacity__just_enough, "PLAN-16") {
    needs_table(requests);
    search_briefly(t, TILING_HEIGHT);
    for (uint64_t round = rounds(0, 8); round > 0; --round) {
        add_tiling(t, 40, TILING_HEIGHT);
        shuffle_rows(t);
        check_plan(t);
    }
}

static void test_bound_against_own_plan(planner_fixture *t, const planner_row *rows, size_t count) {
    answer given;
    ask_planner(&t->ask, rows, count, &given);
    judge_answer(&t->ask, rows, count, &given);
    uint64_t total = 0;
    for (size_t arena = 0; arena < given.result.arena_count; ++arena) {
        total += given.result.arena_sizes[arena];
    }
    EXPECT(given.result.arena_count == 0 || given.result.proved_bound <= total,
           "the planner proved that no plan is below %" PRIu64 " bytes, and gave one of %" PRIu64,
           given.result.proved_bound, total);
    answer_clear(&given);
}

CASE(planner, bound__not_above_its_own_plan, "PLAN-17") {
    needs_table(requests);
    search_briefly(t, BERTH_NO_CAPACITY);
    for (uint64_t round = rounds(0, 5); round > 0; --round) {
        add_random(t, (recipe){12, 6, 4, .largest = 20, .unit = 1});
        check_with(t, test_bound_against_own_plan);
    }
}

// The rows are not offered for shrinking, which would change what the best plan is.
CASE(planner, bound__not_above_a_known_plan, "PLAN-17") {
    needs_table(requests);
    for (uint64_t round = rounds(0, 10); round > 0; --round) {
        search_briefly(t, round % 2 ? TILING_HEIGHT : BERTH_NO_CAPACITY);
        t->count = t->scene_start = 0;
        add_tiling(t, 24, TILING_HEIGHT);
        shuffle_rows(t);
        answer given;
        ask_planner(&t->ask, t->rows, t->count, &given);
        judge_answer(&t->ask, t->rows, t->count, &given);
        EXPECT(given.result.proved_bound <= TILING_HEIGHT,
               "the planner proved that no plan is below %" PRIu64 " bytes, but one of %d exists",
               given.result.proved_bound, TILING_HEIGHT);
        answer_clear(&given);
    }
}

static atomic_int calls_in_progress;

static bool note_progress(void *go_on, uint64_t best_bytes, uint64_t proved_bound) {
    EXPECT(++calls_in_progress == 1, "progress was reported from two threads at once");
    EXPECT(proved_bound <= best_bytes,
           "progress told of a plan of %" PRIu64 " bytes and a proof that none is below %" PRIu64,
           best_bytes, proved_bound);
    --calls_in_progress;
    return *(const bool *)go_on;
}

CASE(planner, search__cut_short, "PLAN-18") {
    needs_table(requests);
    static bool go_on = false;
    search_briefly(t, BERTH_NO_CAPACITY);
    add_tiling(t, 150, 1 << 20);
    shuffle_rows(t);
    t->ask.request.time_limit_seconds = 1e-6;
    check_and_keep(t);
    t->ask.request.time_limit_seconds = brief_seconds;
    t->ask.request.progress = note_progress;
    t->ask.request.progress_data = &go_on;
    check_plan(t);
}

CASE(planner, search__seeds_and_threads, "PLAN-18") {
    needs_table(requests);
    static bool go_on = true;
    search_briefly(t, BERTH_NO_CAPACITY);
    t->ask.request.progress = note_progress;
    t->ask.request.progress_data = &go_on;
    for (size_t threads = 1; threads <= 3; ++threads) {
        t->ask.request.thread_count = threads;
        t->ask.request.seed = berth_random_next(case_random());
        add_tiling(t, 80, 1 << 20);
        shuffle_rows(t);
        check_plan(t);
    }
}

CASE(planner, call__from_a_later_version_without_an_error, "PLAN-19") {
    needs_table(requests);
    t->ask.without_error = true;
    t->ask.request.struct_size = sizeof(berth_plan_request) + 4 * sizeof(uint64_t);
    add_random(t, modest);
    check_plan(t);
}

static berth_status open_plan_and_close(void *context) {
    planner_fixture *t = context;
    berth_planner *planner = NULL;
    berth_status status = case_try_open_planner(case_settings(), &planner);
    if (status != BERTH_OK) {
        return status;
    }
    question asked = {.planner = berth_planner_unwrap(planner)};
    answer given;
    ask_planner(&asked, t->rows, t->count, &given);
    case_heap_recover();
    if (given.status == BERTH_OUT_OF_MEMORY) {
        require_valid_plan(&asked, t->rows, t->count);
    } else {
        judge_answer(&asked, t->rows, t->count, &given);
    }
    case_error = given.error;
    answer_clear(&given);
    berth_planner_release(planner);
    return given.status;
}

CASE(planner, host_heap__each_allocation_fails, "PLAN-20") {
    needs_table("the host heap");
    add_random(t, (recipe){12, 6, 4, .largest = 1000});
    if (claims(t, FEATURE_PINNED)) {
        pin_at_random(t, 0, 20, 1000);
    }
    case_fail_each_allocation(open_plan_and_close, t);
}

CASE(planner, host_heap__steady_over_failures, "PLAN-20") {
    needs_table("the host heap");
    add_random(t, (recipe){4, 3, 2, .largest = 1000});
    expect_steady_over_failures(NULL, "opening and planning", open_plan_and_close, t);
}

static void plan_round(const allocator_fixture *none, void *context) {
    (void)none;
    planner_fixture *t = context;
    require_valid_plan(&t->ask, t->rows, t->count);
    require_valid_plan(&t->ask, t->rows, 0);
    question hopeless = t->ask;
    hopeless.request.capacity = 1;
    hopeless.request.time_limit_seconds = brief_seconds;
    hopeless.may_give_up = true;
    require_valid_plan(&hopeless, t->rows, t->count);
}

CASE(planner, steady__over_plans, "PLAN-23") {
    needs_table("its own memory");
    add_random(t, (recipe){12, 6, 4, .largest = 1000});
    if (claims(t, FEATURE_ALIGNMENT)) {
        align_at_random(t, 0, 64);
    }
    if (claims(t, FEATURE_PINNED)) {
        pin_at_random(t, 0, 20, 1000);
    }
    expect_steady(NULL, "plans, and requests that get none", 64, plan_round, t);
}

static void open_round(const allocator_fixture *none, void *context) {
    (void)none;
    REQUIRE_OK(open_plan_and_close(context));
}

CASE(planner, steady__over_openings, "PLAN-23") {
    needs_table("its own memory");
    add_random(t, (recipe){4, 3, 2, .largest = 1000});
    expect_steady(NULL, "opening, planning and closing", 64, open_round, t);
}

static void plan_on_a_thread(void *context, size_t index) {
    const planner_fixture *t = context;
    for (uint64_t round = rounds(0, 60); round > 0; --round) {
        require_valid_plan(&t->ask, t->rows + index * modest.count, modest.count);
    }
}

CASE(planner, threads__one_instance, "PLAN-21") {
    needs_claim(t, FEATURE_THREADS);
    for (size_t i = 0; i < THREAD_COUNT; ++i) {
        add_random(t, modest);
    }
    case_doing("planning on %d threads at once", THREAD_COUNT);
    case_run_threads(THREAD_COUNT, plan_on_a_thread, t);
}

static void test_single_axis(planner_fixture *t, const planner_row *rows, size_t count) {
    answer given;
    ask_planner(&t->ask, rows, count, &given);
    judge_answer(&t->ask, rows, count, &given);
    const berth_plan_result *plan = &given.result;
    for (size_t a = 0; a < count; ++a) {
        for (size_t b = 0; b < a; ++b) {
            EXPECT(plan->placements[a].arena != plan->placements[b].arena ||
                       rows[a].upper <= rows[b].lower || rows[b].upper <= rows[a].lower,
                   "%s and %s are alive together in one arena", blame_row(rows, b, plan).text,
                   blame_row(rows, a, plan).text);
        }
    }
    answer_clear(&given);
}

CASE(planner, single_axis__one_buffer_at_a_time, "PLAN-22") {
    if (!(t->capabilities & BERTH_PLANNER_SINGLE_AXIS)) {
        case_skip("the planner is not single-axis");
    }
    for (uint64_t round = rounds(0, 20); round > 0; --round) {
        add_random(t, modest);
        check_with(t, test_single_axis);
    }
}
