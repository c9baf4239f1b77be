// The inside of a berth_memory.
#ifndef BERTH_COMPONENT_MEMORY_H
#define BERTH_COMPONENT_MEMORY_H

#include "berth/memory.h"
#include "component/allocator.h"

struct berth_memory {
    berth_counted counted;
    berth_allocator *allocator; // retained
    berth_memory *whole;        // retained; what a region lies in, else NULL
    berth_block block;
    bool owns_block;
    berth_map_mode map_mode; // 0 while unmapped
    void *mapping;
};

// BERTH_INVALID_ARGUMENT unless the `size` bytes at `offset` lie inside the memory.
berth_status berth_memory_check_range(const berth_memory *memory, uint64_t offset, uint64_t size,
                                      berth_error *error);

// Sets every byte to 0 from the host.
berth_status berth_memory_clear(berth_memory *memory, berth_error *error);

#endif
