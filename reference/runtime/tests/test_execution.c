// Whole runs: random graphs, what the checksum can see, working memories, and failures.
#include "runtime/tests/rig.h"

static const char *const backend_ids[] = {"direct", "mapped", "copied", "own", "legacy", "picky"};
enum { BACKEND_COUNT = BERTH_COUNT_OF(backend_ids) };

static rig open_mixed(fake_backend backends[BACKEND_COUNT]) {
    const fake_backend kinds[BACKEND_COUNT] = {
        {.factories = {sharing_factory("D")}, .alignment = 16},
        {.memory.access = BERTH_ACCESS_MAP, .factories = {sharing_factory("M")}, .alignment = 64},
        {.memory.access = BERTH_ACCESS_COPY,
         .factories = {sharing_factory("C")},
         .preferences = {"C", "M"},
         .host_executes = true},
        {.factories = {sharing_factory("O")}, .lacks = BERTH_BACKEND_EXTERNALLY_MANAGED},
        {.memory.access = BERTH_ACCESS_MAP, .host_executes = true},
        {.factories = {{.id = "P", .capabilities = BERTH_FACTORY_MAP}}, .refuses_imports = true},
    };
    for (size_t i = 0; i < BACKEND_COUNT; ++i) {
        backends[i] = kinds[i];
        backends[i].id = backend_ids[i];
    }
    return rig_open(backends, BACKEND_COUNT);
}

static void random_graphs_give_the_right_checksum(void **state) {
    (void)state;
    const char *const planners[] = {"single-axis", "wic", "first-fit", "best-fit"};
    uint64_t bytes_imported = 0;
    for (uint64_t seed = 0; seed < 200; ++seed) {
        fake_backend backends[BACKEND_COUNT];
        berth_planner_choice choices[BACKEND_COUNT];
        rig r = open_mixed(backends);
        for (size_t i = 0; i < BACKEND_COUNT; ++i) {
            choices[i] = (berth_planner_choice){backend_ids[i], NULL, planners[(seed + i) % 4]};
        }
        assert_ok(rig_start(
            &r, (berth_runtime_options){.planners = choices, .planner_count = BACKEND_COUNT}));
        rig_add_random_graph(&r, backend_ids, 1 + seed % BACKEND_COUNT, seed);
        for (unsigned mode = 0; mode < 4; ++mode) {
            assert_ok(rig_load(&r, (berth_network_options){.input_source = mode & 1,
                                                           .output_source = mode >> 1,
                                                           .keep_order = seed % 5 == 0}));
            rig_run(&r, NULL, seed);
            bytes_imported += rig_run(&r, NULL, ~seed).bytes_imported;
        }
        rig_close(&r, backends, BACKEND_COUNT);
    }
    assert_true(bytes_imported > 0);
}

static void the_reference_backend_serves_any_allocator(void **state) {
    (void)state;
    const uint64_t large = 600001; // several chunks, and a short last word
    for (berth_host_access access = BERTH_ACCESS_DIRECT; access < BERTH_ACCESS_NONE; ++access) {
        fake_memory base = {.access = access};
        berth_open_options options = {.struct_size = sizeof options,
                                      .base = fake_memory_open(&base)};
        berth_backend *backend = NULL;
        assert_ok(
            berth_backend_open(berth_backend_reference_ops(), &options, &backend, &test_error));
        rig r = rig_open(NULL, 0);
        rig_register(&r, "x", backend);
        rig_output(&r, rig_compute(&r, "x", rig_input(&r, large), large), large);
        assert_ok(rig_load(&r, zero_copy));
        assert_int_equal(rig_run(&r, NULL, 1).bytes_copied, access ? 2 * large : 0);
        berth_allocator_release(r.caller);
        r.caller = options.base;
        rig_run(&r, NULL, 2);
        rig_close(&r, NULL, 0);
        assert_int_equal(base.live_blocks, 0);
    }
}

// The digest of a layer's output, when that lies `output_offset` bytes from its input.
static uint64_t digest_with_output_at(size_t output_offset, size_t flipped_byte) {
    unsigned char bytes[64] = {0};
    bytes[flipped_byte] = 1;
    berth_block input = berth_block_from_host(bytes, 13, 1);
    berth_block output = berth_block_from_host(bytes + output_offset, 13, 1);
    berth_kernel_run(&(berth_kernel_work){sizeof(berth_kernel_work), 7, &input, 1, &output, 1});
    return berth_kernel_digest(output.host, 13, 0);
}

static void one_shared_or_changed_byte_changes_the_result(void **state) {
    (void)state;
    uint64_t sound = digest_with_output_at(32, 63);
    assert_int_equal(digest_with_output_at(13, 63), sound);
    for (size_t i = 0; i < 13; ++i) {
        assert_int_not_equal(digest_with_output_at(i, 63), sound);
        assert_int_not_equal(digest_with_output_at(32, i), sound);
    }
}

// Every region is the start of its block, as if an offset had been lost.
static berth_status lose_offset(void *self, const berth_block *block, uint64_t offset,
                                uint64_t size, berth_block *out_region, berth_error *error) {
    (void)self, (void)offset, (void)error;
    *out_region = *block;
    out_region->size = size;
    return BERTH_OK;
}

static void a_lost_offset_changes_the_checksum(void **state) {
    (void)state;
    fake_backend backend = {.id = "a"};
    berth_allocator_ops faulty = fake_memory_ops;
    faulty.region = lose_offset;
    berth_open_options options = {.struct_size = sizeof options, .user_data = &backend.memory};
    berth_allocator_choice choice = {"a", NULL};
    assert_ok(berth_allocator_open(&faulty, &options, &choice.allocator, &test_error));
    rig r = rig_open(&backend, 1);
    assert_ok(
        rig_start(&r, (berth_runtime_options){.allocators = &choice,
                                              .allocator_count = 1,
                                              .planners = &(berth_planner_choice){"a", NULL, "wic"},
                                              .planner_count = 1}));
    berth_allocator_release(choice.allocator);
    rig_output(&r, rig_compute(&r, "a", rig_input(&r, 8), 8), 8);
    assert_ok(rig_load(&r, (berth_network_options){0}));
    rig_bind(&r, 1);
    berth_run_request request = rig_request(&r);
    berth_run_report report = {.struct_size = sizeof report};
    assert_ok(berth_network_run(r.network, NULL, &request, &report, &test_error));
    assert_int_not_equal(report.checksum, rig_expected(&r));
    rig_close(&r, &backend, 1);
}

static void a_working_memory_has_a_life_of_its_own(void **state) {
    (void)state;
    fake_backend backend = {.id = "a"};
    berth_working_memory *memory = NULL;
    berth_error *e = &test_error;
    rig r = rig_open(&backend, 1);
    rig_output(&r, rig_compute(&r, "a", rig_input(&r, 8), 8), 8);
    assert_ok(rig_load(&r, (berth_network_options){.async = true}));
    assert_fails(berth_network_run(r.network, NULL, NULL, NULL, e), BERTH_INVALID_ARGUMENT,
                 "needs");
    assert_ok(berth_working_memory_create(r.network, &memory, e));
    berth_working_memory_deallocate(memory);
    assert_int_equal(backend.memory.allocations, 0);
    assert_ok(berth_working_memory_allocate(memory, e));
    assert_ok(berth_working_memory_allocate(memory, e));
    // Two copies, one layer and one wait.
    assert_int_equal(rig_run(&r, memory, 1).backend_calls, 4);
    assert_int_equal(backend.memory.allocations, 2);
    berth_working_memory_deallocate(memory);
    assert_int_equal(backend.memory.live_blocks, 0);
    rig_run(&r, memory, 2);
    assert_fails(berth_network_run(r.network, memory, NULL, &(berth_run_report){0}, e),
                 BERTH_INVALID_ARGUMENT, "struct_size");

    assert_ok(rig_load(&r, (berth_network_options){0}));
    assert_fails(berth_network_run(r.network, memory, NULL, NULL, e), BERTH_INVALID_ARGUMENT,
                 "another network's");
    berth_working_memory_destroy(memory);
    assert_fails(berth_working_memory_create(r.network, &memory, e), BERTH_WRONG_STATE, "async");
    rig_close(&r, &backend, 1);
}

static void evaluating_needs_each_input_once(void **state) {
    (void)state;
    fake_backend backend = {.id = "a"};
    rig r = rig_open(&backend, 1);
    assert_ok(rig_load(&r, zero_copy));
    assert_int_equal(rig_run(&r, NULL, 1).checksum, 0);
    rig_output(&r, rig_input(&r, 8), 8);
    assert_ok(rig_load(&r, zero_copy));
    rig_run(&r, NULL, 1);
    const berth_binding twice[] = {r.inputs.bindings[0], r.inputs.bindings[0]};
    uint64_t checksum = 0;
    assert_fails(berth_graph_evaluate(r.graph, twice, 2, &checksum, &test_error),
                 BERTH_INVALID_ARGUMENT, "twice");
    assert_fails(berth_graph_evaluate(r.graph, NULL, 0, &checksum, &test_error),
                 BERTH_INVALID_ARGUMENT, "not given");
    rig_close(&r, &backend, 1);
}

// A chain through every kind of layer and backend; "own" is left out of an async network.
static berth_status add_chain(berth_graph *graph, bool async) {
    const uint64_t sizes[] = {64, 128};
    const berth_layer chain[] = {
        {.kind = BERTH_LAYER_INPUT},
        {.kind = BERTH_LAYER_CONSTANT, .backend_id = "direct"},
        {.kind = BERTH_LAYER_CONCAT, .backend_id = "direct", .input_count = 2},
        {.kind = BERTH_LAYER_VIEW, .backend_id = "mapped", .input_count = 1, .view_offset = 33},
        {.backend_id = "copied", .input_count = 1},
        {.backend_id = async ? "legacy" : "own", .input_count = 1},
        {.backend_id = "picky", .input_count = 1},
        {.backend_id = "mapped", .input_count = 1, .operation = "conv"},
        {.kind = BERTH_LAYER_OUTPUT, .input_count = 1},
    };
    berth_status status = BERTH_OK;
    for (size_t i = 0; i < BERTH_COUNT_OF(chain); ++i) {
        berth_layer layer = chain[i];
        layer.struct_size = sizeof layer;
        layer.inputs = (size_t[]){i - 1, i - 2};
        layer.output_sizes = &sizes[layer.kind == BERTH_LAYER_CONCAT];
        layer.output_count = layer.kind != BERTH_LAYER_OUTPUT;
        retry_on_failure(status, berth_graph_add(graph, &layer, NULL, NULL));
    }
    return status;
}

typedef struct life_story {
    rig *r;
    berth_runtime_options runtime_options;
    berth_network_options network_options;
} life_story;

static berth_status run_twice(const life_story *story, berth_network *network, uint64_t expected) {
    berth_status status = BERTH_OK;
    berth_working_memory *memory = NULL;
    if (story->network_options.async) {
        retry_on_failure(status, berth_working_memory_create(network, &memory, NULL));
        retry_on_failure(status, berth_working_memory_allocate(memory, NULL));
    }
    berth_run_request request = rig_request(story->r);
    berth_run_report report = {.struct_size = sizeof report};
    retry_on_failure(status, berth_network_run(network, memory, &request, &report, NULL));
    assert_int_equal(report.checksum, expected);

    size_t id = SIZE_MAX;
    retry_on_failure(status, berth_network_import_input(network, request.inputs[0], &id, NULL));
    retry_on_failure(status, berth_network_import_output(network, request.outputs[0], &id, NULL));
    assert_int_equal(id, 0);
    request = (berth_run_request){sizeof request, NULL, 0, NULL, 0, &id, 1, &id, 1, true};
    retry_on_failure(status, berth_network_run(network, memory, &request, &report, NULL));
    assert_int_equal(report.checksum, expected);
    berth_working_memory_destroy(memory);
    return status;
}

static berth_status first_failure(berth_status first, berth_status second) {
    return first == BERTH_OK ? second : first;
}

static berth_status whole_life(void *argument) {
    const life_story *story = argument;
    berth_backend *backend = NULL;
    berth_graph *graph = NULL;
    berth_runtime *runtime = NULL;
    berth_network *network = NULL;
    uint64_t expected = 0;
    berth_status status = BERTH_OK;
    retry_on_failure(status,
                     berth_backend_open(berth_backend_reference_ops(), NULL, &backend, NULL));
    retry_on_failure(status, berth_graph_create(&graph, NULL));
    status = first_failure(status, add_chain(graph, story->network_options.async));
    retry_on_failure(status,
                     berth_graph_evaluate(graph, story->r->inputs.bindings, 1, &expected, NULL));
    retry_on_failure(
        status, berth_runtime_create(story->r->registry, &story->runtime_options, &runtime, NULL));
    retry_on_failure(status,
                     berth_network_load(runtime, graph, &story->network_options, &network, NULL));
    status = first_failure(status, run_twice(story, network, expected));
    berth_network_release(network);
    berth_runtime_destroy(runtime);
    berth_graph_destroy(graph);
    berth_backend_release(backend);
    return status;
}

static void every_failure_leaves_it_usable(void **state) {
    (void)state;
    fake_backend backends[BACKEND_COUNT];
    fake_backend stubborn = {.refuses_allocators = true};
    rig r = open_mixed(backends);
    rig_register(&r, "stubborn", fake_backend_open(&stubborn));
    rig_output(&r, rig_input(&r, 64), 64);
    rig_bind(&r, 1);
    const berth_allocator_choice allocators[] = {{"direct", r.caller}, {"stubborn", r.caller}};
    const berth_planner_choice planner = {"mapped", NULL, "wic"};
    life_story story = {
        &r, {sizeof(berth_runtime_options), allocators, 2, &planner, 1, false}, zero_copy};
    // The registry keeps the room that it grew, which a sweep would take for a leak.
    assert_ok(whole_life(&story));
    fake_fail_each_call(whole_life, &story);
    story.network_options = (berth_network_options){.struct_size = sizeof zero_copy, .async = true};
    fake_fail_each_call(whole_life, &story);
    rig_close(&r, backends, BACKEND_COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(random_graphs_give_the_right_checksum),
        leak_checked_test(the_reference_backend_serves_any_allocator),
        leak_checked_test(one_shared_or_changed_byte_changes_the_result),
        leak_checked_test(a_lost_offset_changes_the_checksum),
        leak_checked_test(a_working_memory_has_a_life_of_its_own),
        leak_checked_test(evaluating_needs_each_input_once),
        leak_checked_test(every_failure_leaves_it_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
