// Planners that misread the problem.
#include "planner.h"

// Declares a defect whose body changes `buffer`, the one numbered `index`, before it is planned.
#define DISTORTION(name, ...)                                                                      \
    static void distort_##name(berth_buffer *, size_t);                                            \
    DEFECT(name, __VA_ARGS__) {                                                                    \
        offer_distorting_planner(plugin, distort_##name);                                          \
    }                                                                                              \
    static void distort_##name(berth_buffer *buffer, __attribute__((unused)) size_t index)

DISTORTION(touching_intervals, .breaks = "PLAN-2",
           .fault = "A lifetime is taken to end one step before its last use.",
           .reports = "https://github.com/NVIDIA/Fuser/pull/774 "
                      "https://github.com/tile-ai/tilelang-ascend/issues/1765") {
    buffer->upper -= buffer->upper - 1 > buffer->lower;
}

DISTORTION(unread_output_overlap, .breaks = "PLAN-2",
           .fault = "A buffer that lives for one step, as an unread output does, gets no lifetime.",
           .reports = "https://github.com/tensorflow/tflite-micro/pull/712 "
                      "https://github.com/microsoft/onnxruntime/pull/21019") {
    buffer->upper -= buffer->upper - 1 == buffer->lower;
}

DISTORTION(persistent_state_reused, .breaks = "PLAN-2",
           .fault = "State that lives through a long run is released after its first step.",
           .reports = "https://github.com/pytorch/executorch/pull/12182 "
                      "https://github.com/tensorflow/tensorflow/issues/19641") {
    if (buffer->lower == 0 && buffer->upper > 200) {
        buffer->upper = 1;
    }
}

DISTORTION(
    subgraph_overlap, .breaks = "PLAN-2",
    .fault = "Each run of 64 steps is planned without the values that are alive from before.",
    .reports = "https://github.com/pytorch/executorch/pull/21494") {
    if (buffer->lower >= 0 && buffer->lower / 64 < buffer->upper / 64) {
        buffer->upper = (buffer->lower / 64 + 1) * 64;
    }
}

DISTORTION(plan_time_16_bit, .breaks = "PLAN-2", .fault = "Times are held in 16 bits.") {
    buffer->lower = (uint16_t)buffer->lower;
    buffer->upper = (uint16_t)buffer->upper;
}

DISTORTION(plan_rounds_sizes_down, .breaks = "PLAN-3",
           .fault = "Sizes above 1 MiB are rounded down to whole pages.") {
    buffer->size -= buffer->size > 1 << 20 ? buffer->size % 4096 : 0;
}

DISTORTION(plan_forgets_late_rows, .breaks = "PLAN-5",
           .fault = "Buffers after the first 512 are placed as if they were never alive.") {
    buffer->upper = index < 512 ? buffer->upper : buffer->lower;
}

DISTORTION(plan_ignores_alignment, .breaks = "PLAN-8", .fault = "Alignment stops at 4,096.") {
    buffer->alignment = berth_min(buffer->alignment, 4096);
}

DISTORTION(plan_aligns_by_mask, .breaks = "PLAN-8",
           .fault = "Every alignment is taken to be a power of two.") {
    buffer->alignment &= 0 - buffer->alignment;
}

DISTORTION(pinned_offset_ignored, .breaks = "PLAN-9",
           .fault = "Pins are honoured only for buffers that are alive from the start.",
           .reports = "https://github.com/tensorflow/tflite-micro/pull/1195 "
                      "https://github.com/tensorflow/tflite-micro/pull/1676") {
    buffer->pinned = buffer->pinned && buffer->lower == 0;
}

DISTORTION(pin_at_zero_ignored, .breaks = "PLAN-9",
           .fault = "A pin at offset 0 is taken for none.") {
    buffer->pinned = buffer->pinned && buffer->pinned_offset != 0;
}

DISTORTION(plan_32_bit, .breaks = "PLAN-10", .fault = "Sizes are held in 32 bits.",
           .reports = "https://github.com/pytorch/executorch/pull/1792 "
                      "https://github.com/tensorflow/tflite-micro/pull/3551") {
    buffer->size = (uint32_t)buffer->size;
}

DISTORTION(plan_time_32_bit, .breaks = "PLAN-10", .fault = "Times are held in 32 bits.") {
    buffer->lower = (uint32_t)buffer->lower;
    buffer->upper = (uint32_t)buffer->upper;
}

DISTORTION(gap_ends_lifetime, .breaks = "PLAN-14",
           .fault = "A buffer is released for good at its first gap.") {
    if (buffer->gap_count > 0) {
        buffer->upper = buffer->gaps[0].lower;
        buffer->gap_count = 0;
    }
}

DISTORTION(hint_taken_as_pin, .breaks = "PLAN-15", .fault = "A hint is followed without a check.") {
    if (buffer->hinted) {
        buffer->pinned = true;
        buffer->pinned_offset = buffer->hint;
    }
}
