// For those who put another runtime's registry under the conformance cases. Callers of Berth's own
// registry use berth/registry.h.
#ifndef BERTH_REGISTRY_OPS_H
#define BERTH_REGISTRY_OPS_H

#include "berth/component.h"
#include "berth/status.h"

BERTH_BEGIN_DECLS

// A registry holds three independent maps, each from a backend id to an entry.
typedef enum berth_entry_kind {
    BERTH_ENTRY_BACKEND = 0,
    BERTH_ENTRY_ALLOCATOR = 1,
    BERTH_ENTRY_PLANNER = 2,
} berth_entry_kind;

typedef enum berth_registry_capability {
    BERTH_REGISTRY_BACKENDS = 1 << 0, // holds backends
    BERTH_REGISTRY_PLANNERS = 1 << 1, // holds planners
    BERTH_REGISTRY_THREADS = 1 << 2,  // may be called from several threads at once
    BERTH_REGISTRY_REPLACES = 1 << 3, // `add` on a taken id succeeds, and releases the first entry
    // Since 1.1. Holds backends alone, whatever the bits above say; every other registry holds
    // allocators. For another kind, `add` is BERTH_UNSUPPORTED and `find` that or BERTH_NOT_FOUND.
    BERTH_REGISTRY_BACKENDS_ONLY = 1 << 4,
    // Since 1.1. Removing a backend leaves the id's planner, which is removed by its own kind.
    BERTH_REGISTRY_KEEPS_PLANNERS = 1 << 5,
} berth_registry_capability;

// A counted object that is opaque to the registry. Plain data, freely copied.
typedef struct berth_registry_entry {
    void *object;
    void (*retain)(void *object);
    void (*release)(void *object);      // may call the registry, so call it with no lock held
    berth_allocator_instance allocator; // for an allocator: how to call it while it is retained
} berth_registry_entry;

// Told of a backend id, which is valid during the call. It may call the registry.
typedef void (*berth_id_visitor)(void *user_data, const char *backend_id);

// Ids are not empty, are compared exactly and are borrowed for the call. `error` may be NULL.
typedef struct berth_registry_ops {
    size_t struct_size;
    const char *name;

    // Makes an empty registry; BERTH_UNAVAILABLE with a reason means "not on this host".
    berth_status (*open)(const berth_open_context *context, void **out_self, berth_error *error);
    // Releases every entry that is left.
    void (*close)(void *self);
    // The instance's berth_registry_capability bits.
    uint32_t (*capabilities)(void *self);
    // Retains the entry. A taken id is BERTH_ALREADY_EXISTS, and the first entry stays, unless the
    // registry declares BERTH_REGISTRY_REPLACES.
    berth_status (*add)(void *self, berth_entry_kind kind, const char *backend_id,
                        const berth_registry_entry *entry, berth_error *error);
    // Retains the entry for the caller. An unknown id is BERTH_NOT_FOUND.
    berth_status (*find)(void *self, berth_entry_kind kind, const char *backend_id,
                         berth_registry_entry *out_entry, berth_error *error);
    // Releases the entry, if any. Removing a backend also removes the id's allocator, and its
    // planner unless the registry declares BERTH_REGISTRY_KEEPS_PLANNERS.
    void (*remove)(void *self, berth_entry_kind kind, const char *backend_id);
    // Optional. Visits each id of this kind once, as they stood at one moment.
    berth_status (*list)(void *self, berth_entry_kind kind, berth_id_visitor visitor,
                         void *user_data, berth_error *error);
} berth_registry_ops;

BERTH_END_DECLS

#endif
