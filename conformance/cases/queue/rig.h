// An allocator's queues, and the means to keep one of them busy. The cases belong to the group
// `allocator`, but for those that need a backend.
//
// A fault of order shows only while work is in flight. So a scenario first puts long copies on a
// queue, and counts only if they were still running when it mattered.
#ifndef BERTH_CONFORMANCE_CASES_QUEUE_RIG_H
#define BERTH_CONFORMANCE_CASES_QUEUE_RIG_H

#include "berth/experimental/queues.h"
#include "cases/allocator/entries.h"

// In place of a queue: `allocate` or `free`, which are ordered with all of them.
#define NO_QUEUE UINT32_MAX

typedef struct queue_rig {
    const allocator_fixture *t;
    berth_queue_ops ops;
    uint32_t count;
    berth_block ballast[2]; // what the long copies are made between
    double seconds_for_a_copy;
    double busy_seconds; // how long keep_busy should occupy a queue
} queue_rig;

// Skips the case if the allocator has no queues, and fails it if their table is incomplete.
queue_rig open_queues(const allocator_fixture *t);

// Waits for the device, and frees the ballast.
void close_queues(queue_rig *rig);

// A case whose body has `rig`, and `t` as `rig->t`.
#define QUEUE_CASE(name, requirement) QUEUE_CASE_WITH(name, requirement, .kinds = 0)
#define QUEUE_CASE_WITH(name, requirement, ...)                                                    \
    static void name##_on_queues(queue_rig *rig);                                                  \
    CASE_WITH(allocator, queue__##name, requirement, __VA_ARGS__) {                                \
        queue_rig rig = open_queues(t);                                                            \
        name##_on_queues(&rig);                                                                    \
        close_queues(&rig);                                                                        \
    }                                                                                              \
    static void name##_on_queues(queue_rig *rig)

void needs_two_queues(const queue_rig *rig);
void needs_ordered_allocation(const queue_rig *rig);

// ---- Checked calls. Thread-safe. ----

void copy_on(const queue_rig *rig, uint32_t queue, const berth_block *to, const berth_block *from);
berth_fence record_on(const queue_rig *rig, uint32_t queue);
bool is_reached(const queue_rig *rig, berth_fence fence);
void wait_for(const queue_rig *rig, berth_fence fence);
void finish_queue(const queue_rig *rig, uint32_t queue);
void finish_all(const queue_rig *rig);

// Makes `queue` await all that is now on `earlier`, if that is another.
void order_after(const queue_rig *rig, uint32_t queue, uint32_t earlier);

// These use `allocate` and `free` for NO_QUEUE, and where the allocator has nothing else.
bool obtain_on(const queue_rig *rig, uint32_t queue, request asked, bool may_refuse,
               berth_block *out_block);
berth_block allocate_on(const queue_rig *rig, uint32_t queue, uint64_t size);
void expect_refusal_on(const queue_rig *rig, uint32_t queue, request asked, berth_status expected);
void free_on(const queue_rig *rig, uint32_t queue, const berth_block *block);

// ---- Contents. Each waits for every queue, so use them before and after a scenario. ----

berth_block new_pattern_block(const queue_rig *rig, uint32_t queue, uint64_t size,
                              uint64_t pattern);

// The block's bytes, in scratch.
const uint8_t *read_back(const queue_rig *rig, const berth_block *block);

// Whether the block has the pattern from its start.
bool holds_pattern(const queue_rig *rig, const berth_block *block, uint64_t pattern);

// ---- What a block holds at one moment, seen without a wait for the queue that writes it ----

typedef struct snapshot {
    berth_block kept; // if it takes another queue to look
    uint8_t *bytes;
} snapshot;

// Before the scenario. Skips the case if the allocator gives no way to look.
snapshot prepare_snapshot(const queue_rig *rig, uint64_t size);

// Returns the bytes, in scratch, and ends the snapshot.
const uint8_t *take_snapshot(const queue_rig *rig, snapshot *prepared, uint32_t writing_queue,
                             const berth_block *block);

// ---- Work in flight ----

void keep_busy(const queue_rig *rig, uint32_t queue);

typedef struct queue_pair {
    uint32_t busy;
    uint32_t other; // the same, on a device with one queue
} queue_pair;

// Returns whether the busy queue was still at work when it mattered.
typedef bool queue_scenario(const queue_rig *rig, queue_pair queues, const void *context);

// Runs the scenario on a few pairs, with longer work for as long as it returns false. Skips the
// case if it never returns true.
void run_in_flight(queue_rig *rig, queue_scenario *scenario, const void *context);

// As run_in_flight, with this pair alone.
void run_in_flight_on(queue_rig *rig, queue_pair queues, queue_scenario *scenario,
                      const void *context);

// As run_in_flight, with every queue as the busy one.
void run_in_flight_on_each_queue(queue_rig *rig, queue_scenario *scenario, const void *context);

#endif
