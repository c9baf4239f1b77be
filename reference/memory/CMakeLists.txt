target_sources(berth_objects PRIVATE arena.c dynamic_manager.c external_manager.c static_manager.c)
