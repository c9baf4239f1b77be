#include "plan/planners/search/fill/fill.h"

#include <string.h>

#include "core/arithmetic.h"
#include "plan/planners/search/fill/point_tree.h"
#include "plan/planners/search/queue.h"
#include "plan/planners/search/shelves.h"

enum {
    WORK_PER_STEP = 50,
    WORK_PER_QUEUED_STEP = 150,
    WORK_PER_VISIT = 4,
    PAUSES_PER_ITEM = 16,     // times that a rising segment stops early, to wake a sleeper
    MOST_PINS_SCANNED = 4096, // in one look; an item that is still in the way then sleeps again
};

// A flat stretch of the skyline, filed under its first section.
typedef struct segment {
    uint64_t level;
    uint32_t end; // 0 where no segment starts
    uint32_t previous;
} segment;

// The space that a pinned item takes.
typedef struct obstacle {
    berth_search_period span;
    uint64_t bottom;
    uint64_t top;
} obstacle;

// Pinned items never join the skyline. An item that would run into one sleeps until the lowest
// level has passed the pins in its way.
struct berth_fill {
    const berth_model *model;
    berth_point_tree waiting; // unplaced items that are awake, as (first, end)
    obstacle *obstacles;      // from the lowest up
    berth_point_tree pins;    // obstacles not yet passed, as (end, first), the lowest first
    segment *segments;
    berth_queue lowest;   // if there are pins: segments by level, and some outdated entries
    berth_queue sleepers; // points of `waiting`, by the level at which they wake
    berth_queue pin_tops; // points of `pins`, by their tops

    // These describe the run in progress.
    const uint64_t *priorities;
    uint64_t *offsets;
    uint32_t unplaced_count;
    uint32_t latest; // the segment that was built on last
    uint64_t pauses_left;
    berth_fill_outcome outcome;
};

static bool list_obstacles(berth_fill *fill, size_t count) {
    const berth_search_item *items = fill->model->items;
    berth_keyed *order = NULL;
    bool ok = BERTH_ALLOCATE(fill->obstacles, count) && BERTH_ALLOCATE(fill->pins.points, count) &&
              BERTH_ALLOCATE(order, count);
    for (size_t i = 0, listed = 0; ok && listed < count; ++i) {
        if (items[i].pinned) {
            order[listed++] = (berth_keyed){items[i].pin, i};
        }
    }
    ok = ok && berth_sort(order, count);
    for (uint32_t i = 0; ok && i < count; ++i) {
        const berth_search_item *item = &items[order[i].index];
        fill->obstacles[i] = (obstacle){item->span, item->pin, item->pin + item->size};
        fill->pins.points[fill->pins.count++] =
            (berth_point){item->span.end, item->span.first, i, 0};
    }
    berth_heap_free(order);
    return ok;
}

berth_fill *berth_fill_create(const berth_model *model) {
    berth_fill *fill = NULL;
    if (!BERTH_ALLOCATE(fill, 1)) {
        return NULL;
    }
    fill->model = model;
    bool ok = BERTH_ALLOCATE(fill->waiting.points, model->item_count) &&
              BERTH_ALLOCATE(fill->segments, (size_t)model->section_count + 1);
    for (uint32_t i = 0; ok && i < model->item_count; ++i) {
        berth_search_period span = model->items[i].span;
        if (!model->items[i].pinned) {
            fill->waiting.points[fill->waiting.count++] = (berth_point){span.first, span.end, i, 0};
        }
    }
    if (!ok || !list_obstacles(fill, model->item_count - fill->waiting.count) ||
        !berth_point_tree_build(&fill->waiting) || !berth_point_tree_build(&fill->pins)) {
        berth_fill_destroy(fill);
        return NULL;
    }
    return fill;
}

void berth_fill_destroy(berth_fill *fill) {
    if (fill) {
        berth_point_tree_clear(&fill->waiting);
        berth_point_tree_clear(&fill->pins);
        berth_heap_free(fill->obstacles);
        berth_heap_free(fill->segments);
        berth_queue_clear(&fill->lowest);
        berth_queue_clear(&fill->sleepers);
        berth_queue_clear(&fill->pin_tops);
        berth_heap_free(fill);
    }
}

static void enqueue(berth_fill *fill, berth_queue *queue, uint64_t level, uint32_t index) {
    if (!berth_queue_push(queue, level, index)) {
        fill->outcome = BERTH_FILL_OUT_OF_MEMORY;
    }
}

static void set_segment(berth_fill *fill, berth_search_period span, uint64_t level) {
    if (span.first < span.end) {
        fill->segments[span.first].level = level;
        fill->segments[span.first].end = span.end;
        fill->segments[span.end].previous = span.first;
        if (fill->pins.count > 0) {
            enqueue(fill, &fill->lowest, level, span.first);
        }
    }
}

static void begin(berth_fill *fill) {
    const berth_model *model = fill->model;
    fill->outcome = BERTH_FILL_DONE;
    fill->lowest.count = fill->sleepers.count = fill->pin_tops.count = 0;
    fill->unplaced_count = fill->waiting.count;
    fill->pauses_left = (uint64_t)model->item_count * PAUSES_PER_ITEM;
    fill->latest = 0;
    for (uint32_t i = 0; i < fill->waiting.count; ++i) {
        fill->waiting.points[i].priority = fill->priorities[fill->waiting.points[i].item];
    }
    for (uint32_t i = 0; i < fill->pins.count; ++i) {
        berth_point *point = &fill->pins.points[i];
        uint64_t top = fill->obstacles[point->item].top;
        point->priority = berth_falling_key(point->item);
        enqueue(fill, &fill->pin_tops, top, i);
    }
    for (uint32_t i = 0; i < model->item_count; ++i) {
        fill->offsets[i] = model->items[i].pin;
    }
    berth_point_tree_refresh(&fill->waiting);
    berth_point_tree_refresh(&fill->pins);
    memset(fill->segments, 0, model->section_count * sizeof *fill->segments);
    set_segment(fill, (berth_search_period){0, model->section_count}, 0);
}

// Joins the segment that starts at `first` with its neighbours of the same level.
static berth_search_period join_level_neighbours(berth_fill *fill, uint32_t first) {
    segment *segments = fill->segments;
    uint64_t level = segments[first].level;
    berth_search_period span = {first, segments[first].end};
    while (span.end < fill->model->section_count && segments[span.end].level == level) {
        segment *next = &segments[span.end];
        span.end = next->end;
        next->end = 0;
    }
    while (span.first > 0 && segments[segments[span.first].previous].level == level) {
        segments[span.first].end = 0;
        span.first = segments[span.first].previous;
    }
    segments[span.first].end = span.end;
    segments[span.end].previous = span.first;
    return span;
}

// A segment near the last one that is lower than its neighbours. What happens in one such valley
// does not depend on the others, so any order gives the same plan, and this one suits the cache.
static berth_search_period nearest_valley(berth_fill *fill) {
    const segment *segments = fill->segments;
    for (uint32_t first = fill->latest;;) {
        berth_search_period span = join_level_neighbours(fill, first);
        const segment *here = &segments[span.first];
        if (span.first > 0 && segments[here->previous].level < here->level) {
            first = here->previous;
        } else if (span.end < fill->model->section_count &&
                   segments[span.end].level < here->level) {
            first = span.end;
        } else {
            return span;
        }
    }
}

// Pins are passed in the order of their levels, so with them the lowest valley must go first.
static berth_search_period lowest_valley(berth_fill *fill) {
    for (;;) {
        berth_keyed entry = berth_queue_pop(&fill->lowest);
        const segment *lowest = &fill->segments[entry.index];
        if (lowest->end != 0 && lowest->level == entry.key) {
            return join_level_neighbours(fill, (uint32_t)entry.index);
        }
    }
}

static void pass_level(berth_fill *fill, uint64_t level) {
    while (fill->pin_tops.count > 0 && fill->pin_tops.entries[0].key <= level) {
        berth_point_tree_set(&fill->pins, (uint32_t)berth_queue_pop(&fill->pin_tops).index, 0);
    }
    while (fill->sleepers.count > 0 && fill->sleepers.entries[0].key <= level) {
        uint32_t point = (uint32_t)berth_queue_pop(&fill->sleepers).index;
        berth_point_tree_set(&fill->waiting, point,
                             fill->priorities[fill->waiting.points[point].item]);
    }
}

// The level at which a segment that nothing fits on gets its next chance.
static uint64_t next_level(berth_fill *fill, berth_search_period span) {
    uint64_t level = UINT64_MAX;
    if (span.first > 0) {
        level = fill->segments[fill->segments[span.first].previous].level;
    }
    if (span.end < fill->model->section_count) {
        level = berth_min(level, fill->segments[span.end].level);
    }
    // Pausing every segment for every sleeper could take quadratic time, so pauses are rationed.
    if (fill->sleepers.count > 0 && fill->sleepers.entries[0].key < level &&
        (fill->pauses_left > 0 || level == UINT64_MAX)) {
        fill->pauses_left -= fill->pauses_left > 0;
        level = fill->sleepers.entries[0].key;
    }
    return level;
}

// Finds where the item starts and ends if it rests on `level`. Abandons the fill on overflow.
static bool rest_on(berth_fill *fill, uint32_t index, uint64_t level, uint64_t *out_top) {
    const berth_search_item *item = &fill->model->items[index];
    if (!berth_checked_round_up(level, item->alignment, &fill->offsets[index]) ||
        !berth_checked_add(fill->offsets[index], item->size, out_top)) {
        fill->outcome = BERTH_FILL_ABANDONED;
        return false;
    }
    return true;
}

// 0 if an item that lives in `span` and ends at `top` clears the pins. Otherwise a higher level,
// below which it cannot.
static uint64_t level_past_pins(berth_fill *fill, berth_search_period span, uint64_t size,
                                uint64_t top) {
    uint32_t lowest = berth_point_tree_best(&fill->pins, span.first + 1, span.end - 1);
    if (lowest == BERTH_SEARCH_NONE) {
        return 0;
    }
    uint32_t first = fill->pins.points[lowest].item;
    uint64_t end = berth_min(fill->pins.count, (uint64_t)first + MOST_PINS_SCANNED);
    uint64_t level = 0;
    uint32_t next = first;
    for (; next < end && fill->obstacles[next].bottom < top; ++next) {
        const obstacle *pin = &fill->obstacles[next];
        if (berth_search_periods_overlap(pin->span, span) && pin->top > level) {
            level = pin->top;
            top = berth_min(level, UINT64_MAX - size) + size;
        }
    }
    fill->pins.visits += (next - first) / 2;
    return level;
}

static void build_on(berth_fill *fill, berth_search_period span, uint64_t level) {
    uint32_t point = berth_point_tree_best(&fill->waiting, span.first, span.end);
    if (point == BERTH_SEARCH_NONE) {
        set_segment(fill, span, next_level(fill, span));
        return;
    }
    berth_point chosen = fill->waiting.points[point];
    berth_search_period life = {chosen.x, chosen.y};
    uint64_t top = 0;
    if (!rest_on(fill, chosen.item, level, &top)) {
        return;
    }
    berth_point_tree_set(&fill->waiting, point, 0);
    uint64_t wakes_at = level_past_pins(fill, life, top - fill->offsets[chosen.item], top);
    if (wakes_at > 0) {
        enqueue(fill, &fill->sleepers, wakes_at, point);
        set_segment(fill, span, level);
        return;
    }
    --fill->unplaced_count;

    set_segment(fill, (berth_search_period){span.first, life.first}, level);
    set_segment(fill, life, top);
    set_segment(fill, (berth_search_period){life.end, span.end}, level);
}

static berth_fill_outcome shelve_the_rest(berth_fill *fill) {
    bool *waiting = NULL;
    if (!BERTH_ALLOCATE(waiting, fill->model->item_count)) {
        return BERTH_FILL_OUT_OF_MEMORY;
    }
    pass_level(fill, UINT64_MAX);
    for (uint32_t i = 0; i < fill->waiting.count; ++i) {
        waiting[fill->waiting.points[i].item] = fill->waiting.points[i].priority != 0;
    }
    berth_fill_outcome outcome = berth_shelves_place(fill->model, waiting, fill->offsets);
    berth_heap_free(waiting);
    return outcome;
}

berth_fill_outcome berth_fill_run(berth_fill *fill, const uint64_t *priorities, bool needed,
                                  berth_budget *budget, uint64_t *out_offsets) {
    fill->priorities = priorities;
    fill->offsets = out_offsets;
    begin(fill);
    while (fill->unplaced_count > 0 && fill->outcome == BERTH_FILL_DONE) {
        berth_search_period valley =
            fill->pins.count > 0 ? lowest_valley(fill) : nearest_valley(fill);
        uint64_t level = fill->segments[valley.first].level;
        fill->latest = valley.first;
        pass_level(fill, level);
        build_on(fill, valley, level);

        budget->spent += (fill->pins.count > 0 ? WORK_PER_QUEUED_STEP : WORK_PER_STEP) +
                         (fill->waiting.visits + fill->pins.visits) * WORK_PER_VISIT;
        fill->waiting.visits = fill->pins.visits = 0;
        if (fill->outcome == BERTH_FILL_DONE && !berth_fill_may_go_on(budget, needed)) {
            return needed ? shelve_the_rest(fill) : BERTH_FILL_ABANDONED;
        }
    }
    return fill->outcome;
}
