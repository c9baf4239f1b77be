// An allocator that takes its memory from another, over a base that records, checks and fails.
#include <stdlib.h>

#include "cases/allocator/contents.h"

enum { MAX_BASE_BLOCKS = 1024, SLOTS = 24 };

typedef struct recording_base {
    berth_block live[MAX_BASE_BLOCKS];
    size_t live_count;
    uint64_t calls;
    uint64_t first_failure; // a value of `calls`; 0 for none
    uint64_t last_failure;
} recording_base;

static void base_describe(void *self, berth_allocator_info *info) {
    (void)self;
    info->max_alignment = 2 * MIB;
}

static berth_status base_allocate(void *self, uint64_t size, uint64_t alignment,
                                  berth_block *out_block, berth_error *error) {
    recording_base *base = self;
    berth_status status = berth_allocator_check_request(size, alignment, 2 * MIB, error);
    if (status != BERTH_OK) {
        return status;
    }
    ++base->calls;
    bool fails = base->first_failure <= base->calls && base->calls <= base->last_failure;
    bool has_room = base->live_count < MAX_BASE_BLOCKS && size <= GIB;
    char *memory = has_room && !fails ? malloc((size_t)(size + 2 * alignment)) : NULL;
    if (!memory) {
        return berth_error_set(error, BERTH_OUT_OF_MEMORY, "the base allocator refused");
    }
    // An odd multiple of the alignment, so that nothing is better aligned than it asked to be.
    uint64_t padding = (alignment - (uintptr_t)memory) % (2 * alignment);
    *out_block = berth_block_from_host(memory + padding, size, alignment);
    out_block->cookie = memory;
    base->live[base->live_count++] = *out_block;
    return BERTH_OK;
}

static void base_free(void *self, const berth_block *block) {
    recording_base *base = self;
    for (size_t i = 0; i < base->live_count; ++i) {
        berth_block *given = &base->live[i];
        if (given->address == block->address) {
            EXPECT(given->size == block->size && given->alignment == block->alignment &&
                       given->host == block->host && given->cookie == block->cookie,
                   "the base gave %s, and got it back changed, as %s", describe_block(given).text,
                   describe_block(block).text);
            free(given->cookie);
            *given = base->live[--base->live_count];
            return;
        }
    }
    case_fail("the base was asked to free %s, which it does not have out",
              describe_block(block).text);
}

static berth_status open_over_base(allocator_fixture *t, recording_base *base) {
    static const berth_allocator_ops base_ops = {.struct_size = sizeof base_ops,
                                                 .name = "recording-base",
                                                 .describe = base_describe,
                                                 .allocate = base_allocate,
                                                 .free = base_free};
    berth_open_options options = {.struct_size = sizeof options, .user_data = base};
    berth_allocator *below = NULL;
    berth_allocator *layered = NULL;
    REQUIRE_OK(berth_allocator_open(&base_ops, &options, &below, &case_error));
    berth_status status =
        target_open_allocator_over(case_target(), case_settings(), below, &layered, &case_error);
    berth_allocator_release(below);
    if (status == BERTH_OK) {
        attach_allocator(t, layered);
    }
    return status;
}

static void close_over_base(allocator_fixture *t, const recording_base *base) {
    detach_allocator(t);
    EXPECT(base->live_count == 0, "closing left %zu blocks of the base unfreed, such as %s",
           base->live_count, describe_block(&base->live[0]).text);
}

static recording_base *require_layered(allocator_fixture *t) {
    if (case_target()->origin != ORIGIN_PLUGIN) {
        case_skip("it takes no memory from a base allocator");
    }
    recording_base *base = case_scratch(1, sizeof *base);
    case_require_started(open_over_base(t, base));
    expect_usable(t);
    if (base->calls == 0) {
        case_skip("it takes no memory from a base allocator");
    }
    return base;
}

static void expect_inside_base(const recording_base *base, const berth_block *block) {
    for (size_t i = 0; i < base->live_count; ++i) {
        const berth_block *given = &base->live[i];
        if (berth_range_fits(block->address - given->address, block->size, given->size)) {
            return;
        }
    }
    case_fail("the live block of %s does not lie inside any block that the base has out",
              describe_block(block).text);
}

// Returns with nothing live. A request may be refused only if the base failed during it.
static void churn_over_base(const allocator_fixture *t, const recording_base *base, uint64_t seed,
                            int steps) {
    berth_random random = {seed};
    held_block held[SLOTS] = {0};
    for (int step = 0; step < steps; ++step) {
        held_block *slot = &held[berth_random_below(&random, SLOTS)];
        let_go(t, slot);
        if (step % 16 == 15) {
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
    recording_base *base = require_layered(t);
    churn_over_base(t, base, berth_random_next(case_random()), (int)case_scale(500, 5000));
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
        churn_over_base(t, base, seed, 40);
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
    recording_base *base = require_layered(t);
    close_over_base(t, base);
    uint64_t seed = berth_random_next(case_random());
    for (uint64_t nth = 1; survive_base_failure(t, base, seed, nth, false); ++nth) {
        survive_base_failure(t, base, seed, nth, true);
    }
}
