target_sources(berth_objects PRIVATE skyline.c)
