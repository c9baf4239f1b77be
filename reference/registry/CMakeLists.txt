target_sources(berth_objects PRIVATE entry_store.c plugin.c plugin_table.c registry.c)

berth_add_unit_test(registry SOURCES tests/test_registry.c LABELS threads)
berth_add_unit_test(plugin SOURCES tests/test_plugin.c)
if(TARGET test_plugin)
    berth_add_module(echo_plugin echo "${CMAKE_CURRENT_BINARY_DIR}" tests/echo_plugin.c)
    add_dependencies(test_plugin echo_plugin berth_shared)
    target_compile_definitions(test_plugin PRIVATE
        ECHO_PLUGIN="$<TARGET_FILE:echo_plugin>" NOT_A_PLUGIN="$<TARGET_FILE:berth_shared>")
endif()
