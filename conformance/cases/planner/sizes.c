// Sizes, and holes that almost fit.
#include "cases/planner/fixture.h"

CASE(planner, size__zero, "PLAN-3") {
    add_row(t, 0, 1, 0);
    add_row(t, 0, 2, 0);
    check_plan(t);
    // An empty buffer shares its offset with a real one, which its death must not release.
    add_random(t, (recipe){.count = 200, .horizon = 50, .longest = 8, .largest = 64});
    for (size_t i = 0; i < t->count; i += 3) {
        t->rows[i].size = 0;
    }
    check_and_keep(t);
    reverse_rows(t);
    check_plan(t);
}

CASE(planner, size__one_byte, "PLAN-3") {
    add_random(t, (recipe){.count = 60, .horizon = 10, .longest = 6, .largest = 1});
    add_random(t, (recipe){.count = 120, .horizon = 20, .longest = 6, .largest = 3, .unit = 1});
    check_plan(t);
}

CASE(planner, size__each_up_to_260, "PLAN-3") {
    for (uint64_t size = 1; size <= 260; ++size) {
        int64_t step = (int64_t)size / 4;
        add_row(t, step, step + 3, size);
    }
    check_and_keep(t);
    shuffle_rows(t);
    check_plan(t);
}

// With a smaller and a larger neighbour, so that one of them is placed right after it.
static void add_flanked(planner_fixture *t, uint64_t size) {
    add_row(t, 0, 2, size + 2);
    add_row(t, 0, 3, size);
    add_row(t, 1, 3, 1 + size / 16);
    next_scene(t);
}

CASE(planner, size__around_powers_of_two, "PLAN-3") {
    for (uint64_t power = 2; power <= 1 << 23; power *= 2) {
        for (uint64_t size = power - 1; size <= power + 1; ++size) {
            add_flanked(t, size);
        }
    }
    check_and_keep(t);
    reverse_rows(t);
    check_plan(t);
}

// Past 2^24 a float loses bytes.
CASE(planner, size__hundreds_of_megabytes, "PLAN-3") {
    add_flanked(t, (1 << 24) + 1);
    add_flanked(t, (1 << 25) + 2);
    add_flanked(t, (1 << 27) + 5);
    check_plan(t);
    add_row(t, 0, 9, NARROW_LIMIT / 2 + 1);
    add_random(t, (recipe){.count = 40, .horizon = 6, .longest = 3, .largest = 1000});
    check_plan(t);
    add_random(t, (recipe){.count = 30, .horizon = 6, .longest = 5, .largest = 1 << 24, .unit = 1});
    check_plan(t);
}

CASE(planner, size__all_equal, "PLAN-3") {
    static const uint64_t sizes[] = {4, 100, 4096, 1 << 20};
    for (size_t i = 0; i < BERTH_COUNT_OF(sizes); ++i) {
        add_random(t, (recipe){60, 20, 8, .largest = sizes[i], .unit = sizes[i]});
    }
    check_plan(t);
    add_random(t, (recipe){60, 20, 8, .largest = 64, .unit = 64});
    check_plan(t);
}

// A slot that is reused for a request of about its size.
CASE(planner, size__nearly_equal, "PLAN-3") {
    static const uint64_t sizes[] = {60, 1020, 65530, 1 << 20};
    for (size_t i = 0; i < BERTH_COUNT_OF(sizes); ++i) {
        add_random(t, (recipe){.count = 80, .horizon = 30, .longest = 6, .largest = 9, .unit = 1});
        for (size_t row = t->count - 80; row < t->count; ++row) {
            t->rows[row].size += sizes[i];
        }
    }
    check_plan(t);
}

// A hole of `hole` bytes below a live buffer, then a request. The first scene makes it for a
// planner that goes by time or by row, and the second for one that places the largest first.
static void add_hole(planner_fixture *t, uint64_t hole, uint64_t request) {
    add_row(t, 0, 6, hole + 3);
    add_row(t, 1, 3, hole);
    add_row(t, 2, 6, hole + 2);
    add_row(t, 4, 6, request);
    next_scene(t);

    uint64_t large = 2 * berth_max(hole, request) + 8;
    add_row(t, 0, 2, large + hole);
    add_row(t, 3, 6, large);
    add_row(t, 1, 6, large - 1);
    add_row(t, 4, 6, request);
    next_scene(t);

    add_row(t, 0, 2, hole);
    add_row(t, 1, 6, 1);
    add_row(t, 3, 6, request);
    next_scene(t);
}

static void check_holes(planner_fixture *t, int64_t shortfall) {
    static const uint64_t requests[] = {2,   3,    8,    17,   64,    100,
                                        256, 1000, 4096, 4097, 65536, 1 << 20};
    for (size_t i = 0; i < BERTH_COUNT_OF(requests); ++i) {
        add_hole(t, requests[i] - (uint64_t)shortfall, requests[i]);
    }
    check_and_keep(t);
    reverse_rows(t);
    check_plan(t);
}

CASE(planner, hole__one_byte_too_small, "PLAN-4") {
    check_holes(t, 1);
}

CASE(planner, hole__exact_fit, "PLAN-4") {
    check_holes(t, 0);
}

CASE(planner, hole__a_little_too_small, "PLAN-4") {
    for (uint64_t shortfall = 2; shortfall <= 4096; shortfall *= 2) {
        add_hole(t, 8192 - shortfall, 8192);
        add_hole(t, 5 * shortfall + 1, 6 * shortfall);
    }
    check_plan(t);
}

// What is left of a slot after a smaller buffer has taken part of it.
CASE(planner, hole__remainder_of_a_slot, "PLAN-4") {
    for (int scene = 0; scene < 50; ++scene) {
        uint64_t taken = any_size(3000);
        uint64_t left = any_size(3000);
        add_row(t, 0, 2, taken + left);
        add_row(t, 1, 7, taken + left - 1);
        add_row(t, 2, 7, taken);
        add_row(t, 3, 7, left + between(0, 1));
        add_row(t, 4, 7, any_size(16));
        next_scene(t);
    }
    check_plan(t);
}

// Free neighbours may merge into one hole, but not across a live buffer, however small.
CASE(planner, hole__merging_around_a_survivor, "PLAN-4") {
    for (int scene = 0; scene < 50; ++scene) {
        uint64_t size = 2 + any_size(2000);
        int64_t first_death = time_between(4, 6);
        int64_t middle_death = one_in(2) ? 9 : time_between(4, 6);
        add_row(t, 0, first_death, size);
        add_row(t, 1, middle_death, one_in(2) ? 1 : size);
        add_row(t, 2, 5, size);
        add_row(t, 3, 9, size);
        add_row(t, 6, 9, 2 * size + between(0, 1));
        add_row(t, 7, 9, size + between(0, 1));
        next_scene(t);
    }
    check_plan(t);
}

// Buffers that were never alive together lie across each other, and a late one meets them all.
CASE(planner, hole__under_stacked_neighbours, "PLAN-4") {
    for (int scene = 0; scene < 40; ++scene) {
        uint64_t unit = 1 + any_size(500);
        add_row(t, 0, 2, 10 * unit);
        add_row(t, 2, 4, 3 * unit);
        add_row(t, 2, 4, 2 * unit);
        add_row(t, 4, 6, between(unit, 12 * unit));
        add_row(t, 1, 5, unit);
        add_row(t, 1, 5, unit - 1);
        next_scene(t);
    }
    check_and_keep(t);
    shuffle_rows(t);
    check_plan(t);
}

CASE(planner, hole__hundreds_at_once, "PLAN-4") {
    enum { HOLES = 130 };
    for (int64_t i = 0; i < 2 * HOLES; ++i) {
        add_row(t, i, i % 2 ? 4 * HOLES : 2 * HOLES + 1, 1000 - (uint64_t)i);
    }
    for (int64_t i = 0; i < HOLES; ++i) {
        add_row(t, 2 * HOLES + 1 + i, 4 * HOLES, between(1000 - 2 * HOLES - 20, 1001));
    }
    check_plan(t);
}
