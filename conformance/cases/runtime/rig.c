#include "cases/runtime/rig.h"

GROUP(runtime, .kinds = TARGET_BACKEND | TARGET_ALLOCATOR, .setup = set_up_rig,
      .teardown = tear_down_rig, .checks_leaks = true);

void set_up_rig(void *fixture) {
    rig *t = fixture;
    t->backend = own_backend(case_open_backend());
    t->raw = berth_backend_unwrap(t->backend);
    t->info = berth_backend_describe(t->backend);
    berth_allocator *allocator = NULL;
    case_require_started(case_try_open_default_allocator(t->backend, &allocator));
    attach_allocator(&t->memory, own_allocator(allocator));
    if (t->memory.info.host_access == BERTH_ACCESS_NONE) {
        case_skip("its memory is protected, so the host can neither feed a graph nor check it");
    }
    t->host = open_host_allocator();

    berth_backend *host = NULL;
    REQUIRE_OK(berth_backend_open(berth_backend_reference_ops(), NULL, &host, &case_error));
    own_backend(host);
    REQUIRE_OK(berth_registry_create(&t->registry, &case_error));
    own_registry(t->registry);
    REQUIRE_OK(berth_registry_register_backend(t->registry, TARGET_ID, t->backend, &case_error));
    REQUIRE_OK(berth_registry_register_backend(t->registry, HOST_ID, host, &case_error));
}

// A substitute may need what was owned after the registry, so the registry lets go of it first.
void tear_down_rig(void *fixture) {
    rig *t = fixture;
    stop_runtime(t);
    berth_registry_deregister(t->registry, TARGET_ID);
    disown_since(0);
}

void substitute_backend(rig *t, berth_backend *backend) {
    stop_runtime(t);
    berth_registry_deregister(t->registry, TARGET_ID);
    REQUIRE_OK(berth_registry_register_backend(t->registry, TARGET_ID, backend, &case_error));
}

void needs_capability(const rig *t, berth_backend_capability capability, const char *name) {
    if (!(t->info->capabilities & capability)) {
        case_skip("it does not declare %s", name);
    }
}

void needs_concurrency(const rig *t) {
    needs_capability(t, BERTH_BACKEND_ASYNC, "async execution");
    needs_capability(t, BERTH_BACKEND_EXTERNALLY_MANAGED, "externally managed memory");
}

void needs_execute(const rig *t) {
    if (!t->raw.ops->execute) {
        case_skip("it does not execute layers: the host does that for it");
    }
}

void needs_own_queue(const rig *t) {
    needs_execute(t);
    if (!t->raw.ops->default_allocator) {
        case_skip("it has no allocator of its own, to know of its queue");
    }
}

void stop_runtime(rig *t) {
    berth_runtime_destroy(t->runtime);
    t->runtime = NULL;
}

bool start_runtime(rig *t, choices chosen) {
    if (!chosen.planner && (t->info->capabilities & BERTH_BACKEND_MULTI_AXIS)) {
        chosen.planner = "best-fit";
    }
    berth_runtime_options options = {
        .struct_size = sizeof options,
        .allocators = &(berth_allocator_choice){TARGET_ID, chosen.allocator},
        .allocator_count = chosen.allocator != NULL,
        .planners = &(berth_planner_choice){TARGET_ID, NULL, chosen.planner},
        .planner_count = chosen.planner != NULL,
        .protected_mode = chosen.protected_mode,
    };
    stop_runtime(t);
    REQUIRE_OK(berth_runtime_create(t->registry, &options, &t->runtime, &case_error));
    return berth_runtime_check_backend(t->runtime, TARGET_ID, &case_error) == BERTH_OK;
}

berth_network *load_with(rig *t, const sketch *drawn, berth_network_options options) {
    EXPECT(t->runtime || start_runtime(t, (choices){0}), "the backend did not start: %s",
           case_error.message);
    options.struct_size = sizeof options;
    berth_network *network = NULL;
    REQUIRE_OK(berth_network_load(t->runtime, drawn->graph, &options, &network, &case_error));
    return own_network(network);
}

berth_network *load(rig *t, const sketch *drawn) {
    return load_with(t, drawn, (berth_network_options){0});
}

berth_working_memory *new_working_memory(berth_network *network) {
    berth_working_memory *working_memory = NULL;
    REQUIRE_OK(berth_working_memory_create(network, &working_memory, &case_error));
    return own_working_memory(working_memory);
}

berth_run_report expect_request(berth_network *network, berth_working_memory *working_memory,
                                berth_run_request asked, const ports *given) {
    berth_run_report report = {.struct_size = sizeof report};
    REQUIRE_OK(berth_network_run(network, working_memory, &asked, &report, &case_error));
    expect_checksum(&report, given);
    return report;
}

berth_run_report expect_run(berth_network *network, const sketch *drawn, const ports *given) {
    return expect_request(network, NULL, request_for(drawn, given), given);
}

void expect_graph_runs(rig *t, const sketch *drawn) {
    size_t mark = holdings_mark();
    berth_network *network = load(t, drawn);
    ports given = new_ports(drawn, t->host, 1);
    expect_run(network, drawn, &given);
    refill_ports(drawn, &given);
    expect_run(network, drawn, &given);
    disown_since(mark);
}

void queue_layer(const rig *t, uint64_t seed, const berth_memory *input,
                 const berth_memory *output) {
    berth_block blocks[] = {*berth_memory_block(input), *berth_memory_block(output)};
    berth_kernel_work work = {sizeof work, seed, &blocks[0], 1, &blocks[1], 1};
    REQUIRE_OK(t->raw.ops->execute(t->raw.self, &work, &case_error));
    // The description was only lent. Volatile, or the compiler would leave out the dead stores.
    volatile berth_kernel_work *lent_work = &work;
    volatile berth_block *lent_blocks = blocks;
    lent_work->seed = ~seed;
    lent_blocks[0].size = lent_blocks[1].size = 0;
}

void wait_for_backend(const rig *t) {
    REQUIRE_OK(t->raw.ops->wait(t->raw.self, &case_error));
}

uint8_t *layer_result(uint64_t seed, const uint8_t *input, uint64_t input_size, uint64_t size) {
    uint8_t *result = case_scratch((size_t)size, 1);
    uint64_t state = berth_kernel_absorb(seed, berth_kernel_digest(input, (size_t)input_size, 0));
    berth_kernel_fill(result, (size_t)size, 0, berth_kernel_key(state, 0));
    return result;
}

uint8_t *pattern_result(uint64_t seed, uint64_t pattern, uint64_t input_size, uint64_t size) {
    uint8_t *input = case_scratch((size_t)input_size, 1);
    pattern_bytes(pattern, 0, input, (size_t)input_size);
    return layer_result(seed, input, input_size, size);
}
