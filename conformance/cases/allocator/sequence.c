#include "cases/allocator/sequence.h"

#include <stdlib.h>

#include "cases/allocator/contents.h"
#include "cli/program.h"

enum {
    MAX_SLOTS = 1 << 20,
    NEARBY_SLOTS = 128,         // compared with each new block at once; CALL_CHECK covers the rest
    COSTLY_STAMPED_CALLS = 600, // in a longer sequence, only some costly blocks get a pattern
    LEAST_THINNED_SIZE = 64 << 10, // smaller blocks are cheap even if they are committed at once
    MOST_FILLED_SIZE = 256 << 20,
    ARENA_GRANULE = 64, // an arena may round each request up to this
};

void add_request(sequence *calls, call_kind kind, uint64_t slot, uint64_t size,
                 uint64_t alignment) {
    if (calls->count == calls->capacity) {
        calls->capacity = calls->capacity ? calls->capacity * 2 : 16384;
        calls->calls = program_require(realloc(calls->calls, calls->capacity * sizeof(call)));
    }
    calls->calls[calls->count++] = (call){kind, slot, size, alignment};
}

void add_call(sequence *calls, call_kind kind, uint64_t slot) {
    add_request(calls, kind, slot, 0, 0);
}

void add_batch(sequence *calls, size_t count, uint64_t size, uint64_t alignment) {
    for (size_t slot = 0; slot < count; ++slot) {
        add_request(calls, CALL_ALLOCATE, slot, size, alignment);
    }
    for (size_t slot = 0; slot < count; ++slot) {
        add_call(calls, CALL_FREE, slot);
    }
}

void add_churn(sequence *calls, const allocator_fixture *t, churn shape) {
    berth_random *random = case_random();
    bool *taken = case_scratch((size_t)shape.slots, sizeof *taken);
    for (uint64_t made = 0; made < shape.calls; ++made) {
        uint64_t slot = berth_random_below(random, shape.slots);
        if (taken[slot]) {
            add_call(calls, CALL_FREE, slot);
        } else {
            uint64_t size = random_size(random, shape.max_size);
            uint64_t alignment = random_alignment(t, random, shape.max_alignment);
            add_request(calls, CALL_ALLOCATE, slot, size, alignment);
        }
        taken[slot] = !taken[slot];
    }
}

// A block with what orders it among the others.
typedef struct placed_block {
    const berth_block *block;
    uint64_t allocation;
} placed_block;

typedef struct player {
    const allocator_fixture *t;
    held_block *slots;
    placed_block *sorted; // room for every slot
    size_t slot_count;
    size_t live_blocks;
    uint64_t live_bytes;
    uint64_t stamp_interval;
    uint64_t allocations;
    uint64_t large_interval; // of the large requests, one in this many is made
    uint64_t large_bytes;    // granted so far
    uint64_t spent_bytes;    // since nothing was live
} player;

// What a block may take up, with the padding that its alignment can need.
static uint64_t extent(uint64_t size, uint64_t alignment) {
    return berth_min(size, IMPOSSIBLE_SIZE) + alignment;
}

static void play_free(player *p, held_block *held) {
    if (held->live) {
        p->live_bytes -= extent(held->block.size, held->block.alignment);
        --p->live_blocks;
        let_go(p->t, held);
    }
}

static void expect_clear_of_nearby_slots(const player *p, size_t slot) {
    const berth_block *block = &p->slots[slot].block;
    size_t first = slot - (size_t)berth_min(slot, p->slot_count > NEARBY_SLOTS ? 8 : NEARBY_SLOTS);
    size_t end = p->slot_count > NEARBY_SLOTS ? slot : p->slot_count;
    for (size_t other = first; other < end; ++other) {
        const berth_block *nearby = &p->slots[other].block;
        bool may_overlap =
            nearby->address - block->address + nearby->size < block->size + nearby->size;
        if (may_overlap && other != slot && p->slots[other].live) {
            expect_disjoint(p->t, nearby, block);
        }
    }
}

static void play_check(const player *p);

static void play_free_all(player *p) {
    play_check(p);
    for (size_t slot = 0; slot < p->slot_count; ++slot) {
        play_free(p, &p->slots[slot]);
    }
}

// An eager allocator would take minutes over all the large requests. Those that are alike are kept
// or left out together, since a case wants them as neighbours.
static bool is_thinned_out(const player *p, request asked) {
    bool left_out = case_target_is_eager() && asked.size >= LEAST_THINNED_SIZE &&
                    (berth_mix(asked.size + asked.alignment) % p->large_interval != 0 ||
                     p->large_bytes > p->t->live_limit);
    if (left_out) {
        note_fewer_large_blocks();
    }
    return left_out;
}

static uint64_t large_interval_for(const allocator_fixture *t, const call *calls, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; case_target_is_eager() && i < count; ++i) {
        total += calls[i].size >= LEAST_THINNED_SIZE && calls[i].size <= t->live_limit
                     ? calls[i].size
                     : 0;
    }
    return 1 + total / t->live_limit;
}

// Freeing everything lets an arena be reset.
static void make_room_in_arena(player *p, request asked) {
    uint64_t bytes = extent(asked.size, asked.alignment) + ARENA_GRANULE;
    if (p->live_blocks > 0 && p->spent_bytes + bytes > p->t->assured_bytes) {
        play_free_all(p);
    }
    p->spent_bytes = (p->live_blocks > 0 ? p->spent_bytes : 0) + bytes;
}

static void play_allocate(player *p, size_t slot, request asked) {
    const allocator_fixture *t = p->t;
    held_block *held = &p->slots[slot];
    if (!berth_is_power_of_two(asked.alignment) || asked.alignment > t->max_alignment) {
        return;
    }
    play_free(p, held);
    // Zeroing commits a block, whatever the allocator.
    if (!may_request(t, asked.size, p->live_bytes) || is_thinned_out(p, asked) ||
        (asked.zeroed && asked.size > t->assured_bytes && !may_commit(asked.size))) {
        return;
    }
    if (t->is_arena) {
        make_room_in_arena(p, asked);
    }
    if (asked.size >= 64 * MIB) {
        case_doing("%s and using the block", describe_request(asked).text);
    }
    uint64_t bytes = p->live_bytes + extent(asked.size, asked.alignment);
    bool may_refuse = bytes > t->assured_bytes || p->live_blocks >= t->assured_blocks;
    if (!obtain_block(t, asked, may_refuse, &held->block)) {
        return;
    }
    held->live = true;
    p->live_bytes = bytes;
    p->large_bytes += asked.size >= LEAST_THINNED_SIZE ? asked.size : 0;
    ++p->live_blocks;
    expect_clear_of_nearby_slots(p, slot);
    if (asked.zeroed) {
        held->pattern = PATTERN_OF_ZEROS;
        held->covered = asked.size <= MOST_FILLED_SIZE ? COVER_WHOLLY : COVER_SPARSELY;
        expect_intact(t, held);
    }
    bool stamped = berth_mix(p->allocations++) % p->stamp_interval == 0;
    stamp(t, held, stamped ? COVER_SPARSELY : COVER_NOTHING);
}

static int compare_places(const void *left, const void *right) {
    const placed_block *first = left;
    const placed_block *second = right;
    if (first->allocation != second->allocation) {
        return first->allocation < second->allocation ? -1 : 1;
    }
    const berth_block *a = first->block;
    const berth_block *b = second->block;
    if (a->fd != b->fd) {
        return a->fd < b->fd ? -1 : 1;
    }
    return (a->address > b->address) - (a->address < b->address);
}

static void play_check(const player *p) {
    size_t count = 0;
    for (size_t slot = 0; slot < p->slot_count; ++slot) {
        const berth_block *block = &p->slots[slot].block;
        if (p->slots[slot].live && block->size > 0) {
            p->sorted[count++] = (placed_block){block, allocation_of(p->t, block)};
        }
    }
    qsort(p->sorted, count, sizeof *p->sorted, compare_places);
    for (size_t i = 1; i < count; ++i) {
        expect_disjoint(p->t, p->sorted[i - 1].block, p->sorted[i].block);
    }
    for (size_t slot = 0; slot < p->slot_count; ++slot) {
        if (p->slots[slot].live) {
            expect_intact(p->t, &p->slots[slot]);
        }
    }
}

static void play_call(player *p, const call *next) {
    held_block *held = &p->slots[next->slot];
    switch (next->kind) {
    case CALL_ALLOCATE:
    case CALL_ZEROED:
        play_allocate(p, (size_t)next->slot,
                      (request){next->size, next->alignment, next->kind == CALL_ZEROED});
        break;
    case CALL_FREE:
        play_free(p, held);
        break;
    case CALL_FILL:
        // Shrinking can pair this call with a huge block, which must not become resident.
        if (held->live && held->block.size <= MOST_FILLED_SIZE) {
            stamp(p->t, held, COVER_WHOLLY);
        }
        break;
    case CALL_CHECK:
        play_check(p);
        break;
    case CALL_TRIM:
        p->t->ops->trim(p->t->self);
        break;
    default:
        break;
    }
}

typedef struct playback {
    const allocator_fixture *t;
    size_t most_live_blocks;
} playback;

static void play(void *context, const void *rows, size_t row_count) {
    playback *run = context;
    const call *calls = rows;
    player p = {.t = run->t, .slot_count = 1, .stamp_interval = 1};
    for (size_t i = 0; i < row_count; ++i) {
        if (calls[i].slot < MAX_SLOTS) {
            p.slot_count = (size_t)berth_max(p.slot_count, calls[i].slot + 1);
        }
    }
    p.large_interval = large_interval_for(p.t, calls, row_count);
    p.slots = case_scratch(p.slot_count, sizeof *p.slots);
    p.sorted = case_scratch(p.slot_count, sizeof *p.sorted);
    if (p.t->costly && !case_thorough()) {
        p.stamp_interval = 1 + row_count / COSTLY_STAMPED_CALLS;
    }
    for (size_t i = 0; i < row_count; ++i) {
        if (calls[i].slot < MAX_SLOTS) {
            play_call(&p, &calls[i]);
            run->most_live_blocks = (size_t)berth_max(run->most_live_blocks, p.live_blocks);
        }
    }
    play_free_all(&p);
}

size_t run_sequence(allocator_fixture *t, sequence *calls) {
    case_input input = {"call=allocate|free|allocate_zeroed|fill|check|trim,slot,size,alignment",
                        calls->calls, calls->count};
    playback run = {.t = t};
    case_try(input, play, &run);
    free(calls->calls);
    *calls = (sequence){0};
    return run.most_live_blocks;
}
