// For those who write a backend. Callers use berth/backend.h.
#ifndef BERTH_BACKEND_OPS_H
#define BERTH_BACKEND_OPS_H

#include "berth/allocator_ops.h"

BERTH_BEGIN_DECLS

typedef struct berth_backend_ops {
    size_t struct_size;
    const char *name;

    // Optional. Makes an instance; BERTH_UNAVAILABLE with a reason means "not on this host".
    berth_status (*open)(const berth_open_context *context, void **out_self, berth_error *error);
    // Optional. Called once.
    void (*close)(void *self);
} berth_backend_ops;

BERTH_END_DECLS

#endif
