#include "plan/tests/problems.h"

#include "berth/validator.h"

static const uint64_t unbounded[] = {UINT64_MAX, UINT64_MAX};

static bool note_kind(void *kinds, const berth_violation *violation) {
    *(unsigned *)kinds |= 1U << violation->kind;
    return true;
}

static void a_clash_names_buffers_time_and_bytes(void **state) {
    (void)state;
    berth_problem *problem = PROBLEM({BUFFER(0, 5, 20)}, {BUFFER(3, 8, 10)});
    assert_fails(berth_validate(problem, (berth_placement[]){{0, 0}, {0, 19}}, unbounded, 1, NULL,
                                NULL, &test_error),
                 BERTH_INVALID_PLAN,
                 "buffers '0' and '1' clash at time 3: both hold bytes [19, 20)");
    assert_ok(berth_validate(problem, (berth_placement[]){{0, 0}, {0, 20}}, unbounded, 1, NULL,
                             NULL, &test_error));
    assert_ok(berth_validate(problem, (berth_placement[]){{1, 0}, {0, 0}}, unbounded, 2, NULL, NULL,
                             &test_error));
    berth_problem_destroy(problem);
}

static void every_kind_of_violation_is_reported(void **state) {
    (void)state;
    berth_problem *problem =
        PROBLEM({BUFFER(0, 1, 8), .alignment = 8}, {BUFFER(0, 1, 8), PINNED_AT(16)});
    assert_ok(berth_problem_add_alias(problem, "view", &(berth_buffer){BUFFER(0, 1, 4)}, 0, 4,
                                      &test_error));
    static const struct {
        berth_placement placements[3];
        berth_violation_kind kind;
        const char *message;
    } faults[] = {
        {{{0, 1}, {0, 16}, {0, 5}}, BERTH_VIOLATION_MISALIGNED, "'0' is at offset 1"},
        {{{0, 0}, {0, 8}, {0, 4}}, BERTH_VIOLATION_PIN_MOVED, "pinned at offset 16"},
        {{{0, 0}, {1, 16}, {0, 4}}, BERTH_VIOLATION_PIN_MOVED, "of arena 1"},
        {{{0, 24}, {0, 16}, {0, 28}}, BERTH_VIOLATION_OUTSIDE_ARENA, "past the 31 bytes"},
        {{{0, UINT64_MAX - 7}, {0, 16}, {0, UINT64_MAX - 3}},
         BERTH_VIOLATION_OUTSIDE_ARENA,
         "past the 31 bytes"},
        {{{2, 0}, {0, 16}, {2, 4}}, BERTH_VIOLATION_OUTSIDE_ARENA, "only 2"},
        {{{0, 0}, {0, 16}, {0, 0}}, BERTH_VIOLATION_ALIAS_MOVED, "not 4 bytes into '0'"},
        {{{0, 16}, {0, 16}, {0, 20}}, BERTH_VIOLATION_CLASH, "clash"},
    };
    for (size_t i = 0; i < BERTH_COUNT_OF(faults); ++i) {
        unsigned kinds = 0;
        assert_fails(berth_validate(problem, faults[i].placements, (uint64_t[]){31, 31}, 2,
                                    note_kind, &kinds, &test_error),
                     BERTH_INVALID_PLAN, faults[i].message);
        assert_int_equal(kinds, 1U << faults[i].kind);
    }
    berth_problem_destroy(problem);
}

// Arm NN's validator tests, for buffers that may share a bin. Its lifetimes are inclusive.
static void armnn_validator_sets_get_their_verdicts(void **state) {
    (void)state;
    berth_placement at_zero[5] = {{0, 0}};
    berth_placement spread[] = {{0, 0}, {0, 21}, {0, 37}, {0, 58}, {0, 79}};
    berth_problem *in_turn = PROBLEM({BUFFER(0, 6, 20)}, {BUFFER(6, 11, 10)}, {BUFFER(11, 16, 15)},
                                     {BUFFER(16, 21, 20)}, {BUFFER(21, 26, 5)});
    berth_problem *together = PROBLEM({BUFFER(0, 6, 20)}, {BUFFER(0, 11, 10)}, {BUFFER(0, 16, 15)},
                                      {BUFFER(0, 21, 20)}, {BUFFER(0, 26, 5)});
    berth_problem *stacked = PROBLEM({BUFFER(0, 3, 20)}, {BUFFER(0, 4, 10)}, {BUFFER(0, 6, 15)},
                                     {BUFFER(0, 7, 20)}, {BUFFER(0, 9, 5)});
    assert_ok(berth_validate(in_turn, at_zero, unbounded, 1, NULL, NULL, &test_error));
    assert_fails(berth_validate(together, at_zero, unbounded, 1, NULL, NULL, &test_error),
                 BERTH_INVALID_PLAN, "clash");
    assert_ok(berth_validate(stacked, spread, unbounded, 1, NULL, NULL, &test_error));
    // A block that is in no bin. One that is in two cannot be expressed.
    spread[1].arena = SIZE_MAX;
    assert_fails(berth_validate(stacked, spread, unbounded, 1, NULL, NULL, &test_error),
                 BERTH_INVALID_PLAN, "'1' is in arena");
    berth_problem_destroy(in_turn);
    berth_problem_destroy(together);
    berth_problem_destroy(stacked);
}

enum { MOST_BUFFERS = 12, ADDRESSES = 64, TIMES = 8 };

static bool holds(const berth_buffer *buffer, int64_t time, uint64_t byte) {
    const berth_gap *gap = buffer->gaps;
    if (gap->lower <= time && time < gap->upper) {
        return gap->window_lower <= byte && byte < gap->window_upper;
    }
    return buffer->lower <= time && time < buffer->upper;
}

// Paints every byte of every moment.
static bool clashes_by_painting(const berth_buffer *buffers, const berth_placement *at,
                                size_t count) {
    bool painted[2][TIMES][2 * ADDRESSES] = {0};
    bool clash = false;
    for (size_t i = 0; i < count; ++i) {
        for (uint64_t cell = 0; cell < TIMES * buffers[i].size; ++cell) {
            if (holds(&buffers[i], (int64_t)(cell % TIMES), cell / TIMES)) {
                bool *paint = &painted[at[i].arena][cell % TIMES][at[i].offset + cell / TIMES];
                clash = clash || *paint;
                *paint = true;
            }
        }
    }
    return clash;
}

static void the_sweep_agrees_with_painting(void **state) {
    (void)state;
    berth_random random = {3};
    int verdicts[2] = {0};
    for (int trial = 0; trial < 5000; ++trial) {
        berth_buffer buffers[MOST_BUFFERS];
        berth_gap gaps[MOST_BUFFERS];
        berth_placement at[MOST_BUFFERS];
        size_t count = (size_t)berth_random_below(&random, MOST_BUFFERS + 1);
        for (size_t i = 0; i < count; ++i) {
            uint64_t lower = berth_random_below(&random, TIMES);
            uint64_t upper = berth_random_between(&random, lower, TIMES);
            uint64_t size = berth_random_below(&random, 20);
            uint64_t gap_lower = berth_random_between(&random, lower, upper);
            gaps[i] = (berth_gap){(int64_t)gap_lower, (int64_t)((gap_lower + upper) / 2), size / 4,
                                  berth_random_between(&random, size / 4, size)};
            buffers[i] = (berth_buffer){BUFFER((int64_t)lower, (int64_t)upper, size),
                                        .gaps = &gaps[i], .gap_count = 1};
            at[i].arena = (size_t)berth_random_below(&random, 2);
            at[i].offset = berth_random_below(&random, ADDRESSES);
        }
        berth_problem *problem = problem_of(buffers, count);
        bool clash = clashes_by_painting(buffers, at, count);
        assert_int_equal(berth_validate(problem, at, unbounded, 2, NULL, NULL, NULL),
                         clash ? BERTH_INVALID_PLAN : BERTH_OK);
        ++verdicts[clash];
        berth_problem_destroy(problem);
    }
    assert_true(verdicts[0] > 500 && verdicts[1] > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(a_clash_names_buffers_time_and_bytes),
        leak_checked_test(every_kind_of_violation_is_reported),
        leak_checked_test(armnn_validator_sets_get_their_verdicts),
        leak_checked_test(the_sweep_agrees_with_painting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
