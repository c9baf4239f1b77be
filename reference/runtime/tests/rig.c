#include "runtime/tests/rig.h"

#include <stdlib.h>

#include "core/fail.h"
#include "core/random.h"

enum { PORT_ALIGNMENT = 128, RANDOM_LAYER_COUNT = 28, MOST_OPERANDS = 3 };

const berth_network_options zero_copy = {.struct_size = sizeof zero_copy,
                                         .input_source = BERTH_SOURCE_MALLOC,
                                         .output_source = BERTH_SOURCE_MALLOC};

void rig_register(rig *r, const char *id, berth_backend *backend) {
    assert_ok(berth_registry_register_backend(r->registry, id, backend, &test_error));
    berth_backend_release(backend);
}

rig rig_open(fake_backend *backends, size_t count) {
    rig r = {0};
    unsetenv("BERTH_PLANNER");
    assert_ok(berth_registry_create(&r.registry, &test_error));
    assert_ok(berth_graph_create(&r.graph, &test_error));
    assert_ok(berth_allocator_open(berth_allocator_host_ops(), NULL, &r.caller, &test_error));
    for (size_t i = 0; i < count; ++i) {
        rig_register(&r, backends[i].id, fake_backend_open(&backends[i]));
    }
    return r;
}

void rig_close(rig *r, const fake_backend *backends, size_t count) {
    berth_runtime_destroy(r->runtime);
    berth_registry_destroy(r->registry);
    berth_graph_destroy(r->graph);
    berth_network_release(r->network);
    for (size_t i = 0; i < RIG_PORT_LIMIT; ++i) {
        berth_memory_release(r->inputs.bindings[i].memory);
        berth_memory_release(r->outputs.bindings[i].memory);
    }
    berth_allocator_release(r->caller);
    for (size_t i = 0; i < count; ++i) {
        assert_int_equal(backends[i].memory.live_blocks, 0);
        assert_int_equal(backends[i].memory.live_mappings, 0);
        assert_int_equal(backends[i].live_imports, 0);
        assert_null(backends[i].queue);
    }
}

berth_status rig_start(rig *r, berth_runtime_options options) {
    options.struct_size = sizeof options;
    berth_runtime_destroy(r->runtime);
    r->runtime = NULL;
    return berth_runtime_create(r->registry, &options, &r->runtime, &test_error);
}

berth_status rig_load(rig *r, berth_network_options options) {
    options.struct_size = sizeof options;
    berth_network_release(r->network);
    r->network = NULL;
    if (!r->runtime) {
        BERTH_TRY(rig_start(r, (berth_runtime_options){0}));
    }
    return berth_network_load(r->runtime, r->graph, &options, &r->network, &test_error);
}

static int64_t add_port(rig_ports *ports, uint64_t size) {
    assert_true(ports->count < RIG_PORT_LIMIT);
    ports->sizes[ports->count] = size;
    return (int64_t)ports->count++;
}

size_t rig_add(rig *r, berth_layer layer) {
    size_t tensor = 0;
    layer.struct_size = sizeof layer;
    if (layer.kind == BERTH_LAYER_INPUT) {
        layer.binding_id = add_port(&r->inputs, layer.output_sizes[0]);
    } else if (layer.kind == BERTH_LAYER_OUTPUT) {
        layer.binding_id = add_port(&r->outputs, layer.output_sizes[0]);
    }
    if (layer.kind != BERTH_LAYER_OUTPUT && layer.output_count == 0) {
        layer.output_count = 1;
    }
    assert_ok(berth_graph_add(r->graph, &layer, &tensor, &test_error));
    return tensor;
}

size_t rig_input(rig *r, uint64_t size) {
    return rig_add(r, (berth_layer){.kind = BERTH_LAYER_INPUT, .output_sizes = &size});
}

size_t rig_constant(rig *r, const char *backend_id, uint64_t size) {
    return rig_add(r, (berth_layer){.kind = BERTH_LAYER_CONSTANT,
                                    .backend_id = backend_id,
                                    .output_sizes = &size});
}

size_t rig_compute(rig *r, const char *backend_id, size_t input, uint64_t size) {
    return rig_add(r, (berth_layer){.backend_id = backend_id,
                                    .inputs = &input,
                                    .input_count = 1,
                                    .output_sizes = &size});
}

size_t rig_join(rig *r, const char *backend_id, size_t first, size_t second, uint64_t size) {
    return rig_add(r, (berth_layer){.backend_id = backend_id,
                                    .inputs = (size_t[]){first, second},
                                    .input_count = 2,
                                    .output_sizes = &size});
}

void rig_output(rig *r, size_t tensor, uint64_t size) {
    rig_add(r, (berth_layer){.kind = BERTH_LAYER_OUTPUT,
                             .inputs = &tensor,
                             .input_count = 1,
                             .output_sizes = &size});
}

berth_memory *rig_memory(const rig *r, uint64_t size, uint64_t seed) {
    berth_memory *memory = NULL;
    assert_ok(berth_memory_allocate(r->caller, size, PORT_ALIGNMENT, &memory, &test_error));
    unsigned char *bytes = test_malloc((size_t)size);
    berth_kernel_fill(bytes, (size_t)size, 0, seed);
    if (berth_allocator_describe(r->caller)->host_access == BERTH_ACCESS_NONE) {
        memcpy(fake_bytes(berth_memory_block(memory)), bytes, (size_t)size);
    } else {
        assert_ok(berth_memory_write(memory, 0, bytes, size, &test_error));
    }
    test_free(bytes);
    return memory;
}

static void bind_ports(const rig *r, rig_ports *ports, uint64_t seed) {
    for (size_t i = 0; i < ports->count; ++i) {
        berth_memory *memory = rig_memory(r, ports->sizes[i], berth_mix(seed) + i);
        berth_memory_release(ports->bindings[i].memory);
        ports->bindings[i] = (berth_binding){(int64_t)i, memory};
    }
}

void rig_bind(rig *r, uint64_t seed) {
    bind_ports(r, &r->inputs, seed);
    bind_ports(r, &r->outputs, ~seed);
}

berth_run_request rig_request(const rig *r) {
    return (berth_run_request){.struct_size = sizeof(berth_run_request),
                               .inputs = r->inputs.bindings,
                               .input_count = r->inputs.count,
                               .outputs = r->outputs.bindings,
                               .output_count = r->outputs.count,
                               .checksum = true};
}

uint64_t rig_expected(const rig *r) {
    uint64_t checksum = 0;
    assert_ok(berth_graph_evaluate(r->graph, r->inputs.bindings, r->inputs.count, &checksum,
                                   &test_error));
    return checksum;
}

berth_run_report rig_run(rig *r, berth_working_memory *working_memory, uint64_t seed) {
    rig_bind(r, seed);
    uint64_t expected = rig_expected(r);
    berth_run_request request = rig_request(r);
    berth_run_report report = {.struct_size = sizeof report};
    assert_ok(berth_network_run(r->network, working_memory, &request, &report, &test_error));
    assert_int_equal(report.checksum, expected);
    return report;
}

typedef struct random_graph {
    berth_random random;
    uint64_t sizes[RANDOM_LAYER_COUNT * MOST_OPERANDS]; // of each tensor
    bool read[RANDOM_LAYER_COUNT * MOST_OPERANDS];
    size_t tensor_count;
} random_graph;

static size_t pick(random_graph *g, size_t bound) {
    return (size_t)berth_random_below(&g->random, bound);
}

static void add_random_layer(rig *r, random_graph *g, const char *backend_id) {
    static const berth_layer_kind kinds[] = {
        BERTH_LAYER_INPUT,   BERTH_LAYER_CONSTANT, BERTH_LAYER_VIEW,    BERTH_LAYER_VIEW,
        BERTH_LAYER_CONCAT,  BERTH_LAYER_CONCAT,   BERTH_LAYER_COMPUTE, BERTH_LAYER_COMPUTE,
        BERTH_LAYER_COMPUTE, BERTH_LAYER_COMPUTE};
    size_t inputs[MOST_OPERANDS];
    uint64_t *sizes = &g->sizes[g->tensor_count];
    berth_layer layer = {.kind = kinds[g->tensor_count ? pick(g, BERTH_COUNT_OF(kinds)) : 0],
                         .backend_id = backend_id,
                         .inputs = inputs,
                         .output_sizes = sizes,
                         .element_size = UINT64_C(1) << pick(g, 3)};
    if (layer.kind == BERTH_LAYER_INPUT) {
        layer.backend_id = NULL;
    } else if (layer.kind != BERTH_LAYER_CONSTANT) {
        layer.input_count = layer.kind == BERTH_LAYER_VIEW ? 1 : 1 + pick(g, MOST_OPERANDS);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < layer.input_count; ++i) {
        size_t reach = pick(g, 2) || g->tensor_count < 4 ? g->tensor_count : 4;
        inputs[i] = g->tensor_count - 1 - pick(g, reach);
        g->read[inputs[i]] = true;
        total += g->sizes[inputs[i]];
    }
    layer.output_count = layer.kind == BERTH_LAYER_COMPUTE ? 1 + pick(g, MOST_OPERANDS) : 1;
    for (size_t i = 0; i < layer.output_count; ++i) {
        sizes[i] = pick(g, 12) == 0 ? 0 : pick(g, 2) ? 64 * (1 + pick(g, 4)) : pick(g, 300);
    }
    if (layer.kind == BERTH_LAYER_CONCAT) {
        sizes[0] = total;
    } else if (layer.kind == BERTH_LAYER_VIEW) {
        layer.view_offset = berth_random_below(&g->random, total);
        sizes[0] = berth_random_between(&g->random, 0, total - layer.view_offset);
    }
    rig_add(r, layer);
    g->tensor_count += layer.output_count;
}

void rig_add_random_graph(rig *r, const char *const *backend_ids, size_t backend_count,
                          uint64_t seed) {
    random_graph g = {.random = {seed}};
    size_t backend = 0;
    for (size_t i = 0; i < RANDOM_LAYER_COUNT; ++i) {
        backend = pick(&g, 2) ? backend : pick(&g, backend_count);
        add_random_layer(r, &g, backend_ids[backend]);
    }
    // Most dead ends become outputs, so that the checksum sees nearly every tensor.
    for (size_t tensor = 0; tensor < g.tensor_count; ++tensor) {
        if (g.read[tensor] ? pick(&g, 8) == 0 : pick(&g, 8) != 0) {
            rig_output(r, tensor, g.sizes[tensor]);
        }
    }
}
