// The heap that the library uses for its own bookkeeping. Tensor memory never comes from here.
#ifndef BERTH_HOST_HEAP_H
#define BERTH_HOST_HEAP_H

#include "berth/base.h"

BERTH_BEGIN_DECLS

typedef struct berth_host_heap {
    void *user_data;
    // As realloc, except that `size` is never 0. Called from any thread.
    void *(*reallocate)(void *user_data, void *pointer, size_t size);
    // As free, except that `pointer` is never NULL. Called from any thread.
    void (*free)(void *user_data, void *pointer);
} berth_host_heap;

// Replaces the heap for the whole process with a copy of `heap`; NULL restores the C library's.
// Not thread-safe. Each live Berth object will be freed through the new heap.
BERTH_API void berth_host_heap_set(const berth_host_heap *heap);

BERTH_END_DECLS

#endif
