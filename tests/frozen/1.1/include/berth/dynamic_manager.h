// The dynamic manager: one allocation for each tensor whose size is known only at run time. One
// thread at a time may use it. Memory that it hands out is counted, and outlives deallocation.
#ifndef BERTH_DYNAMIC_MANAGER_H
#define BERTH_DYNAMIC_MANAGER_H

#include "berth/memory.h"

BERTH_BEGIN_DECLS

typedef struct berth_dynamic_manager berth_dynamic_manager;

// Retains `allocator`; NULL means the host's.
BERTH_API berth_status berth_dynamic_manager_create(berth_allocator *allocator,
                                                    berth_dynamic_manager **out_manager,
                                                    berth_error *error);
BERTH_API void berth_dynamic_manager_destroy(berth_dynamic_manager *manager);

// Allocates zeros. An id that has memory is BERTH_ALREADY_EXISTS, and keeps it.
BERTH_API berth_status berth_dynamic_manager_allocate(berth_dynamic_manager *manager, uint64_t id,
                                                      uint64_t size, uint64_t alignment,
                                                      berth_error *error);

// Gives the caller a reference of its own, or returns BERTH_NOT_FOUND.
BERTH_API berth_status berth_dynamic_manager_buffer(berth_dynamic_manager *manager, uint64_t id,
                                                    berth_memory **out_memory, berth_error *error);

// The id may then be allocated again. One that has no memory is BERTH_NOT_FOUND.
BERTH_API berth_status berth_dynamic_manager_deallocate(berth_dynamic_manager *manager, uint64_t id,
                                                        berth_error *error);

BERTH_API void berth_dynamic_manager_deallocate_all(berth_dynamic_manager *manager);

BERTH_END_DECLS

#endif
