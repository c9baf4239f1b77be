target_sources(berth_objects PRIVATE builtins.c)

foreach(part IN ITEMS upstream search skyline exact auto)
    berth_add_part(${part})
endforeach()
