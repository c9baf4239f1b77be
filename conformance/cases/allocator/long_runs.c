// Faults that need many calls, or many live blocks, to show.
#include "cases/allocator/contents.h"
#include "cases/allocator/sequence.h"
#include "cli/text.h"

CASE(allocator, long_runs__random_calls, "ALLOC-11") {
    sequence calls = {0};
    // The first blocks stay live throughout, as a network's weights do.
    for (uint64_t slot = 64; slot < 96; ++slot) {
        add_request(&calls, CALL_ALLOCATE, slot, random_size(case_random(), 64 * KIB), 1);
    }
    add_churn(&calls, t, (churn){effort(t, 220000), 64, 2 * KIB, 256});
    run_sequence(t, &calls);
}

CASE(allocator, long_runs__larger_blocks, "ALLOC-11") {
    sequence calls = {0};
    for (uint64_t made = 0; made < effort(t, 12000); ++made) {
        add_request(&calls, CALL_ALLOCATE, berth_random_below(case_random(), 16),
                    2 * KIB + random_size(case_random(), 512 * KIB),
                    random_alignment(t, case_random(), 16 * KIB));
    }
    run_sequence(t, &calls);
}

// More live blocks than 16 bits can count.
CASE(allocator, long_runs__many_live_blocks, "ALLOC-11") {
    uint64_t count = t->costly ? case_scale(2000, 10000) : 70000;
    uint64_t size = berth_random_between(case_random(), 17, 64);
    sequence calls = {0};
    for (uint64_t slot = 0; slot < count; ++slot) {
        add_request(&calls, CALL_ALLOCATE, slot, size, usable_alignment(t, 16));
    }
    add_call(&calls, CALL_CHECK, 0);
    for (uint64_t slot = 0; slot < count; slot += 7) {
        add_request(&calls, CALL_ALLOCATE, slot, size, usable_alignment(t, 16));
    }
    // A full table may also send other kinds of request down another path.
    add_churn(&calls, t, (churn){effort(t, 1000), 32, 256 * KIB, 64 * KIB});
    const size_t most_live = run_sequence(t, &calls);
    if (most_live < count) {
        case_caveat("not tested: more than %s live blocks of %s, which had no room for more",
                    text_grouped(most_live).text, case_target()->name);
    } else if (t->costly) {
        case_caveat("ALLOC-11 had fewer calls and about %s live blocks, as it does for all but "
                    "ordinary host memory without a sanitizer",
                    text_grouped(count).text);
    }
}

// Replaces the blocks of a small ring, over and over, beside one that stays. Goes on from `least`
// allocations towards `most` for as long as that is cheap.
static void cycle_blocks(const allocator_fixture *t, uint64_t size, uint64_t least, uint64_t most) {
    enum { RING = 4, CLOCK_INTERVAL = 1024 };
    size = assured_size(t, size, 2 * RING);
    held_block kept = hold(t, size, 16);
    held_block ring[RING] = {0};
    double deadline = case_processor_seconds() + 0.15 * (double)case_scale(1, 20);
    for (uint64_t made = 0; made < most; ++made) {
        if (made % CLOCK_INTERVAL == 0) {
            case_doing("allocation %" PRIu64 " or a later one, of %" PRIu64 " bytes", made, size);
            if (made >= least && case_processor_seconds() > deadline) {
                case_remark("stopped for time after %" PRIu64 " allocations", made);
                break;
            }
        }
        held_block *next = &ring[made % RING];
        let_go(t, next);
        *next = hold(t, size, 16);
        expect_disjoint(t, &kept.block, &next->block);
        expect_disjoint(t, &ring[(made + RING - 1) % RING].block, &next->block);
    }
    for (size_t i = 0; i < RING; ++i) {
        let_go(t, &ring[i]);
    }
    let_go(t, &kept);
}

// Counters of one size class overflow. Even a slow heap goes past 2^19 allocations.
CASE(allocator, long_runs__one_small_size, "ALLOC-11") {
    cycle_blocks(t, 48, t->costly ? 0 : 600000, effort(t, 1100000));
}

// Counters of bytes overflow: several times 4 GiB pass through.
CASE(allocator, long_runs__one_large_size, "ALLOC-11") {
    cycle_blocks(t, t->large_is_costly ? 64 * KIB : 4 * MIB, 0, effort(t, 4000));
}
