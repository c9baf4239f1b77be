file(GLOB backend_sources CONFIGURE_DEPENDS backend*.c)
target_sources(berth_objects PRIVATE ${backend_sources}
    allocator.c allocator_table.c component.c host_allocator.c memory.c memory_access.c planner.c)
