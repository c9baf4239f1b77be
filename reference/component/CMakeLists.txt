target_sources(berth_objects PRIVATE
    allocator.c allocator_table.c backend.c backend_reference.c component.c host_allocator.c
    memory.c memory_access.c planner.c)

berth_add_unit_test(allocator SOURCES tests/test_allocator.c)
