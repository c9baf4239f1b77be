// A backend's queue, by its own tables: host access with no wait before it, and several threads at
// once. libberth always waits first, and spends most of a run elsewhere.
#include "cases/allocator/entries.h"
#include "cases/allocator/interrupter.h"
#include "cases/runtime/rig.h"
#include "core/clock.h"

enum { SIZE = 64 << 10, SEED = 9 };

typedef struct queued_layer {
    berth_memory *input;
    berth_memory *output;
    size_t size;
    const uint8_t *expected;
} queued_layer;

static queued_layer queue_new_layer(const rig *t) {
    size_t size = (size_t)assured_size(&t->memory, SIZE, 8);
    queued_layer layer = {new_memory(t->memory.allocator, size, t->info->alignment),
                          new_memory(t->memory.allocator, size, t->info->alignment), size,
                          pattern_result(SEED, 1, size, size)};
    fill_memory(layer.input, 1);
    fill_memory(layer.output, 2);
    queue_layer(t, SEED, layer.input, layer.output);
    return layer;
}

CASE_WITH(runtime, queue__map_waits, "RUN-12", .kinds = TARGET_BACKEND) {
    needs_own_queue(t);
    needs_map(&t->memory);
    queued_layer layer = queue_new_layer(t);
    const berth_block *output = berth_memory_block(layer.output);
    uint8_t *bytes = map_block(&t->memory, output, BERTH_MAP_READ);
    EXPECT(memcmp(bytes, layer.expected, layer.size) == 0,
           "`map` showed a layer's output before the queued layer had written it");
    REQUIRE_OK(t->memory.ops->unmap(t->memory.self, output, BERTH_MAP_READ, bytes, &case_error));
    wait_for_backend(t);
}

CASE_WITH(runtime, queue__copies_come_after_it, "RUN-12", .kinds = TARGET_BACKEND) {
    needs_own_queue(t);
    needs_copies(&t->memory);
    const allocator_fixture *own = &t->memory;
    queued_layer layer = queue_new_layer(t);
    uint8_t *bytes = case_scratch(layer.size, 1);
    REQUIRE_OK(own->ops->read(own->self, berth_memory_block(layer.output), 0, bytes, layer.size,
                              &case_error));
    EXPECT(memcmp(bytes, layer.expected, layer.size) == 0,
           "`read` gave a layer's output before the queued layer had written it");
    wait_for_backend(t);

    layer = queue_new_layer(t);
    pattern_bytes(3, 0, bytes, layer.size);
    REQUIRE_OK(own->ops->write(own->self, berth_memory_block(layer.input), 0, bytes, layer.size,
                               &case_error));
    wait_for_backend(t);
    expect_bytes(layer.output, layer.expected,
                 "the output of a layer whose input was overwritten after it was queued");
}

enum { THREADS = 4, SMALL_SIZE = 2000, SEEDS = 2 };

typedef struct shared_queue {
    const rig *t;
    berth_memory *inputs[THREADS];
    berth_memory *outputs[THREADS];
    const uint8_t *expected[THREADS][SEEDS];
    uint64_t seed;
    double processor_deadline;
    double clock_deadline;
} shared_queue;

// The threads are interrupted, unless the signal might reach a driver.
static void queue_and_wait(void *context, size_t index) {
    const shared_queue *work = context;
    const allocator_fixture *memory = &work->t->memory;
    bool disturbed = !memory->costly || memory->info.device_type == BERTH_DEVICE_SIMULATED;
    interrupter pauses = disturbed ? interrupter_start() : (interrupter){0};
    berth_random random = {work->seed + index};
    uint64_t round = 0;
    do {
        uint64_t seed = round++ % SEEDS;
        interrupter_arm(&pauses, &random);
        for (int layer = 0; layer < 4; ++layer) {
            queue_layer(work->t, layer < 3 ? SEED : seed, work->inputs[index],
                        work->outputs[index]);
        }
        wait_for_backend(work->t);
        expect_bytes(work->outputs[index], work->expected[index][seed],
                     "a layer's output, while other threads queue layers and wait");
    } while (case_processor_seconds() < work->processor_deadline &&
             berth_clock_seconds() < work->clock_deadline);
    interrupter_stop(&pauses);
}

CASE_WITH(runtime, async__threads_share_the_queue, "RUN-8", .kinds = TARGET_BACKEND) {
    needs_execute(t);
    needs_concurrency(t);
    case_needs(FEATURE_THREADS, true);
    shared_queue work = {.t = t, .seed = berth_random_next(case_random())};
    for (size_t i = 0; i < THREADS; ++i) {
        work.inputs[i] = new_memory(t->memory.allocator, SMALL_SIZE, t->info->alignment);
        work.outputs[i] = new_memory(t->memory.allocator, SMALL_SIZE, t->info->alignment);
        fill_memory(work.inputs[i], 1 + i);
        for (uint64_t seed = 0; seed < SEEDS; ++seed) {
            work.expected[i][seed] = pattern_result(seed, 1 + i, SMALL_SIZE, SMALL_SIZE);
        }
    }
    const double seconds = 0.1 * (double)case_scale(1, 10);
    work.processor_deadline = case_processor_seconds() + seconds;
    work.clock_deadline = berth_clock_seconds() + 10 * seconds;
    case_run_threads(THREADS, queue_and_wait, &work);
}
