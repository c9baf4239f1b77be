// Seeded random problems. Each number is drawn in a statement of its own, because the order in
// which arguments are evaluated differs between compilers, and a seed must not.
#include "cases/planner/fixture.h"

uint64_t between(uint64_t least, uint64_t most) {
    return berth_random_between(case_random(), least, most);
}

int64_t time_between(int64_t least, int64_t most) {
    return least + (int64_t)between(0, (uint64_t)(most - least));
}

bool one_in(uint64_t chances) {
    return between(1, chances) == 1;
}

static uint64_t power_of_two_up_to(uint64_t largest) {
    return UINT64_C(1) << between(0, (uint64_t)(63 - __builtin_clzll(largest)));
}

uint64_t any_size(uint64_t largest) {
    uint64_t power = power_of_two_up_to(largest);
    uint64_t size = one_in(3) ? power + between(0, 2) - 1 : between(power, 2 * power - 1);
    return berth_max(1, size > largest ? between(power, largest) : size);
}

void add_random(planner_fixture *t, recipe wanted) {
    for (size_t i = 0; i < wanted.count; ++i) {
        int64_t lower = time_between(0, wanted.horizon - 1);
        int64_t length = time_between(1, wanted.longest);
        uint64_t size = wanted.unit ? wanted.unit * between(1, wanted.largest / wanted.unit)
                                    : any_size(wanted.largest);
        add_row(t, lower, lower + length, size);
    }
    next_scene(t);
}

void add_network(planner_fixture *t, size_t layers) {
    static const uint64_t channels[] = {3, 8, 16, 24, 32, 96};
    static const uint64_t sides[] = {1, 7, 14};
    int64_t end = (int64_t)layers + 1;
    add_row(t, 0, end, any_size(4096)); // state that survives the run
    for (int64_t step = 0; step < end - 1; ++step) {
        uint64_t side = PICK(sides);
        uint64_t size = side * side * PICK(channels);
        int64_t last_use = one_in(4) ? time_between(step + 1, step + 12) : step + 1;
        add_row(t, step, one_in(20) || last_use >= end ? end : last_use + 1, size);
        if (one_in(4)) {
            add_row(t, step, step + 1, one_in(2) ? size : any_size(8192));
        }
    }
    next_scene(t);
}

void add_tiling(planner_fixture *t, size_t count, uint64_t height) {
    size_t first = t->count;
    add_row(t, 0, (int64_t)count, height);
    for (size_t cut = 1; cut < count; ++cut) {
        planner_row *whole = &t->rows[between(first, t->count - 1)];
        planner_row part = *whole;
        if (one_in(2) && whole->upper - whole->lower > 1) {
            part.lower = whole->upper = time_between(whole->lower + 1, whole->upper - 1);
        } else if (whole->size > 1) {
            part.size = between(1, whole->size - 1);
            whole->size -= part.size;
        } else {
            continue;
        }
        *add_row(t, 0, 1, 0) = part;
    }
    next_scene(t);
}

void align_at_random(planner_fixture *t, size_t first, uint64_t largest_power_of_two) {
    for (size_t i = first; i < t->count; ++i) {
        t->rows[i].alignment = power_of_two_up_to(case_max_alignment(largest_power_of_two));
    }
}

void pin_at_random(planner_fixture *t, size_t first, uint64_t percent, uint64_t highest) {
    for (planner_row *row = t->rows + first; row < t->rows + t->count; ++row) {
        uint64_t alignment = berth_max(row->alignment, 1);
        bool settled = between(1, 100) > percent;
        // The range widens with each refusal, so a free place turns up.
        for (uint64_t range = highest; !settled; range += range / 4 + alignment) {
            uint64_t offset = one_in(8) ? 0 : between(0, range);
            settled = pin_row(t, row, offset - offset % alignment);
        }
    }
}
