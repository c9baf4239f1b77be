# berth-conform. Every source in cases/ is part of it: a case registers itself.

file(GLOB case_sources CONFIGURE_DEPENDS cases/*.c cases/*/*.c)
berth_add_program(berth-conform
    harness/apart.c harness/case.c harness/columns.c harness/feature.c harness/heap.c
    harness/subject.c harness/threads.c harness/trial.c
    runner/execute.c runner/explain.c runner/main.c runner/merge.c runner/report_json.c
    runner/report_junit.c runner/report_text.c runner/request.c runner/run.c runner/saved_input.c
    runner/select.c runner/shrink.c runner/waivers.c
    ${case_sources})
target_include_directories(berth-conform PRIVATE .)
target_link_libraries(berth-conform PRIVATE berth_targets)
if(BERTH_HAVE_JANSSON)
    target_compile_definitions(berth-conform PRIVATE BERTH_HAVE_JANSSON)
    target_link_libraries(berth-conform PRIVATE berth_dependency::JANSSON)
else()
    berth_leave_out("berth-conform --merge" "Jansson was not found (libjansson-dev)")
endif()

add_subdirectory(defects)
add_subdirectory(fuzz)
add_subdirectory(tests)
