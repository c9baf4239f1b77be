// An allocator that takes its memory from another, over a base that records, checks and fails.
#include "cases/allocator/base.h"
#include "cases/allocator/entries.h"
#include "cases/allocator/room.h"

enum { SLOTS = 24 };

// Returns with nothing live. A request may be refused only until the base's failures are over.
static void churn_over_base(const allocator_fixture *t, const recording_base *base, uint64_t seed,
                            int steps, int trim_interval) {
    berth_random random = {seed};
    held_block held[SLOTS] = {0};
    for (int step = 0; step < steps; ++step) {
        held_block *slot = &held[berth_random_below(&random, SLOTS)];
        let_go(t, slot);
        if (step % trim_interval == trim_interval - 1) {
            t->ops->trim(t->self);
        }
        request asked = {assured_size(t, random_size(&random, 4 * MIB), SLOTS),
                         random_alignment(t, &random, 4096), false};
        bool may_fail = base->first_failure != 0 && base->calls < base->last_failure;
        slot->live = obtain_block(t, asked, may_fail, &slot->block);
        for (size_t i = 0; i < SLOTS; ++i) {
            if (held[i].live) {
                expect_inside_base(base, &held[i].block);
            }
        }
        stamp(t, slot, slot->live ? COVER_SPARSELY : COVER_NOTHING);
    }
    for (size_t i = 0; i < SLOTS; ++i) {
        let_go(t, &held[i]);
    }
}

CASE_WITH(allocator, base__blocks_go_back_as_given, "ALLOC-24", .kinds = TARGET_ALLOCATOR,
          .bare = true) {
    recording_base *base = require_layered(t, BASE_APART);
    churn_over_base(t, base, berth_random_next(case_random()), (int)case_scale(500, 5000), 16);
    close_over_base(t, base);
}

// Blocks of one size are freed together, and then larger ones are asked for, which fit in the free
// space only if it is merged across the base's blocks.
static void ask_for_larger_blocks(const allocator_fixture *t, const recording_base *base) {
    for (uint64_t size = 256; size <= assured_size(t, 4 * MIB, 2 * SLOTS); size *= 4) {
        held_block held[SLOTS];
        for (uint64_t factor = 1; factor <= 3; ++factor) {
            for (size_t i = 0; i < SLOTS / factor; ++i) {
                held[i] = hold(t, size * factor, 64);
                expect_inside_base(base, &held[i].block);
            }
            for (size_t i = 0; i < SLOTS / factor; ++i) {
                let_go(t, &held[i]);
            }
        }
    }
}

// Two blocks of a device that touch are still two, and no block may lie across them.
CASE_WITH(allocator, base__blocks_that_touch, "ALLOC-24", .kinds = TARGET_ALLOCATOR, .bare = true) {
    static const base_layout layouts[] = {BASE_TOUCHING_UPWARDS, BASE_TOUCHING_DOWNWARDS};
    for (size_t i = 0; i < BERTH_COUNT_OF(layouts); ++i) {
        recording_base *base = require_layered(t, layouts[i]);
        ask_for_larger_blocks(t, base);
        t->ops->trim(t->self);
        churn_over_base(t, base, berth_random_next(case_random()), (int)case_scale(400, 4000), 150);
        close_over_base(t, base);
    }
}

// A system gives fresh pages zeroed, but a base need not.
CASE_WITH(allocator, base__new_memory_is_dirty, "ALLOC-16", .kinds = TARGET_ALLOCATOR,
          .bare = true) {
    recording_base *base = require_layered(t, BASE_APART);
    needs_zeroing(t);
    close_over_base(t, base);
    base->dirty_bytes = 4 * MIB;
    case_require_started(open_over_base(t, base));
    held_block held[SLOTS];
    for (size_t i = 0; i < SLOTS; ++i) {
        held[i] = (held_block){.pattern = PATTERN_OF_ZEROS, .covered = COVER_WHOLLY, .live = true};
        request asked = {assured_size(t, (UINT64_C(1) << i % 22) + i, SLOTS), 1, true};
        obtain_block(t, asked, false, &held[i].block);
        expect_intact(t, &held[i]);
    }
    for (size_t i = 0; i < SLOTS; ++i) {
        let_go(t, &held[i]);
    }
    close_over_base(t, base);
}

static recording_base *require_small_base(allocator_fixture *t) {
    recording_base *base = require_layered(t, BASE_APART);
    if (t->is_arena) {
        case_skip("an arena has no cache");
    }
    // Several times what it takes at first, so that an allocator with large chunks has some choice.
    base->capacity = berth_max(48 * MIB, 4 * base->live_bytes);
    return base;
}

CASE_WITH(allocator, base__idle_cache_makes_room, "ALLOC-27", .kinds = TARGET_ALLOCATOR,
          .bare = true) {
    recording_base *base = require_small_base(t);
    expect_room_for_other_sizes(t, 2 * base->capacity);
    held_block kept = hold(t, 100, 16);
    expect_room_for_other_sizes(t, 2 * base->capacity);
    let_go(t, &kept);
    close_over_base(t, base);
}

CASE_WITH(allocator, base__idle_cache_makes_room_for_zeros, "ALLOC-27", .kinds = TARGET_ALLOCATOR,
          .bare = true) {
    recording_base *base = require_small_base(t);
    needs_zeroing(t);
    expect_room_for_zeroed_blocks(t, 2 * base->capacity);
    close_over_base(t, base);
}

CASE_WITH(allocator, base__idle_thread_makes_room, "ALLOC-27", .kinds = TARGET_ALLOCATOR,
          .bare = true) {
    recording_base *base = require_small_base(t);
    needs_threads(t);
    expect_room_beside_an_idle_thread(t, 2 * base->capacity);
    close_over_base(t, base);
}

// Returns whether the failure was reached.
static bool survive_base_failure(allocator_fixture *t, recording_base *base, uint64_t seed,
                                 uint64_t nth, bool from_then_on) {
    case_doing("failing allocation %" PRIu64 " of the base%s", nth,
               from_then_on ? " and all later ones" : "");
    base->calls = 0;
    base->first_failure = nth;
    base->last_failure = from_then_on ? UINT64_MAX : nth;
    berth_status status = open_over_base(t, base);
    if (status == BERTH_OK) {
        churn_over_base(t, base, seed, 40, 16);
    } else {
        EXPECT_STATUS(status, BERTH_OUT_OF_MEMORY);
    }
    bool reached = base->calls >= nth;
    base->first_failure = base->last_failure = 0;
    if (status == BERTH_OK) {
        expect_usable(t);
    }
    close_over_base(t, base);
    return reached;
}

CASE_WITH(allocator, base__each_allocation_fails, "ALLOC-25", .kinds = TARGET_ALLOCATOR,
          .bare = true) {
    recording_base *base = require_layered(t, BASE_APART);
    close_over_base(t, base);
    uint64_t seed = berth_random_next(case_random());
    for (uint64_t nth = 1; survive_base_failure(t, base, seed, nth, false); ++nth) {
        survive_base_failure(t, base, seed, nth, true);
    }
}

// The first refusals come while the allocator is still empty, and the later ones while it is not.
static void be_refused_by_base(const allocator_fixture *t, void *context) {
    recording_base *base = context;
    for (uint64_t granted = 0; granted < 2; ++granted) {
        base->first_failure = base->calls + 1 + granted;
        base->last_failure = UINT64_MAX;
        berth_block blocks[4];
        size_t count = 0;
        for (size_t i = 0; i < BERTH_COUNT_OF(blocks); ++i) {
            request asked = {assured_size(t, UINT64_C(600) << 3 * i, BERTH_COUNT_OF(blocks)), 1,
                             false};
            count += obtain_block(t, asked, true, &blocks[count]);
        }
        while (count > 0) {
            t->ops->free(t->self, &blocks[--count]);
        }
        t->ops->trim(t->self);
    }
}

CASE_WITH(allocator, base__steady_over_failures, "ALLOC-25", .kinds = TARGET_ALLOCATOR,
          .bare = true) {
    recording_base *base = require_layered(t, BASE_TOUCHING_UPWARDS);
    expect_steady(t, "requests that the base refuses", 64, be_refused_by_base, base);
    close_over_base(t, base);
}
