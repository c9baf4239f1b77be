// A backend's layers as work of its allocator's queue 0.
#include "cases/queue/rig.h"
#include "cases/runtime/rig.h"

enum { SEED = 7, LAYERS = 8, LAYER_SIZE = 64 << 10 };

typedef struct queued_layers {
    berth_memory *input;
    berth_memory *output;
    size_t size;
    const uint8_t *expected;
} queued_layers;

static queue_rig open_queues_of_backend(const rig *t) {
    needs_own_queue(t);
    return open_queues(&t->memory);
}

static queued_layers prepare_layers(const rig *t) {
    size_t size = (size_t)assured_size(&t->memory, LAYER_SIZE, 16);
    queued_layers layers = {new_memory(t->memory.allocator, size, t->info->alignment),
                            new_memory(t->memory.allocator, size, t->info->alignment), size,
                            pattern_result(SEED, 1, size, size)};
    fill_memory(layers.input, 1);
    fill_memory(layers.output, 2);
    return layers;
}

// Only the last gives the expected bytes.
static void queue_layers(const rig *t, const queued_layers *layers) {
    for (uint64_t later = LAYERS; later-- > 0;) {
        queue_layer(t, SEED + later, layers->input, layers->output);
    }
}

// A backend that has run its layers when `execute` returns gives a fence nothing to cover.
static bool fence_after_layers(const queue_rig *queues, queue_pair pair, const void *context) {
    const rig *t = context;
    size_t mark = holdings_mark();
    queued_layers layers = prepare_layers(t);
    snapshot seen = prepare_snapshot(queues, layers.size);
    // Another busy queue would hold back a snapshot by a queue too.
    if (pair.busy == 0 || seen.bytes) {
        keep_busy(queues, pair.busy);
    }
    queue_layers(t, &layers);
    berth_fence fence = record_on(queues, 0);
    bool in_flight = !is_reached(queues, fence);
    wait_for(queues, fence);
    EXPECT(memcmp(take_snapshot(queues, &seen, 0, berth_memory_block(layers.output)),
                  layers.expected, layers.size) == 0,
           "a fence of queue 0 was reached before the layers that were queued ahead of it");
    wait_for_backend(t);
    disown_since(mark);
    return in_flight;
}

CASE_WITH(runtime, queue__fence_covers_the_layers, "QUEUE-5", .kinds = TARGET_BACKEND) {
    queue_rig queues = open_queues_of_backend(t);
    const uint32_t last = queues.count - 1;
    // This holds back layers that went to the wrong queue, and no others.
    if (last > 0) {
        (void)fence_after_layers(&queues, (queue_pair){last, 0}, t);
    }
    run_in_flight_on(&queues, (queue_pair){0, last}, fence_after_layers, t);
    close_queues(&queues);
}

// The upload is looked at before the first layer, since a backend that runs its layers within
// `execute` must wait for it there, and is tested by that.
static bool layers_between_copies(const queue_rig *queues, queue_pair pair, const void *context) {
    const rig *t = context;
    size_t mark = holdings_mark();
    queued_layers layers = prepare_layers(t);
    berth_memory *source = layers.input;
    berth_memory *result = new_memory(t->memory.allocator, layers.size, t->info->alignment);
    layers.input = new_memory(t->memory.allocator, layers.size, t->info->alignment);
    fill_memory(layers.input, 3);
    fill_memory(result, 4);
    keep_busy(queues, pair.busy);
    copy_on(queues, pair.busy, berth_memory_block(layers.input), berth_memory_block(source));
    berth_fence uploaded = record_on(queues, pair.busy);
    order_after(queues, 0, pair.busy);
    bool in_flight = !is_reached(queues, uploaded);
    queue_layers(t, &layers);
    copy_on(queues, 0, berth_memory_block(result), berth_memory_block(layers.output));
    finish_queue(queues, 0);
    wait_for_backend(t);
    expect_bytes(result, layers.expected,
                 "a copy on queue 0 of the output of layers whose input was also a queued copy");
    disown_since(mark);
    return in_flight;
}

CASE_WITH(runtime, queue__layers_and_copies_keep_their_order, "QUEUE-5", .kinds = TARGET_BACKEND) {
    queue_rig queues = open_queues_of_backend(t);
    run_in_flight(&queues, layers_between_copies, t);
    close_queues(&queues);
}
