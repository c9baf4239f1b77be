// A device: a backend together with the memory and the planner that are in force for it.
#ifndef BERTH_RUNTIME_DEVICE_H
#define BERTH_RUNTIME_DEVICE_H

#include "berth/memory.h"
#include "berth/runtime.h"
#include "component/backend.h"

// Owns all that it points to.
typedef struct berth_device {
    char *id;
    berth_backend *backend;
    berth_allocator *allocator;         // serves all of its tensors
    berth_allocator *default_allocator; // reaches what it imports
    berth_planner *planner;
} berth_device;

// Fills the zeroed `device` with what is in force now. It needs clearing also after a failure.
berth_status berth_runtime_open_device(berth_runtime *runtime, const char *backend_id,
                                       berth_device *device, berth_error *error);

// The id of the first backend that started, or NULL.
const char *berth_runtime_first_backend(const berth_runtime *runtime);

bool berth_runtime_is_protected(const berth_runtime *runtime);

void berth_device_clear(berth_device *device);

// Gives the same bytes as memory that the device can work on, and that keeps `memory` alive.
// Misaligned memory is BERTH_INVALID_ARGUMENT, and memory that it cannot use BERTH_UNSUPPORTED.
berth_status berth_device_import(const berth_device *device, berth_memory *memory,
                                 uint64_t alignment, berth_memory **out_imported,
                                 berth_error *error);

// Does or queues one layer: on the backend if it can, and else on the host. `tensors` has the
// inputs and then the outputs, and `blocks` has room for as many.
berth_status berth_device_compute(const berth_device *device, uint64_t seed,
                                  berth_memory *const *tensors, size_t input_count,
                                  size_t output_count, berth_block *blocks, berth_error *error);

#endif
