// The planners against their originals' rules, applied here in the plainest way.
#include "plan/tests/problems.h"

#include "berth/validator.h"

enum { MOST_BUFFERS = 60, ADDRESSES = 13 * MOST_BUFFERS };

typedef struct rule {
    const char *planner;
    bool by_size, by_start, last_row_first, whole_run_first, tightest;
} rule;

typedef struct model {
    berth_buffer buffers[MOST_BUFFERS];
    uint64_t offsets[MOST_BUFFERS];
    bool placed[MOST_BUFFERS];
    size_t count;
} model;

static bool lasts_whole_run(const model *state, size_t row) {
    bool whole = true;
    for (size_t other = 0; other < state->count; ++other) {
        whole = whole && state->buffers[row].lower <= state->buffers[other].lower &&
                state->buffers[row].upper >= state->buffers[other].upper;
    }
    return whole;
}

static bool later_row_goes_first(const model *state, const rule *by, size_t earlier, size_t later) {
    const berth_buffer *a = &state->buffers[earlier];
    const berth_buffer *b = &state->buffers[later];
    if (by->whole_run_first && (lasts_whole_run(state, earlier) || lasts_whole_run(state, later))) {
        return !lasts_whole_run(state, earlier);
    }
    if (by->by_size && a->size != b->size) {
        return b->size > a->size;
    }
    return by->by_start ? b->lower < a->lower : by->last_row_first;
}

static uint64_t choose_offset(const model *state, const rule *by, const berth_buffer *buffer) {
    bool taken[ADDRESSES] = {false};
    for (size_t row = 0; row < state->count; ++row) {
        const berth_buffer *other = &state->buffers[row];
        bool conflicts =
            state->placed[row] && other->lower < buffer->upper && buffer->lower < other->upper;
        for (uint64_t byte = 0; conflicts && byte < other->size; ++byte) {
            taken[state->offsets[row] + byte] = true;
        }
    }
    uint64_t hole_start = 0;
    uint64_t best_start = 0;
    uint64_t best_size = UINT64_MAX;
    for (uint64_t address = 0; address < ADDRESSES; ++address) {
        if (taken[address]) {
            uint64_t size = address - hole_start;
            if (size >= buffer->size &&
                (by->tightest ? size < best_size : best_size == UINT64_MAX)) {
                best_start = hole_start;
                best_size = size;
            }
            hole_start = address + 1;
        }
    }
    return best_size == UINT64_MAX ? hole_start : best_start;
}

static void check_rule(const berth_problem *problem, const rule *by) {
    model state = {.count = berth_problem_count(problem)};
    for (size_t row = 0; row < state.count; ++row) {
        state.buffers[row] = berth_problem_buffer(problem, row);
    }
    berth_plan *plan = PLAN(problem, by->planner);
    for (size_t step = 0; step < state.count; ++step) {
        size_t next = 0;
        for (size_t row = 1; row < state.count; ++row) {
            if (!state.placed[row] &&
                (state.placed[next] || later_row_goes_first(&state, by, next, row))) {
                next = row;
            }
        }
        state.offsets[next] =
            state.buffers[next].size ? choose_offset(&state, by, &state.buffers[next]) : 0;
        state.placed[next] = true;
        assert_int_equal(berth_plan_describe(plan)->placements[next].offset, state.offsets[next]);
    }
    berth_plan_destroy(plan);
}

static void offsets_follow_the_rules_exactly(void **state) {
    (void)state;
    static const rule rules[] = {
        {"first-fit", .by_start = true},
        {"wic", .by_size = true, .by_start = true},
        {"tflm-greedy", .by_size = true, .last_row_first = true},
        {"best-fit", .by_size = true, .by_start = true, .whole_run_first = true, .tightest = true},
    };
    berth_random random = {5};
    for (size_t trial = 0; trial < 400; ++trial) {
        berth_problem *problem = random_problem(&random, trial % MOST_BUFFERS, false);
        for (size_t i = 0; i < BERTH_COUNT_OF(rules); ++i) {
            check_rule(problem, &rules[i]);
        }
        berth_problem_destroy(problem);
    }
}

static void features_unknown_to_the_originals_are_honoured(void **state) {
    (void)state;
    static const char *const names[] = {"bump",        "first-fit",   "wic",     "constant",
                                        "single-axis", "tflm-greedy", "best-fit"};
    berth_random random = {6};
    for (size_t trial = 0; trial < 400; ++trial) {
        berth_problem *problem = random_problem(&random, trial % MOST_BUFFERS, true);
        for (size_t i = 0; i < BERTH_COUNT_OF(names); ++i) {
            berth_plan *plan =
                plan_with(problem, names[i], (berth_plan_options){.one_arena = true});
            const berth_plan_info *info = berth_plan_describe(plan);
            assert_int_equal(info->outcome, BERTH_PLAN_OK);
            assert_ok(berth_validate(problem, info->placements, info->arena_sizes, 1, NULL, NULL,
                                     &test_error));
            berth_plan_destroy(plan);
        }
        berth_problem_destroy(problem);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(offsets_follow_the_rules_exactly),
        leak_checked_test(features_unknown_to_the_originals_are_honoured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
