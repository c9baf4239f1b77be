// Planners that go wrong in placing buffers, or in what they report.
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "core/random.h"
#include "planner.h"

// Declares a defect whose body changes the `result` that a sound planner gave for `request`.
#define SPOILER(name, ...)                                                                         \
    static void spoil_##name(const berth_plan_request *, berth_plan_result *);                     \
    DEFECT(name, __VA_ARGS__) {                                                                    \
        offer_spoiling_planner(plugin, spoil_##name);                                              \
    }                                                                                              \
    static void spoil_##name(__attribute__((unused)) const berth_plan_request *request,            \
                             __attribute__((unused)) berth_plan_result *result)

static bool alive_together(const berth_buffer *a, const berth_buffer *b) {
    return a->lower < b->upper && b->lower < a->upper;
}

// Whether buffer `moved` would clash with another if it held `size` bytes at `offset`.
static bool is_taken(const berth_plan_request *request, const berth_plan_result *result,
                     size_t moved, uint64_t offset, uint64_t size) {
    for (size_t i = 0; i < request->buffer_count; ++i) {
        uint64_t other = result->placements[i].offset;
        if (i != moved && alive_together(&request->buffers[i], &request->buffers[moved]) &&
            offset < other + request->buffers[i].size && other < offset + size) {
            return true;
        }
    }
    return false;
}

// Moves each free buffer down to the end of another, if `believed` bytes fit there.
static void settle(const berth_plan_request *request, berth_plan_result *result,
                   uint64_t (*believed)(uint64_t size)) {
    for (size_t i = 0; i < request->buffer_count && request->buffer_count < 1000; ++i) {
        const berth_buffer *buffer = &request->buffers[i];
        for (size_t j = 0; j < request->buffer_count && !buffer->pinned; ++j) {
            uint64_t end = result->placements[j].offset + request->buffers[j].size;
            if (end + buffer->size <= result->placements[i].offset &&
                end % buffer->alignment == 0 && alive_together(buffer, &request->buffers[j]) &&
                !is_taken(request, result, i, end, believed(buffer->size))) {
                result->placements[i].offset = end;
            }
        }
    }
}

static uint64_t one_byte_less(uint64_t size) {
    return size - (size > 1);
}

static uint64_t without_the_tail(uint64_t size) {
    return size > 16 ? size - size % 16 : size;
}

SPOILER(hole_one_byte_short, .breaks = "PLAN-4",
        .fault = "A hole that is one byte too small is taken to fit.") {
    settle(request, result, one_byte_less);
}

SPOILER(inplace_tail_misaligned, .breaks = "PLAN-4",
        .fault = "What is left of a reused slot is measured without the last bytes of odd sizes.",
        .reports = "https://github.com/ggml-org/llama.cpp/pull/17884") {
    settle(request, result, without_the_tail);
}

SPOILER(parallel_reuse, .breaks = "PLAN-2",
        .fault = "An output takes the place of an input of its size that is still being read.",
        .reports = "https://github.com/microsoft/onnxruntime/pull/7645") {
    for (size_t i = 1; i < request->buffer_count; ++i) {
        const berth_buffer *input = &request->buffers[i - 1];
        const berth_buffer *output = &request->buffers[i];
        if (input->size == output->size && input->upper - 1 == output->lower) {
            result->placements[i] = result->placements[i - 1];
        }
    }
}

SPOILER(empty_subgraph_unplanned, .breaks = "PLAN-1",
        .fault = "A buffer with no other beside it is given no storage.",
        .reports = "https://github.com/tensorflow/tflite-micro/pull/1575 "
                   "https://github.com/tensorflow/tflite-micro/pull/1614") {
    result->arena_sizes[0] = request->buffer_count == 1 ? 0 : result->arena_sizes[0];
}

SPOILER(plan_needs_a_buffer, .breaks = "PLAN-1", .fault = "An empty problem gets no plan.") {
    result->arena_count = request->buffer_count > 0;
}

SPOILER(plan_changes_request, .breaks = "PLAN-6",
        .fault = "Sizes are rounded up in the caller's own array.") {
    for (size_t i = 0; i < request->buffer_count; ++i) {
        ((berth_buffer *)request->buffers)[i].size += request->buffers[i].size % 2;
    }
}

SPOILER(arena_underreported, .breaks = "PLAN-7",
        .fault = "The arena's size leaves out buffers that live for one step.",
        .reports = "https://github.com/tensorflow/tflite-micro/issues/2738 "
                   "https://github.com/tensorflow/tflite-micro/issues/1104") {
    result->arena_sizes[0] = 0;
    for (size_t i = 0; i < request->buffer_count; ++i) {
        const berth_buffer *buffer = &request->buffers[i];
        uint64_t end = result->placements[i].offset + buffer->size;
        result->arena_sizes[0] =
            berth_max(result->arena_sizes[0], buffer->upper - 1 > buffer->lower ? end : 0);
    }
}

SPOILER(offsets_32_bit, .breaks = "PLAN-10", .fault = "Offsets are held in 32 bits.") {
    for (size_t i = 0; i < request->buffer_count; ++i) {
        result->placements[i].offset = (uint32_t)result->placements[i].offset;
    }
}

static bool are_twins(const berth_buffer *a, const berth_buffer *b) {
    return a->lower == b->lower && a->upper == b->upper && a->size == b->size &&
           a->alignment == b->alignment && !a->pinned && !b->pinned && !a->gaps && !b->gaps;
}

// Twins can change places, so every such plan is valid.
static void order_twins_by(uint64_t key, const berth_plan_request *request,
                           berth_plan_result *result) {
    for (size_t i = 1; i < request->buffer_count; ++i) {
        if (are_twins(&request->buffers[i - 1], &request->buffers[i]) && berth_mix(key + i) % 2) {
            berth_placement held = result->placements[i];
            result->placements[i] = result->placements[i - 1];
            result->placements[i - 1] = held;
        }
    }
}

SPOILER(plan_nondeterministic, .breaks = "PLAN-12",
        .fault = "Ties fall in the order of a container that hashes addresses.",
        .reports = "https://github.com/pytorch/glow/issues/1948 "
                   "https://github.com/arm/ai-ml-emulation-layer-for-vulkan/pull/1") {
    void *node = malloc(48);
    order_twins_by((uintptr_t)node, request, result);
    free(node);
}

SPOILER(plan_seeded_by_the_clock, .breaks = "PLAN-12",
        .fault = "Ties are broken by a generator that is seeded with the time of day.") {
    order_twins_by((uint64_t)time(NULL), request, result);
}

SPOILER(large_plan_nondeterministic, .breaks = "PLAN-12",
        .fault = "Above 300 buffers, ties fall differently in each process.") {
    if (request->buffer_count > 300) {
        order_twins_by((uint64_t)getpid(), request, result);
    }
}

SPOILER(bound_is_own_plan, .breaks = "PLAN-17",
        .fault = "A greedy plan's size is reported as a proved bound.") {
    result->proved_bound = result->arena_sizes[0];
}

SPOILER(search_stops_half_way, .breaks = "PLAN-18",
        .fault = "A search that is told to stop returns the plan that it was in the middle of.") {
    if (request->progress && !request->progress(request->progress_data, UINT64_MAX, 0)) {
        for (size_t i = request->buffer_count / 2; i < request->buffer_count; ++i) {
            result->placements[i].offset = 0;
        }
    }
}

SPOILER(plan_overruns_result, .breaks = "PLAN-19",
        .fault = "A sentinel is written after the last placement.") {
    result->placements[request->buffer_count] = (berth_placement){0};
}

SPOILER(plan_shares_scratch, .breaks = "PLAN-21",
        .fault = "The arena's size is kept in a static variable while planning.") {
    static volatile uint64_t arena_size;
    arena_size = result->arena_sizes[0];
    usleep(1);
    result->arena_sizes[0] = arena_size;
}

SPOILER(plan_hashes_with_its_own_address, .breaks = "PLAN-12",
        .fault = "Ties follow a hash that is seeded with the address of a static variable.") {
    static const char seed = 0;
    order_twins_by((uintptr_t)&seed, request, result);
}
