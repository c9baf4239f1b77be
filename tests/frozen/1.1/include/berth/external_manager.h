// The external manager: memory for finished plans, each served by its own backend's allocator. Each
// arena is one allocation, and each buffer a region of it. One thread at a time may use it.
#ifndef BERTH_EXTERNAL_MANAGER_H
#define BERTH_EXTERNAL_MANAGER_H

#include "berth/memory.h"
#include "berth/plan.h"

BERTH_BEGIN_DECLS

typedef struct berth_external_manager berth_external_manager;

BERTH_API berth_status berth_external_manager_create(berth_external_manager **out_manager,
                                                     berth_error *error);

// Memory already handed out stays valid.
BERTH_API void berth_external_manager_destroy(berth_external_manager *manager);

// Appends a group, numbered from 0, and allocates no tensor memory. Retains `allocator` and copies
// what it needs of the rest. A plan that does not fit `problem` is BERTH_INVALID_PLAN; adding while
// allocated is BERTH_WRONG_STATE.
BERTH_API berth_status berth_external_manager_add(berth_external_manager *manager,
                                                  berth_allocator *allocator,
                                                  const berth_problem *problem,
                                                  const berth_plan *plan, berth_error *error);

// Allocates every arena of every group in order, or none. The contents are unspecified. Allocating
// twice is BERTH_WRONG_STATE.
BERTH_API berth_status berth_external_manager_allocate(berth_external_manager *manager,
                                                       berth_error *error);

// Lets go of the arenas and keeps the groups. BERTH_WRONG_STATE unless they are allocated.
BERTH_API berth_status berth_external_manager_deallocate(berth_external_manager *manager,
                                                         berth_error *error);

// Gives the caller a reference to buffer number `buffer` of a group's problem, which keeps its
// arena alive. BERTH_NOT_FOUND for an unknown number; BERTH_WRONG_STATE unless allocated.
BERTH_API berth_status berth_external_manager_buffer(berth_external_manager *manager, size_t group,
                                                     size_t buffer, berth_memory **out_memory,
                                                     berth_error *error);

BERTH_END_DECLS

#endif
