// The external manager, which serves finished plans.
#include "cases/manager/fixture.h"

// The first three buffers are alive together, and so are the last three.
static const berth_buffer buffers[] = {
    {.lower = 0, .upper = 2, .size = 3000}, {.lower = 1, .upper = 3, .size = 100},
    {.lower = 1, .upper = 5, .size = 777},  {.lower = 3, .upper = 5, .size = 2000},
    {.lower = 4, .upper = 6, .size = 1},
};
enum { BUFFER_COUNT = BERTH_COUNT_OF(buffers), TOGETHER = 3, ALIAS = BUFFER_COUNT };
enum { ALIAS_BASE = 2, ALIAS_DISTANCE = 65, ALIAS_SIZE = 200 };

typedef struct planned {
    berth_allocator *allocator;
    berth_problem *problem;
    berth_plan *plan;
} planned;

static planned make_plan(const manager_fixture *t, uint64_t alignment) {
    planned made = {.allocator = t->allocator};
    REQUIRE_OK(berth_problem_create(&made.problem, &case_error));
    own_problem(made.problem);
    for (size_t i = 0; i < BUFFER_COUNT; ++i) {
        berth_buffer buffer = buffers[i];
        buffer.alignment = alignment;
        REQUIRE_OK(berth_problem_add(made.problem, NULL, &buffer, &case_error));
    }
    berth_buffer alias = {.lower = 2, .upper = 4, .size = ALIAS_SIZE};
    REQUIRE_OK(berth_problem_add_alias(made.problem, NULL, &alias, ALIAS_BASE, ALIAS_DISTANCE,
                                       &case_error));
    REQUIRE_OK(berth_plan_create(made.problem, t->planner, NULL, &made.plan, &case_error));
    const berth_plan_info *info = berth_plan_describe(own_plan(made.plan));
    EXPECT(info->outcome == BERTH_PLAN_OK, "the planner gave no plan: %s", info->reason);
    return made;
}

static berth_external_manager *serve(const planned *groups, size_t group_count) {
    berth_external_manager *manager = NULL;
    REQUIRE_OK(berth_external_manager_create(&manager, &case_error));
    own_external_manager(manager);
    for (const planned *group = groups; group < groups + group_count; ++group) {
        REQUIRE_OK(berth_external_manager_add(manager, group->allocator, group->problem,
                                              group->plan, &case_error));
    }
    REQUIRE_OK(berth_external_manager_allocate(manager, &case_error));
    return manager;
}

static berth_memory *buffer(berth_external_manager *manager, size_t group, size_t number) {
    berth_memory *memory = NULL;
    REQUIRE_OK(berth_external_manager_buffer(manager, group, number, &memory, &case_error));
    return own_memory(memory);
}

static void expect_together(berth_external_manager *manager, size_t group_count, size_t first) {
    berth_memory *tensors[2 * TOGETHER];
    for (size_t i = 0; i < group_count * TOGETHER; ++i) {
        tensors[i] = buffer(manager, i / TOGETHER, first + i % TOGETHER);
    }
    expect_independent(tensors, group_count * TOGETHER);
}

CASE(manager, external__each_arena_is_one_block, "MGR-8") {
    t->allocator = probe_allocator(t->allocator);
    planned group = make_plan(t, 1);
    berth_external_manager *manager = serve(&group, 1);
    const berth_plan_info *info = berth_plan_describe(group.plan);
    EXPECT(probed()->live_count == info->arena_count && probed()->live_bytes == info->arena_bytes,
           "%zu arenas of %" PRIu64 " bytes in all became %zu blocks of %" PRIu64,
           info->arena_count, info->arena_bytes, probed()->live_count, probed()->live_bytes);
    expect_together(manager, 1, 0);
    expect_together(manager, 1, BUFFER_COUNT - TOGETHER);
}

CASE(manager, external__groups_share_nothing, "MGR-8") {
    planned group = make_plan(t, 1);
    expect_together(serve((planned[]){group, group}, 2), 2, 0);
}

CASE(manager, external__each_group_has_its_allocator, "MGR-8") {
    planned groups[] = {make_plan(t, 1), {0}};
    groups[1] = groups[0];
    groups[1].allocator = open_host_allocator();
    berth_external_manager *manager = serve(groups, 2);
    for (size_t group = 0; group < 2; ++group) {
        fill_memory(buffer(manager, group, 2), 1 + group);
    }
    for (size_t group = 0; group < 2; ++group) {
        berth_memory *tensor = buffer(manager, group, 2);
        EXPECT(berth_memory_allocator(tensor) == groups[group].allocator,
               "group %zu was served by another group's allocator", group);
        expect_filled(tensor, 1 + group, "a buffer, after the other group's was written");
    }
}

CASE(manager, external__alias_lies_in_its_base, "MGR-8") {
    planned group = make_plan(t, 1);
    berth_external_manager *manager = serve(&group, 1);
    fill_memory(buffer(manager, 0, ALIAS_BASE), 1);
    expect_filled_from(buffer(manager, 0, ALIAS), 1, ALIAS_DISTANCE, "an alias");
    expect_filled_from(part_of(buffer(manager, 0, ALIAS), 7, 50), 1, ALIAS_DISTANCE + 7,
                       "a region of an alias");
}

CASE(manager, external__buffers_are_aligned, "MGR-3") {
    uint64_t alignment = plannable_alignment(t, 1024);
    planned group = make_plan(t, alignment);
    berth_external_manager *manager = serve(&group, 1);
    for (size_t i = 0; i < BUFFER_COUNT; ++i) {
        expect_aligned(buffer(manager, 0, i), alignment, "a buffer");
    }
}

CASE(manager, external__buffer_outlives_deallocating, "MGR-5") {
    planned group = make_plan(t, 1);
    berth_external_manager *manager = serve(&group, 1);
    berth_memory *kept = buffer(manager, 0, 0);
    fill_memory(kept, 1);
    EXPECT_STATUS(berth_external_manager_allocate(manager, &case_error), BERTH_WRONG_STATE);
    REQUIRE_OK(berth_external_manager_deallocate(manager, &case_error));
    EXPECT_STATUS(berth_external_manager_deallocate(manager, &case_error), BERTH_WRONG_STATE);
    REQUIRE_OK(berth_external_manager_allocate(manager, &case_error));
    expect_together(manager, 1, 0);
    expect_filled(kept, 1, "a buffer that was kept while its arena was replaced");
}

static void use_every_call(void *context) {
    const planned *group = context;
    berth_external_manager *manager = NULL;
    berth_memory *tensors[2] = {NULL};
    PERSIST(berth_external_manager_create(&manager, &case_error));
    own_external_manager(manager);
    for (size_t i = 0; i < 2; ++i) {
        PERSIST(berth_external_manager_add(manager, group->allocator, group->problem, group->plan,
                                           &case_error));
    }
    PERSIST(berth_external_manager_allocate(manager, &case_error));
    for (size_t i = 0; i < 2; ++i) {
        PERSIST(berth_external_manager_buffer(manager, i, 0, &tensors[i], &case_error));
        own_memory(tensors[i]);
    }
    PERSIST(berth_external_manager_deallocate(manager, &case_error));
    end_failures();
    expect_independent(tensors, 2);
}

CASE_WITH(manager, external__host_allocations_fail, "MGR-7", .kinds = HAS_MEMORY) {
    planned group = make_plan(t, 1);
    fail_each_host_allocation(use_every_call, &group, t->allocator);
}

CASE(manager, external__backend_allocations_fail, "MGR-7") {
    t->allocator = probe_allocator(t->allocator);
    planned group = make_plan(t, 1);
    fail_each_probed_allocation(use_every_call, &group);
}
