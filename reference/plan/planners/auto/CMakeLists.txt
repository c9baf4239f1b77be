target_sources(berth_objects PRIVATE auto.c)
