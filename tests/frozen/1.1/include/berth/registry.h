// Backends by id, and the allocator and planner that each id should use. Every call but destroy is
// thread-safe. Ids are copied, and may not be empty.
#ifndef BERTH_REGISTRY_H
#define BERTH_REGISTRY_H

#include "berth/allocator.h"
#include "berth/backend.h"
#include "berth/planner.h"
#include "berth/registry_ops.h"

BERTH_BEGIN_DECLS

typedef struct berth_registry berth_registry;

BERTH_API berth_status berth_registry_create(berth_registry **out_registry, berth_error *error);

// Releases everything that is still registered.
BERTH_API void berth_registry_destroy(berth_registry *registry);

// Each retains its object. A duplicate is BERTH_ALREADY_EXISTS, and the first stays. An allocator
// or a planner may be registered before its backend.
BERTH_API berth_status berth_registry_register_backend(berth_registry *registry,
                                                       const char *backend_id,
                                                       berth_backend *backend, berth_error *error);
BERTH_API berth_status berth_registry_register_allocator(berth_registry *registry,
                                                         const char *backend_id,
                                                         berth_allocator *allocator,
                                                         berth_error *error);
BERTH_API berth_status berth_registry_register_planner(berth_registry *registry,
                                                       const char *backend_id,
                                                       berth_planner *planner, berth_error *error);

// Each gives the caller a reference of its own, or returns BERTH_NOT_FOUND.
BERTH_API berth_status berth_registry_find_backend(berth_registry *registry, const char *backend_id,
                                                   berth_backend **out_backend, berth_error *error);
BERTH_API berth_status berth_registry_find_allocator(berth_registry *registry,
                                                     const char *backend_id,
                                                     berth_allocator **out_allocator,
                                                     berth_error *error);
BERTH_API berth_status berth_registry_find_planner(berth_registry *registry, const char *backend_id,
                                                   berth_planner **out_planner, berth_error *error);

// Removes the backend and whatever is registered under its id. Memory already handed out stays
// valid: it keeps its allocator alive. An unknown id is not an error.
BERTH_API void berth_registry_deregister(berth_registry *registry, const char *backend_id);

// Each removes only that entry. An unknown id is not an error.
BERTH_API void berth_registry_deregister_allocator(berth_registry *registry,
                                                   const char *backend_id);
BERTH_API void berth_registry_deregister_planner(berth_registry *registry, const char *backend_id);

// Visits the ids that had an entry of this kind at one moment, in the order of registration.
BERTH_API berth_status berth_registry_list(berth_registry *registry, berth_entry_kind kind,
                                           berth_id_visitor visitor, void *user_data,
                                           berth_error *error);

// This registry as a table, `reference`, which is how conformance reaches it. Static.
BERTH_API const berth_registry_ops *berth_registry_reference_ops(void);

BERTH_END_DECLS

#endif
