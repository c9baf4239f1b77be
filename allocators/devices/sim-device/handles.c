#include "devices/sim-device/handles.h"

#include <pthread.h>

#include "berth/experimental/handles.h"
#include "kit/host_memory.h"

#define NAME "sim-device-handles"
#define MAPPING_RULES (BERTH_HANDLES_MAP_ONCE | BERTH_HANDLES_MAP_ALL)

enum {
    USUAL_GRANULE = 256,
    LARGEST_GRANULE = 4096,
    // A block begins this far into its allocation if its alignment allows, and else at 0. A caller
    // that counts on either goes wrong.
    LEAD = 256,
};

typedef struct handles_allocator {
    berth_host_heap heap;
    berth_handles declared;
} handles_allocator;

typedef struct allocation {
    berth_handle handle; // holds this record's address
    uint32_t rules;
    uint64_t granule;
    uint64_t size;
    uint64_t alignment;
    unsigned char *bytes;
    // The rest is under the mutex.
    unsigned char *host_copy; // made by the first exposure, unless mappings are coherent
    size_t exposures;
    uint64_t latest_work[SIM_QUEUES]; // as values of fences
} allocation;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// NULL for an empty block.
static allocation *allocation_of(const berth_block *block) {
    return (allocation *)(uintptr_t)berth_block_allocation(block);
}

static unsigned char *bytes_of(const berth_block *block) {
    return block->size != 0 ? allocation_of(block)->bytes + block->address : NULL;
}

bool sim_handles_are_from(const berth_allocator_info *info) {
    return info->device_name && strcmp(info->device_name, NAME) == 0;
}

// ---- Allocating ----

static berth_status allocate_on(void *self, uint32_t queue, uint64_t size, uint64_t alignment,
                                berth_block *out_block, berth_error *error) {
    const handles_allocator *allocator = self;
    KIT_TRY(sim_check_request(size, alignment, error));
    allocation *made = kit_new(allocator->heap, sizeof *made);
    if (!made) {
        return kit_no_host_memory(error, "the record of an allocation");
    }
    uint64_t offset = alignment <= LEAD ? LEAD : 0;
    made->handle.allocation = (uintptr_t)made;
    made->rules = allocator->declared.rules;
    made->granule = allocator->declared.flush_granule;
    made->size = kit_round_up(offset + size, made->granule ? made->granule : 1);
    made->alignment = alignment;
    made->bytes = sim_take(queue, made->size, alignment);
    if (!made->bytes) {
        kit_delete(allocator->heap, made);
        return kit_exhausted(error, NAME, size, alignment);
    }
    *out_block = (berth_block){.address = offset,
                               .size = size,
                               .alignment = alignment,
                               .cookie = made,
                               .fd = BERTH_NO_FD,
                               .source = BERTH_SOURCE_MALLOC};
    return BERTH_OK;
}

static berth_status allocate(void *self, uint64_t size, uint64_t alignment, berth_block *out_block,
                             berth_error *error) {
    return allocate_on(self, SIM_NO_QUEUE, size, alignment, out_block, error);
}

static void free_on(void *self, uint32_t queue, const berth_block *block) {
    allocation *freed = block->cookie;
    sim_give_back(queue, freed->bytes, freed->size);
    free(freed->host_copy);
    kit_delete(((const handles_allocator *)self)->heap, freed);
}

static void free_block(void *self, const berth_block *block) {
    free_on(self, SIM_NO_QUEUE, block);
}

// ---- The rules, under the mutex ----

static berth_status check_unmapped(const berth_block *block, uint32_t rules, const char *call,
                                   berth_error *error) {
    const allocation *whole = allocation_of(block);
    if (whole && whole->exposures > 0 && (whole->rules & rules)) {
        return KIT_FAIL(error, BERTH_WRONG_STATE, "%s while part of the same allocation is mapped",
                        call);
    }
    return BERTH_OK;
}

static berth_status check_usable(const berth_block *blocks, size_t count, berth_error *error) {
    for (size_t i = 0; i < count; ++i) {
        KIT_TRY(check_unmapped(&blocks[i], BERTH_HANDLES_MAP_ALL, "work was queued", error));
    }
    return BERTH_OK;
}

static void note_work(const berth_block *blocks, size_t count, uint32_t queue) {
    for (size_t i = 0; i < count; ++i) {
        if (blocks[i].size != 0) {
            allocation_of(&blocks[i])->latest_work[queue] = sim_fence_record(NULL, queue).value;
        }
    }
}

static berth_status begin_exposure(const berth_block *block, berth_error *error) {
    allocation *whole = allocation_of(block);
    KIT_TRY(check_unmapped(block, BERTH_HANDLES_MAP_ONCE, "a block was mapped", error));
    for (uint32_t queue = 0; queue < SIM_QUEUES && (whole->rules & BERTH_HANDLES_MAP_ALL);
         ++queue) {
        if (!sim_has_passed((berth_fence){whole->latest_work[queue], queue})) {
            return KIT_FAIL(error, BERTH_WRONG_STATE,
                            "a block was mapped while queue %u has work on the same allocation",
                            (unsigned)queue);
        }
    }
    if (whole->granule != 0 && !whole->host_copy) {
        berth_block copy;
        KIT_TRY(host_memory_allocate(NULL, whole->size, whole->alignment, &copy, error));
        whole->host_copy = copy.host;
        sim_poison(whole->host_copy, whole->size);
    }
    ++whole->exposures;
    return BERTH_OK;
}

// ---- The host's access ----

static berth_status expose(void *self, const berth_block *block, void **out_pointer,
                           berth_error *error) {
    (void)self;
    (void)pthread_mutex_lock(&mutex);
    berth_status status = begin_exposure(block, error);
    (void)pthread_mutex_unlock(&mutex);
    if (status == BERTH_OK) {
        const allocation *whole = allocation_of(block);
        *out_pointer = (whole->granule ? whole->host_copy : whole->bytes) + block->address;
    }
    return status;
}

static void conceal(void *self, const berth_block *block) {
    (void)self;
    (void)pthread_mutex_lock(&mutex);
    --allocation_of(block)->exposures;
    (void)pthread_mutex_unlock(&mutex);
}

static berth_status move_granules(const berth_block *block, bool to_device, berth_error *error) {
    const allocation *whole = allocation_of(block);
    (void)pthread_mutex_lock(&mutex);
    bool exposed = whole->exposures > 0;
    (void)pthread_mutex_unlock(&mutex);
    if (!exposed) {
        return KIT_FAIL(error, BERTH_WRONG_STATE, "memory that is not mapped was %s",
                        to_device ? "flushed" : "invalidated");
    }
    if (whole->granule != 0) {
        uint64_t start = block->address - block->address % whole->granule;
        uint64_t size = kit_round_up(block->address + block->size, whole->granule) - start;
        unsigned char *device = whole->bytes + start;
        unsigned char *host = whole->host_copy + start;
        kit_copy(to_device ? device : host, to_device ? host : device, size);
    }
    return BERTH_OK;
}

static berth_status invalidate(void *self, const berth_block *block, berth_error *error) {
    (void)self;
    return move_granules(block, false, error);
}

static berth_status flush(void *self, const berth_block *block, berth_error *error) {
    (void)self;
    return move_granules(block, true, error);
}

static berth_status map(void *self, const berth_block *block, berth_map_mode mode,
                        void **out_pointer, berth_error *error) {
    (void)mode;
    sim_drain();
    if (block->size == 0) {
        // Any pointer will do that has the block's alignment.
        *out_pointer = (void *)(uintptr_t)KIT_MAX_ALIGNMENT;
        return BERTH_OK;
    }
    KIT_TRY(expose(self, block, out_pointer, error));
    return invalidate(self, block, error);
}

static berth_status unmap(void *self, const berth_block *block, berth_map_mode mode, void *pointer,
                          berth_error *error) {
    (void)pointer;
    if (block->size != 0) {
        KIT_TRY(mode & BERTH_MAP_WRITE ? flush(self, block, error) : BERTH_OK);
        conceal(self, block);
    }
    return BERTH_OK;
}

static berth_status begin_transfer(const berth_block *block, const char *call, berth_error *error) {
    sim_drain();
    (void)pthread_mutex_lock(&mutex);
    berth_status status = check_unmapped(block, MAPPING_RULES, call, error);
    (void)pthread_mutex_unlock(&mutex);
    return status;
}

static berth_status write_block(void *self, const berth_block *block, uint64_t offset,
                                const void *data, uint64_t size, berth_error *error) {
    (void)self;
    KIT_TRY(begin_transfer(block, "a block was written", error));
    if (size != 0) {
        memcpy(bytes_of(block) + offset, data, (size_t)size);
    }
    return BERTH_OK;
}

static berth_status read_block(void *self, const berth_block *block, uint64_t offset, void *data,
                               uint64_t size, berth_error *error) {
    (void)self;
    KIT_TRY(begin_transfer(block, "a block was read", error));
    if (size != 0) {
        memcpy(data, bytes_of(block) + offset, (size_t)size);
    }
    return BERTH_OK;
}

// ---- The device's access ----

static berth_status copy(void *self, uint32_t queue, const berth_block *to, const berth_block *from,
                         berth_error *error) {
    (void)self;
    const berth_block both[] = {*to, *from};
    (void)pthread_mutex_lock(&mutex);
    berth_status status = check_usable(both, 2, error);
    if (status == BERTH_OK) {
        status = sim_queue_copy(queue, bytes_of(to), bytes_of(from), to->size, error);
        note_work(both, 2, queue);
    }
    (void)pthread_mutex_unlock(&mutex);
    return status;
}

static berth_status queue_layer(berth_host_heap heap, const berth_kernel_work *work,
                                berth_error *error) {
    KIT_TRY(check_usable(work->inputs, work->input_count, error));
    KIT_TRY(check_usable(work->outputs, work->output_count, error));
    KIT_TRY(sim_queue_layer(heap, work, bytes_of, error));
    note_work(work->inputs, work->input_count, 0);
    note_work(work->outputs, work->output_count, 0);
    return BERTH_OK;
}

berth_status sim_handles_queue_layer(berth_host_heap heap, const berth_kernel_work *work,
                                     berth_error *error) {
    (void)pthread_mutex_lock(&mutex);
    berth_status status = queue_layer(heap, work, error);
    (void)pthread_mutex_unlock(&mutex);
    return status;
}

// ---- The instance ----

// A misspelt setting is BERTH_UNAVAILABLE: berth-conform counts any other error as a failure.
static berth_status read_rules(const char *mapping, uint32_t *out_rules, berth_error *error) {
    if (!mapping || strcmp(mapping, "both") == 0) {
        *out_rules = MAPPING_RULES;
    } else if (strcmp(mapping, "once") == 0) {
        *out_rules = BERTH_HANDLES_MAP_ONCE;
    } else if (strcmp(mapping, "all") == 0) {
        *out_rules = BERTH_HANDLES_MAP_ALL;
    } else {
        return KIT_FAIL(error, BERTH_UNAVAILABLE,
                        "the setting `mapping` is once, all or both, and not \"%s\"", mapping);
    }
    *out_rules |= BERTH_HANDLES_OFFSETS;
    return BERTH_OK;
}

static berth_status read_granule(const char *text, uint64_t *out_granule, berth_error *error) {
    char *end = NULL;
    uint64_t granule = text ? strtoull(text, &end, 10) : USUAL_GRANULE;
    if ((text && (end == text || *end)) || granule > LARGEST_GRANULE ||
        (granule & (granule - 1)) != 0) {
        return KIT_FAIL(error, BERTH_UNAVAILABLE,
                        "the setting `granule` is 0 or a power of two up to %d, and not \"%s\"",
                        LARGEST_GRANULE, text);
    }
    *out_granule = granule;
    return BERTH_OK;
}

static berth_status open_allocator(const berth_open_context *context, void **out_self,
                                   berth_error *error) {
    berth_handles declared = {.struct_size = sizeof declared,
                              .expose = expose,
                              .conceal = conceal,
                              .invalidate = invalidate,
                              .flush = flush};
    KIT_TRY(read_rules(berth_context_setting(context, "mapping"), &declared.rules, error));
    KIT_TRY(
        read_granule(berth_context_setting(context, "granule"), &declared.flush_granule, error));
    handles_allocator *allocator = kit_new(context->heap, sizeof *allocator);
    if (!allocator) {
        return kit_no_host_memory(error, "the allocator " NAME);
    }
    *allocator = (handles_allocator){context->heap, declared};
    *out_self = allocator;
    return BERTH_OK;
}

static void close_allocator(void *self) {
    sim_drain();
    kit_delete(((const handles_allocator *)self)->heap, self);
}

static void describe(void *self, berth_allocator_info *info) {
    sim_describe(self, info);
    info->device_name = NAME;
    berth_handles_require(info);
}

static const void *extension(void *self, const char *name) {
    static const berth_queue_ops queues = {SIM_FENCE_ENTRIES, .copy = copy,
                                           .allocate_on = allocate_on, .free_on = free_on};
    if (strcmp(name, BERTH_HANDLES_EXTENSION) == 0) {
        return &((const handles_allocator *)self)->declared;
    }
    return strcmp(name, BERTH_QUEUES_EXTENSION) == 0 ? &queues : NULL;
}

const berth_allocator_ops sim_handles_allocator_ops = {
    .struct_size = sizeof sim_handles_allocator_ops,
    .name = NAME,
    .open = open_allocator,
    .close = close_allocator,
    .describe = describe,
    .allocate = allocate,
    .free = free_block,
    .map = map,
    .unmap = unmap,
    .write = write_block,
    .read = read_block,
    .wait = sim_wait,
    .extension = extension,
};
