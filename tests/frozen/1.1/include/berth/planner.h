// A counted planner, and the built-in planners by name. Every call is thread-safe. Plans are made
// with berth/plan.h.
#ifndef BERTH_PLANNER_H
#define BERTH_PLANNER_H

#include "berth/planner_ops.h"

BERTH_BEGIN_DECLS

typedef struct berth_planner berth_planner;

// The tables of the built-in planners, ending in NULL. Static.
BERTH_API const berth_planner_ops *const *berth_planner_builtins(void);

// Opens a built-in planner. Letter case, '-' and '_' are ignored, and onert's and Arm NN's names
// are understood. An unknown name is BERTH_NOT_FOUND, with a message that lists the known ones.
BERTH_API berth_status berth_planner_open_by_name(const char *name, berth_planner **out_planner,
                                                  berth_error *error);

// Checks and copies `ops`, then makes an instance. A missing entry is BERTH_INCOMPATIBLE.
BERTH_API berth_status berth_planner_open(const berth_planner_ops *ops,
                                          const berth_open_options *options,
                                          berth_planner **out_planner, berth_error *error);

// Adds a reference and returns `planner`.
BERTH_API berth_planner *berth_planner_retain(berth_planner *planner);

// Drops a reference. The instance closes with the last one.
BERTH_API void berth_planner_release(berth_planner *planner);

// The table's name. Lives as long as the planner.
BERTH_API const char *berth_planner_name(const berth_planner *planner);

// The berth_planner_capability bits that the planner declared.
BERTH_API uint32_t berth_planner_capabilities(const berth_planner *planner);

// The table and instance behind the planner, with no checks or locking.
BERTH_API berth_planner_instance berth_planner_unwrap(const berth_planner *planner);

BERTH_END_DECLS

#endif
