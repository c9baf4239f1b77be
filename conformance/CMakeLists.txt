# Every source in cases/ is part of the runner: a case registers itself.
file(GLOB case_sources CONFIGURE_DEPENDS cases/*.c cases/*/*.c)
if(case_sources)
    add_library(berth_cases OBJECT ${case_sources})
    target_include_directories(berth_cases PRIVATE . "${PROJECT_SOURCE_DIR}")
    target_link_libraries(berth_cases PRIVATE berth_internal)
endif()

berth_add_part(defects)
