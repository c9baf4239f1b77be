// The allocators that an OrtEnv shares between sessions, as a registry.
//
// The runtime decides what is registered, what a duplicate does and what a look-up finds. This file
// adds what it has no notion of: it files allocators by device, so each backend id is given a
// device number; and it never owns an allocator, so the references are counted here.
#include <pthread.h>
#include <stdatomic.h>

#include "runtimes/onnxruntime/plugin.h"

// The environment is one for the process, so instances are kept apart by a vendor number each.
static atomic_uint_least32_t instances_opened;

typedef struct registration {
    OrtAllocator table; // first, so that the runtime's pointer is the registration's
    const OrtMemoryInfo *place;
    berth_registry_entry entry;
} registration;

typedef struct device {
    struct device *next;
    OrtMemoryInfo *place;
    registration *retained; // the latest that the runtime accepted and has not dropped
    char backend_id[];
} device;

typedef struct ort_registry {
    berth_host_heap heap;
    OrtEnv *environment;
    uint32_t vendor;
    bool refuses_duplicates;
    pthread_mutex_t mutex;
    device *devices;
    int32_t device_count;
} ort_registry;

// ---- A Berth allocator as an OrtAllocator ----

// The runtime frees by pointer alone, so the block is kept in front of its memory.
enum { TENSOR_ALIGNMENT = 64, HEADER_SIZE = 64 };
_Static_assert(sizeof(berth_block) <= HEADER_SIZE, "a block fits in the header");

static void *ORT_API_CALL allocate_for_runtime(OrtAllocator *table, size_t size) {
    berth_allocator_instance served = ((registration *)table)->entry.allocator;
    berth_block block;
    if (size > SIZE_MAX - HEADER_SIZE ||
        served.ops->allocate(served.self, size + HEADER_SIZE, TENSOR_ALIGNMENT, &block, NULL) !=
            BERTH_OK) {
        return NULL;
    }
    if (!block.host) {
        served.ops->free(served.self, &block);
        return NULL;
    }
    return (char *)memcpy(block.host, &block, sizeof block) + HEADER_SIZE;
}

static void ORT_API_CALL free_for_runtime(OrtAllocator *table, void *pointer) {
    berth_allocator_instance served = ((registration *)table)->entry.allocator;
    if (pointer) {
        berth_block block;
        memcpy(&block, (char *)pointer - HEADER_SIZE, sizeof block);
        served.ops->free(served.self, &block);
    }
}

static const OrtMemoryInfo *ORT_API_CALL place_for_runtime(const OrtAllocator *table) {
    return ((const registration *)table)->place;
}

// ---- The registry. These helpers run under its lock. ----

static device *find_device(const ort_registry *self, const char *backend_id) {
    device *found = self->devices;
    while (found && strcmp(found->backend_id, backend_id) != 0) {
        found = found->next;
    }
    return found;
}

static berth_status number_device(ort_registry *self, const char *backend_id, device **out_device,
                                  berth_error *error) {
    *out_device = find_device(self, backend_id);
    if (*out_device) {
        return BERTH_OK;
    }
    if (self->device_count == INT16_MAX) {
        return KIT_FAIL(error, BERTH_OUT_OF_MEMORY, "ONNX Runtime has no more device numbers");
    }
    size_t id_size = strlen(backend_id) + 1;
    device *added = kit_new(self->heap, sizeof *added + id_size);
    if (!added) {
        return kit_no_host_memory(error, "a device");
    }
    memcpy(added->backend_id, backend_id, id_size);
    berth_status status = ort_check(
        ort()->CreateMemoryInfo_V2(added->backend_id, OrtMemoryInfoDeviceType_NPU, self->vendor,
                                   self->device_count, OrtDeviceMemoryType_DEFAULT, 0,
                                   OrtDeviceAllocator, &added->place),
        BERTH_SYSTEM_ERROR, error);
    if (status != BERTH_OK) {
        kit_delete(self->heap, added);
        return status;
    }
    ++self->device_count;
    added->next = self->devices;
    self->devices = *out_device = added;
    return BERTH_OK;
}

// For when the lock is no longer held, since an entry's release may call the registry.
static void release_registration(const ort_registry *self, registration *dropped) {
    if (dropped) {
        dropped->entry.release(dropped->entry.object);
        kit_delete(self->heap, dropped);
    }
}

static berth_status register_allocator(ort_registry *self, const char *backend_id,
                                       const berth_registry_entry *entry,
                                       registration **out_replaced, berth_error *error) {
    device *owner = NULL;
    KIT_TRY(number_device(self, backend_id, &owner, error));
    registration *added = kit_new(self->heap, sizeof *added);
    if (!added) {
        return kit_no_host_memory(error, "a registration");
    }
    added->table = (OrtAllocator){.version = ORT_API_VERSION,
                                  .Alloc = allocate_for_runtime,
                                  .Free = free_for_runtime,
                                  .Info = place_for_runtime};
    added->place = owner->place;
    added->entry = *entry;
    berth_status status =
        ort_check(ort()->RegisterAllocator(self->environment, &added->table),
                  owner->retained ? BERTH_ALREADY_EXISTS : BERTH_SYSTEM_ERROR, error);
    if (status != BERTH_OK) {
        kit_delete(self->heap, added);
        return status;
    }
    entry->retain(entry->object);
    *out_replaced = owner->retained;
    owner->retained = added;
    return BERTH_OK;
}

static berth_status look_up(const ort_registry *self, const char *backend_id,
                            berth_registry_entry *out_entry, berth_error *error) {
    const device *owner = find_device(self, backend_id);
    OrtAllocator *shared = NULL;
    if (owner) {
        ORT_TRY(ort()->GetSharedAllocator(self->environment, owner->place, &shared), error);
    }
    if (!shared) {
        return KIT_FAIL(error, BERTH_NOT_FOUND, "no allocator is registered for '%s'", backend_id);
    }
    *out_entry = ((registration *)shared)->entry;
    out_entry->retain(out_entry->object);
    return BERTH_OK;
}

static registration *unregister(const ort_registry *self, device *owner) {
    // The runtime calls an unknown device an error, and a Berth registry does not.
    (void)ort_check(ort()->UnregisterAllocator(self->environment, owner->place), BERTH_NOT_FOUND,
                    NULL);
    registration *dropped = owner->retained;
    owner->retained = NULL;
    return dropped;
}

// ---- The table ----

static berth_status open_registry(const berth_open_context *context, void **out_self,
                                  berth_error *error) {
    // The runtime replaces a duplicate, though its header says that it refuses one. This setting
    // declares what the header says.
    const char *duplicates = berth_context_setting(context, "duplicates");
    if (duplicates && strcmp(duplicates, "refused") != 0) {
        return KIT_FAIL(error, BERTH_UNAVAILABLE,
                        "the setting duplicates is '%s', and can only be 'refused'", duplicates);
    }
    OrtEnv *environment = NULL;
    ORT_TRY(ort()->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "berth", &environment), error);
    ort_registry *self = kit_new(context->heap, sizeof *self);
    if (!self) {
        ort()->ReleaseEnv(environment);
        return kit_no_host_memory(error, "a registry");
    }
    self->heap = context->heap;
    self->environment = environment;
    self->vendor = ++instances_opened;
    self->refuses_duplicates = duplicates != NULL;
    pthread_mutex_init(&self->mutex, NULL);
    *out_self = self;
    return BERTH_OK;
}

static void close_registry(void *instance) {
    ort_registry *self = instance;
    while (self->devices) {
        device *closed = self->devices;
        self->devices = closed->next;
        release_registration(self, unregister(self, closed));
        ort()->ReleaseMemoryInfo(closed->place);
        kit_delete(self->heap, closed);
    }
    ort()->ReleaseEnv(self->environment);
    pthread_mutex_destroy(&self->mutex);
    kit_delete(self->heap, self);
}

static uint32_t capabilities(void *instance) {
    const ort_registry *self = instance;
    return BERTH_REGISTRY_THREADS | (self->refuses_duplicates ? 0 : BERTH_REGISTRY_REPLACES);
}

static berth_status check_kind(berth_entry_kind kind, berth_error *error) {
    return kind == BERTH_ENTRY_ALLOCATOR
               ? BERTH_OK
               : KIT_FAIL(error, BERTH_UNSUPPORTED, "this registry holds only allocators");
}

static berth_status add(void *instance, berth_entry_kind kind, const char *backend_id,
                        const berth_registry_entry *entry, berth_error *error) {
    ort_registry *self = instance;
    KIT_TRY(check_kind(kind, error));
    registration *replaced = NULL;
    pthread_mutex_lock(&self->mutex);
    berth_status status = register_allocator(self, backend_id, entry, &replaced, error);
    pthread_mutex_unlock(&self->mutex);
    release_registration(self, replaced);
    return status;
}

static berth_status find(void *instance, berth_entry_kind kind, const char *backend_id,
                         berth_registry_entry *out_entry, berth_error *error) {
    ort_registry *self = instance;
    KIT_TRY(check_kind(kind, error));
    pthread_mutex_lock(&self->mutex);
    berth_status status = look_up(self, backend_id, out_entry, error);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

static void remove_entry(void *instance, berth_entry_kind kind, const char *backend_id) {
    ort_registry *self = instance;
    pthread_mutex_lock(&self->mutex);
    device *owner = find_device(self, backend_id);
    registration *dropped = owner && kind == BERTH_ENTRY_ALLOCATOR ? unregister(self, owner) : NULL;
    pthread_mutex_unlock(&self->mutex);
    release_registration(self, dropped);
}

const berth_registry_ops ort_registry_ops = {
    .struct_size = sizeof(berth_registry_ops),
    .name = "onnxruntime-registry",
    .open = open_registry,
    .close = close_registry,
    .capabilities = capabilities,
    .add = add,
    .find = find,
    .remove = remove_entry,
};
