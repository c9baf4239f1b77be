#include "berth/external_manager.h"

#include "berth/validator.h"
#include "core/arithmetic.h"
#include "core/fail.h"
#include "core/heap.h"
#include "managers/arena.h"

typedef struct arena {
    uint64_t size;
    uint64_t alignment;
    berth_memory *memory;
} arena;

typedef struct record {
    berth_placement placement;
    uint64_t size;
} record;

typedef struct arena_group {
    berth_allocator *allocator;
    arena *arenas;
    size_t arena_count;
    record *records;
    size_t record_count;
} arena_group;

struct berth_external_manager {
    arena_group *groups;
    size_t group_count;
    size_t group_capacity;
    bool allocated;
};

berth_status berth_external_manager_create(berth_external_manager **out_manager,
                                           berth_error *error) {
    berth_external_manager *manager = berth_heap_allocate(1, sizeof *manager);
    if (!manager) {
        return berth_heap_exhausted(error, "an external manager");
    }
    *out_manager = manager;
    return BERTH_OK;
}

static void drop_arenas(berth_external_manager *manager) {
    for (size_t g = 0; g < manager->group_count; ++g) {
        arena_group *group = &manager->groups[g];
        for (size_t i = 0; i < group->arena_count; ++i) {
            berth_memory_release(group->arenas[i].memory);
            group->arenas[i].memory = NULL;
        }
    }
    manager->allocated = false;
}

static void free_group(arena_group *group) {
    berth_allocator_release(group->allocator);
    berth_heap_free(group->arenas);
    berth_heap_free(group->records);
}

void berth_external_manager_destroy(berth_external_manager *manager) {
    if (!manager) {
        return;
    }
    drop_arenas(manager);
    for (size_t g = 0; g < manager->group_count; ++g) {
        free_group(&manager->groups[g]);
    }
    berth_heap_free(manager->groups);
    berth_heap_free(manager);
}

static berth_status check_plan(const berth_problem *problem, const berth_plan_info *plan,
                               berth_error *error) {
    if (plan->outcome != BERTH_PLAN_OK) {
        return BERTH_FAIL(error, BERTH_INVALID_PLAN, "there is no plan to serve: %s", plan->reason);
    }
    if (plan->buffer_count != berth_problem_count(problem)) {
        return BERTH_FAIL(error, BERTH_INVALID_PLAN,
                          "the plan has %zu buffers, but the problem has %zu", plan->buffer_count,
                          berth_problem_count(problem));
    }
    return berth_validate(problem, plan->placements, plan->arena_sizes, plan->arena_count, NULL,
                          NULL, error);
}

berth_status berth_external_manager_add(berth_external_manager *manager, berth_allocator *allocator,
                                        const berth_problem *problem, const berth_plan *plan,
                                        berth_error *error) {
    const berth_plan_info *info = berth_plan_describe(plan);
    BERTH_TRY(berth_arena_require_state(manager->allocated, false, "add a plan", error));
    BERTH_TRY(check_plan(problem, info, error));
    arena_group group = {
        .allocator = berth_allocator_retain(allocator),
        .arenas = berth_heap_allocate(info->arena_count, sizeof(arena)),
        .arena_count = info->arena_count,
        .records = berth_heap_allocate(info->buffer_count, sizeof(record)),
        .record_count = info->buffer_count,
    };
    if (!group.arenas || !group.records ||
        !BERTH_RESERVE(manager->groups, manager->group_capacity, manager->group_count + 1)) {
        free_group(&group);
        return berth_heap_exhausted(error, "a group of arenas");
    }
    for (size_t i = 0; i < group.arena_count; ++i) {
        group.arenas[i].size = info->arena_sizes[i];
        group.arenas[i].alignment = berth_arena_alignment(allocator, info->arena_alignments[i]);
    }
    for (size_t i = 0; i < group.record_count; ++i) {
        berth_buffer buffer = berth_problem_buffer(problem, i);
        group.records[i] = (record){info->placements[i], buffer.size};
        // The plan may have been made for a problem with smaller alignments than this one.
        uint64_t *alignment = &group.arenas[info->placements[i].arena].alignment;
        if (!berth_checked_lcm(*alignment, buffer.alignment, alignment)) {
            *alignment = 0; // which the allocator refuses
        }
    }
    manager->groups[manager->group_count++] = group;
    return BERTH_OK;
}

static berth_status allocate_arenas(berth_external_manager *manager, berth_error *error) {
    for (size_t g = 0; g < manager->group_count; ++g) {
        arena_group *group = &manager->groups[g];
        for (size_t i = 0; i < group->arena_count; ++i) {
            arena *next = &group->arenas[i];
            BERTH_TRY(berth_memory_allocate(group->allocator, next->size, next->alignment,
                                            &next->memory, error));
        }
    }
    manager->allocated = true;
    return BERTH_OK;
}

berth_status berth_external_manager_allocate(berth_external_manager *manager, berth_error *error) {
    BERTH_TRY(berth_arena_require_state(manager->allocated, false, "allocate", error));
    berth_status status = allocate_arenas(manager, error);
    if (status != BERTH_OK) {
        drop_arenas(manager);
    }
    return status;
}

berth_status berth_external_manager_deallocate(berth_external_manager *manager,
                                               berth_error *error) {
    BERTH_TRY(berth_arena_require_state(manager->allocated, true, "deallocate", error));
    drop_arenas(manager);
    return BERTH_OK;
}

berth_status berth_external_manager_buffer(berth_external_manager *manager, size_t group,
                                           size_t buffer, berth_memory **out_memory,
                                           berth_error *error) {
    BERTH_TRY(berth_arena_require_state(manager->allocated, true, "hand out a buffer", error));
    if (group >= manager->group_count || buffer >= manager->groups[group].record_count) {
        return BERTH_FAIL(error, BERTH_NOT_FOUND, "there is no buffer %zu in group %zu", buffer,
                          group);
    }
    const record *found = &manager->groups[group].records[buffer];
    berth_memory *whole = manager->groups[group].arenas[found->placement.arena].memory;
    return berth_memory_region(whole, found->placement.offset, found->size, out_memory, error);
}
