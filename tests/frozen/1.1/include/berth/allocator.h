// A counted, checked allocator. Every call is thread-safe: an allocator that does not declare
// BERTH_ALLOCATOR_THREADS is called under a lock. Memory comes from berth/memory.h.
#ifndef BERTH_ALLOCATOR_H
#define BERTH_ALLOCATOR_H

#include "berth/allocator_ops.h"

BERTH_BEGIN_DECLS

// The table of the built-in allocator `host`: the C library's heap. Static.
BERTH_API const berth_allocator_ops *berth_allocator_host_ops(void);

// Checks and copies `ops`, then makes an instance. A table with a missing entry, or whose
// declarations contradict its entries, is BERTH_INCOMPATIBLE.
BERTH_API berth_status berth_allocator_open(const berth_allocator_ops *ops,
                                            const berth_open_options *options,
                                            berth_allocator **out_allocator, berth_error *error);

// Adds a reference and returns `allocator`.
BERTH_API berth_allocator *berth_allocator_retain(berth_allocator *allocator);

// Drops a reference. The instance closes with the last one; each live memory holds one.
BERTH_API void berth_allocator_release(berth_allocator *allocator);

// The table's name. Lives as long as the allocator.
BERTH_API const char *berth_allocator_name(const berth_allocator *allocator);

// What the allocator declared. Lives as long as the allocator.
BERTH_API const berth_allocator_info *berth_allocator_describe(const berth_allocator *allocator);

// The table and instance behind the allocator, with no checks, counting or locking. Absent
// optional entries do their default, or else return BERTH_UNSUPPORTED.
BERTH_API berth_allocator_instance berth_allocator_unwrap(const berth_allocator *allocator);

// Returns when all the work queued on this allocator's memory is done.
BERTH_API berth_status berth_allocator_wait(berth_allocator *allocator, berth_error *error);

// Fills `out_statistics`, whose `struct_size` the caller sets. BERTH_UNSUPPORTED if none are kept.
BERTH_API berth_status berth_allocator_read_statistics(berth_allocator *allocator,
                                                       berth_allocator_statistics *out_statistics,
                                                       berth_error *error);

// Gives cached memory back, if the allocator keeps any. Live memory is untouched.
BERTH_API void berth_allocator_trim(berth_allocator *allocator);

// Makes the whole of a BERTH_ALLOCATOR_RESET_ONLY arena free again. BERTH_WRONG_STATE while any
// berth_memory from it is live, and BERTH_UNSUPPORTED for another allocator. Since 1.1.
BERTH_API berth_status berth_allocator_reset(berth_allocator *allocator, berth_error *error);

BERTH_END_DECLS

#endif
