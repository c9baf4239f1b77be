target_sources(berth_objects PRIVATE exact.c)
