# The file formats: a library of its own, so that libberth stays free of dependencies.

add_library(berth_formats STATIC
    builder.c encoding.c input.c source.c
    csv/cells.c csv/header.c csv/reader.c csv/scanner.c csv/writer.c)
target_link_libraries(berth_formats PUBLIC berth_internal berth_support)
target_include_directories(berth_formats PRIVATE "${PROJECT_SOURCE_DIR}")
