target_sources(berth_objects PRIVATE greedy.c occupancy.c
    best_fit.c bump.c constant.c first_fit.c single_axis.c tflm_greedy.c wic.c)
