#include "devices/opencl/device.h"

#include <stdlib.h>

#include "devices/opencl/selection.h"
#include "kit/device.h"

// Guards the list and each device's `references`.
static pthread_mutex_t open_devices_mutex = PTHREAD_MUTEX_INITIALIZER;
static opencl_device *open_devices;

berth_status opencl_check(cl_int code, const char *call, berth_error *error) {
    if (code == CL_SUCCESS) {
        return BERTH_OK;
    }
    bool exhausted = code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return KIT_FAIL(error, exhausted ? BERTH_OUT_OF_MEMORY : BERTH_SYSTEM_ERROR,
                    "%s failed with OpenCL error %d", call, (int)code);
}

static void destroy_device(opencl_device *device) {
    if (device->queue) {
        (void)clFinish(device->queue);
        (void)clReleaseCommandQueue(device->queue);
    }
    if (device->marker) {
        (void)clReleaseEvent(device->marker);
    }
    if (device->context) {
        (void)clReleaseContext(device->context);
    }
    (void)pthread_mutex_destroy(&device->mutex);
    free(device);
}

static berth_status start_device(opencl_device *device, berth_error *error) {
    cl_ulong max_size = 0;
    cl_int code =
        clGetDeviceInfo(device->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof max_size, &max_size, NULL);
    KIT_TRY(opencl_check(code, "clGetDeviceInfo", error));
    device->max_size = max_size;
    cl_bool unified = CL_FALSE;
    (void)clGetDeviceInfo(device->id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified,
                          NULL);
    device->shares_host_memory = unified || device->type == BERTH_DEVICE_CPU;
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &code);
    KIT_TRY(opencl_check(code, "clCreateContext", error));
    device->queue = clCreateCommandQueueWithProperties(device->context, device->id, NULL, &code);
    return opencl_check(code, "clCreateCommandQueueWithProperties", error);
}

static berth_status find_or_create(const device_choice *choice, opencl_device **out_device,
                                   berth_error *error) {
    const device_description *description = &choice->chosen;
    for (opencl_device *device = open_devices; device; device = device->next) {
        if (device->id == description->id) {
            ++device->references;
            *out_device = device;
            return BERTH_OK;
        }
    }
    // Not on the opener's heap, which is good only until that instance closes.
    opencl_device *device = calloc(1, sizeof *device);
    if (!device) {
        return kit_no_host_memory(error, "an OpenCL device");
    }
    device->references = 1;
    device->id = description->id;
    device->type = description->type;
    (void)pthread_mutex_init(&device->mutex, NULL);
    (void)snprintf(device->name, sizeof device->name, "%s", description->name);
    (void)snprintf(device->provider, sizeof device->provider, "%s %s", description->platform,
                   description->driver_version);
    memcpy(device->other_devices, choice->others, sizeof device->other_devices);
    berth_status status = start_device(device, error);
    if (status != BERTH_OK) {
        destroy_device(device);
        return status;
    }
    device->next = open_devices;
    open_devices = device;
    *out_device = device;
    return BERTH_OK;
}

berth_status opencl_device_open(const berth_open_context *context,
                                cl_device_svm_capabilities needed, opencl_device **out_device,
                                berth_error *error) {
    device_choice choice = {0};
    (void)pthread_mutex_lock(&open_devices_mutex);
    berth_status status = opencl_select_device(kit_wanted_device(context, "BERTH_OPENCL_DEVICE"),
                                               needed, &choice, error);
    if (status == BERTH_OK) {
        status = find_or_create(&choice, out_device, error);
    }
    (void)pthread_mutex_unlock(&open_devices_mutex);
    return status;
}

opencl_device *opencl_device_retain(opencl_device *device) {
    (void)pthread_mutex_lock(&open_devices_mutex);
    ++device->references;
    (void)pthread_mutex_unlock(&open_devices_mutex);
    return device;
}

void opencl_device_release(opencl_device *device) {
    (void)pthread_mutex_lock(&open_devices_mutex);
    if (--device->references == 0) {
        opencl_device **link = &open_devices;
        while (*link != device) {
            link = &(*link)->next;
        }
        *link = device->next;
        destroy_device(device);
    }
    (void)pthread_mutex_unlock(&open_devices_mutex);
}

// The count never falls, whichever thread reports last: a fence that was reached stays so.
static void note_finished(opencl_device *device, uint_fast64_t count) {
    uint_fast64_t known = atomic_load(&device->finished);
    while (known < count && !atomic_compare_exchange_weak(&device->finished, &known, count)) {
    }
}

berth_status opencl_device_wait(opencl_device *device, berth_error *error) {
    uint_fast64_t queued = atomic_load(&device->queued);
    if (atomic_load(&device->finished) < queued) {
        atomic_fetch_add(&device->host_waits, 1);
        KIT_TRY(opencl_check(clFinish(device->queue), "clFinish", error));
        note_finished(device, queued);
    }
    return BERTH_OK;
}

// A marker that failed says nothing of the work, and is dropped. The next wait reports the failure.
static void look_at_marker(opencl_device *device) {
    cl_int state = CL_QUEUED;
    cl_int code = clGetEventInfo(device->marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                 &state, NULL);
    if (code == CL_SUCCESS && state == CL_COMPLETE) {
        note_finished(device, device->marked);
    }
    if (code != CL_SUCCESS || state <= CL_COMPLETE) {
        (void)clReleaseEvent(device->marker);
        device->marker = NULL;
    }
}

static void place_marker(opencl_device *device) {
    cl_event marker = NULL;
    device->marked = atomic_load(&device->queued);
    if (clEnqueueMarkerWithWaitList(device->queue, 0, NULL, &marker) == CL_SUCCESS) {
        device->marker = marker;
        (void)clFlush(device->queue);
    }
}

// There is one marker at a time, placed when someone asks. So recording a fence costs nothing, at
// the price of a yes that may also wait for later commands.
bool opencl_device_has_finished(opencl_device *device, uint64_t count) {
    if (atomic_load(&device->finished) < count) {
        (void)pthread_mutex_lock(&device->mutex);
        if (device->marker) {
            look_at_marker(device);
        }
        if (!device->marker && atomic_load(&device->finished) < count) {
            place_marker(device);
        }
        (void)pthread_mutex_unlock(&device->mutex);
    }
    return atomic_load(&device->finished) >= count;
}

void opencl_device_track(opencl_device *device, svm_allocation *allocation) {
    atomic_fetch_add_explicit(&device->driver_calls, 1, memory_order_relaxed);
    (void)pthread_mutex_lock(&device->mutex);
    allocation->previous = NULL;
    allocation->next = device->allocations;
    if (allocation->next) {
        allocation->next->previous = allocation;
    }
    device->allocations = allocation;
    (void)pthread_mutex_unlock(&device->mutex);
}

void opencl_device_untrack(opencl_device *device, svm_allocation *allocation) {
    atomic_fetch_add_explicit(&device->driver_calls, 1, memory_order_relaxed);
    (void)pthread_mutex_lock(&device->mutex);
    *(allocation->previous ? &allocation->previous->next : &device->allocations) = allocation->next;
    if (allocation->next) {
        allocation->next->previous = allocation->previous;
    }
    (void)pthread_mutex_unlock(&device->mutex);
}

bool opencl_device_owns(opencl_device *device, uint64_t address) {
    (void)pthread_mutex_lock(&device->mutex);
    const svm_allocation *allocation = device->allocations;
    while (allocation && address - (uintptr_t)allocation->pointer >= allocation->size) {
        allocation = allocation->next;
    }
    (void)pthread_mutex_unlock(&device->mutex);
    return allocation != NULL;
}
