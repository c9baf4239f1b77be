cmake_minimum_required(VERSION 3.21)
project(MyBackend LANGUAGES C)

find_package(Berth 1.0 REQUIRED)

# A plugin needs Berth's headers and links nothing of it.
add_library(my_backend MODULE my_backend.c)
target_link_libraries(my_backend PRIVATE Berth::headers)
set_target_properties(my_backend PROPERTIES PREFIX "" C_STANDARD 11 C_VISIBILITY_PRESET hidden)

enable_testing()
berth_add_conformance_test(conformance my_backend)
