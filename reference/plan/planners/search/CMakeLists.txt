target_sources(berth_objects PRIVATE
    blocks.c budget.c import.c model.c parts.c peaks.c portfolio.c queue.c solve.c worker.c
    complete/branching.c complete/learning.c complete/nogoods.c complete/propagation.c
    complete/restarts.c complete/seams.c complete/search.c complete/slab_index.c complete/state.c
    fill/fill.c fill/point_tree.c fill/rounds.c)

berth_add_unit_test(search_proofs SOURCES tests/test_proofs.c tests/samples.c tests/brute_force.c)
berth_add_unit_test(search_planners SOURCES tests/test_planners.c tests/samples.c)
berth_add_unit_test(search_threads SOURCES tests/test_threads.c tests/samples.c LABELS threads)
berth_add_pytest(search_workloads tests/test_workloads.py LABELS uninstrumented)
