// Counted tensor memory. It keeps its allocator alive, and the allocator its plugin, whatever has
// been deregistered. Calls on one memory are thread-safe, except that one thread at a time may map,
// unmap, write or read it.
#ifndef BERTH_MEMORY_H
#define BERTH_MEMORY_H

#include "berth/allocator.h"

BERTH_BEGIN_DECLS

typedef struct berth_memory berth_memory;

// Size 0 succeeds. The failures are those of `berth_allocator_ops.allocate`.
BERTH_API berth_status berth_memory_allocate(berth_allocator *allocator, uint64_t size,
                                             uint64_t alignment, berth_memory **out_memory,
                                             berth_error *error);

// As berth_memory_allocate, with every byte 0. Protected memory is BERTH_PERMISSION_DENIED unless
// its allocator does the zeroing.
BERTH_API berth_status berth_memory_allocate_zeroed(berth_allocator *allocator, uint64_t size,
                                                    uint64_t alignment, berth_memory **out_memory,
                                                    berth_error *error);

// Wraps a block that stays the caller's: it is reached through `allocator`, is never freed by
// Berth, and must outlive the result. For plain host memory any BERTH_ACCESS_DIRECT allocator does.
// Under the rules of berth/experimental/handles.h, borrow a block once and take regions of that.
BERTH_API berth_status berth_memory_borrow(berth_allocator *allocator, const berth_block *block,
                                           berth_memory **out_memory, berth_error *error);

// The `size` bytes that begin `offset` bytes into `memory`. The region keeps the whole alive.
BERTH_API berth_status berth_memory_region(berth_memory *memory, uint64_t offset, uint64_t size,
                                           berth_memory **out_region, berth_error *error);

// Adds a reference and returns `memory`.
BERTH_API berth_memory *berth_memory_retain(berth_memory *memory);

// Drops a reference. The last one unmaps the memory, if it is mapped, and frees it.
BERTH_API void berth_memory_release(berth_memory *memory);

// Both are borrowed, and live as long as the memory.
BERTH_API const berth_block *berth_memory_block(const berth_memory *memory);
BERTH_API berth_allocator *berth_memory_allocator(const berth_memory *memory);

// Waits for queued work and shows the memory to the host. Mapping twice is BERTH_WRONG_STATE,
// BERTH_ACCESS_COPY memory BERTH_UNSUPPORTED, and protected memory BERTH_PERMISSION_DENIED. Any
// number of regions of one block may be mapped at once, whatever rules its allocator has for that.
BERTH_API berth_status berth_memory_map(berth_memory *memory, berth_map_mode mode,
                                        void **out_pointer, berth_error *error);

// Ends the mapping and publishes the host's writes. BERTH_WRONG_STATE if there is none.
BERTH_API berth_status berth_memory_unmap(berth_memory *memory, berth_error *error);

// Copy in and out of unmapped memory, after queued work, in whatever way the allocator offers.
// Protected memory is BERTH_PERMISSION_DENIED.
BERTH_API berth_status berth_memory_write(berth_memory *memory, uint64_t offset, const void *data,
                                          uint64_t size, berth_error *error);
BERTH_API berth_status berth_memory_read(berth_memory *memory, uint64_t offset, void *data,
                                         uint64_t size, berth_error *error);

BERTH_END_DECLS

#endif
