// The sound parts that the manager, runtime and import defects start from.
#ifndef BERTH_CONFORMANCE_DEFECTS_RUNTIME_BASE_H
#define BERTH_CONFORMANCE_DEFECTS_RUNTIME_BASE_H

#include "defect.h"

// The tables as they were before the defect changed them.
extern const berth_backend_ops *base_backend;
extern const berth_allocator_ops *base_allocator;

// The heap that the backend was last opened with.
extern berth_host_heap base_heap;

// Makes the plugin offer a copy of the bundled backend `name`. Returns the table of its default
// allocator, which is a copy too.
berth_allocator_ops *start_from_backend(defect_plugin *plugin, const char *name);

// Makes the plugin offer a copy of the host's allocator.
void start_from_host_allocator(defect_plugin *plugin);

// Executes the layer on the base backend, after `change` has had each operand: the inputs and then
// the outputs, numbered from 0.
typedef void operand_change(const berth_kernel_work *work, size_t number, berth_block *operand);
berth_status execute_changed(void *self, const berth_kernel_work *work, operand_change *change,
                             berth_error *error);

// Defines `name` as an `execute` that passes each operand through `change`.
#define EXECUTE_WITH(name, change)                                                                 \
    static berth_status name(void *self, const berth_kernel_work *work, berth_error *error) {      \
        return execute_changed(self, work, change, error);                                         \
    }

#endif
