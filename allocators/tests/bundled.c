#include "tests/bundled.h"

#include <stdlib.h>

#include "berth/host_heap.h"
#include "cli/program.h"
#include "cli/text.h"

enum { SEED = 42 };

static berth_plugin *load(const char *file) {
    char *relative = text_format("plugins/%s.so", file);
    char *path = program_bundled_path(relative);
    berth_plugin *plugin = NULL;
    assert_ok(berth_plugin_load(path, &plugin, &test_error));
    free(path);
    free(relative);
    return plugin;
}

void require_started(berth_status status) {
    if (status == BERTH_UNAVAILABLE) {
        print_message("%s\n", test_error.message);
        skip();
    }
    assert_ok(status);
}

berth_status try_allocator(const char *file, const char *name, const char *setting,
                           berth_allocator *base, berth_allocator **out_allocator) {
    berth_open_options options = {
        .struct_size = sizeof options, .settings = (const char *[]){setting, NULL}, .base = base};
    berth_plugin *plugin = load(file);
    berth_status status =
        berth_plugin_open_allocator(plugin, name, &options, out_allocator, &test_error);
    berth_plugin_release(plugin);
    return status;
}

berth_allocator *open_allocator(const char *file, const char *name, berth_allocator *base) {
    berth_allocator *allocator = NULL;
    require_started(try_allocator(file, name, NULL, base, &allocator));
    return allocator;
}

berth_backend *open_backend(const char *file, const char *setting) {
    berth_open_options options = {.struct_size = sizeof options,
                                  .settings = (const char *[]){setting, NULL}};
    berth_plugin *plugin = load(file);
    berth_backend *backend = NULL;
    berth_status status = berth_plugin_open_backend(plugin, NULL, &options, &backend, &test_error);
    berth_plugin_release(plugin);
    require_started(status);
    return backend;
}

berth_memory *new_memory(berth_allocator *allocator, uint64_t size, uint64_t alignment) {
    berth_memory *memory = NULL;
    assert_ok(berth_memory_allocate(allocator, size, alignment, &memory, &test_error));
    return memory;
}

berth_allocator_statistics statistics_of(berth_allocator *allocator) {
    berth_allocator_statistics statistics = {.struct_size = sizeof statistics};
    assert_ok(berth_allocator_read_statistics(allocator, &statistics, &test_error));
    return statistics;
}

static void *counting_reallocate(void *live_blocks, void *pointer, size_t size) {
    *(long *)live_blocks += pointer == NULL;
    return realloc(pointer, size);
}

static void counting_free(void *live_blocks, void *pointer) {
    --*(long *)live_blocks;
    free(pointer);
}

void assert_a_shared_device_keeps_no_heap(const char *file) {
    static long live_blocks;
    static const berth_host_heap first_heap = {&live_blocks, counting_reallocate, counting_free};
    berth_host_heap_set(&first_heap);
    berth_allocator *first = open_allocator(file, NULL, NULL);
    berth_host_heap_set(NULL);
    berth_allocator *second = open_allocator(file, NULL, NULL);
    berth_host_heap_set(&first_heap);
    berth_allocator_release(first);
    berth_host_heap_set(NULL);
    long left = live_blocks;
    berth_allocator_release(second);
    assert_int_equal(left, 0);
}

static berth_status open_and_close(void *plugin) {
    berth_allocator *allocator = NULL;
    berth_backend *backend = NULL;
    berth_status status = berth_plugin_open_allocator(plugin, NULL, NULL, &allocator, &test_error);
    if (status == BERTH_OK) {
        status = berth_plugin_open_backend(plugin, NULL, NULL, &backend, &test_error);
    }
    berth_backend_release(backend);
    berth_allocator_release(allocator);
    return status;
}

void open_on_a_failing_heap(const char *file) {
    berth_plugin *plugin = load(file);
    testing_fail_each_allocation(open_and_close, plugin);
    berth_plugin_release(plugin);
}

berth_status queue_layer(berth_backend *backend, const berth_block *input,
                         const berth_block *output) {
    berth_backend_instance raw = berth_backend_unwrap(backend);
    berth_kernel_work work = {sizeof work, SEED, input, 1, output, 1};
    return raw.ops->execute(raw.self, &work, &test_error);
}

void compute_layer(const void *input, size_t input_size, void *output, size_t output_size) {
    uint64_t state = berth_kernel_absorb(SEED, berth_kernel_digest(input, input_size, 0));
    berth_kernel_fill(output, output_size, 0, berth_kernel_key(state, 0));
}
