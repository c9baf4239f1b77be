add_library(berth_targets STATIC command.c command_rows.c
    discover.c excerpt.c fingerprint.c library.c list.c open.c resolve.c scratch.c settings.c)
target_link_libraries(berth_targets PUBLIC berth_support PRIVATE berth_formats)
