// A counted backend. Every call is thread-safe.
#ifndef BERTH_BACKEND_H
#define BERTH_BACKEND_H

#include "berth/backend_ops.h"

BERTH_BEGIN_DECLS

typedef struct berth_backend berth_backend;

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

BERTH_END_DECLS

#endif
