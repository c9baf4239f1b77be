// The dynamic manager. It has no planner.
#include "cases/allocator/steady.h"
#include "cases/manager/fixture.h"

static berth_dynamic_manager *new_manager(const manager_fixture *t) {
    needs_zeroed_memory(t);
    berth_dynamic_manager *manager = NULL;
    REQUIRE_OK(berth_dynamic_manager_create(t->allocator, &manager, &case_error));
    return own_dynamic_manager(manager);
}

static berth_memory *buffer(berth_dynamic_manager *manager, uint64_t id) {
    berth_memory *memory = NULL;
    REQUIRE_OK(berth_dynamic_manager_buffer(manager, id, &memory, &case_error));
    return own_memory(memory);
}

static berth_memory *allocate(berth_dynamic_manager *manager, uint64_t id, uint64_t size,
                              uint64_t alignment) {
    REQUIRE_OK(berth_dynamic_manager_allocate(manager, id, size, alignment, &case_error));
    return buffer(manager, id);
}

// Leaves the manager with the only reference, so that deallocating really frees.
static void allocate_filled(berth_dynamic_manager *manager, uint64_t id, uint64_t size) {
    size_t mark = holdings_mark();
    fill_memory(allocate(manager, id, size, 1), id + 1);
    disown_since(mark);
}

static void expect_kept(berth_dynamic_manager *manager, uint64_t id) {
    size_t mark = holdings_mark();
    expect_filled(buffer(manager, id), id + 1, "a dynamic tensor, after others came and went");
    disown_since(mark);
}

static void deallocate(berth_dynamic_manager *manager, uint64_t id) {
    REQUIRE_OK(berth_dynamic_manager_deallocate(manager, id, &case_error));
}

CASE_WITH(manager, dynamic__live_tensors_keep_their_bytes, "MGR-1", .kinds = HAS_MEMORY) {
    berth_dynamic_manager *manager = new_manager(t);
    berth_memory *tensors[12];
    for (size_t id = 0; id < BERTH_COUNT_OF(tensors); ++id) {
        tensors[id] = allocate(manager, id, id * id * id * 3, 1);
    }
    expect_independent(tensors, BERTH_COUNT_OF(tensors));
}

CASE_WITH(manager, dynamic__tensors_start_as_zeros, "MGR-2", .kinds = HAS_MEMORY) {
    berth_dynamic_manager *manager = new_manager(t);
    for (uint64_t size = 1; size <= assured_size(&t->memory, 512 * KIB, 2); size = 3 * size + 1) {
        allocate_filled(manager, 0, size);
        deallocate(manager, 0);
        berth_memory *tensor = allocate(manager, 0, size, 1);
        expect_filled(tensor, PATTERN_OF_ZEROS, "a new dynamic tensor");
        disown(tensor);
        deallocate(manager, 0);
    }
}

CASE_WITH(manager, dynamic__tensors_are_aligned, "MGR-3", .kinds = HAS_MEMORY) {
    berth_dynamic_manager *manager = new_manager(t);
    for (uint64_t id = 0; id < 26; ++id) {
        uint64_t alignment = usable_alignment(&t->memory, UINT64_C(1) << id / 2);
        expect_aligned(allocate(manager, id, 100, alignment), alignment, "a dynamic tensor");
    }
}

CASE_WITH(manager, dynamic__shapes_change_beside_other_tensors, "MGR-5", .kinds = HAS_MEMORY) {
    enum { TENSORS = 8 };
    berth_dynamic_manager *manager = new_manager(t);
    for (uint64_t id = 0; id < TENSORS; ++id) {
        allocate_filled(manager, id, 256);
    }
    for (uint64_t step = 0; step < case_scale(60, 3000); ++step) {
        uint64_t id = berth_random_below(case_random(), TENSORS);
        expect_kept(manager, id);
        deallocate(manager, id);
        allocate_filled(manager, id, random_size(case_random(), 8 * KIB));
    }
    for (uint64_t id = 0; id < TENSORS; ++id) {
        expect_kept(manager, id);
    }
}

CASE_WITH(manager, dynamic__refusals_harm_nothing, "MGR-5", .kinds = HAS_MEMORY) {
    berth_dynamic_manager *manager = new_manager(t);
    allocate_filled(manager, 0, 500);
    allocate_filled(manager, 1, 500);
    deallocate(manager, 0);
    EXPECT_STATUS(berth_dynamic_manager_allocate(manager, 1, 9, 1, &case_error),
                  BERTH_ALREADY_EXISTS);
    EXPECT_STATUS(berth_dynamic_manager_deallocate(manager, 0, &case_error), BERTH_NOT_FOUND);
    allocate_filled(manager, 0, 500);
    expect_kept(manager, 1);
}

CASE_WITH(manager, dynamic__tensor_outlives_freeing_all, "MGR-5", .kinds = HAS_MEMORY) {
    berth_dynamic_manager *manager = new_manager(t);
    for (uint64_t id = 0; id < 4; ++id) {
        allocate_filled(manager, id, 700);
    }
    berth_memory *kept = buffer(manager, 3);
    berth_dynamic_manager_deallocate_all(manager);
    for (uint64_t id = 4; id < 8; ++id) {
        allocate_filled(manager, id, 700);
    }
    expect_filled(kept, 3 + 1, "a tensor that was kept while all were deallocated");
}

static void cycle_tensors(const allocator_fixture *memory, void *context) {
    (void)memory;
    for (uint64_t id = 0; id < 4; ++id) {
        allocate_filled(context, id, UINT64_C(100) << 2 * id);
    }
    berth_dynamic_manager_deallocate_all(context);
}

CASE_WITH(manager, dynamic__steady_over_cycles, "MGR-6", .kinds = HAS_MEMORY) {
    expect_steady(&t->memory, "allocating four tensors and freeing all", effort(&t->memory, 512),
                  cycle_tensors, new_manager(t));
}

static void use_every_call(void *context) {
    const manager_fixture *t = context;
    berth_dynamic_manager *manager = NULL;
    berth_memory *tensors[3] = {NULL};
    PERSIST(berth_dynamic_manager_create(t->allocator, &manager, &case_error));
    own_dynamic_manager(manager);
    for (uint64_t id = 0; id < BERTH_COUNT_OF(tensors); ++id) {
        PERSIST(berth_dynamic_manager_allocate(manager, id, 1000 * id, 1, &case_error));
        PERSIST(berth_dynamic_manager_buffer(manager, id, &tensors[id], &case_error));
        own_memory(tensors[id]);
    }
    PERSIST(berth_dynamic_manager_deallocate(manager, 1, &case_error));
    berth_dynamic_manager_deallocate_all(manager);
    end_failures();
    expect_independent(tensors, BERTH_COUNT_OF(tensors));
}

CASE_WITH(manager, dynamic__host_allocations_fail, "MGR-7", .kinds = HAS_MEMORY) {
    needs_zeroed_memory(t);
    fail_each_host_allocation(use_every_call, t, t->allocator);
}

CASE_WITH(manager, dynamic__backend_allocations_fail, "MGR-7", .kinds = HAS_MEMORY) {
    needs_zeroed_memory(t);
    t->allocator = probe_allocator(t->allocator);
    fail_each_probed_allocation(use_every_call, t);
}
