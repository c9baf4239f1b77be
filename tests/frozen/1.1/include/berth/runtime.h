// A runtime: the backends of a registry that could start, each with its allocator and planner.
// Every call but destroy is thread-safe.
#ifndef BERTH_RUNTIME_H
#define BERTH_RUNTIME_H

#include "berth/registry.h"

BERTH_BEGIN_DECLS

typedef struct berth_runtime berth_runtime;

typedef struct berth_allocator_choice {
    const char *backend_id;
    berth_allocator *allocator;
} berth_allocator_choice;

typedef struct berth_planner_choice {
    const char *backend_id;
    berth_planner *planner; // taken as it is; or NULL, and then
    const char *name;       // a built-in planner, whose kind of packing the backend must declare
} berth_planner_choice;

// A NULL pointer to these means the defaults. Choices for ids that have no backend are ignored.
typedef struct berth_runtime_options {
    size_t struct_size;
    const berth_allocator_choice *allocators;
    size_t allocator_count;
    const berth_planner_choice *planners;
    size_t planner_count;
    bool protected_mode; // all tensor memory is protected, and so must the caller's buffers be
} berth_runtime_options;

// Examines each registered backend and registers what was chosen for it. A backend that refuses its
// allocator, or cannot serve protected mode, is left out; see berth_runtime_check_backend. These
// fail the start, and leave the registry as it was:
//   BERTH_INVALID_ARGUMENT  a choice of nothing, or two choices for one id
//   BERTH_ALREADY_EXISTS    the registry already has an allocator, or a planner, for the id
//   BERTH_NOT_FOUND         an unknown planner name
//   BERTH_UNSUPPORTED       a named planner whose kind of packing the backend does not take
// The registry must outlive the runtime.
BERTH_API berth_status berth_runtime_create(berth_registry *registry,
                                            const berth_runtime_options *options,
                                            berth_runtime **out_runtime, berth_error *error);

// Deregisters what the runtime registered. Networks that are loaded stay usable.
BERTH_API void berth_runtime_destroy(berth_runtime *runtime);

// BERTH_OK if the backend started. BERTH_PERMISSION_DENIED, with the reason, if it was left out;
// BERTH_NOT_FOUND if it was not registered at the start, or is no longer.
BERTH_API berth_status berth_runtime_check_backend(berth_runtime *runtime, const char *backend_id,
                                                   berth_error *error);

// Gives the caller a reference to the allocator now in force for a backend: the registry's, or else
// the backend's default. A network takes all of that backend's memory from the one in force when it
// is loaded. Fails as berth_runtime_check_backend does, also if the backend refuses the registry's.
BERTH_API berth_status berth_runtime_find_allocator(berth_runtime *runtime, const char *backend_id,
                                                    berth_allocator **out_allocator,
                                                    berth_error *error);

BERTH_END_DECLS

#endif
