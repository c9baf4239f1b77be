// Work that the host does on tensor memory, by mapping it or through its allocator's copies. The
// memory is unmapped, and no backend has work queued on it.
#ifndef BERTH_RUNTIME_HOST_WORK_H
#define BERTH_RUNTIME_HOST_WORK_H

#include "berth/memory.h"

// As berth/kernel.h's functions of these names.
berth_status berth_host_fill(berth_memory *memory, uint64_t key, berth_error *error);
berth_status berth_host_digest(berth_memory *memory, uint64_t *out_digest, berth_error *error);

// The two are of one size.
berth_status berth_host_copy(berth_memory *to, berth_memory *from, berth_error *error);

#endif
