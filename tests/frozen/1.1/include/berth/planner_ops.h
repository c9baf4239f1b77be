// For those who write a planner. Callers use berth/planner.h.
#ifndef BERTH_PLANNER_OPS_H
#define BERTH_PLANNER_OPS_H

#include "berth/buffer.h"
#include "berth/component.h"
#include "berth/status.h"

BERTH_BEGIN_DECLS

typedef enum berth_planner_capability {
    BERTH_PLANNER_ALIGNMENT = 1 << 0,     // honours each buffer's alignment
    BERTH_PLANNER_PINNED = 1 << 1,        // honours pinned offsets
    BERTH_PLANNER_64_BIT = 1 << 2,        // times, sizes and offsets may pass 32 bits
    BERTH_PLANNER_DETERMINISTIC = 1 << 3, // the same plan in every process, without a time limit
    BERTH_PLANNER_THREADS = 1 << 4,       // one instance may plan on several threads at once
    BERTH_PLANNER_SINGLE_AXIS = 1 << 5,   // buffers that are alive together never share an arena,
                                          // pinned ones apart
} berth_planner_capability;

#define BERTH_NO_CAPACITY UINT64_MAX
#define BERTH_NO_TIME_LIMIT (-1.0)

// Told how a search is going, many times a second and never from two threads at once. `best_bytes`
// is UINT64_MAX until there is a plan. Returning false ends the search with the best plan so far.
typedef bool (*berth_plan_progress)(void *user_data, uint64_t best_bytes, uint64_t proved_bound);

// Aliases are already folded into their bases. Every lifetime has `lower < upper`, every alignment
// is at least 1, gaps are in time order, and the pins are aligned and do not clash. Sizes may be 0.
typedef struct berth_plan_request {
    size_t struct_size;
    const berth_buffer *buffers;
    size_t buffer_count;
    uint64_t capacity;            // a search may stop at the first plan that fits; or _NO_CAPACITY
    double time_limit_seconds;    // 0 for the planner's own budget; or BERTH_NO_TIME_LIMIT
    uint64_t seed;                // for a planner that searches at random
    size_t thread_count;          // how many threads a search may use; at least 1
    berth_plan_progress progress; // may be NULL
    void *progress_data;
} berth_plan_request;

// The caller supplies both arrays, zeroed, and sets `arena_count` and `proved_bound` to 0. A
// planner fills only the fields that `struct_size` covers.
typedef struct berth_plan_result {
    size_t struct_size;
    berth_placement *placements; // one for each buffer
    uint64_t *arena_sizes;       // room for one for each buffer, and one more
    size_t arena_count;          // at least 1 for a plan, even one above the capacity; 0 for none
    uint64_t proved_bound;       // proof that no plan is smaller; above the capacity if none fits
} berth_plan_result;

typedef struct berth_planner_ops {
    size_t struct_size;
    const char *name;

    // Optional. Makes an instance; BERTH_UNAVAILABLE with a reason means "not on this host".
    berth_status (*open)(const berth_open_context *context, void **out_self, berth_error *error);
    // Optional. Called once.
    void (*close)(void *self);
    // The instance's berth_planner_capability bits.
    uint32_t (*capabilities)(void *self);
    // Places every buffer. Finding no plan within the capacity is still BERTH_OK; a plan that would
    // pass 64 bits is BERTH_OVERFLOW. `error` may be NULL.
    berth_status (*plan)(void *self, const berth_plan_request *request, berth_plan_result *result,
                         berth_error *error);
} berth_planner_ops;

// An open planner without libberth's checks. Every entry of `ops` is filled in.
typedef struct berth_planner_instance {
    const berth_planner_ops *ops;
    void *self;
} berth_planner_instance;

BERTH_END_DECLS

#endif
