# With clang and -DBERTH_SANITIZE=address,undefined,fuzzer-no-link, this builds fuzz_waivers and
# fuzz_replay; samples/ is their first corpus. Any other build only compiles them.

if(NOT BERTH_BUILD_TESTS)
    return()
endif()

foreach(format IN ITEMS waivers replay)
    if(BERTH_SANITIZE MATCHES "fuzzer")
        add_executable(fuzz_${format} ${format}.c ../runner/waivers.c ../runner/saved_input.c
            ../harness/columns.c)
        target_link_options(fuzz_${format} PRIVATE -fsanitize=fuzzer)
        set_target_properties(fuzz_${format} PROPERTIES
            RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test-bin")
    else()
        add_library(fuzz_${format} OBJECT ${format}.c)
    endif()
    target_include_directories(fuzz_${format} PRIVATE ..)
    target_link_libraries(fuzz_${format} PRIVATE berth_support)
endforeach()
