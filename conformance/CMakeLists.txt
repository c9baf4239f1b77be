# berth-conform. Every source in cases/ is part of it: a case registers itself.

file(GLOB case_sources CONFIGURE_DEPENDS cases/*.c cases/*/*.c)
berth_add_program(berth-conform
    harness/apart.c harness/arena.c harness/case.c harness/columns.c harness/feature.c
    harness/heap.c harness/hostile_heap.c harness/subject.c harness/survey.c harness/threads.c
    harness/trial.c harness/watch.c
    runner/alike.c runner/devices.c runner/execute.c runner/explain.c runner/job.c
    runner/known_defects.c runner/main.c runner/merge.c runner/report_json.c runner/report_junit.c
    runner/report_text.c runner/request.c runner/run.c runner/saved_input.c runner/select.c
    runner/shrink.c runner/spec.c runner/waivers.c
    ${case_sources})
target_include_directories(berth-conform PRIVATE .)
target_link_libraries(berth-conform PRIVATE berth_strict_device berth_targets)
if(BERTH_HAVE_JANSSON)
    target_compile_definitions(berth-conform PRIVATE BERTH_HAVE_JANSSON)
    target_link_libraries(berth-conform PRIVATE berth_dependency::JANSSON)
else()
    berth_leave_out("berth-conform --merge" "Jansson was not found (libjansson-dev)")
endif()

add_subdirectory(defects)
add_subdirectory(fuzz)
add_subdirectory(tests)
