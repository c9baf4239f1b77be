target_sources(berth_objects PRIVATE builtins.c)

foreach(part IN ITEMS upstream search skyline exact auto)
    add_subdirectory(${part})
endforeach()
