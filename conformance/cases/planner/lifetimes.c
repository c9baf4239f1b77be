// Every way in which lifetimes can meet.
#include "cases/planner/fixture.h"

CASE(planner, basic__empty_problem, "PLAN-1") {
    check_plan(t);
}

CASE(planner, basic__one_buffer, "PLAN-1") {
    add_row(t, 0, 1, 1);
    check_plan(t);
    add_row(t, 5, 9, 1000);
    check_plan(t);
}

CASE(planner, basic__nothing_alive_together, "PLAN-1") {
    for (int64_t i = 0; i < 40; ++i) {
        add_row(t, 3 * i, 3 * i + 2, any_size(1 << 16));
    }
    check_plan(t);
}

CASE(planner, basic__two_buffers, "PLAN-2") {
    static const uint64_t sizes[][2] = {{1, 1}, {64, 128}, {4097, 100}};
    for (size_t i = 0; i < BERTH_COUNT_OF(sizes); ++i) {
        add_row(t, 0, 2, sizes[i][0]);
        add_row(t, 1, 3, sizes[i][1]);
        check_plan(t);
    }
}

// Each pair of spans within four steps, which covers all thirteen relations between two intervals.
CASE(planner, lifetime__every_relation, "PLAN-2") {
    static const int64_t spans[][2] = {{0, 1}, {0, 2}, {0, 3}, {0, 4}, {1, 2},
                                       {1, 3}, {1, 4}, {2, 3}, {2, 4}, {3, 4}};
    static const uint64_t sizes[][2] = {{64, 64}, {48, 80}, {80, 48}};
    for (size_t s = 0; s < BERTH_COUNT_OF(sizes); ++s) {
        for (size_t a = 0; a < BERTH_COUNT_OF(spans); ++a) {
            for (size_t b = 0; b < BERTH_COUNT_OF(spans); ++b) {
                add_row(t, spans[a][0], spans[a][1], sizes[s][0]);
                add_row(t, spans[b][0], spans[b][1], sizes[s][1]);
                next_scene(t);
            }
        }
        check_plan(t);
    }
}

// One dies as the next is born, beside others that are born or die at that very step.
CASE(planner, lifetime__touching, "PLAN-2") {
    for (int64_t step = 0; step < 60; step += 2) {
        add_row(t, step, step + 2, 256);
        add_row(t, step, step + 2, any_size(512));
        add_row(t, step + 1, step + 3, any_size(512));
    }
    check_in_three_orders(t);
}

CASE(planner, lifetime__sharing_one_step, "PLAN-2") {
    static const int64_t lengths[] = {2, 3, 10, 100, 1000};
    for (size_t i = 0; i < BERTH_COUNT_OF(lengths); ++i) {
        for (int64_t link = 0; link < 12; ++link) {
            int64_t lower = link * (lengths[i] - 1);
            add_row(t, lower, lower + lengths[i], link < 6 ? 1024 : any_size(2048));
        }
        next_scene(t);
    }
    check_in_three_orders(t);
}

// An output that nothing reads is still written.
CASE(planner, lifetime__single_step, "PLAN-2") {
    add_row(t, 0, 30, 512);
    for (int64_t step = 0; step < 30; ++step) {
        add_row(t, step, step + 1, 512);
        add_row(t, step, step + 1, any_size(1024));
        add_row(t, step, step + 2, any_size(1024));
    }
    check_and_keep(t);
    reverse_rows(t);
    check_plan(t);
}

CASE(planner, lifetime__identical, "PLAN-2") {
    for (size_t copies = 2; copies <= 9; ++copies) {
        for (size_t i = 0; i < copies; ++i) {
            add_row(t, 0, (int64_t)copies - 1, 4096);
        }
        next_scene(t);
        for (size_t i = 0; i < copies; ++i) {
            add_row(t, 0, 3, any_size(4096));
        }
        next_scene(t);
    }
    check_and_keep(t);
    shuffle_rows(t);
    check_plan(t);
}

CASE(planner, lifetime__nested, "PLAN-2") {
    enum { DEPTH = 40 };
    for (int64_t growth = -1; growth <= 1; ++growth) {
        for (int64_t depth = 0; depth < DEPTH; ++depth) {
            add_row(t, depth, 2 * DEPTH - depth, (uint64_t)(1000 + growth * depth * 16));
        }
        next_scene(t);
    }
    check_in_three_orders(t);
}

CASE(planner, lifetime__common_birth_or_death, "PLAN-2") {
    for (int64_t i = 0; i < 30; ++i) {
        add_row(t, 0, 1 + i, any_size(256));
        add_row(t, 10 + i, 40, any_size(256));
    }
    check_and_keep(t);
    shuffle_rows(t);
    check_plan(t);
}

// State and graph outputs outlive hundreds of temporaries, any of which would fit their place.
CASE(planner, lifetime__long_among_short, "PLAN-2") {
    enum { STEPS = 300 };
    add_row(t, 0, STEPS, 1);
    add_row(t, 0, STEPS, 1024);
    add_row(t, 0, STEPS, 100000);
    add_row(t, 7, STEPS, 1024);
    for (int64_t step = 0; step < STEPS - 1; ++step) {
        add_row(t, step, step + 2, one_in(2) ? 1024 : any_size(4096));
    }
    check_in_three_orders(t);
}

// Around each place where a counter of some width, a word of a bitmap or a decimal digit runs out.
CASE(planner, lifetime__across_round_times, "PLAN-2") {
    static const int64_t times[] = {10,     32,      64,      100,     128,       256,
                                    1000,   1024,    4096,    10000,   32768,     65536,
                                    100000, 1000000, 1 << 20, 1 << 24, 100000000, 1 << 29};
    for (size_t i = 0; i < BERTH_COUNT_OF(times); ++i) {
        t->clock = times[i];
        add_row(t, -2, 2, 96);
        add_row(t, -1, 1, any_size(200));
        add_row(t, -1, 0, any_size(200));
        for (int64_t step = 0; step < 3; ++step) {
            add_row(t, step, step + 1, 96);
            add_row(t, step, step + 2, any_size(200));
        }
    }
    check_and_keep(t);
    shuffle_rows(t);
    check_plan(t);
}

CASE(planner, lifetime__long_and_sparse, "PLAN-2") {
    for (int64_t length = 40; length < 200000; length *= 4) {
        add_row(t, 0, length, 128);
        add_row(t, 0, length + 1, any_size(256));
        add_row(t, length / 2, length / 2 + 1, 128);
        add_row(t, length - 1, length, 128);
        add_row(t, length - 1, 2 * length, any_size(256));
        next_scene(t);
        t->clock += length;
    }
    check_and_keep(t);
    reverse_rows(t);
    check_plan(t);
}

CASE(planner, lifetime__late_start, "PLAN-2") {
    static const int64_t starts[] = {1, 100003};
    for (size_t i = 0; i < BERTH_COUNT_OF(starts); ++i) {
        t->clock = starts[i];
        add_random(t, (recipe){.count = 30, .horizon = 8, .longest = 5, .largest = 1000});
        check_plan(t);
    }
}

CASE(planner, lifetime__negative_times, "PLAN-2") {
    needs_table("negative times");
    for (uint64_t round = rounds(0, 20); round > 0; --round) {
        t->clock = one_in(2) ? -10 : -1000;
        add_random(t, (recipe){.count = 30, .horizon = 20, .longest = 8, .largest = 1000});
        check_plan(t);
    }
}
