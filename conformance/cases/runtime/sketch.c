#include "cases/runtime/sketch.h"

sketch new_sketch(void) {
    sketch drawn = {.backend_id = TARGET_ID};
    REQUIRE_OK(berth_graph_create(&drawn.graph, &case_error));
    own_graph(drawn.graph);
    return drawn;
}

static size_t add_layer(sketch *drawn, berth_layer layer) {
    bool is_port = layer.kind == BERTH_LAYER_INPUT || layer.kind == BERTH_LAYER_OUTPUT;
    layer.struct_size = sizeof layer;
    layer.backend_id = is_port ? NULL : drawn->backend_id;
    layer.element_size = layer.kind == BERTH_LAYER_VIEW ? 1 : drawn->element_size;
    EXPECT(drawn->tensor_count + layer.output_count <= MAX_TENSORS &&
               drawn->input_count < MAX_PORTS && drawn->output_count < MAX_PORTS,
           "the case's graph is too large");
    REQUIRE_OK(berth_graph_add(drawn->graph, &layer, NULL, &case_error));
    size_t first = drawn->tensor_count;
    for (size_t i = 0; i < layer.output_count; ++i) {
        drawn->sizes[drawn->tensor_count++] = layer.output_sizes[i];
    }
    return first;
}

size_t add_input(sketch *drawn, uint64_t size) {
    size_t tensor = add_layer(drawn, (berth_layer){.kind = BERTH_LAYER_INPUT,
                                                   .output_sizes = &size,
                                                   .output_count = 1,
                                                   .binding_id = (int64_t)drawn->input_count});
    drawn->inputs[drawn->input_count++] = tensor;
    return tensor;
}

size_t add_constant(sketch *drawn, uint64_t size) {
    return add_layer(
        drawn,
        (berth_layer){.kind = BERTH_LAYER_CONSTANT, .output_sizes = &size, .output_count = 1});
}

size_t add_compute(sketch *drawn, const size_t *inputs, size_t input_count, const uint64_t *sizes,
                   size_t output_count) {
    return add_layer(drawn, (berth_layer){.inputs = inputs,
                                          .input_count = input_count,
                                          .output_sizes = sizes,
                                          .output_count = output_count});
}

size_t add_unary(sketch *drawn, size_t input, uint64_t size) {
    return add_compute(drawn, &input, 1, &size, 1);
}

size_t add_binary(sketch *drawn, size_t left, size_t right, uint64_t size) {
    return add_compute(drawn, (size_t[]){left, right}, 2, &size, 1);
}

size_t add_view(sketch *drawn, size_t input, uint64_t offset, uint64_t size) {
    return add_layer(drawn, (berth_layer){.kind = BERTH_LAYER_VIEW,
                                          .inputs = &input,
                                          .input_count = 1,
                                          .output_sizes = &size,
                                          .output_count = 1,
                                          .view_offset = offset});
}

size_t add_concat(sketch *drawn, size_t left, size_t right) {
    uint64_t size = drawn->sizes[left] + drawn->sizes[right];
    return add_layer(drawn, (berth_layer){.kind = BERTH_LAYER_CONCAT,
                                          .inputs = (size_t[]){left, right},
                                          .input_count = 2,
                                          .output_sizes = &size,
                                          .output_count = 1});
}

void add_output(sketch *drawn, size_t tensor) {
    (void)add_layer(drawn, (berth_layer){.kind = BERTH_LAYER_OUTPUT,
                                         .inputs = &tensor,
                                         .input_count = 1,
                                         .binding_id = (int64_t)drawn->output_count});
    drawn->outputs[drawn->output_count++] = tensor;
}

sketch chain_sketch(uint64_t size) {
    sketch drawn = new_sketch();
    add_output(&drawn, add_unary(&drawn, add_unary(&drawn, add_input(&drawn, size), size), size));
    return drawn;
}

sketch mixed_sketch(void) {
    sketch drawn = new_sketch();
    size_t input = add_input(&drawn, 1000);
    size_t left = add_binary(&drawn, input, add_constant(&drawn, 300), 640);
    size_t right = add_unary(&drawn, add_view(&drawn, input, 128, 500), 200);
    add_output(&drawn, add_unary(&drawn, add_concat(&drawn, left, right), 1000));
    return drawn;
}

ports new_ports(const sketch *drawn, berth_allocator *allocator, uint64_t alignment) {
    ports given = {0};
    for (size_t i = 0; i < drawn->input_count; ++i) {
        uint64_t size = drawn->sizes[drawn->inputs[i]];
        given.inputs[i] = (berth_binding){(int64_t)i, new_memory(allocator, size, alignment)};
    }
    for (size_t i = 0; i < drawn->output_count; ++i) {
        uint64_t size = drawn->sizes[drawn->outputs[i]];
        given.outputs[i] = (berth_binding){(int64_t)i, new_memory(allocator, size, alignment)};
    }
    refill_ports(drawn, &given);
    return given;
}

void refill_ports(const sketch *drawn, ports *given) {
    size_t mark = holdings_mark();
    given->pattern = berth_random_next(case_random());
    for (size_t i = 0; i < drawn->output_count; ++i) {
        fill_memory(given->outputs[i].memory, ~given->pattern);
    }
    // The answer is worked out from copies that the target has never touched.
    berth_allocator *host = open_host_allocator();
    berth_binding copies[MAX_PORTS];
    for (size_t i = 0; i < drawn->input_count; ++i) {
        copies[i] =
            (berth_binding){(int64_t)i, new_memory(host, drawn->sizes[drawn->inputs[i]], 1)};
        fill_memory(copies[i].memory, given->pattern + i);
        fill_memory(given->inputs[i].memory, given->pattern + i);
    }
    REQUIRE_OK(berth_graph_evaluate(drawn->graph, copies, drawn->input_count, &given->checksum,
                                    &case_error));
    disown_since(mark);
}

berth_run_request request_for(const sketch *drawn, const ports *given) {
    return (berth_run_request){
        .struct_size = sizeof(berth_run_request),
        .inputs = given->inputs,
        .input_count = drawn->input_count,
        .outputs = given->outputs,
        .output_count = drawn->output_count,
        .checksum = true,
    };
}

void expect_checksum(const berth_run_report *report, const ports *given) {
    EXPECT(report->checksum == given->checksum,
           "the outputs' checksum is %016" PRIx64 ", but a run that shares no memory gives "
           "%016" PRIx64 ": some layer read or wrote the wrong bytes",
           report->checksum, given->checksum);
}
