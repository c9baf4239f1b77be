# What find_package(Berth) reads. It gives Berth::headers (for plugins), Berth::berth (shared),
# Berth::static, the programs as Berth::berth-conform and so on, and BerthConformance.cmake.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/BerthTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/BerthConformance.cmake")
