// A counted backend. Every call is thread-safe.
#ifndef BERTH_BACKEND_H
#define BERTH_BACKEND_H

#include "berth/allocator.h"
#include "berth/backend_ops.h"

BERTH_BEGIN_DECLS

typedef struct berth_backend berth_backend;

// The table of the built-in backend `reference`, which serves any allocator: its default is the
// `base` that it is opened with, or else the host's, and it accepts any other that the host can
// reach. The host does the layers' work, so it has every capability but BERTH_BACKEND_PROTECTED.
// Static.
BERTH_API const berth_backend_ops *berth_backend_reference_ops(void);

// Checks and copies `ops`, then makes an instance. A missing entry is BERTH_INCOMPATIBLE.
BERTH_API berth_status berth_backend_open(const berth_backend_ops *ops,
                                          const berth_open_options *options,
                                          berth_backend **out_backend, berth_error *error);

// Adds a reference and returns `backend`.
BERTH_API berth_backend *berth_backend_retain(berth_backend *backend);

// Drops a reference. The instance closes with the last one.
BERTH_API void berth_backend_release(berth_backend *backend);

// The table's name. Lives as long as the backend.
BERTH_API const char *berth_backend_name(const berth_backend *backend);

// What the backend declared, with no list NULL and `alignment` at least 1. Lives as long as the
// backend.
BERTH_API const berth_backend_info *berth_backend_describe(const berth_backend *backend);

// The table and instance behind the backend, with no checks or locking.
BERTH_API berth_backend_instance berth_backend_unwrap(const berth_backend *backend);

// Opens the allocator that the backend uses when it is given none, which keeps the backend alive
// if it needs to. `settings` is as in berth_open_options, and may be NULL.
BERTH_API berth_status berth_backend_open_allocator(berth_backend *backend,
                                                    const char *const *settings,
                                                    berth_allocator **out_allocator,
                                                    berth_error *error);

BERTH_END_DECLS

#endif
