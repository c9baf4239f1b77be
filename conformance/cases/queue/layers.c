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

CASE_WITH(runtime, queue__fence_covers_the_layers, "QUEUE-5", .kinds = TARGET_BACKEND) {
    queue_rig queues = open_queues_of_backend(t);
    queued_layers layers = prepare_layers(t);
    snapshot seen = prepare_snapshot(&queues, layers.size);
    // This holds back layers that went to the wrong queue, but would a snapshot by a queue too.
    if (queues.count > 1 && seen.bytes) {
        keep_busy(&queues, queues.count - 1);
    }
    queue_layers(t, &layers);
    finish_queue(&queues, 0);
    EXPECT(memcmp(take_snapshot(&queues, &seen, 0, berth_memory_block(layers.output)),
                  layers.expected, layers.size) == 0,
           "a fence of queue 0 was reached before the layers that were queued ahead of it");
    wait_for_backend(t);
    close_queues(&queues);
}

CASE_WITH(runtime, queue__layers_and_copies_keep_their_order, "QUEUE-5", .kinds = TARGET_BACKEND) {
    queue_rig queues = open_queues_of_backend(t);
    queued_layers layers = prepare_layers(t);
    berth_memory *source = layers.input;
    berth_memory *result = new_memory(t->memory.allocator, layers.size, t->info->alignment);
    layers.input = new_memory(t->memory.allocator, layers.size, t->info->alignment);
    fill_memory(layers.input, 3);
    const uint32_t upload = queues.count - 1;
    keep_busy(&queues, upload);
    copy_on(&queues, upload, berth_memory_block(layers.input), berth_memory_block(source));
    order_after(&queues, 0, upload);
    queue_layers(t, &layers);
    copy_on(&queues, 0, berth_memory_block(result), berth_memory_block(layers.output));
    finish_queue(&queues, 0);
    wait_for_backend(t);
    expect_bytes(result, layers.expected,
                 "a copy on queue 0 of the output of layers whose input was also a queued copy");
    close_queues(&queues);
}
