#include "devices/sim-device/device.h"

#include <pthread.h>
#include <stdatomic.h>

#include "kit/host_memory.h"

// The device moves unasked only where a real one would have to: its command buffer is full, a queue
// has too much memory waiting to go, or the host does nothing but ask for a fence.
enum {
    MOST_COMMANDS = 4096,
    MOST_RETIRED = 256,
    MOST_RETIRED_BYTES = 64 << 20,
    QUESTIONS_BEFORE_PROGRESS = 10000,
};

// The rest of a large block is left untouched, and so costs the host nothing.
enum { POISONED_SIZE = 64 << 10, POISON = 0xd5 };

typedef enum command_kind { COMMAND_LAYER, COMMAND_COPY, COMMAND_AWAIT } command_kind;

typedef struct command {
    struct command *next;
    command_kind kind;
    union {
        struct {
            berth_host_heap heap; // the others are on the C library's, as a driver's would be
            berth_kernel_work work;
        } layer;
        struct {
            unsigned char *to;
            const unsigned char *from;
            uint64_t size;
        } copy;
        berth_fence awaited;
    };
    berth_block blocks[]; // a layer's inputs and then its outputs, with `host` set
} command;

// Memory that was freed on a queue, and goes once that has done `after` commands.
typedef struct retired_bytes {
    unsigned char *bytes;
    uint64_t size;
    uint64_t after;
} retired_bytes;

// The counts change under the mutex, and are read without it so that asking never blocks.
typedef struct device_queue {
    command *first;
    command *last;
    atomic_uint_fast64_t submitted;
    atomic_uint_fast64_t done;
    atomic_uint questions;               // answered with no, since the latest submission
    retired_bytes retired[MOST_RETIRED]; // the oldest first
    size_t retired_count;
    uint64_t retired_size;
} device_queue;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static device_queue queues[SIM_QUEUES];
static atomic_uint_fast64_t host_waits;
static atomic_uint_fast64_t driver_calls;

// Relaxed, so that counting does not order the callers' threads and hide their races.
static void count(atomic_uint_fast64_t *total) {
    atomic_fetch_add_explicit(total, 1, memory_order_relaxed);
}

// ---- Under the mutex ----

static unsigned char *remove_retired(device_queue *queue, size_t index) {
    retired_bytes removed = queue->retired[index];
    --queue->retired_count;
    queue->retired_size -= removed.size;
    memmove(&queue->retired[index], &queue->retired[index + 1],
            (queue->retired_count - index) * sizeof removed);
    return removed.bytes;
}

// A fence is recorded before it is awaited, so the recursion is no deeper than there are queues.
static void run_until(device_queue *queue, uint64_t value) { // NOLINT(misc-no-recursion)
    while (queue->first && queue->done < value) {
        command *next = queue->first;
        queue->first = next->next;
        if (next->kind == COMMAND_LAYER) {
            berth_kernel_run(&next->layer.work);
            kit_delete(next->layer.heap, next);
        } else {
            if (next->kind == COMMAND_COPY) {
                kit_copy(next->copy.to, next->copy.from, next->copy.size);
            } else {
                run_until(&queues[next->awaited.queue], next->awaited.value);
            }
            free(next);
        }
        ++queue->done;
    }
    while (queue->retired_count > 0 && queue->retired[0].after <= queue->done) {
        free(remove_retired(queue, 0));
        count(&driver_calls);
    }
}

// ---- Work ----

static void submit(uint32_t number, command *queued) {
    device_queue *queue = &queues[number];
    (void)pthread_mutex_lock(&mutex);
    *(queue->first ? &queue->last->next : &queue->first) = queued;
    queue->last = queued;
    atomic_store_explicit(&queue->questions, 0, memory_order_relaxed);
    if (++queue->submitted - queue->done > MOST_COMMANDS) {
        run_until(queue, queue->done + 1);
    }
    (void)pthread_mutex_unlock(&mutex);
}

static berth_status submit_copy_of(uint32_t queue, const command *wanted, berth_error *error) {
    command *queued = malloc(sizeof *queued);
    if (!queued) {
        return kit_no_host_memory(error, "a command to sim-device");
    }
    memcpy(queued, wanted, sizeof *queued);
    submit(queue, queued);
    return BERTH_OK;
}

berth_status sim_queue_layer(berth_host_heap heap, const berth_kernel_work *work,
                             unsigned char *(*bytes_of)(const berth_block *block),
                             berth_error *error) {
    size_t inputs = work->input_count;
    size_t block_count = inputs + work->output_count;
    command *queued = kit_new(heap, sizeof *queued + block_count * sizeof(berth_block));
    if (!queued) {
        return kit_no_host_memory(error, "a command to sim-device");
    }
    for (size_t i = 0; i < block_count; ++i) {
        queued->blocks[i] = i < inputs ? work->inputs[i] : work->outputs[i - inputs];
        queued->blocks[i].host = bytes_of(&queued->blocks[i]);
    }
    queued->kind = COMMAND_LAYER;
    queued->layer.heap = heap;
    queued->layer.work = (berth_kernel_work){
        .struct_size = sizeof queued->layer.work,
        .seed = work->seed,
        .inputs = queued->blocks,
        .input_count = inputs,
        .outputs = queued->blocks + inputs,
        .output_count = work->output_count,
    };
    submit(0, queued);
    return BERTH_OK;
}

berth_status sim_queue_copy(uint32_t queue, unsigned char *to, const unsigned char *from,
                            uint64_t size, berth_error *error) {
    return submit_copy_of(queue, &(command){.kind = COMMAND_COPY, .copy = {to, from, size}}, error);
}

// The last queue goes first, so that one which forgot to await the layers runs before them.
void sim_drain(void) {
    bool waited = false;
    (void)pthread_mutex_lock(&mutex);
    for (size_t i = SIM_QUEUES; i-- > 0;) {
        if (queues[i].first) {
            waited = true;
            run_until(&queues[i], UINT64_MAX);
        }
    }
    (void)pthread_mutex_unlock(&mutex);
    if (waited) {
        count(&host_waits);
    }
}

berth_status sim_wait(void *self, berth_error *error) {
    (void)self, (void)error;
    sim_drain();
    return BERTH_OK;
}

// ---- Fences ----

uint32_t sim_queue_count(void *self) {
    (void)self;
    return SIM_QUEUES;
}

berth_fence sim_fence_record(void *self, uint32_t queue) {
    (void)self;
    return (berth_fence){.value = queues[queue].submitted, .queue = queue};
}

bool sim_has_passed(berth_fence fence) {
    return queues[fence.queue].done >= fence.value;
}

bool sim_fence_is_reached(void *self, berth_fence fence) {
    (void)self;
    if (sim_has_passed(fence)) {
        return true;
    }
    device_queue *queue = &queues[fence.queue];
    unsigned asked = atomic_fetch_add_explicit(&queue->questions, 1, memory_order_relaxed);
    if (asked >= QUESTIONS_BEFORE_PROGRESS && pthread_mutex_trylock(&mutex) == 0) {
        run_until(queue, queue->done + 1);
        (void)pthread_mutex_unlock(&mutex);
    }
    return sim_has_passed(fence);
}

berth_status sim_fence_wait(void *self, berth_fence fence, berth_error *error) {
    (void)self, (void)error;
    if (!sim_has_passed(fence)) {
        count(&host_waits);
        (void)pthread_mutex_lock(&mutex);
        run_until(&queues[fence.queue], fence.value);
        (void)pthread_mutex_unlock(&mutex);
    }
    return BERTH_OK;
}

berth_status sim_fence_await(void *self, uint32_t queue, berth_fence fence, berth_error *error) {
    (void)self;
    if (fence.queue == queue || sim_has_passed(fence)) {
        return BERTH_OK;
    }
    return submit_copy_of(queue, &(command){.kind = COMMAND_AWAIT, .awaited = fence}, error);
}

berth_queue_counts sim_counts(void *self) {
    (void)self;
    return (berth_queue_counts){.host_waits = host_waits, .driver_calls = driver_calls};
}

// ---- Memory ----

void sim_describe(void *self, berth_allocator_info *info) {
    host_memory_describe(self, info);
    info->max_size = SIM_MAX_SIZE;
    info->host_access = BERTH_ACCESS_MAP;
    info->device_type = BERTH_DEVICE_SIMULATED;
    info->device_name = "sim-device";
    info->provider = "a simulation in host memory";
}

berth_status sim_check_request(uint64_t size, uint64_t alignment, berth_error *error) {
    KIT_TRY(berth_allocator_check_request(size, alignment, KIT_MAX_ALIGNMENT, error));
    return size <= SIM_MAX_SIZE ? BERTH_OK : kit_exhausted(error, "sim-device", size, alignment);
}

void sim_poison(unsigned char *bytes, uint64_t size) {
    memset(bytes, POISON, size < POISONED_SIZE ? (size_t)size : POISONED_SIZE);
}

static unsigned char *take_retired(device_queue *queue, uint64_t size, uint64_t alignment) {
    unsigned char *bytes = NULL;
    (void)pthread_mutex_lock(&mutex);
    for (size_t i = queue->retired_count; i-- > 0 && !bytes;) {
        const retired_bytes *candidate = &queue->retired[i];
        if (candidate->size == size && (uintptr_t)candidate->bytes % alignment == 0) {
            bytes = remove_retired(queue, i);
        }
    }
    (void)pthread_mutex_unlock(&mutex);
    return bytes;
}

unsigned char *sim_take(uint32_t queue, uint64_t size, uint64_t alignment) {
    unsigned char *bytes =
        queue == SIM_NO_QUEUE ? NULL : take_retired(&queues[queue], size, alignment);
    berth_block fresh;
    if (!bytes && host_memory_allocate(NULL, size, alignment, &fresh, NULL) == BERTH_OK) {
        count(&driver_calls);
        bytes = fresh.host;
        sim_poison(bytes, size);
    }
    return bytes;
}

void sim_give_back(uint32_t number, unsigned char *bytes, uint64_t size) {
    if (number == SIM_NO_QUEUE) {
        sim_drain();
        free(bytes);
        count(&driver_calls);
        return;
    }
    device_queue *queue = &queues[number];
    (void)pthread_mutex_lock(&mutex);
    queue->retired[queue->retired_count++] = (retired_bytes){bytes, size, queue->submitted};
    queue->retired_size += size;
    run_until(queue, queue->done);
    while (queue->retired_count == MOST_RETIRED || queue->retired_size > MOST_RETIRED_BYTES) {
        count(&host_waits);
        run_until(queue, queue->retired[0].after);
    }
    (void)pthread_mutex_unlock(&mutex);
}
