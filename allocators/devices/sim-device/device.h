// A simulated accelerator, made to show the faults that coherent hardware hides. The process has
// one, as a board would, and every call is thread-safe.
//
// - Its addresses are not pointers: a host that follows one crashes.
// - A mapping is a copy, so what is not unmapped is lost and what is not mapped again is stale.
// - Queued work is put off until something needs it, and a wait for one queue leaves the others.
#ifndef BERTH_ALLOCATORS_DEVICES_SIM_DEVICE_DEVICE_H
#define BERTH_ALLOCATORS_DEVICES_SIM_DEVICE_DEVICE_H

#include "berth/experimental/queues.h"
#include "kit/kit.h"

enum { SIM_QUEUES = 3, SIM_MAX_SIZE = 256 << 20 };

// In place of a queue: an allocation or a free that is ordered with all of them.
#define SIM_NO_QUEUE UINT32_MAX

// A device address is that of the host bytes behind it, with a bit that no user-space pointer has.
#define SIM_ADDRESS_BIT (UINT64_C(1) << 54)

static inline uint64_t sim_address_of(const void *bytes) {
    return (uintptr_t)bytes | SIM_ADDRESS_BIT;
}

// The bytes behind a block that has a device address, or one of the host's.
static inline unsigned char *sim_bytes_of(const berth_block *block) {
    return (unsigned char *)(uintptr_t)(block->address & ~SIM_ADDRESS_BIT);
}

// ---- Memory ----

// The checks that an allocation owes its caller.
berth_status sim_check_request(uint64_t size, uint64_t alignment, berth_error *error);

// Bytes of the device, or NULL. On a queue, they may be some that its earlier work still uses.
unsigned char *sim_take(uint32_t queue, uint64_t size, uint64_t alignment);

// On queue `number`, the bytes go once its work so far is done. On none, this waits for them all.
void sim_give_back(uint32_t number, unsigned char *bytes, uint64_t size);

// Makes the start of new memory anything but zeros, so that a missing clear shows.
void sim_poison(unsigned char *bytes, uint64_t size);

// ---- Work ----

// Puts a copy of `work` on queue 0, and keeps it on `heap` until it has run.
berth_status sim_queue_layer(berth_host_heap heap, const berth_kernel_work *work,
                             unsigned char *(*bytes_of)(const berth_block *block),
                             berth_error *error);
berth_status sim_queue_copy(uint32_t queue, unsigned char *to, const unsigned char *from,
                            uint64_t size, berth_error *error);

// Runs all that is queued.
void sim_drain(void);

// As sim_fence_is_reached, without counting as a question that could make the device move.
bool sim_has_passed(berth_fence fence);

// ---- Entries of the tables that are the same for every allocator. They ignore `self`. ----

berth_status sim_wait(void *self, berth_error *error);
void sim_describe(void *self, berth_allocator_info *info);
uint32_t sim_queue_count(void *self);
berth_fence sim_fence_record(void *self, uint32_t queue);
bool sim_fence_is_reached(void *self, berth_fence fence);
berth_status sim_fence_wait(void *self, berth_fence fence, berth_error *error);
berth_status sim_fence_await(void *self, uint32_t queue, berth_fence fence, berth_error *error);
berth_queue_counts sim_counts(void *self);

#define SIM_FENCE_ENTRIES                                                                          \
    .struct_size = sizeof(berth_queue_ops), .queue_count = sim_queue_count,                        \
    .record = sim_fence_record, .is_reached = sim_fence_is_reached, .wait_for = sim_fence_wait,    \
    .await = sim_fence_await, .counts = sim_counts

#endif
