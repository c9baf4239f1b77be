// The same plan in every process. These cases are bare, and the planner runs only in their
// children, since not everything that a plugin starts survives a fork.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cases/planner/fixture.h"
#include "support/child.h"

enum { MOST_ROWS = 400, HEAP_LITTER = 512 };

// Memory that a child shares with the case.
typedef struct report {
    berth_status started;
    berth_error error; // of the start or of the plan
    uint32_t capabilities;
    bool planned;
    size_t arena_count;
    berth_placement placements[MOST_ROWS];
    uint64_t arena_sizes[MOST_ROWS + 1];
} report;

typedef struct errand {
    const planner_row *rows; // NULL to learn the capabilities alone
    size_t count;
    uint64_t number;
    uint64_t capacity;
    report *answer;
} errand;

static uint64_t process_count;
static bool waits_a_second;

// A fork has its parent's addresses. Give each its own, as a new process would have.
static void move_addresses(uint64_t number) {
    berth_random random = {number};
    void *litter[HEAP_LITTER];
    for (size_t i = 0; i < HEAP_LITTER; ++i) {
        litter[i] = case_scratch((size_t)berth_random_between(&random, 1, 600), 1);
    }
    for (size_t i = 0; i < HEAP_LITTER; ++i) {
        size_t chosen = (size_t)berth_random_below(&random, HEAP_LITTER);
        free(litter[chosen]);
        litter[chosen] = NULL;
    }
    (void)mmap(NULL, (size_t)(number + 1) << 21, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static int run_errand(void *argument) {
    const errand *job = argument;
    report *out = job->answer;
    move_addresses(job->number);
    berth_planner *planner = NULL;
    out->started = target_open_planner(case_target(), case_settings(), &planner, &out->error);
    if (out->started != BERTH_OK) {
        return EXIT_SUCCESS;
    }
    question asked = {.planner = berth_planner_unwrap(planner), .request.capacity = job->capacity};
    out->capabilities = asked.planner.ops->capabilities(asked.planner.self);
    if (job->rows) {
        answer given;
        ask_planner(&asked, job->rows, job->count, &given);
        out->planned = given.status == BERTH_OK;
        out->error = given.error;
        out->arena_count = given.result.arena_count;
        memcpy(out->placements, given.result.placements, job->count * sizeof *out->placements);
        memcpy(out->arena_sizes, given.result.arena_sizes, (job->count + 1) * sizeof(uint64_t));
        answer_clear(&given);
    }
    berth_planner_release(planner);
    return EXIT_SUCCESS;
}

static int do_nothing(void *argument) {
    (void)argument;
    return EXIT_SUCCESS;
}

static void run_in_child(int (*function)(void *), void *argument) {
    child_result result;
    child_options options = {.function = function, .argument = argument};
    REQUIRE_OK(child_run(&options, &result, &case_error));
    char ending[128];
    child_describe_ending(&result, ending, sizeof ending);
    EXPECT(child_succeeded(&result), "the process that was planning %s", ending);
    child_result_clear(&result);
}

static const report *send_errand(errand job) {
    job.answer =
        mmap(NULL, sizeof(report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    EXPECT(job.answer != MAP_FAILED, "there was no memory to share with a second process");
    // Otherwise the processes' numbers could all be even.
    if (job.number % 2) {
        run_in_child(do_nothing, NULL);
    }
    run_in_child(run_errand, &job);
    case_error = job.answer->error;
    case_require_started(job.answer->started);
    EXPECT(!job.rows || job.answer->planned, "planning %zu buffers failed: %s", job.count,
           job.answer->error.message);
    return job.answer;
}

static void begin(planner_fixture *t, uint64_t processes) {
    begin_problems(t);
    t->capabilities = send_errand((errand){0})->capabilities;
    needs_claim(t, FEATURE_DETERMINISM);
    process_count = processes;
}

static void require_same(const report *first, const report *later, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        berth_placement a = first->placements[i];
        berth_placement b = later->placements[i];
        EXPECT(a.arena == b.arena && a.offset == b.offset,
               "one process put row %zu at %" PRIu64 " of arena %zu, and another at %" PRIu64
               " of arena %zu",
               i, a.offset, a.arena, b.offset, b.arena);
    }
    EXPECT(first->arena_count == later->arena_count &&
               memcmp(first->arena_sizes, later->arena_sizes, sizeof first->arena_sizes) == 0,
           "two processes gave the same offsets but different arenas");
}

static void test_processes(planner_fixture *t, const planner_row *rows, size_t count) {
    errand job = {rows, (size_t)berth_min(count, MOST_ROWS), .capacity = t->ask.request.capacity};
    const report *first = send_errand(job);
    for (job.number = 1; job.number < process_count; ++job.number) {
        if (waits_a_second) {
            usleep(1050 * 1000);
        }
        require_same(first, send_errand(job), job.count);
    }
}

// Every order of these is as good as another, so only the planner's own rule decides.
static void add_ties(planner_fixture *t) {
    for (int i = 0; i < 24; ++i) {
        add_row(t, 0, 4, 256);
    }
    next_scene(t);
    add_random(t, (recipe){40, 8, 4, .largest = 128, .unit = 64});
}

CASE_WITH(planner, determinism__ties_in_other_processes, "PLAN-12", .bare = true) {
    begin(t, rounds(10, 4));
    add_ties(t);
    check_with(t, test_processes);
}

CASE_WITH(planner, determinism__large_problem_in_other_processes, "PLAN-12", .bare = true) {
    begin(t, rounds(4, 2));
    add_random(t, (recipe){200, 60, 20, .largest = 1 << 20});
    add_random(t, (recipe){160, 20, 15, .largest = 4096, .unit = 1024});
    check_with(t, test_processes);
}

CASE_WITH(planner, determinism__constraints_in_other_processes, "PLAN-12", .bare = true) {
    begin(t, rounds(4, 2));
    add_ties(t);
    if (claims(t, FEATURE_ALIGNMENT)) {
        align_at_random(t, 0, 64);
    }
    if (claims(t, FEATURE_PINNED)) {
        pin_at_random(t, 0, 10, 4096);
    }
    check_with(t, test_processes);
}

// For a generator that is seeded from the time of day.
CASE_WITH(planner, determinism__a_second_later, "PLAN-12", .bare = true) {
    if (case_target()->origin == ORIGIN_BUILT_IN && !case_thorough()) {
        case_skip("for a built-in planner, only with --thorough");
    }
    begin(t, 2);
    waits_a_second = true;
    add_ties(t);
    check_with(t, test_processes);
}

// With no capacity to stop at, a planner that searches spends its whole budget.
CASE_WITH(planner, determinism__whole_search, "PLAN-12", .bare = true, .thorough_only = true) {
    begin(t, 2);
    t->ask.request.capacity = BERTH_NO_CAPACITY;
    add_tiling(t, 120, 1 << 20);
    shuffle_rows(t);
    check_with(t, test_processes);
}
