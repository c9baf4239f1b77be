berth_add_module(berth_bench_subject subject "${PROJECT_BINARY_DIR}/test-plugins/bench"
    subject_plugin.c)
target_link_libraries(berth_bench_subject PRIVATE berth_static)
target_link_options(berth_bench_subject PRIVATE LINKER:--exclude-libs,ALL)
