// What the bundled plugins have in common. All of it is inline and over the public headers, so a
// plugin links nothing, and a copy of this file serves a plugin outside the tree.
#ifndef BERTH_ALLOCATORS_COMMON_KIT_H
#define BERTH_ALLOCATORS_COMMON_KIT_H

#include "berth/plugin_entry.h"

// The largest alignment that a bundled allocator declares: one huge page.
#define KIT_MAX_ALIGNMENT (UINT64_C(2) << 20)

// berth_error_set in a form whose value static analysis can see.
#define KIT_FAIL(error, status, ...) (berth_error_set((error), (status), __VA_ARGS__), (status))

// Returns the status of `call` from the enclosing function unless it is BERTH_OK.
#define KIT_TRY(call)                                                                              \
    do {                                                                                           \
        berth_status tried_status = (call);                                                        \
        if (tried_status != BERTH_OK) {                                                            \
            return tried_status;                                                                   \
        }                                                                                          \
    } while (0)

// `size` zeroed bytes for bookkeeping, or NULL.
static inline void *kit_new(berth_host_heap heap, size_t size) {
    void *object = heap.reallocate(heap.user_data, NULL, size);
    return object ? memset(object, 0, size) : NULL;
}

// Accepts NULL. The heap comes by value, so the object may be the one that held it.
static inline void kit_delete(berth_host_heap heap, void *object) {
    if (object) {
        heap.free(heap.user_data, object);
    }
}

static inline berth_status kit_no_host_memory(berth_error *error, const char *what) {
    return KIT_FAIL(error, BERTH_OUT_OF_MEMORY, "out of host memory for %s", what);
}

static inline berth_status kit_exhausted(berth_error *error, const char *provider, uint64_t size,
                                         uint64_t alignment) {
    return KIT_FAIL(error, BERTH_OUT_OF_MEMORY, "%s has no %llu bytes aligned to %llu", provider,
                    (unsigned long long)size, (unsigned long long)alignment);
}

// `alignment` is a power of two, and the sum must not overflow.
static inline uint64_t kit_round_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

// What to ask of the layer below for a checked request. Few of them can serve an empty one.
static inline size_t kit_nonzero_size(uint64_t size) {
    return size ? (size_t)size : 1;
}

#endif
