// Every method of the search together. Unless those settle the matter, the upstream planners get a
// try as well, so that the result is never worse than theirs.
#include "core/arithmetic.h"
#include "core/clock.h"
#include "core/heap.h"
#include "plan/arenas.h"
#include "plan/planners/builtins.h"
#include "plan/planners/search/solve.h"

enum {
    MOST_BUFFERS_FOR_UPSTREAM = 10000, // some of them take quadratic time
    LEAST_PASSES = 2, // the budget of a huge problem grows to this many passes over its buffers
};

// A method to leave out, for scripts/measure-methods.
#ifndef BERTH_AUTO_WITHOUT
#define BERTH_AUTO_WITHOUT BERTH_METHOD_COUNT
#endif

// The upstream planners seldom win, so under a time limit they get only its end.
static const double upstream_time_share = 0.05;

// The strongest first, in case time runs out.
static const berth_planner_ops *const upstream[] = {
    &berth_best_fit_planner,  &berth_tflm_greedy_planner, &berth_wic_planner,
    &berth_first_fit_planner, &berth_single_axis_planner, &berth_constant_planner,
    &berth_bump_planner,
};

typedef struct contest {
    const berth_plan_request *request;
    double deadline;         // 0 for none
    berth_plan_result *best; // the caller's
    uint64_t hints_worth;    // the bytes by which an entry must beat the best
    berth_plan_result entry; // the plan being judged
    uint64_t *arena_alignments;
} contest;

// Lays the entry's arenas end to end. False if that passes 64 bits.
static bool join_arenas(contest *held) {
    berth_plan_result *entry = &held->entry;
    berth_arenas arenas = {entry->arena_count, entry->arena_sizes, held->arena_alignments};
    berth_arenas_reset_alignments(arenas);
    for (size_t i = 0; i < held->request->buffer_count; ++i) {
        berth_arenas_add_alignment(arenas, entry->placements[i].arena,
                                   held->request->buffers[i].alignment);
    }
    return berth_arenas_join(arenas, entry->placements, held->request->buffer_count);
}

// Keeps the entry if it is the best so far, and empties it. One that failed merely loses.
static void judge_entry(contest *held, berth_status status) {
    berth_plan_result *best = held->best;
    berth_plan_result *entry = &held->entry;
    bool wins = status == BERTH_OK && entry->arena_count > 0 && join_arenas(held) &&
                (best->arena_count == 0 ||
                 entry->arena_sizes[0] < best->arena_sizes[0] - held->hints_worth);
    if (wins) {
        best->arena_count = 1;
        best->arena_sizes[0] = entry->arena_sizes[0];
        held->hints_worth = 0;
    }
    for (size_t i = 0; i < held->request->buffer_count; ++i) {
        best->placements[i] = wins ? entry->placements[i] : best->placements[i];
        entry->placements[i] = (berth_placement){0, 0};
        entry->arena_sizes[i] = 0;
    }
    entry->arena_count = 0;
}

static bool is_settled(const contest *held) {
    uint64_t capacity = held->request->capacity;
    uint64_t enough = capacity == BERTH_NO_CAPACITY ? 0 : capacity;
    return held->best->arena_count > 0 && held->best->arena_sizes[0] - held->hints_worth <=
                                              berth_max(enough, held->best->proved_bound);
}

static bool has_time(void *user_data, uint64_t best_bytes, uint64_t proved_bound) {
    (void)best_bytes, (void)proved_bound;
    const contest *held = user_data;
    return held->deadline == 0 || berth_clock_seconds() < held->deadline;
}

// Without the memory for this, the search's plan stands.
static void try_upstream(contest *held) {
    berth_plan_request request = *held->request;
    request.progress = has_time;
    request.progress_data = held;
    bool ready = BERTH_ALLOCATE(held->entry.placements, request.buffer_count) &&
                 BERTH_ALLOCATE(held->entry.arena_sizes, request.buffer_count + 1) &&
                 BERTH_ALLOCATE(held->arena_alignments, request.buffer_count + 1);
    for (size_t i = 0;
         ready && i < BERTH_COUNT_OF(upstream) && !is_settled(held) && has_time(held, 0, 0); ++i) {
        judge_entry(held, upstream[i]->plan(NULL, &request, &held->entry, NULL));
    }
    berth_heap_free(held->entry.placements);
    berth_heap_free(held->entry.arena_sizes);
    berth_heap_free(held->arena_alignments);
}

static berth_status plan(void *self, const berth_plan_request *request, berth_plan_result *result,
                         berth_error *error) {
    (void)self;
    double limit = request->time_limit_seconds;
    contest held = {.request = request,
                    .deadline = limit > 0 ? berth_clock_seconds() + limit : 0,
                    .best = result,
                    .entry.struct_size = sizeof held.entry};
    bool tries_upstream = request->buffer_count <= MOST_BUFFERS_FOR_UPSTREAM;
    berth_plan_request shortened = *request;
    shortened.time_limit_seconds -= tries_upstream && limit > 0 ? limit * upstream_time_share : 0;
    berth_search_recipe recipe = {
        .toolkit = {.methods = BERTH_METHOD_ALL_BITS & ~BERTH_METHOD_BIT(BERTH_AUTO_WITHOUT)},
        .work = berth_max(BERTH_SEARCH_DEFAULT_WORK,
                          LEAST_PASSES * BERTH_METHOD_WORK_PER_ITEM * request->buffer_count)};
    berth_status status = berth_solve(&shortened, recipe, result, &held.hints_worth, error);
    if (tries_upstream && (status == BERTH_OK || status == BERTH_OVERFLOW) && !is_settled(&held)) {
        try_upstream(&held);
    }
    return result->arena_count > 0 ? BERTH_OK : status;
}

const berth_planner_ops berth_auto_planner = {
    .struct_size = sizeof(berth_planner_ops),
    .name = "auto",
    .capabilities = berth_builtin_capabilities,
    .plan = plan,
};
