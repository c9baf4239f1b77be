#include "plan/planners/search/complete/branching.h"

#include "core/arithmetic.h"

enum {
    // In a long problem, valleys are sought only this far on each side of the last choice.
    FOCUS_RADIUS = 256,
    MOST_TROUBLE = 1 << 20,
    NOISE = BERTH_DOUBLING * 3 / 8,
    FIT_BONUS = BERTH_DOUBLING * 3 / 2,
    REPEAT_BONUS = BERTH_DOUBLING * 3,
};

bool berth_branching_init(const berth_model *model, berth_branching *out_branching) {
    *out_branching = (berth_branching){0};
    return BERTH_ALLOCATE(out_branching->trouble, model->section_count) &&
           BERTH_ALLOCATE(out_branching->scores, model->item_count) &&
           BERTH_ALLOCATE(out_branching->last_offsets, model->item_count);
}

void berth_branching_clear(berth_branching *branching) {
    berth_heap_free(branching->trouble);
    berth_heap_free(branching->scores);
    berth_heap_free(branching->last_offsets);
    *branching = (berth_branching){0};
}

void berth_branching_reorder(berth_branching *branching, const berth_model *model,
                             berth_order order, berth_random *random) {
    for (uint32_t i = 0; i < model->item_count; ++i) {
        const berth_item *item = &model->items[i];
        branching->scores[i] =
            item->pinned ? UINT32_MAX
                         : berth_item_score(item, order) + berth_random_below(random, NOISE);
        branching->last_offsets[i] = UINT64_MAX;
    }
}

void berth_branching_note_overflow(berth_branching *branching, const berth_model *model,
                                   uint32_t section) {
    if (++branching->trouble[section] == MOST_TROUBLE) {
        for (uint32_t i = 0; i < model->section_count; ++i) {
            branching->trouble[i] /= 2;
        }
    }
}

// Whether the section has the floor of the one before, and some slab joins the two.
static bool continues_level(const berth_state *state, uint32_t section) {
    return state->crossing[section] > 0 && state->floors[section] == state->floors[section - 1];
}

static bool is_valley(const berth_state *state, berth_period run) {
    uint64_t floor = state->floors[run.first];
    return floor != BERTH_NO_FLOOR &&
           (state->crossing[run.first] == 0 || state->floors[run.first - 1] > floor) &&
           (state->crossing[run.end] == 0 || state->floors[run.end] > floor);
}

// The best section so far: the one with the least `choices / trouble`.
typedef struct pick {
    uint32_t section;
    uint64_t choices;
    uint64_t trouble;
} pick;

static void consider_valley(const berth_branching *branching, const berth_state *state,
                            berth_period valley, pick *best) {
    for (uint32_t section = valley.first; section < valley.end; ++section) {
        // Leaving the floor empty is one more choice. A forced move counts for very little.
        uint64_t others = state->at_floor[section] - 1 + (berth_state_slack(state, section) > 0);
        pick candidate = {section, 128 * others + 1, (uint64_t)branching->trouble[section] + 1};
        if (candidate.choices * best->trouble < best->choices * candidate.trouble) {
            *best = candidate;
        }
    }
}

// The best section of the valleys that meet `window`, or BERTH_NONE.
static uint32_t choose_section(const berth_branching *branching, berth_state *state,
                               berth_period window) {
    pick best = {BERTH_NONE, 1, 0};
    berth_period run = {window.first, window.first};
    while (continues_level(state, run.first)) {
        --run.first;
    }
    uint32_t first = run.first;
    for (; run.first < window.end; run.first = run.end) {
        run.end = run.first + 1;
        while (continues_level(state, run.end)) {
            ++run.end;
        }
        if (is_valley(state, run)) {
            consider_valley(branching, state, run, &best);
        }
    }
    state->work += 3 * (uint64_t)(run.end - first);
    return best.section;
}

// How well a slab that lies from `floor` to `top` meets the section beyond one of its ends: it may
// reach the valley's wall, and even come level with the top of it.
static unsigned fit_at(const berth_state *state, uint32_t seam, uint32_t beyond, uint64_t floor,
                       uint64_t top) {
    if (state->crossing[seam] == 0) {
        return 1;
    }
    return (unsigned)(state->floors[beyond] > floor) + (state->floors[beyond] == top);
}

static uint32_t choose_item(const berth_branching *branching, berth_state *state,
                            uint32_t section) {
    uint64_t floor = state->floors[section];
    berth_slab_list alive = berth_state_gather(state, (berth_period){section, section + 1}, false);
    uint32_t best = BERTH_NONE;
    uint64_t best_score = 0;
    for (uint32_t i = 0; i < alive.count; ++i) {
        const berth_slab *slab = &state->model->slabs[alive.slabs[i]];
        if (berth_state_level(state, slab) != floor) {
            continue;
        }
        uint64_t top = floor + slab->size;
        uint64_t fit = fit_at(state, slab->span.first, slab->span.first - 1, floor, top) +
                       fit_at(state, slab->span.end, slab->span.end, floor, top);
        bool repeats = branching->last_offsets[slab->item] == state->bounds[slab->item];
        uint64_t score =
            branching->scores[slab->item] + fit * FIT_BONUS + (repeats ? REPEAT_BONUS : 0);
        if (score >= best_score) {
            best = slab->item;
            best_score = score;
        }
    }
    return best;
}

uint32_t berth_branching_choose(berth_branching *branching, berth_state *state) {
    uint32_t section = BERTH_NONE;
    for (uint64_t radius = FOCUS_RADIUS; section == BERTH_NONE; radius *= 2) {
        berth_period window = {
            (uint32_t)berth_subtract_or_zero(branching->focus, radius),
            (uint32_t)berth_min(branching->focus + radius, state->model->section_count)};
        section = choose_section(branching, state, window);
    }
    branching->focus = section;
    uint32_t item = choose_item(branching, state, section);
    branching->last_offsets[item] = state->bounds[item];
    return item;
}
