target_sources(berth_objects PRIVATE
    buffer_check.c clashes.c fold.c lower_bound.c pieces.c plan.c problem.c sections.c validator.c)

add_subdirectory(planners)
