#include "plan/planners/search/blocks.h"

#include "core/arithmetic.h"
#include "core/map.h"

enum { MOST_PASSES = 32, WORK_PER_VISIT = 40 };

// A block in the making. It goes by the number of one of its items.
typedef struct block {
    berth_item shape;
    bool sticky;     // it accepts more glue
    uint32_t holder; // the block that it became part of, or BERTH_NONE
    uint64_t rise;   // above the holder's offset
} block;

typedef struct gluing {
    block *blocks;
    uint32_t *loose; // the blocks that have no holder
    uint32_t loose_count;
    uint32_t *glued; // the others, in the order in which they got one
    uint32_t glued_count;
    unsigned refusal_percent;
    berth_random *random;
} gluing;

static bool accepts_glue(gluing *glue) {
    return berth_random_below(glue->random, 100) >= glue->refusal_percent;
}

static void attach(gluing *glue, uint32_t holder, uint32_t added, uint64_t rise) {
    glue->blocks[added].holder = holder;
    glue->blocks[added].rise = rise;
    glue->blocks[added].sticky = false;
    glue->blocks[holder].sticky = accepts_glue(glue);
    glue->glued[glue->glued_count++] = added;
}

static uint64_t pair_key(uint64_t first, uint64_t second) {
    return berth_mix(first) + second;
}

// The sticky block filed under `key`, or NULL. Keys may collide, so its shape must be checked.
static block *find_sticky(gluing *glue, const berth_map *map, uint64_t key, uint32_t *out_number) {
    size_t number = 0;
    if (!berth_map_get(map, key, &number) || !glue->blocks[number].sticky) {
        return NULL;
    }
    *out_number = (uint32_t)number;
    return &glue->blocks[number];
}

static bool stack_equal_lifetimes(gluing *glue) {
    berth_map by_span = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < glue->loose_count; ++i) {
        const block *upper = &glue->blocks[glue->loose[i]];
        if (!upper->sticky) {
            continue;
        }
        berth_period span = upper->shape.span;
        uint64_t key = (uint64_t)span.first << 32 | span.end;
        uint32_t number = 0;
        block *lower = find_sticky(glue, &by_span, key, &number);
        if (lower) {
            attach(glue, number, glue->loose[i], lower->shape.size);
            lower->shape.size += upper->shape.size;
            lower->shape.spare_bytes = upper->shape.spare_bytes;
        } else {
            ok = berth_map_put(&by_span, key, glue->loose[i]);
        }
    }
    berth_map_clear(&by_span);
    return ok;
}

static bool chain_equal_sizes(gluing *glue) {
    berth_map by_start = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < glue->loose_count; ++i) {
        const block *later = &glue->blocks[glue->loose[i]];
        ok = !later->sticky ||
             berth_map_put(&by_start, pair_key(later->shape.size, later->shape.span.first),
                           glue->loose[i]);
    }
    for (uint32_t i = 0; ok && i < glue->loose_count; ++i) {
        block *earlier = &glue->blocks[glue->loose[i]];
        berth_item *shape = &earlier->shape;
        while (earlier->sticky) {
            uint32_t number = 0;
            const block *later =
                find_sticky(glue, &by_start, pair_key(shape->size, shape->span.end), &number);
            if (!later || later->shape.size != shape->size ||
                later->shape.span.first != shape->span.end) {
                break;
            }
            attach(glue, glue->loose[i], number, 0);
            shape->span.end = later->shape.span.end;
            shape->spare_bytes = berth_min(shape->spare_bytes, later->shape.spare_bytes);
        }
    }
    berth_map_clear(&by_start);
    return ok;
}

// Drops from the loose blocks those that are so no longer, and shuffles the rest.
static void shuffle_loose(gluing *glue) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < glue->loose_count; ++i) {
        uint32_t number = glue->loose[i];
        if (glue->blocks[number].holder == BERTH_NONE) {
            uint64_t position = berth_random_below(glue->random, count + 1);
            glue->loose[count++] = glue->loose[position];
            glue->loose[position] = number;
        }
    }
    glue->loose_count = count;
}

static bool glue_all(gluing *glue, berth_budget *budget) {
    shuffle_loose(glue);
    uint32_t before = BERTH_NONE;
    for (unsigned pass = 0; pass < MOST_PASSES && glue->loose_count < before; ++pass) {
        before = glue->loose_count;
        budget->spent += (uint64_t)before * WORK_PER_VISIT;
        if (!stack_equal_lifetimes(glue) || !chain_equal_sizes(glue)) {
            return false;
        }
        shuffle_loose(glue);
    }
    return true;
}

static bool build_model(const gluing *glue, const berth_model *original, berth_blocks *blocks) {
    if (!berth_model_reserve(&blocks->model, glue->loose_count,
                             original->slab_count - glue->glued_count)) {
        return false;
    }
    for (uint32_t i = 0; i < glue->loose_count; ++i) {
        const berth_item *shape = &glue->blocks[glue->loose[i]].shape;
        berth_slab whole = {.span = shape->span, .size = shape->size};
        berth_model_append(&blocks->model, shape,
                           shape->solid ? &whole : &original->slabs[shape->first_slab]);
        blocks->seats[glue->loose[i]] = (berth_seat){i, 0};
    }
    for (uint32_t i = glue->glued_count; i-- > 0;) {
        const block *inner = &glue->blocks[glue->glued[i]];
        berth_seat outer = blocks->seats[inner->holder];
        blocks->seats[glue->glued[i]] = (berth_seat){outer.block, outer.rise + inner->rise};
    }
    return berth_model_cut_sections(&blocks->model);
}

bool berth_blocks_glue(const berth_model *model, unsigned refusal_percent, berth_random *random,
                       berth_budget *budget, berth_blocks *out_blocks) {
    uint32_t count = model->item_count;
    *out_blocks = (berth_blocks){.model.unit = model->unit, .seat_count = count};
    gluing glue = {.loose_count = count, .refusal_percent = refusal_percent, .random = random};
    bool ok = BERTH_ALLOCATE(glue.blocks, count) && BERTH_ALLOCATE(glue.loose, count) &&
              BERTH_ALLOCATE(glue.glued, count) && BERTH_ALLOCATE(out_blocks->seats, count);
    for (uint32_t i = 0; ok && i < count; ++i) {
        bool sticky = berth_item_is_plain(&model->items[i]) && accepts_glue(&glue);
        glue.blocks[i] = (block){.shape = model->items[i], .sticky = sticky, .holder = BERTH_NONE};
        glue.loose[i] = i;
    }
    ok = ok && glue_all(&glue, budget) && build_model(&glue, model, out_blocks);
    berth_heap_free(glue.blocks);
    berth_heap_free(glue.loose);
    berth_heap_free(glue.glued);
    return ok;
}

void berth_blocks_unglue(const berth_blocks *blocks, const uint64_t *block_offsets,
                         uint64_t *out_offsets) {
    for (uint32_t i = 0; i < blocks->seat_count; ++i) {
        out_offsets[i] = block_offsets[blocks->seats[i].block] + blocks->seats[i].rise;
    }
}

void berth_blocks_clear(berth_blocks *blocks) {
    berth_model_clear(&blocks->model);
    berth_heap_free(blocks->seats);
    *blocks = (berth_blocks){0};
}
