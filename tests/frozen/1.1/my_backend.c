// A complete Berth plugin: an allocator, and a backend that uses it. Copy this folder, replace the
// two `device_` functions with your driver's, and declare only what is then true.
#include <stdlib.h>

#include "berth/plugin_entry.h"

enum { MAX_ALIGNMENT = 4096, TENSOR_ALIGNMENT = 64 };

// Gets every size as it was asked for, also 0 and SIZE_MAX, since the driver's answers are what is
// tested.
static void *device_allocate(size_t size, size_t alignment) {
    alignment = alignment < sizeof(void *) ? sizeof(void *) : alignment;
    if (size > PTRDIFF_MAX - alignment) {
        return NULL;
    }
    // aligned_alloc wants a multiple of the alignment, and need not serve 0 bytes.
    size_t units = size ? (size + alignment - 1) / alignment : 1;
    return aligned_alloc(alignment, units * alignment);
}

static void device_free(void *pointer) {
    free(pointer);
}

static void describe_allocator(void *self, berth_allocator_info *info) {
    (void)self;
    info->max_alignment = MAX_ALIGNMENT;
    info->capabilities = BERTH_ALLOCATOR_THREADS;
    info->host_access = BERTH_ACCESS_DIRECT;
    // An earlier Berth hands you a shorter struct. Every version has the fields of 1.0; set a later
    // one only behind a check like this.
    if (BERTH_HAS_FIELD(berth_allocator_info, info, provider)) {
        info->provider = "my driver 0.1";
    }
}

static berth_status allocate(void *self, uint64_t size, uint64_t alignment, berth_block *out_block,
                             berth_error *error) {
    (void)self;
    berth_status status = berth_allocator_check_alignment(alignment, MAX_ALIGNMENT, error);
    if (status != BERTH_OK) {
        return status;
    }
    void *pointer = (size_t)size == size ? device_allocate((size_t)size, (size_t)alignment) : NULL;
    if (!pointer) {
        return berth_error_set(error, BERTH_OUT_OF_MEMORY, "my-device has no room for %llu bytes",
                               (unsigned long long)size);
    }
    *out_block = berth_block_from_host(pointer, size, alignment);
    return BERTH_OK;
}

static void free_block(void *self, const berth_block *block) {
    (void)self;
    device_free(block->host);
}

// berth/allocator_ops.h has the optional entries: state, mapping, copies, statistics.
static const berth_allocator_ops allocator_ops = {
    .struct_size = sizeof allocator_ops,
    .name = "my-device",
    .describe = describe_allocator,
    .allocate = allocate,
    .free = free_block,
};

static void describe_backend(void *self, berth_backend_info *info) {
    (void)self;
    info->capabilities =
        BERTH_BACKEND_EXTERNALLY_MANAGED | BERTH_BACKEND_SINGLE_AXIS | BERTH_BACKEND_MULTI_AXIS;
    info->alignment = TENSOR_ALIGNMENT;
}

// With no `execute`, the host does the layers' work in this backend's memory. berth/backend_ops.h
// has that entry, and those for custom allocators and imports.
static const berth_backend_ops backend_ops = {
    .struct_size = sizeof backend_ops,
    .name = "my-device",
    .describe = describe_backend,
    .default_allocator = &allocator_ops,
};

// To say "not on this host", return BERTH_UNAVAILABLE with the reason in `error`.
berth_status berth_plugin_entry(const berth_plugin_table **out_table, berth_error *error) {
    (void)error;
    static const berth_allocator_ops *const allocators[] = {&allocator_ops, NULL};
    static const berth_backend_ops *const backends[] = {&backend_ops, NULL};
    static const berth_plugin_table table = {
        .struct_size = sizeof table,
        .abi = BERTH_PLUGIN_ABI,
        .name = "my-backend",
        .allocators = allocators,
        .backends = backends,
    };
    *out_table = &table;
    return BERTH_OK;
}
