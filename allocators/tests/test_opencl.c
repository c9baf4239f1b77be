// What the OpenCL plugin asks of the driver. The functions that are exported here come between the
// two, to count calls and to make the device answer as a discrete GPU would.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/bundled.h"

static struct {
    bool poses_as_gpu;
    void *last_allocation;
    size_t open_queues;  // one for each open device
    size_t calls;        // allocations, frees and finishes
    bool kernel_pending; // launched, and not known to have finished
} driver;

// Declares `real` as the ICD loader's `function`.
#define REAL(function)                                                                             \
    __typeof__(function) *real = NULL;                                                             \
    void *symbol = dlsym(RTLD_NEXT, #function);                                                    \
    memcpy(&real, &symbol, sizeof symbol)

// The OpenCL headers leave most parameters unnamed or name them otherwise.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
BERTH_API cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t size, void *value,
                                 size_t *out_size) {
    REAL(clGetDeviceInfo);
    cl_int code = real(device, key, size, value, out_size);
    if (driver.poses_as_gpu && value && key == CL_DEVICE_TYPE) {
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    } else if (driver.poses_as_gpu && value && key == CL_DEVICE_HOST_UNIFIED_MEMORY) {
        *(cl_bool *)value = CL_FALSE;
    } else if (driver.poses_as_gpu && value && key == CL_DEVICE_SVM_CAPABILITIES) {
        *(cl_device_svm_capabilities *)value = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    }
    return code;
}

BERTH_API cl_command_queue clCreateCommandQueueWithProperties(cl_context context,
                                                              cl_device_id device,
                                                              const cl_queue_properties *properties,
                                                              cl_int *out_code) {
    REAL(clCreateCommandQueueWithProperties);
    ++driver.open_queues;
    return real(context, device, properties, out_code);
}

BERTH_API cl_int clReleaseCommandQueue(cl_command_queue queue) {
    REAL(clReleaseCommandQueue);
    --driver.open_queues;
    return real(queue);
}

BERTH_API void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size,
                           cl_uint alignment) {
    REAL(clSVMAlloc);
    ++driver.calls;
    assert_in_range(alignment, 0, 64);
    return driver.last_allocation = real(context, flags, size, alignment);
}

BERTH_API void clSVMFree(cl_context context, void *pointer) {
    REAL(clSVMFree);
    ++driver.calls;
    assert_false(driver.kernel_pending);
    real(context, pointer);
}

BERTH_API cl_int clFinish(cl_command_queue queue) {
    REAL(clFinish);
    ++driver.calls;
    driver.kernel_pending = false;
    return real(queue);
}

BERTH_API cl_int clFlush(cl_command_queue queue) {
    REAL(clFlush);
    driver.kernel_pending = true;
    return real(queue);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// It must be the first test: a driver starts once.
static void starting_pocl_leaves_the_fault_handlers_alone(void **state) {
    (void)state;
    struct sigaction before;
    struct sigaction after;
    sigaction(SIGFPE, NULL, &before);
    berth_allocator *allocator = open_allocator("opencl", "opencl-svm", NULL);
    sigaction(SIGFPE, NULL, &after);
    berth_allocator_release(allocator);
    assert_int_equal(try_allocator("opencl", NULL, "device=?", NULL, &allocator),
                     BERTH_UNAVAILABLE);
    if (!strstr(test_error.message, "Portable") || strstr(test_error.message, "); ")) {
        print_message("PoCL's is not the only device here\n");
        skip();
    }
    assert_true(before.sa_handler == after.sa_handler);
}

static void blocks_come_from_the_driver(void **state) {
    (void)state;
    const char *const names[] = {"opencl-svm", "opencl-svm-fine"};
    for (size_t i = 0; i < 2; ++i) {
        berth_allocator *allocator = open_allocator("opencl", names[i], NULL);
        berth_memory *memory = new_memory(allocator, 100, 4096);
        assert_in_range(berth_memory_block(memory)->address - (uintptr_t)driver.last_allocation, 0,
                        4095);
        assert_int_equal(berth_allocator_describe(allocator)->host_access,
                         i == 0 ? BERTH_ACCESS_MAP : BERTH_ACCESS_DIRECT);
        berth_memory_release(memory);
        berth_allocator_release(allocator);
    }
}

static void a_device_is_chosen_by_name_and_a_refusal_lists_them(void **state) {
    (void)state;
    berth_allocator *usual = open_allocator("opencl", "opencl-svm", NULL);
    const char *name = berth_allocator_describe(usual)->device_name;
    char setting[300];
    (void)snprintf(setting, sizeof setting, "device=%s", name);
    berth_allocator *chosen = NULL;
    assert_int_equal(setenv("BERTH_OPENCL_DEVICE", "no such device", 1), 0);
    assert_fails(try_allocator("opencl", NULL, NULL, NULL, &chosen), BERTH_UNAVAILABLE, name);
    assert_fails(try_allocator("opencl", NULL, NULL, NULL, &chosen), BERTH_UNAVAILABLE,
                 "\"no such device\"");
    assert_ok(try_allocator("opencl", NULL, setting, NULL, &chosen));
    assert_int_equal(unsetenv("BERTH_OPENCL_DEVICE"), 0);
    assert_string_equal(berth_allocator_describe(chosen)->device_name, name);
    berth_allocator_release(chosen);

    if (try_allocator("opencl", NULL, "device=gpu", NULL, &chosen) == BERTH_OK) {
        assert_int_equal(berth_allocator_describe(chosen)->device_type, BERTH_DEVICE_GPU);
        berth_allocator_release(chosen);
    } else {
        assert_contains(test_error.message, name);
    }
    berth_allocator_release(usual);
}

static void a_warm_pool_makes_no_driver_call(void **state) {
    (void)state;
    berth_allocator *svm = open_allocator("opencl", "opencl-svm", NULL);
    berth_allocator *pool = open_allocator("pool", NULL, svm);
    size_t calls_when_warm = 0;
    for (int pass = 0; pass < 4; ++pass) {
        berth_memory *input = new_memory(pool, 600000, 64);
        for (uint64_t size = 3000000; size > 1000; size = size * 2 / 3) {
            berth_memory *output = new_memory(pool, size, 64);
            berth_memory_release(input);
            input = output;
        }
        berth_memory_release(input);
        calls_when_warm = pass == 0 ? driver.calls : calls_when_warm;
    }
    assert_int_equal(driver.calls, calls_when_warm);
    berth_allocator_release(pool);
    berth_allocator_release(svm);
}

static void assert_layer_runs(berth_backend *backend, berth_allocator *allocator) {
    enum { SIZE = 70001 };
    static char bytes[SIZE] = "input";
    static char expected[SIZE];
    static char found[SIZE];
    berth_memory *input = new_memory(allocator, SIZE, 64);
    berth_memory *output = new_memory(allocator, SIZE, 64);
    bytes[SIZE - 1] = bytes[SIZE / 2] = 1;
    assert_ok(berth_memory_write(input, 0, bytes, SIZE, &test_error));
    assert_ok(queue_layer(backend, berth_memory_block(input), berth_memory_block(output)));
    berth_memory_release(input);
    assert_ok(berth_memory_read(output, 0, found, SIZE, &test_error));
    compute_layer(bytes, SIZE, expected, SIZE);
    assert_memory_equal(found, expected, SIZE);
    berth_memory_release(output);
}

static void the_path_for_a_discrete_gpu_works(void **state) {
    (void)state;
    berth_allocator_release(open_allocator("opencl", "opencl-svm", NULL));
    driver.poses_as_gpu = true;
    berth_backend *backend = open_backend("opencl", "device=gpu");
    berth_allocator *svm = NULL;
    assert_ok(berth_backend_open_allocator(backend, NULL, &svm, &test_error));
    assert_int_equal(berth_allocator_describe(svm)->device_type, BERTH_DEVICE_GPU);
    assert_layer_runs(backend, svm);

    berth_allocator *host = open_allocator("malloc", NULL, NULL);
    berth_backend_instance raw = berth_backend_unwrap(backend);
    assert_fails(raw.ops->accept_allocator(raw.self, berth_allocator_unwrap(host),
                                           berth_allocator_describe(host), &test_error),
                 BERTH_PERMISSION_DENIED, "not SVM");
    berth_allocator *fine = NULL;
    assert_fails(try_allocator("opencl", "opencl-svm-fine", NULL, NULL, &fine), BERTH_UNAVAILABLE,
                 "with fine-grained SVM");
    berth_allocator_release(host);
    berth_allocator_release(svm);
    berth_backend_release(backend);
    driver.poses_as_gpu = false;
}

static void the_device_outlives_its_first_opener(void **state) {
    (void)state;
    assert_a_shared_device_keeps_no_heap("opencl");
}

// It must be the last test: it also answers for those before it.
static void every_device_is_closed(void **state) {
    (void)state;
    berth_allocator *allocator = open_allocator("opencl", NULL, NULL);
    assert_int_equal(driver.open_queues, 1);
    open_on_a_failing_heap("opencl");
    berth_allocator_release(allocator);
    assert_int_equal(driver.open_queues, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(starting_pocl_leaves_the_fault_handlers_alone),
        leak_checked_test(blocks_come_from_the_driver),
        leak_checked_test(a_device_is_chosen_by_name_and_a_refusal_lists_them),
        leak_checked_test(a_warm_pool_makes_no_driver_call),
        leak_checked_test(the_path_for_a_discrete_gpu_works),
        cmocka_unit_test(the_device_outlives_its_first_opener),
        leak_checked_test(every_device_is_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
