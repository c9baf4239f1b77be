// An OpenCL device with its context and one in-order queue. An SVM pointer means something only in
// the context that made it, so every allocator and backend on a device shares these. Every call is
// thread-safe.
#ifndef BERTH_ALLOCATORS_DEVICES_OPENCL_DEVICE_H
#define BERTH_ALLOCATORS_DEVICES_OPENCL_DEVICE_H

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "kit/kit.h"

enum { DEVICE_LIST_SIZE = 768 };

// One live result of clSVMAlloc.
typedef struct svm_allocation {
    struct svm_allocation *previous;
    struct svm_allocation *next;
    void *pointer;
    size_t size;
} svm_allocation;

typedef struct opencl_device {
    struct opencl_device *next; // among the open devices
    size_t references;

    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    berth_device_type type;
    bool shares_host_memory; // it works on a buffer over host memory without copying it
    uint64_t max_size;       // of one allocation
    char name[256];
    char provider[256];
    char other_devices[DEVICE_LIST_SIZE];

    atomic_uint_fast64_t queued;   // commands that were left to run in the background
    atomic_uint_fast64_t finished; // how many of them are known to be done
    atomic_uint_fast64_t host_waits;
    atomic_uint_fast64_t driver_calls; // of clSVMAlloc and clSVMFree

    pthread_mutex_t mutex; // guards the rest
    svm_allocation *allocations;
    cl_event marker; // NULL, or completes once `marked` commands are done
    uint64_t marked;
} opencl_device;

// Opens the device that the setting `device`, or else BERTH_OPENCL_DEVICE, names: `cpu`, `gpu`, or
// part of a device's or a platform's name. With neither it is PoCL's, or else the first. It must
// have the SVM capability `needed`. A refusal is BERTH_UNAVAILABLE, and lists the devices.
berth_status opencl_device_open(const berth_open_context *context,
                                cl_device_svm_capabilities needed, opencl_device **out_device,
                                berth_error *error);
opencl_device *opencl_device_retain(opencl_device *device);
void opencl_device_release(opencl_device *device);

// Returns when the queue is empty. It makes no driver call unless `queued` has risen.
berth_status opencl_device_wait(opencl_device *device, berth_error *error);

// Whether the first `count` of the commands in `queued` are done. It never blocks.
bool opencl_device_has_finished(opencl_device *device, uint64_t count);

// The device's list of live allocations.
void opencl_device_track(opencl_device *device, svm_allocation *allocation);
void opencl_device_untrack(opencl_device *device, svm_allocation *allocation);
bool opencl_device_owns(opencl_device *device, uint64_t address);

// Turns what the OpenCL function `call` returned into a status.
berth_status opencl_check(cl_int code, const char *call, berth_error *error);

#endif
