// What allocators, planners, backends and registries have in common: each is a table of operations
// that is opened to make an instance.
#ifndef BERTH_COMPONENT_H
#define BERTH_COMPONENT_H

#include <string.h>

#include "berth/host_heap.h"

BERTH_BEGIN_DECLS

typedef struct berth_allocator berth_allocator;
typedef struct berth_allocator_ops berth_allocator_ops;

// An open allocator as a plugin sees it. Every entry of `ops` is filled in.
typedef struct berth_allocator_instance {
    const berth_allocator_ops *ops;
    void *self;
} berth_allocator_instance;

// What a caller may say when it opens a component. A NULL pointer to these means the defaults.
typedef struct berth_open_options {
    size_t struct_size;
    // "key=value" strings, ending in NULL, such as "device=gpu". Unknown keys are ignored.
    const char *const *settings;
    // What a layered allocator, such as a pool, takes its memory from. Retained.
    berth_allocator *base;
    // Handed to the table's `open`; the instance itself when the table has no `open`.
    void *user_data;
} berth_open_options;

// What a base's table no longer shows once its entries are filled in. Since 1.1.
typedef enum berth_base_trait {
    BERTH_BASE_QUEUES_NOTHING = 1 << 0, // it has no `wait` of its own
} berth_base_trait;

// What a table's `open` receives. Borrowed for the call, but a copy of `heap` or of `base` stays
// valid until `close` returns.
typedef struct berth_open_context {
    size_t struct_size;
    // For the component's bookkeeping. Using it lets conformance find leaks and inject failures.
    berth_host_heap heap;
    const char *const *settings; // never NULL
    // `base.ops` is NULL when the caller gave none. No lock is around it, so call it from one
    // thread at a time unless it declares BERTH_ALLOCATOR_THREADS.
    berth_allocator_instance base;
    void *user_data;
    // Since 1.1. berth_version_number of the library that is opening the component. One that cannot
    // work with so early a library returns BERTH_INCOMPATIBLE, and names the version that it needs.
    uint64_t library_version;
    uint64_t base_traits; // Since 1.1. berth_base_trait bits
} berth_open_context;

// The value of the first setting with this key, or NULL. Valid as long as the context.
static inline const char *berth_context_setting(const berth_open_context *context,
                                                const char *key) {
    size_t length = strlen(key);
    for (const char *const *setting = context->settings; *setting; ++setting) {
        if (strncmp(*setting, key, length) == 0 && (*setting)[length] == '=') {
            return *setting + length + 1;
        }
    }
    return NULL;
}

BERTH_END_DECLS

#endif
