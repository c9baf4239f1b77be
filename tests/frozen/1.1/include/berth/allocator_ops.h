// For those who write an allocator. Callers use berth/allocator.h.
#ifndef BERTH_ALLOCATOR_OPS_H
#define BERTH_ALLOCATOR_OPS_H

#include "berth/block.h"
#include "berth/component.h"
#include "berth/status.h"

BERTH_BEGIN_DECLS

typedef enum berth_allocator_capability {
    // Any operation may be called from several threads at once, and any thread may free a block.
    BERTH_ALLOCATOR_THREADS = 1 << 0,
    // Since 1.1. An arena, whose space need not come back before `reset`. It has `max_size` bytes,
    // or grows as needed if that is 0.
    BERTH_ALLOCATOR_RESET_ONLY = 1 << 1,
} berth_allocator_capability;

typedef enum berth_device_type {
    BERTH_DEVICE_CPU = 0, // the host, or an OpenCL device that is a CPU
    BERTH_DEVICE_GPU = 1,
    BERTH_DEVICE_ACCELERATOR = 2,
    BERTH_DEVICE_SIMULATED = 3,
} berth_device_type;

// What an allocator declares. Conformance tests what is declared and skips the rest. The strings
// may be NULL, and live as long as the instance.
typedef struct berth_allocator_info {
    size_t struct_size;
    uint64_t max_alignment;        // a power of two
    uint64_t max_size;             // of one block; 0 when only exhaustion limits it
    uint32_t capabilities;         // berth_allocator_capability bits
    berth_memory_source source;    // never BERTH_SOURCE_UNDEFINED
    berth_host_access host_access; // BERTH_ACCESS_NONE exactly when the source is protected
    berth_device_type device_type;
    const char *device_name;
    const char *provider; // what really serves the memory, with its version: "jemalloc 5.3.0"
    // Since 1.1. The devices that a setting could have chosen instead, in words for a report.
    const char *other_devices;
    // Since 1.1. Names of the extensions that constrain a caller, ending in NULL. A caller that
    // does not know one of them refuses the allocator. See berth_allocator_require_extensions.
    const char *const *required_extensions;
} berth_allocator_info;

typedef struct berth_allocator_statistics {
    size_t struct_size;
    uint64_t bytes_in_use;    // the requested sizes of the live blocks
    uint64_t bytes_held;      // taken from the layer below and not yet given back
    uint64_t peak_bytes_held; // the most that `bytes_held` has been
    uint64_t backend_calls;   // allocations and frees made on the layer below
} berth_allocator_statistics;

// `error` may be NULL in every operation. The `block` of region, map, unmap, write and read is a
// live block of this instance or a region of one, and the range lies inside it.
struct berth_allocator_ops {
    size_t struct_size;
    const char *name;

    // Optional. Makes an instance; BERTH_UNAVAILABLE with a reason means "not on this host".
    berth_status (*open)(const berth_open_context *context, void **out_self, berth_error *error);
    // Optional. Called once, after the last block is freed.
    void (*close)(void *self);
    // Sets the fields of `info` that apply, of those that its `struct_size` covers. It arrives
    // zeroed, with `source` BERTH_SOURCE_MALLOC. If it has no room for a limit that the caller must
    // keep to, leave `max_alignment` at 0, which every version refuses.
    void (*describe)(void *self, berth_allocator_info *info);

    // Size 0 succeeds, with a block that is freed like any other. An alignment that is not a power
    // of two is BERTH_INVALID_ARGUMENT, and one above `max_alignment` BERTH_UNSUPPORTED. A size
    // that overflows and exhaustion are both BERTH_OUT_OF_MEMORY.
    berth_status (*allocate)(void *self, uint64_t size, uint64_t alignment, berth_block *out_block,
                             berth_error *error);
    // Takes back a block exactly as it was given, once no queued work uses it. Optional for a table
    // that has `reset`.
    void (*free)(void *self, const berth_block *block);
    // Optional. As `allocate`, with every byte 0. Without it, libberth writes the zeros.
    berth_status (*allocate_zeroed)(void *self, uint64_t size, uint64_t alignment,
                                    berth_block *out_block, berth_error *error);
    // Optional. A handle to part of a block, never freed. The default moves `host` and `address`.
    berth_status (*region)(void *self, const berth_block *block, uint64_t offset, uint64_t size,
                           berth_block *out_region, berth_error *error);

    // Needed for BERTH_ACCESS_MAP. Waits for queued work, then shows the whole of `block`.
    berth_status (*map)(void *self, const berth_block *block, berth_map_mode mode,
                        void **out_pointer, berth_error *error);
    // Comes with `map`. The device sees the host's writes once it returns.
    berth_status (*unmap)(void *self, const berth_block *block, berth_map_mode mode, void *pointer,
                          berth_error *error);
    // Needed for BERTH_ACCESS_COPY. Ordered after queued work; done with `data` when it returns.
    berth_status (*write)(void *self, const berth_block *block, uint64_t offset, const void *data,
                          uint64_t size, berth_error *error);
    // Comes with `write`. Ordered after queued work; `data` is filled when it returns.
    berth_status (*read)(void *self, const berth_block *block, uint64_t offset, void *data,
                         uint64_t size, berth_error *error);
    // Optional. Returns when all the work queued on this memory is done.
    berth_status (*wait)(void *self, berth_error *error);

    // Optional. Sets the fields of `statistics` that its `struct_size` covers. It arrives zeroed.
    berth_status (*statistics)(void *self, berth_allocator_statistics *statistics,
                               berth_error *error);
    // Optional. Gives cached memory back to the layer below.
    void (*trim)(void *self);

    // Since 1.1. Present exactly with BERTH_ALLOCATOR_RESET_ONLY. Makes the whole arena free again.
    // It is called only when every block has been freed, and never during another operation.
    void (*reset)(void *self);

    // Since 1.1. Optional. A further interface, such as those in berth/experimental/, or NULL if
    // the instance does not offer `name`. It is a struct that begins with `struct_size`, whose
    // operations take the same `self`, and it stays as it is until `close`. Always thread-safe.
    const void *(*extension)(void *self, const char *name);
};

// Asks for an extension, also of a table that is too old to have any. Since 1.1.
static inline const void *berth_allocator_extension(berth_allocator_instance allocator,
                                                    const char *name) {
    return BERTH_HAS_FIELD(berth_allocator_ops, allocator.ops, extension) &&
                   allocator.ops->extension
               ? allocator.ops->extension(allocator.self, name)
               : NULL;
}

// For the end of `describe`. Sets `required_extensions`, or makes a caller that is too old for that
// field refuse the allocator. Since 1.1.
static inline void berth_allocator_require_extensions(berth_allocator_info *info,
                                                      const char *const *names) {
    if (BERTH_HAS_FIELD(berth_allocator_info, info, required_extensions)) {
        info->required_extensions = names;
    } else {
        info->max_alignment = 0;
    }
}

// The checks that `allocate` owes its caller. After BERTH_OK, `size + alignment` fits in a size_t
// with room to spare. Over a driver or a library that is itself under test, use
// berth_allocator_check_alignment instead: this one would hide what that code does with huge sizes.
static inline berth_status berth_allocator_check_request(uint64_t size, uint64_t alignment,
                                                         uint64_t max_alignment,
                                                         berth_error *error) {
    if (alignment == 0 || (alignment & (alignment - 1)) != 0) {
        return berth_error_set(error, BERTH_INVALID_ARGUMENT,
                               "alignment %llu is not a power of two",
                               (unsigned long long)alignment);
    }
    if (alignment > max_alignment) {
        return berth_error_set(error, BERTH_UNSUPPORTED,
                               "alignment %llu is above the largest supported, %llu",
                               (unsigned long long)alignment, (unsigned long long)max_alignment);
    }
    if (alignment > (uint64_t)PTRDIFF_MAX || size > (uint64_t)PTRDIFF_MAX - alignment) {
        return berth_error_set(error, BERTH_OUT_OF_MEMORY,
                               "%llu bytes are more than the address space holds",
                               (unsigned long long)size);
    }
    return BERTH_OK;
}

// As berth_allocator_check_request, leaving the size to the layer below. Since 1.1.
static inline berth_status
berth_allocator_check_alignment(uint64_t alignment, uint64_t max_alignment, berth_error *error) {
    return berth_allocator_check_request(0, alignment, max_alignment, error);
}

BERTH_END_DECLS

#endif
