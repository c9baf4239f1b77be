// The static manager: tensors are claimed and released in the order of their use, planned, and then
// served from one arena. It is the training manager too: give it `variable_count` for trainable
// tensors, and two-part ids for disposable and layer-scope ones. One thread at a time may use it.
#ifndef BERTH_STATIC_MANAGER_H
#define BERTH_STATIC_MANAGER_H

#include "berth/memory.h"
#include "berth/planner.h"

BERTH_BEGIN_DECLS

typedef struct berth_static_manager berth_static_manager;

// A NULL pointer to these means the defaults. The allocator and the planner are retained.
typedef struct berth_static_manager_options {
    size_t struct_size;
    berth_allocator *allocator; // NULL for the host's
    // The planner is the first of these that is set and not empty: `planner`, `planner_name`, the
    // environment's BERTH_PLANNER, its CPU_MEMORY_PLANNER, and "wic".
    berth_planner *planner;
    const char *planner_name;
    // Every size is rounded up to it and every tensor aligned; 0 means 1. It is raised to the
    // allocator's flush granule, if that has one.
    uint64_t alignment;
    size_t variable_count; // optimizer variables for each tensor: 2 for Adam, 0 for SGD
} berth_static_manager_options;

// A tensor id in two parts, such as an operation and one of its operands.
static inline uint64_t berth_two_part_id(uint32_t operation, uint32_t part) {
    return (uint64_t)operation << 32 | part;
}

BERTH_API berth_status berth_static_manager_create(const berth_static_manager_options *options,
                                                   berth_static_manager **out_manager,
                                                   berth_error *error);

// Memory already handed out stays valid.
BERTH_API void berth_static_manager_destroy(berth_static_manager *manager);

// The planner in use. Borrowed.
BERTH_API berth_planner *berth_static_manager_planner(const berth_static_manager *manager);

// Begin and end a tensor's life. Claiming an id a second time is BERTH_ALREADY_EXISTS. Releasing an
// unknown id is BERTH_NOT_FOUND, and releasing twice BERTH_WRONG_STATE, as is either call while the
// arena is allocated.
BERTH_API berth_status berth_static_manager_claim(berth_static_manager *manager, uint64_t id,
                                                  uint64_t size, berth_error *error);
BERTH_API berth_status berth_static_manager_release(berth_static_manager *manager, uint64_t id,
                                                    berth_error *error);

// Both plan the calls so far, and allocate no tensor memory. The variables take `variable_count`
// times the capacity, in an arena of their own. A released tensor keeps its offset.
BERTH_API berth_status berth_static_manager_capacity(berth_static_manager *manager,
                                                     uint64_t *out_bytes, berth_error *error);
BERTH_API berth_status berth_static_manager_offset(berth_static_manager *manager, uint64_t id,
                                                   uint64_t *out_offset, berth_error *error);

// Allocates the arenas, filled with zeros. Allocating twice is BERTH_WRONG_STATE.
BERTH_API berth_status berth_static_manager_allocate(berth_static_manager *manager,
                                                     berth_error *error);

// Lets go of the arenas and keeps the plan. BERTH_WRONG_STATE unless they are allocated.
BERTH_API berth_status berth_static_manager_deallocate(berth_static_manager *manager,
                                                       berth_error *error);

// Each gives the caller a reference of its own, which keeps the arena alive: to the whole arena, to
// a tensor, or to a tensor's variable number `variable`. Sizes are as claimed, before rounding.
// BERTH_WRONG_STATE unless the arenas are allocated.
BERTH_API berth_status berth_static_manager_arena(berth_static_manager *manager,
                                                  berth_memory **out_memory, berth_error *error);
BERTH_API berth_status berth_static_manager_buffer(berth_static_manager *manager, uint64_t id,
                                                   berth_memory **out_memory, berth_error *error);
BERTH_API berth_status berth_static_manager_variable(berth_static_manager *manager, uint64_t id,
                                                     size_t variable, berth_memory **out_memory,
                                                     berth_error *error);

BERTH_END_DECLS

#endif
