# Each example sees only the public headers and the shared library, as a user's program would.
if(NOT BERTH_BUILD_TESTS)
    return()
endif()

foreach(name IN ITEMS adam_step opencl_zero_copy)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE Berth::berth)
endforeach()
target_link_libraries(adam_step PRIVATE m)

berth_add_pytest(examples tests/test_examples.py)
