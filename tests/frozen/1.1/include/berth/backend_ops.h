// For those who write a backend. Callers use berth/backend.h.
#ifndef BERTH_BACKEND_OPS_H
#define BERTH_BACKEND_OPS_H

#include "berth/allocator_ops.h"
#include "berth/factory.h"
#include "berth/kernel.h"

BERTH_BEGIN_DECLS

typedef enum berth_backend_capability {
    // Runs several working memories at once: any operation may be called from several threads, and
    // several may map the same bytes for reading. Without it the table is called under a lock,
    // which does not cover its allocators.
    BERTH_BACKEND_ASYNC = 1 << 0,
    // Executes layers on protected memory.
    BERTH_BACKEND_PROTECTED = 1 << 1,
    // A caller's buffers may be imported ahead of a run.
    BERTH_BACKEND_PRE_IMPORT = 1 << 2,
    // Its tensors may be planned into arenas. Without it, each tensor is an allocation of its own.
    BERTH_BACKEND_EXTERNALLY_MANAGED = 1 << 3,
    // Takes plans in which tensors that are alive together never share an arena.
    BERTH_BACKEND_SINGLE_AXIS = 1 << 4,
    // Takes plans in which they do.
    BERTH_BACKEND_MULTI_AXIS = 1 << 5,
} berth_backend_capability;

// What a backend declares. The lists end in NULL, may be NULL, and live as long as the instance.
typedef struct berth_backend_info {
    size_t struct_size;
    uint32_t capabilities; // berth_backend_capability bits
    uint64_t alignment;    // of every planned or imported tensor: a power of two, with 0 meaning 1
    const berth_factory *const *factories; // those that it registers
    // Ids of the factories that it can use, the best first; they may be another backend's. With
    // none, its tensors belong to BERTH_LEGACY_FACTORY.
    const char *const *preferences;
} berth_backend_info;

// `error` may be NULL in every operation.
typedef struct berth_backend_ops {
    size_t struct_size;
    const char *name;

    // Optional. Makes an instance; BERTH_UNAVAILABLE with a reason means "not on this host".
    berth_status (*open)(const berth_open_context *context, void **out_self, berth_error *error);
    // Optional. Called once, after the last default allocator is closed.
    void (*close)(void *self);
    // Sets the fields of `info` that apply, of those that its `struct_size` covers. It arrives
    // zeroed.
    void (*describe)(void *self, berth_backend_info *info);

    // Optional. Opened any number of times, with the backend's instance as `user_data`. Without it
    // the default is the `base` that the backend was opened with, or else the host allocator.
    const berth_allocator_ops *default_allocator;
    // Optional. Whether the backend can work on this allocator's blocks. It may try one, but keeps
    // nothing. A refusal is BERTH_PERMISSION_DENIED with the reason; the default refuses all.
    berth_status (*accept_allocator)(void *self, berth_allocator_instance allocator,
                                     const berth_allocator_info *info, berth_error *error);

    // Optional. Shares a block that stays its owner's, whose allocator declared `origin`. The
    // result is the same bytes, not a copy, and the default allocator can take regions of it and
    // reach it like a block of its own. An `address` off the backend's alignment is
    // BERTH_INVALID_ARGUMENT; memory that the backend cannot use is BERTH_UNSUPPORTED. A failure
    // leaves the block as it was. The default refuses all. Memory from the allocator in force
    // needs no import. Since spec 1.1, the owner may close the block's `fd` once this returns.
    berth_status (*import_block)(void *self, const berth_block *block,
                                 const berth_allocator_info *origin, berth_block *out_imported,
                                 berth_error *error);
    // Optional. Undoes one import, once no queued work uses it. It never frees the owner's memory.
    void (*release_import)(void *self, const berth_block *imported);

    // Optional. Does or queues berth/kernel.h's function, after the work already queued. The blocks
    // are unmapped; each is from an accepted or default allocator, or imported, or a region of one
    // of those. `work` is borrowed for the call. Without it the host does the layers' work, through
    // the allocator.
    berth_status (*execute)(void *self, const berth_kernel_work *work, berth_error *error);
    // Optional. Returns when all queued work is done and its writes are visible to the host and to
    // other devices, which may then change the memory before the next `execute`. libberth calls it
    // before anything else touches, frees or releases a block that queued work uses.
    berth_status (*wait)(void *self, berth_error *error);
} berth_backend_ops;

// An open backend without libberth's checks. Every function of `ops` but `execute` is filled in.
typedef struct berth_backend_instance {
    const berth_backend_ops *ops;
    void *self;
} berth_backend_instance;

BERTH_END_DECLS

#endif
