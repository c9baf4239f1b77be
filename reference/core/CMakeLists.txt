target_sources(berth_objects PRIVATE counted.c heap.c map.c names.c sized.c sort.c status.c)

if(BERTH_HAVE_CMOCKA)
    add_library(berth_testing STATIC tests/testing.c)
    target_link_libraries(berth_testing PUBLIC berth_internal berth_dependency::CMOCKA)
endif()

berth_add_unit_test(core SOURCES tests/test_core.c)
