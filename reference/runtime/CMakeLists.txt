target_sources(berth_objects PRIVATE
    device.c edges.c evaluate.c graph.c host_work.c imports.c network.c order.c profile.c run.c
    run_steps.c runtime.c storage.c working_memory.c)

if(BERTH_HAVE_CMOCKA)
    add_library(berth_runtime_rig STATIC tests/fake_backend.c tests/rig.c)
    target_link_libraries(berth_runtime_rig PUBLIC berth_fake_memory)
endif()
foreach(name IN ITEMS start edges profile imports execution)
    berth_add_unit_test(runtime_${name} SOURCES tests/${name}_test.c LIBRARIES berth_runtime_rig)
endforeach()
berth_add_unit_test(runtime_threads SOURCES tests/threads_test.c LIBRARIES berth_runtime_rig
    LABELS threads)
