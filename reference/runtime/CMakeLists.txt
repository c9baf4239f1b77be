target_sources(berth_objects PRIVATE
    device.c edges.c evaluate.c graph.c host_work.c imports.c network.c order.c profile.c run.c
    run_steps.c runtime.c storage.c working_memory.c)
