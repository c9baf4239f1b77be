// Gives the OpenCL backend a custom allocator, and runs a graph whose input and output are never
// copied. The allocator holds the backend to a budget, and leaves the rest to the backend's own.
//
//   opencl_zero_copy PREFIX/lib/berth/plugins/opencl.so
#include <berth/plugin.h>
#include <berth/run.h>
#include <inttypes.h>
#include <stdlib.h>

enum { TENSOR_SIZE = 4096, EXIT_NO_DEVICE = 77 };

static berth_error error;

static void check(berth_status status) {
    if (status != BERTH_OK) {
        (void)fprintf(stderr, "%s\n", error.message);
        exit(status == BERTH_UNAVAILABLE ? EXIT_NO_DEVICE : EXIT_FAILURE);
    }
}

typedef struct budget {
    berth_allocator_instance svm;
    uint64_t limit;
    uint64_t used;
} budget;

static void budget_describe(void *self, berth_allocator_info *info) {
    const budget *b = self;
    b->svm.ops->describe(b->svm.self, info);
    info->capabilities = 0; // not thread-safe, so libberth calls it under a lock
}

static berth_status budget_allocate(void *self, uint64_t size, uint64_t alignment,
                                    berth_block *out_block, berth_error *cause) {
    budget *b = self;
    if (size > b->limit - b->used) {
        return berth_error_set(cause, BERTH_OUT_OF_MEMORY, "the budget is spent");
    }
    berth_status status = b->svm.ops->allocate(b->svm.self, size, alignment, out_block, cause);
    b->used += status == BERTH_OK ? size : 0;
    return status;
}

static void budget_free(void *self, const berth_block *block) {
    budget *b = self;
    b->used -= block->size;
    b->svm.ops->free(b->svm.self, block);
}

static berth_status budget_map(void *self, const berth_block *block, berth_map_mode mode,
                               void **out_pointer, berth_error *cause) {
    const budget *b = self;
    return b->svm.ops->map(b->svm.self, block, mode, out_pointer, cause);
}

static berth_status budget_unmap(void *self, const berth_block *block, berth_map_mode mode,
                                 void *pointer, berth_error *cause) {
    const budget *b = self;
    return b->svm.ops->unmap(b->svm.self, block, mode, pointer, cause);
}

static berth_allocator *open_budget(budget *b, berth_backend *backend) {
    static const berth_allocator_ops ops = {
        .struct_size = sizeof ops,
        .name = "budget",
        .describe = budget_describe,
        .allocate = budget_allocate,
        .free = budget_free,
        .map = budget_map,
        .unmap = budget_unmap,
    };
    berth_open_options options = {.struct_size = sizeof options, .user_data = b};
    berth_allocator *allocator = NULL;
    check(berth_backend_open_allocator(backend, NULL, &options.base, &error));
    b->svm = berth_allocator_unwrap(options.base);
    check(berth_allocator_open(&ops, &options, &allocator, &error));
    berth_allocator_release(options.base);
    return allocator;
}

// input -> layer -> layer -> output
static berth_graph *build_graph(void) {
    const berth_layer_kind kinds[] = {BERTH_LAYER_INPUT, BERTH_LAYER_COMPUTE, BERTH_LAYER_COMPUTE,
                                      BERTH_LAYER_OUTPUT};
    const uint64_t size = TENSOR_SIZE;
    berth_graph *graph = NULL;
    size_t tensor = 0;
    check(berth_graph_create(&graph, &error));
    for (size_t i = 0; i < 4; ++i) {
        berth_layer layer = {
            .struct_size = sizeof layer,
            .kind = kinds[i],
            .backend_id = "opencl",
            .inputs = &tensor,
            .input_count = kinds[i] != BERTH_LAYER_INPUT,
            .output_sizes = &size,
            .output_count = kinds[i] != BERTH_LAYER_OUTPUT,
        };
        check(berth_graph_add(graph, &layer, &tensor, &error));
    }
    return graph;
}

static bool run(berth_runtime *runtime, const berth_graph *graph, berth_binding input,
                berth_binding output) {
    berth_network_options options = {
        .struct_size = sizeof options,
        .input_source = BERTH_SOURCE_MALLOC,
        .output_source = BERTH_SOURCE_MALLOC,
    };
    berth_network *network = NULL;
    check(berth_network_load(runtime, graph, &options, &network, &error));

    berth_run_request request = {
        .struct_size = sizeof request,
        .inputs = &input,
        .input_count = 1,
        .outputs = &output,
        .output_count = 1,
        .checksum = true,
    };
    berth_run_report report = {.struct_size = sizeof report};
    check(berth_network_run(network, NULL, &request, &report, &error));
    berth_network_release(network);

    uint64_t expected = 0;
    check(berth_graph_evaluate(graph, &input, 1, &expected, &error));
    printf("copied %" PRIu64 " bytes, imported %" PRIu64 "; the checksum is %s\n",
           report.bytes_copied, report.bytes_imported,
           report.checksum == expected ? "right" : "wrong");
    return report.checksum == expected;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        (void)fprintf(stderr, "usage: opencl_zero_copy PATH/opencl.so\n");
        return EXIT_FAILURE;
    }
    berth_plugin *plugin = NULL;
    berth_backend *backend = NULL;
    check(berth_plugin_load(argv[1], &plugin, &error));
    check(berth_plugin_open_backend(plugin, "opencl", NULL, &backend, &error));

    // Room for the input, the output, and the one tensor between the layers.
    budget b = {.limit = 3 * TENSOR_SIZE};
    berth_allocator *allocator = open_budget(&b, backend);
    printf("OpenCL device: %s\n", berth_allocator_describe(allocator)->device_name);

    berth_registry *registry = NULL;
    berth_runtime *runtime = NULL;
    check(berth_registry_create(&registry, &error));
    check(berth_registry_register_backend(registry, "opencl", backend, &error));
    berth_allocator_choice choice = {"opencl", allocator};
    berth_runtime_options options = {
        .struct_size = sizeof options, .allocators = &choice, .allocator_count = 1};
    check(berth_runtime_create(registry, &options, &runtime, &error));

    berth_binding input = {.id = 0};
    berth_binding output = {.id = 0};
    uint64_t alignment = berth_backend_describe(backend)->alignment;
    void *pixels = NULL;
    check(berth_memory_allocate(allocator, TENSOR_SIZE, alignment, &input.memory, &error));
    check(berth_memory_allocate(allocator, TENSOR_SIZE, alignment, &output.memory, &error));
    check(berth_memory_map(input.memory, BERTH_MAP_WRITE, &pixels, &error));
    memset(pixels, 42, TENSOR_SIZE);
    check(berth_memory_unmap(input.memory, &error));

    berth_graph *graph = build_graph();
    bool right = run(runtime, graph, input, output);

    berth_graph_destroy(graph);
    berth_memory_release(input.memory);
    berth_memory_release(output.memory);
    berth_runtime_destroy(runtime);
    berth_registry_destroy(registry);
    berth_allocator_release(allocator);
    berth_backend_release(backend);
    berth_plugin_release(plugin);
    printf("%" PRIu64 " bytes are still in use\n", b.used);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
