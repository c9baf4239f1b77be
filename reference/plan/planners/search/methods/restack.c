// Restacking the fullest section between its pins. There the goal leaves little or no room to
// spare, so each space between two pins must be filled almost exactly. Starting from the best plan,
// the items of each space are traded for larger ones from other spaces until it is full, and are
// then stacked tightly.
//
// Turns alternate. A gentle one keeps the order of all that it need not change, and closes the last
// few bytes. A bold one also gathers the section's brief items: together they make the hole that
// other items use before and after, and it serves best in one piece.
#include <string.h>

#include "plan/planners/search/methods/mend.h"
#include "plan/planners/search/methods/spaces.h"
#include "plan/planners/search/repair/repair.h"
#include "plan/planners/search/scores.h"

enum {
    RESTING_SHARE = 8,        // one item in this many does not trade, so that each turn differs
    MOST_STACKINGS = 6,       // in a turn; after each, the layers that met a pin go elsewhere
    MOST_PASSING_PINS = 4096, // the others are found only when the stack is checked
    MEND_FACTOR = 4, // a stack that fits is rare, so it gets this many times the usual repair
    WORK_PER_ITEM = 100,
};

// An item is brief unless it lives whenever the load is within one of these margins of the peak.
static const unsigned busy_margin_percents[] = {1, 2, 4, 8, 16};

typedef struct stack {
    berth_workshop *shop;
    bool is_bold;
    berth_search_period section;
    berth_search_period busy;
    berth_spaces packing;
    berth_keyed *order;     // room for every item
    uint32_t *passing_pins; // the pinned items that do not fill the section
    uint32_t passing_count;
} stack;

// Returns false on exhaustion, as do the other steps that return a bool.
static bool find_fullest(stack *pile) {
    const berth_model *model = &pile->shop->model;
    berth_search_load *loads = NULL;
    if (!BERTH_ALLOCATE(loads, (size_t)model->section_count + 1)) {
        return false;
    }
    berth_model_loads(model, loads);
    uint64_t peak = berth_search_highest_load(model, loads);
    uint64_t margin =
        peak / 100 *
        busy_margin_percents[pile->shop->turn_number / 2 % BERTH_COUNT_OF(busy_margin_percents)];
    pile->busy = BERTH_SEARCH_NO_PERIOD;
    for (uint32_t section = model->section_count; section-- > 0;) {
        berth_search_period here = {section, section + 1};
        if (loads[section].held >= peak - margin) {
            pile->busy = berth_search_period_hull(pile->busy, here);
        }
        pile->section = loads[section].held == peak ? here : pile->section;
    }
    berth_heap_free(loads);
    return true;
}

static bool fills_section(const stack *pile, const berth_search_item *item) {
    return item->solid && berth_search_period_contains(item->span, pile->section);
}

static bool list_spaces(stack *pile) {
    const berth_model *model = &pile->shop->model;
    uint32_t pin_count = 0;
    for (uint32_t i = 0; i < model->item_count; ++i) {
        const berth_search_item *item = &model->items[i];
        if (item->pinned && fills_section(pile, item)) {
            pile->order[pin_count++] = (berth_keyed){item->pin, i};
        } else if (item->pinned && pile->passing_count < MOST_PASSING_PINS) {
            pile->passing_pins[pile->passing_count++] = i;
        }
    }
    berth_spaces *packing = &pile->packing;
    packing->space_count = pin_count + 1;
    if (!berth_sort(pile->order, pin_count) ||
        !BERTH_ALLOCATE(packing->spaces, packing->space_count)) {
        return false;
    }
    for (uint32_t i = 0; i < pin_count; ++i) {
        const berth_search_item *pinned = &model->items[pile->order[i].index];
        packing->spaces[i].size = packing->spaces[i].free = pinned->pin - packing->spaces[i].bottom;
        packing->spaces[i + 1].bottom = pinned->pin + pinned->size;
    }
    return true;
}

static bool list_layers(stack *pile) {
    berth_workshop *shop = pile->shop;
    berth_spaces *packing = &pile->packing;
    for (uint32_t i = 0; i < shop->model.item_count; ++i) {
        const berth_search_item *item = &shop->model.items[i];
        if (!item->pinned && fills_section(pile, item)) {
            pile->order[packing->layer_count++] = (berth_keyed){item->size, i};
        }
    }
    if (!berth_sort(pile->order, packing->layer_count) ||
        !BERTH_ALLOCATE(packing->layers, packing->layer_count)) {
        return false;
    }
    for (uint32_t i = 0; i < packing->layer_count; ++i) {
        uint32_t index = (uint32_t)pile->order[i].index;
        const berth_search_item *item = &shop->model.items[index];
        bool is_brief = !berth_search_period_contains(item->span, pile->busy);
        packing->layers[i] = (berth_spaces_layer){
            .item = index,
            .space = berth_spaces_at(packing, shop->best[index]),
            .barred_space = BERTH_SEARCH_NONE,
            .size = item->size,
            .rank = shop->best[index],
            .brief = is_brief,
            .trades = !is_brief && berth_random_below(&shop->random, RESTING_SHARE) > 0};
        packing->spaces[packing->layers[i].space].free -= item->size;
    }
    return true;
}

// What the goal leaves for the highest space.
static uint64_t room_on_top(const stack *pile) {
    uint64_t goal = pile->shop->aim.goal / pile->shop->model.unit;
    return goal - berth_min(goal, pile->packing.spaces[pile->packing.space_count - 1].bottom);
}

// Deals the layers out afresh from the bottom up, the longest lived first, as a plan without pins
// would have them. Those that come late or leave early then lie together, and so does the room that
// they free.
static bool deal_by_lifetime(stack *pile) {
    berth_workshop *shop = pile->shop;
    berth_spaces *packing = &pile->packing;
    uint64_t way = berth_random_below(&shop->random, BERTH_SEARCH_STACKING_WAYS);
    for (uint32_t i = 0; i < packing->layer_count; ++i) {
        pile->order[i] = (berth_keyed){
            berth_search_stacking_key(&shop->model.items[packing->layers[i].item], way), i};
        berth_spaces_evict(packing, &packing->layers[i]);
    }
    if (!berth_sort(pile->order, packing->layer_count)) {
        return false;
    }
    uint32_t space = 0;
    for (uint32_t i = 0; i < packing->layer_count; ++i) {
        berth_spaces_layer *layer = &packing->layers[pile->order[i].index];
        while (space + 1 < packing->space_count && packing->spaces[space].free < layer->size) {
            ++space;
        }
        berth_spaces_move(packing, layer, space);
        layer->rank = (uint64_t)packing->layer_count + i;
        layer->adrift = false;
    }
    return true;
}

// Moves the brief layers, the briefest first, to the top of one space, or else of those below it.
// That is the highest as often as all the others together. There they go at the bottom, next to the
// rest.
static bool gather_brief_layers(stack *pile) {
    berth_workshop *shop = pile->shop;
    berth_spaces *packing = &pile->packing;
    uint32_t count = 0;
    for (uint32_t i = packing->layer_count; i-- > 0;) {
        berth_search_period life = shop->model.items[packing->layers[i].item].span;
        if (packing->layers[i].brief) {
            life = berth_search_period_common(life, pile->busy);
            pile->order[count++] = (berth_keyed){life.end - life.first, i};
            berth_spaces_evict(packing, &packing->layers[i]);
        }
    }
    if (!berth_sort(pile->order, count)) {
        return false;
    }
    uint32_t highest = packing->space_count - 1;
    uint32_t home = (uint32_t)berth_min(
        berth_random_below(&shop->random, 2 * (uint64_t)highest) + 1, highest + 1);
    uint64_t room = home > highest ? room_on_top(pile) : 0;
    for (uint32_t i = 0; i < count && berth_budget_remains(shop->budget); ++i) {
        berth_spaces_layer *layer = &packing->layers[pile->order[i].index];
        bool stays_highest = layer->size <= room && layer->size > room / 2;
        room -= stays_highest ? layer->size : 0;
        layer->rank = stays_highest ? i : UINT64_MAX - i;
        for (uint32_t above = (uint32_t)berth_min(home, highest);
             !stays_highest && above > 0 &&
             !berth_spaces_force(packing, layer, above - 1, shop->budget);) {
            --above;
        }
    }
    return true;
}

static bool meets_pin(const stack *pile, const berth_spaces_layer *layer, uint64_t offset) {
    const berth_search_item *items = pile->shop->model.items;
    pile->shop->budget->spent += pile->passing_count;
    for (uint32_t i = 0; i < pile->passing_count; ++i) {
        const berth_search_item *pinned = &items[pile->passing_pins[i]];
        if (pinned->pin < offset + layer->size && offset < pinned->pin + pinned->size &&
            berth_search_periods_overlap(pinned->span, items[layer->item].span)) {
            return true;
        }
    }
    return false;
}

// Lists the layers by space, which becomes the key, and then by rank. Those adrift join the largest
// lasting layer of their space, since among the brief ones they would split a hole.
static bool order_layers(stack *pile) {
    berth_spaces *packing = &pile->packing;
    for (uint32_t i = 0; i < packing->space_count; ++i) {
        packing->spaces[i].anchor_rank = UINT64_MAX / 2;
    }
    for (uint32_t i = 0; i < packing->layer_count; ++i) {
        const berth_spaces_layer *layer = &packing->layers[i];
        if (!layer->adrift && !layer->brief) {
            packing->spaces[layer->space].anchor_rank = layer->rank;
        }
    }
    for (uint32_t i = 0; i < packing->layer_count; ++i) {
        const berth_spaces_layer *layer = &packing->layers[i];
        bool joins_anchor = layer->adrift && !layer->brief;
        pile->order[packing->layer_count - 1 - i] = (berth_keyed){
            joins_anchor ? packing->spaces[layer->space].anchor_rank : layer->rank, i};
    }
    bool sorted = berth_sort(pile->order, packing->layer_count);
    for (uint32_t i = 0; i < packing->layer_count; ++i) {
        pile->order[i].key = packing->layers[pile->order[i].index].space;
    }
    return sorted && berth_sort(pile->order, packing->layer_count);
}

// Brings to `position` the next layer of its space that meets no pin at `level`, if there is one.
static bool pull_clear_layer(stack *pile, uint32_t position, uint64_t level) {
    berth_keyed *order = pile->order;
    for (uint32_t i = position;
         i < pile->packing.layer_count && order[i].key == order[position].key &&
         berth_budget_remains(pile->shop->budget);
         ++i) {
        berth_keyed next = order[i];
        if (!meets_pin(pile, &pile->packing.layers[next.index], level)) {
            memmove(&order[position + 1], &order[position], (i - position) * sizeof next);
            order[position] = next;
            return true;
        }
    }
    return false;
}

typedef struct stacked {
    uint64_t top;
    bool meets_pins;
} stacked;

// Gives the ordered layers their offsets in the candidate. Alignment is left to settle_the_rest.
// A layer that meets a pin goes to the bottom of its space for the next stacking, and then to
// another.
static stacked stack_layers(stack *pile) {
    berth_spaces *packing = &pile->packing;
    stacked result = {0};
    for (uint32_t i = 0; i < packing->layer_count; ++i) {
        result.top = berth_max(result.top, packing->spaces[pile->order[i].key].bottom);
        bool is_clear = pull_clear_layer(pile, i, result.top);
        berth_spaces_layer *layer = &packing->layers[pile->order[i].index];
        pile->shop->candidate[layer->item] = result.top;
        result.top += layer->size;
        result.meets_pins |= !is_clear;
        if (!is_clear && !layer->brief && layer->rank > 0) {
            layer->rank = 0;
            layer->adrift = false;
        } else if (!is_clear && layer->trades) {
            layer->barred_space = layer->space;
            berth_spaces_evict(packing, layer);
        }
    }
    return result;
}

// The layers stay where they were stacked, if they may, and all else is fitted round them.
static bool settle_the_rest(stack *pile, uint64_t ceiling) {
    berth_workshop *shop = pile->shop;
    uint32_t count = 0;
    for (; count < pile->packing.layer_count; ++count) {
        pile->order[count] = (berth_keyed){0, pile->packing.layers[count].item};
    }
    berth_fill_outcome outcome =
        berth_fit_sift(&shop->model, shop->candidate, pile->order, &count, shop->budget);
    uint64_t start = shop->budget->spent;
    if (outcome == BERTH_FILL_DONE) {
        for (uint32_t i = 0; i < shop->model.item_count; ++i) {
            const berth_search_item *item = &shop->model.items[i];
            if (!item->pinned && !fills_section(pile, item)) {
                uint64_t key = pile->is_bold ? berth_falling_key(item->size) : shop->best[i];
                pile->order[count++] = (berth_keyed){key, i};
            }
        }
        outcome = berth_mend_fit(shop, pile->order, count);
    }
    return outcome == BERTH_FILL_DONE
               ? berth_mend_lower(shop, ceiling, (shop->budget->spent - start) * MEND_FACTOR)
               : outcome != BERTH_FILL_OUT_OF_MEMORY;
}

static bool shake_up(stack *pile) {
    bool deals = berth_random_below(&pile->shop->random, 2) == 0;
    return (!deals || deal_by_lifetime(pile)) && gather_brief_layers(pile);
}

static bool restack(stack *pile) {
    berth_workshop *shop = pile->shop;
    if (!list_layers(pile) || (pile->is_bold && !shake_up(pile))) {
        return false;
    }
    if (pile->is_bold || berth_random_below(&shop->random, 2) == 0) {
        berth_spaces_loosen(&pile->packing, &shop->random);
    }
    memcpy(shop->candidate, shop->best, shop->model.item_count * sizeof *shop->best);
    stacked result = {.meets_pins = true};
    for (unsigned round = 0; round < MOST_STACKINGS && result.meets_pins; ++round) {
        berth_spaces_fill(&pile->packing, room_on_top(pile), &shop->random, shop->budget);
        if (!order_layers(pile)) {
            return false;
        }
        result = stack_layers(pile);
    }
    bool is_promising = !result.meets_pins && result.top < shop->standing.height / shop->model.unit;
    return !is_promising ||
           settle_the_rest(pile, berth_max(result.top * shop->model.unit, shop->aim.goal));
}

static berth_turn_outcome take_turn(void *state, berth_workshop *shop) {
    (void)state;
    if (!berth_standing_meets(&shop->standing, BERTH_REPAIR_MOST_BYTES)) {
        return BERTH_TURN_LAST;
    }
    shop->budget->spent += (uint64_t)shop->model.item_count * WORK_PER_ITEM;
    stack pile = {.shop = shop, .is_bold = shop->turn_number % 2 != 0};
    bool ok = BERTH_ALLOCATE(pile.order, shop->model.item_count) &&
              BERTH_ALLOCATE(pile.passing_pins,
                             (size_t)berth_min(shop->model.item_count, MOST_PASSING_PINS)) &&
              find_fullest(&pile) && list_spaces(&pile);
    bool has_spaces = pile.packing.space_count > 1;
    ok = ok && (!has_spaces || restack(&pile));
    berth_heap_free(pile.order);
    berth_heap_free(pile.passing_pins);
    berth_heap_free(pile.packing.layers);
    berth_heap_free(pile.packing.spaces);
    return ok && !has_spaces ? BERTH_TURN_LAST : berth_turn_unless_exhausted(ok);
}

const berth_method berth_method_restack = {.take_turn = take_turn};
