// Alignment and pinned offsets.
#include "cases/planner/fixture.h"

static const recipe mixed = {.count = 120, .horizon = 40, .longest = 12, .largest = 2000};

// Odd sizes, so that nothing is aligned by luck.
static void add_aligned_group(planner_fixture *t, uint64_t alignment) {
    add_row(t, 0, 4, 2 * alignment + 5);
    add_row(t, 1, 4, alignment + 1)->alignment = alignment;
    add_row(t, 1, 5, alignment)->alignment = alignment;
    add_row(t, 2, 5, 3)->alignment = alignment;
    add_row(t, 3, 5, 1);
    next_scene(t);
}

CASE(planner, alignment__every_power_of_two, "PLAN-8") {
    needs_claim(t, FEATURE_ALIGNMENT);
    for (uint64_t alignment = 2; alignment <= case_max_alignment(1 << 24); alignment *= 2) {
        add_aligned_group(t, alignment);
    }
    check_in_three_orders(t);
}

CASE(planner, alignment__not_a_power_of_two, "PLAN-8") {
    needs_claim(t, FEATURE_ALIGNMENT);
    static const uint64_t alignments[] = {3, 5, 6, 12, 24, 48, 100, 384, 1000, 4097};
    for (size_t i = 0; i < BERTH_COUNT_OF(alignments); ++i) {
        add_aligned_group(t, case_max_alignment(alignments[i]));
    }
    check_plan(t);
    add_random(t, mixed);
    for (size_t i = 0; i < t->count; ++i) {
        t->rows[i].alignment = case_max_alignment(one_in(2) ? PICK(alignments) : 16);
    }
    check_plan(t);
}

CASE(planner, alignment__the_same_for_all, "PLAN-8") {
    needs_claim(t, FEATURE_ALIGNMENT);
    for (uint64_t alignment = 16; alignment <= 4096; alignment *= 16) {
        add_random(t, mixed);
        for (size_t i = 0; i < t->count; ++i) {
            t->rows[i].alignment = case_max_alignment(alignment);
        }
        check_plan(t);
    }
}

CASE(planner, alignment__one_buffer_among_many, "PLAN-8") {
    needs_claim(t, FEATURE_ALIGNMENT);
    for (uint64_t i = 0; i < 20; ++i) {
        add_row(t, 0, 2, 2 * i + 101);
    }
    add_row(t, 1, 2, 7)->alignment = case_max_alignment(256);
    check_in_three_orders(t);
}

// With sizes close to the alignments, holes that fit only before rounding up are everywhere.
CASE(planner, alignment__hole_too_small_once_aligned, "PLAN-8") {
    needs_claim(t, FEATURE_ALIGNMENT);
    for (uint64_t round = rounds(4, 10); round > 0; --round) {
        uint64_t alignment = round % 2 ? 16 : 256;
        for (int scene = 0; scene < 6; ++scene) {
            add_random(t, (recipe){50, 14, 7, .largest = 3 * alignment, .unit = 1});
        }
        align_at_random(t, 0, alignment);
        check_plan(t);
    }
}

CASE(planner, alignment__random, "PLAN-8") {
    needs_claim(t, FEATURE_ALIGNMENT);
    for (uint64_t round = rounds(3, 10); round > 0; --round) {
        add_random(t, mixed);
        add_random(t, (recipe){100, 30, 10, .largest = 1 << 20});
        align_at_random(t, 0, 1 << 16);
        check_plan(t);
    }
}

CASE(planner, alignment__empty_buffers, "PLAN-8") {
    needs_claim(t, FEATURE_ALIGNMENT);
    add_random(t, mixed);
    for (size_t i = 0; i < t->count; i += 4) {
        t->rows[i].size = 0;
    }
    align_at_random(t, 0, 128);
    check_plan(t);
}

CASE(planner, pinned__every_buffer, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    pin_row(t, add_row(t, 0, 1, 10), 4099);
    check_plan(t);
    add_random(t, mixed);
    pin_at_random(t, 0, 100, 20000);
    check_plan(t);
}

// 0 is an offset like any other, not "none".
CASE(planner, pinned__at_zero, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    add_row(t, 0, 5, 1000);
    add_row(t, 0, 5, 1);
    pin_row(t, add_row(t, 2, 3, 10), 0);
    add_row(t, 1, 5, 500);
    check_and_keep(t);
    reverse_rows(t);
    check_plan(t);
}

// Whatever order a planner works in, it comes to this pin last.
CASE(planner, pinned__small_and_late, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    for (uint64_t offset = 1; offset < 1 << 20; offset = offset * 3 + 1) {
        for (int64_t i = 0; i < 4; ++i) {
            add_row(t, i, 10, offset / 2 + 8);
        }
        pin_row(t, add_row(t, 9, 10, 1), offset);
        next_scene(t);
    }
    check_in_three_orders(t);
}

// Pins shape the holes exactly, whatever the planner's method.
CASE(planner, pinned__holes_between_pins, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    for (uint64_t size = 2; size < 100000; size = size * 3 - 1) {
        for (uint64_t hole = size - 1; hole <= size; ++hole) {
            pin_row(t, add_row(t, 0, 3, 5), 2 * hole + 7);
            pin_row(t, add_row(t, 0, 3, 7), hole);
            pin_row(t, add_row(t, 0, 3, 9), 2 * hole + 12);
            for (int free_row = 0; free_row < 3; ++free_row) {
                add_row(t, 1, 2, size);
            }
            next_scene(t);
        }
    }
    check_and_keep(t);
    reverse_rows(t);
    check_plan(t);
}

CASE(planner, pinned__one_address_at_different_times, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    for (int64_t step = 0; step < 60; step += 2) {
        pin_row(t, add_row(t, step, step + 2, any_size(600)), step % 6 ? 128 : between(0, 300));
        add_row(t, step + 1, step + 6, any_size(600));
    }
    check_and_keep(t);
    shuffle_rows(t);
    check_plan(t);
}

CASE(planner, pinned__far_above_the_rest, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    add_random(t, mixed);
    pin_row(t, &t->rows[0], (1 << 16) + 1);
    pin_row(t, &t->rows[t->count / 2], (1 << 24) + 1);
    pin_row(t, &t->rows[t->count - 1], NARROW_LIMIT / 2 + 3);
    check_plan(t);
}

CASE(planner, pinned__empty_buffers, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    pin_row(t, add_row(t, 0, 4, 100), 50);
    pin_row(t, add_row(t, 1, 2, 0), 150);
    pin_row(t, add_row(t, 1, 2, 0), 5000);
    add_row(t, 0, 4, 60);
    add_row(t, 2, 4, 60);
    check_plan(t);
}

CASE(planner, pinned__random, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    static const uint64_t percents[] = {3, 15, 40, 90};
    for (uint64_t round = rounds(4, 12); round > 0; --round) {
        add_random(t, mixed);
        add_random(t, (recipe){120, 30, 8, .largest = 40, .unit = 1});
        pin_at_random(t, mixed.count, percents[round % 4], 300);
        for (size_t i = 0; i < mixed.count; ++i) {
            if (between(1, 100) <= percents[round % 4]) {
                pin_row(t, &t->rows[i], between(0, 5000));
            }
        }
        check_plan(t);
    }
}

CASE(planner, pinned__patterns_survive, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    t->ask.in_real_arena = true;
    add_network(t, 80);
    pin_at_random(t, 0, 10, 1 << 16);
    check_plan(t);
}

CASE(planner, pinned__with_alignment, "PLAN-9") {
    needs_claim(t, FEATURE_PINNED);
    needs_claim(t, FEATURE_ALIGNMENT);
    for (uint64_t round = rounds(3, 10); round > 0; --round) {
        add_random(t, (recipe){200, 50, 10, .largest = 300, .unit = 1});
        align_at_random(t, 0, 256);
        pin_at_random(t, 0, 25, 3000);
        check_plan(t);
    }
}
