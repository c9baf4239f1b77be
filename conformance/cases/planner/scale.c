// The number and the order of the buffers, and seeded random problems.
#include "cases/planner/fixture.h"
#include "core/clock.h"
#include "targets/command.h"

CASE(planner, order__sorted_and_unsorted_rows, "PLAN-5") {
    for (int64_t i = 0; i < 100; ++i) {
        add_row(t, i, i + time_between(1, 12), 16 + 24 * (uint64_t)i);
    }
    check_in_three_orders(t);
}

// All alive together, so that no buffer can be forgotten unnoticed.
static void add_crowd(planner_fixture *t, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        int64_t lower = time_between(0, 19);
        int64_t upper = time_between(20, 39);
        add_row(t, lower, upper, between(1, 400));
    }
}

CASE(planner, count__around_round_numbers, "PLAN-5") {
    static const size_t counts[] = {3, 4, 8, 9, 16, 17, 32, 33, 64, 65, 100, 128, 129, 256, 257};
    for (size_t i = 0; i < BERTH_COUNT_OF(counts); ++i) {
        add_crowd(t, counts[i]);
        check_plan(t);
    }
}

CASE(planner, count__hundreds_alive_at_once, "PLAN-5") {
    for (int64_t i = 0; i < 300; ++i) {
        add_row(t, i, 300 + i, 64);
    }
    // These come as the crowd thins out.
    for (int64_t i = 0; i < 40; ++i) {
        add_row(t, 300 + 7 * i, 600, any_size(256));
    }
    check_plan(t);
}

// Doubles the problem until it has `most` buffers. Conformance sets no speed, so it stops sooner
// if the next step might be slow, supposing that the time is cubic.
static void check_doubling(planner_fixture *t, void (*add_problem)(planner_fixture *, size_t),
                           size_t least, size_t most) {
    double patience = (is_command() ? 4.0 : 0.8) * (double)case_scale(1, 20);
    double overhead = 0; // what the planner takes on any problem, such as starting up
    for (size_t count = least; count <= most; count *= 2) {
        add_problem(t, count);
        double start = berth_clock_seconds();
        check_plan(t);
        double seconds = berth_clock_seconds() - start;
        overhead = count == least || seconds < overhead ? seconds : overhead;
        case_remark("tried up to %zu buffers", count);
        // Hundreds of buffers are part of the requirement, so they are worth a longer wait.
        if (8 * (seconds - overhead) > (count < 512 ? 20 + patience : patience)) {
            return;
        }
    }
}

CASE(planner, count__growing_crowd, "PLAN-5") {
    check_doubling(t, add_crowd, 140, case_thorough() ? 8960 : 1120);
}

static void add_long_run(planner_fixture *t, size_t count) {
    add_row(t, 0, (int64_t)count, 777);
    add_random(t, (recipe){count, .horizon = (int64_t)count / 2, .longest = 12, .largest = 2048});
}

// A thorough run passes 65,536 buffers.
CASE(planner, count__growing_run, "PLAN-5") {
    check_doubling(t, add_long_run, 260, case_thorough() ? 66560 : 4160);
}

CASE(planner, rows__ids_come_back, "PLAN-6") {
    if (is_command()) {
        reopen_planner(t, (const char *const[]){COMMAND_SETTING_NAMED_IDS, NULL});
    }
    add_crowd(t, 100);
    check_plan(t);
    add_network(t, 60);
    shuffle_rows(t);
    check_plan(t);
}

static void check_random(planner_fixture *t, uint64_t problems, size_t scenes, recipe wanted) {
    for (; problems > 0; --problems) {
        for (size_t i = 0; i < scenes; ++i) {
            add_random(t, wanted);
        }
        check_plan(t);
    }
}

CASE(planner, random__small_problems, "PLAN-2") {
    for (uint64_t round = rounds(12, 300); round > 0; --round) {
        check_random(t, 1, 1, (recipe){(size_t)between(2, 14), 6, 5, .largest = 5000});
    }
}

// With so few sizes, holes that fit exactly and holes that just do not are everywhere.
CASE(planner, random__tiny_sizes, "PLAN-4") {
    check_random(t, rounds(5, 10), 8, (recipe){45, 14, 7, .largest = 12, .unit = 1});
}

CASE(planner, random__dense, "PLAN-2") {
    check_random(t, rounds(4, 8), 1, (recipe){200, 30, 25, .largest = 300, .unit = 1});
}

CASE(planner, random__round_sizes, "PLAN-3") {
    for (uint64_t unit = 16; unit <= 65536; unit *= 16) {
        check_random(t, rounds(1, 3), 3, (recipe){100, 30, 12, .largest = 8 * unit, .unit = unit});
    }
}

CASE(planner, random__sizes_of_every_magnitude, "PLAN-3") {
    check_random(t, rounds(4, 10), 1, (recipe){250, 120, 40, .largest = 1 << 21});
}

CASE(planner, random__networks, "PLAN-2") {
    for (uint64_t round = rounds(3, 10); round > 0; --round) {
        add_network(t, (size_t)between(20, 250));
        check_plan(t);
    }
}

CASE(planner, random__perfect_packings, "PLAN-4") {
    for (uint64_t round = rounds(2, 10); round > 0; --round) {
        for (int scene = 0; scene < 5; ++scene) {
            add_tiling(t, 60, 64 + any_size(1 << 20));
        }
        check_plan(t);
    }
}

CASE(planner, arena__patterns_survive, "PLAN-2") {
    t->ask.in_real_arena = true;
    check_random(t, rounds(3, 10), 2, (recipe){100, 40, 15, .largest = 8192});
}

CASE(planner, arena__patterns_survive_a_network, "PLAN-2") {
    t->ask.in_real_arena = true;
    for (uint64_t round = rounds(1, 4); round > 0; --round) {
        add_network(t, 80);
        check_plan(t);
    }
}
