// Building graphs, and the memory profile that loading makes of them.
#include "runtime/tests/rig.h"

// The blocks as "tensor:[lower,upper)size", in their order.
static void assert_profile(rig *r, berth_network_options options, const char *expected) {
    assert_ok(rig_load(r, options));
    const berth_network_info *info = berth_network_describe(r->network);
    char text[256] = "";
    for (size_t i = 0; i < info->block_count; ++i) {
        const berth_profile_block *block = &info->blocks[i];
        size_t length = strlen(text);
        (void)snprintf(text + length, sizeof text - length, "%s%zu:[%d,%d)%d", i ? " " : "",
                       block->tensor, (int)block->lower, (int)block->upper, (int)block->size);
    }
    assert_string_equal(text, expected);
}

static size_t add_view(rig *r, const char *backend_id, size_t input, uint64_t offset,
                       uint64_t size) {
    return rig_add(r, (berth_layer){.kind = BERTH_LAYER_VIEW,
                                    .backend_id = backend_id,
                                    .inputs = &input,
                                    .input_count = 1,
                                    .output_sizes = &size,
                                    .view_offset = offset});
}

static size_t add_concat(rig *r, size_t first, size_t second, uint64_t size) {
    return rig_add(r, (berth_layer){.kind = BERTH_LAYER_CONCAT,
                                    .backend_id = "a",
                                    .inputs = (size_t[]){first, second},
                                    .input_count = 2,
                                    .output_sizes = &size});
}

static void arm_nn_profile_table(void **state) {
    (void)state;
    fake_backend backend = {.id = "a", .factories = {sharing_factory("A")}};
    rig r = rig_open(&backend, 1);
    rig_output(&r, rig_compute(&r, "a", rig_compute(&r, "a", rig_input(&r, 10), 10), 10), 10);
    for (int async = 0; async < 2; ++async) {
        berth_network_options options = {.async = async};
        assert_profile(&r, options, "0:[0,2)12 1:[1,3)12 2:[2,4)12");
        options.input_source = BERTH_SOURCE_MALLOC;
        assert_profile(&r, options, "1:[0,2)12 2:[1,3)12");
        options.output_source = BERTH_SOURCE_MALLOC;
        assert_profile(&r, options, "1:[0,2)12");
        options.input_source = BERTH_SOURCE_UNDEFINED;
        assert_profile(&r, options, "0:[0,2)12 1:[1,3)12");
    }
    assert_int_equal(berth_network_describe(r.network)->blocks[1].placement.arena, 1);
    assert_int_equal(berth_network_describe(r.network)->lower_bound, 24);
    rig_close(&r, &backend, 1);
}

static void constants_unread_outputs_and_shared_outputs(void **state) {
    (void)state;
    fake_backend backend = {.id = "a", .factories = {sharing_factory("A")}};
    rig r = rig_open(&backend, 1);
    size_t used = rig_add(&r, (berth_layer){.backend_id = "a",
                                            .inputs = (size_t[]){rig_constant(&r, "a", 99)},
                                            .input_count = 1,
                                            .output_sizes = (uint64_t[]){4, 8},
                                            .output_count = 2});
    rig_output(&r, used, 4);
    rig_output(&r, rig_compute(&r, "a", used, 16), 16);
    assert_profile(&r, zero_copy, "2:[0,1)8 1:[0,3)4");
    assert_int_equal(berth_network_describe(r.network)->constant_bytes, 99);
    assert_int_equal(rig_run(&r, NULL, 1).bytes_copied, 4);
    rig_close(&r, &backend, 1);
}

static void a_view_or_an_import_keeps_its_base_alive(void **state) {
    (void)state;
    fake_backend backends[] = {{.id = "a", .factories = {sharing_factory("A")}},
                               {.id = "b", .factories = {sharing_factory("B")}, .alignment = 16}};
    rig r = rig_open(backends, 2);
    size_t view = add_view(&r, "a", rig_compute(&r, "a", rig_input(&r, 4), 100), 65, 8);
    rig_output(&r, rig_compute(&r, "b", view, 4), 4);
    assert_profile(&r, zero_copy, "1:[0,4)100");
    assert_int_equal(rig_run(&r, NULL, 1).bytes_imported, 4 + 8 + 4);
    rig_close(&r, backends, 2);
}

static void a_concatenation_holds_the_inputs_that_can_move(void **state) {
    (void)state;
    fake_backend backend = {.id = "a", .factories = {sharing_factory("A")}};
    backend.factories[0].padded_operations = (const char *const[]){"conv", NULL};
    rig r = rig_open(&backend, 1);
    size_t input = rig_input(&r, 1);
    size_t inner =
        add_concat(&r, rig_compute(&r, "a", input, 3), rig_compute(&r, "a", input, 6), 9);
    size_t outer = add_concat(&r, input, inner, 10);
    rig_output(&r, outer, 10);
    assert_profile(&r, (berth_network_options){0}, "0:[0,5)4 4:[1,6)12");
    assert_profile(&r, zero_copy, "");
    assert_int_equal(rig_run(&r, NULL, 1).bytes_copied, 1);

    berth_layer part = {.backend_id = "a", .output_sizes = (uint64_t[]){100}, .operation = "conv"};
    size_t padded = rig_add(&r, part);
    part.operation = NULL;
    part.element_size = 8;
    rig_output(&r, add_concat(&r, padded, rig_add(&r, part), 200), 200);
    assert_ok(rig_load(&r, zero_copy));
    assert_int_equal(rig_run(&r, NULL, 2).bytes_copied, 1 + 200);
    rig_close(&r, &backend, 1);
}

static void a_backend_may_keep_its_own_memory(void **state) {
    (void)state;
    fake_backend backends[] = {{.id = "a"},
                               {.id = "own", .lacks = BERTH_BACKEND_EXTERNALLY_MANAGED},
                               {.id = "slow", .lacks = BERTH_BACKEND_ASYNC}};
    rig r = rig_open(backends, 3);
    rig_output(&r, rig_compute(&r, "own", rig_compute(&r, "a", rig_input(&r, 4), 8), 17), 17);
    assert_profile(&r, (berth_network_options){0}, "0:[0,2)4 1:[1,3)8");
    assert_int_equal(berth_network_describe(r.network)->unplanned_bytes, 8 + 17);
    rig_run(&r, NULL, 1);
    assert_int_equal(backends[1].memory.live_blocks, 2);
    assert_fails(rig_load(&r, (berth_network_options){.async = true}), BERTH_UNSUPPORTED,
                 "'own' is not externally managed");
    rig_close(&r, backends, 3);

    r = rig_open(backends, 3);
    rig_constant(&r, "slow", 1);
    assert_fails(rig_load(&r, (berth_network_options){.async = true}), BERTH_UNSUPPORTED,
                 "'slow' cannot run an async network");
    rig_close(&r, backends, 3);
}

static void layers_run_by_depth_or_as_added(void **state) {
    (void)state;
    fake_backend backend = {.id = "a"};
    rig r = rig_open(&backend, 1);
    rig_output(&r, rig_compute(&r, "a", rig_input(&r, 4), 4), 4);
    rig_compute(&r, "a", rig_input(&r, 8), 8);
    assert_profile(&r, (berth_network_options){0}, "0:[0,3)4 3:[3,4)8 2:[1,4)8 1:[2,5)4");
    assert_profile(&r, (berth_network_options){.keep_order = true},
                   "0:[0,2)4 1:[1,3)4 3:[4,5)8 2:[3,5)8");
    rig_close(&r, &backend, 1);
}

static void assert_layer_refused(rig *r, berth_layer layer, const char *message) {
    layer.struct_size = sizeof layer;
    layer.name = "bad";
    assert_fails(berth_graph_add(r->graph, &layer, NULL, &test_error), BERTH_INVALID_ARGUMENT,
                 message);
}

static void bad_layers_are_refused(void **state) {
    (void)state;
    rig r = rig_open(NULL, 0);
    const berth_layer good = {.backend_id = "a",
                              .inputs = (size_t[]){rig_input(&r, 8), 1},
                              .input_count = 1,
                              .output_sizes = (uint64_t[]){9},
                              .output_count = 1};
    for (berth_layer_kind kind = 0; kind <= BERTH_LAYER_IMPORT; ++kind) {
        assert_layer_refused(&r, (berth_layer){.kind = kind}, "layer 'bad': it");
        berth_layer layer = good;
        layer.kind = kind;
        if (kind != BERTH_LAYER_COMPUTE) {
            assert_layer_refused(&r, layer, kind == BERTH_LAYER_VIEW ? "inside" : "layer 'bad'");
        }
    }
    berth_layer layers[] = {good, good, good, good, good, good};
    layers[0].backend_id = NULL;
    layers[1].backend_id = "";
    layers[2].input_count = 2;
    layers[3].element_size = 3;
    layers[4].inputs = NULL;
    layers[5].output_sizes = NULL;
    const char *const messages[] = {"no backend",   "no backend", "not in the graph",
                                    "power of two", "NULL",       "NULL"};
    for (size_t i = 0; i < BERTH_COUNT_OF(layers); ++i) {
        assert_layer_refused(&r, layers[i], messages[i]);
    }
    berth_layer again = {.struct_size = sizeof again,
                         .kind = BERTH_LAYER_INPUT,
                         .output_sizes = good.output_sizes,
                         .output_count = 1};
    assert_fails(berth_graph_add(r.graph, &again, NULL, &test_error), BERTH_ALREADY_EXISTS,
                 "input 0");
    assert_int_equal(rig_input(&r, 1), 1);
    rig_close(&r, NULL, 0);
}

static void assert_load_refused(berth_layer layer, berth_status status, const char *message) {
    fake_backend backend = {.id = "a"};
    rig r = rig_open(&backend, 1);
    rig_add(&r, layer);
    assert_fails(rig_load(&r, zero_copy), status, message);
    assert_fails(rig_load(&r, (berth_network_options){.output_source = 3}), BERTH_INVALID_ARGUMENT,
                 "source for the outputs");
    rig_close(&r, &backend, 1);
}

static void graphs_that_cannot_be_served_are_refused(void **state) {
    (void)state;
    berth_layer layer = {.name = "fc", .backend_id = "npu", .output_sizes = (uint64_t[]){8}};
    assert_load_refused(layer, BERTH_NOT_FOUND, "layer 'fc': no backend 'npu'");
    layer.backend_id = "a";
    layer.element_size = 512;
    assert_load_refused(layer, BERTH_UNSUPPORTED, "alignment 512");
    layer.element_size = 0;
    layer.output_sizes = (uint64_t[]){UINT64_MAX};
    assert_load_refused(layer, BERTH_OVERFLOW, "64 bits");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(arm_nn_profile_table),
        leak_checked_test(constants_unread_outputs_and_shared_outputs),
        leak_checked_test(a_view_or_an_import_keeps_its_base_alive),
        leak_checked_test(a_concatenation_holds_the_inputs_that_can_move),
        leak_checked_test(a_backend_may_keep_its_own_memory),
        leak_checked_test(layers_run_by_depth_or_as_added),
        leak_checked_test(bad_layers_are_refused),
        leak_checked_test(graphs_that_cannot_be_served_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
