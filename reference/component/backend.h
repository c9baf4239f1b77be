// The inside of a backend, for the plugin loader and the runtime.
#ifndef BERTH_COMPONENT_BACKEND_H
#define BERTH_COMPONENT_BACKEND_H

#include "berth/backend.h"
#include "component/component.h"

struct berth_backend {
    berth_component component;
    berth_backend_ops ops;
    berth_backend_info info;
};

// Checks `theirs` and copies it, filling in the optional entries. Every failure is
// BERTH_INCOMPATIBLE.
berth_status berth_backend_table_read(const berth_backend_ops *theirs, berth_backend_ops *out_ours,
                                      berth_error *error);

// Factory number `index` of those that the backend declared, at this library's size.
berth_factory berth_backend_factory(const berth_backend *backend, size_t index);

// The table's operations, under the backend's lock if it needs one.
berth_status berth_backend_accept(berth_backend *backend, berth_allocator *allocator,
                                  berth_error *error);
berth_status berth_backend_import(berth_backend *backend, const berth_block *block,
                                  const berth_allocator_info *origin, berth_block *out_imported,
                                  berth_error *error);
void berth_backend_release_import(berth_backend *backend, const berth_block *imported);
berth_status berth_backend_execute(berth_backend *backend, const berth_kernel_work *work,
                                   berth_error *error);
berth_status berth_backend_wait(berth_backend *backend, berth_error *error);

static inline bool berth_backend_has(const berth_backend *backend, uint32_t capability) {
    return (backend->info.capabilities & capability) != 0;
}

#endif
