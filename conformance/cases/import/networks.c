// The caller's memory as the inputs and outputs of a network.
#include "cases/import/fixture.h"

enum { SIZE = 1000 };

typedef enum direction { INPUTS = 1, OUTPUTS = 2, BOTH = 3 } direction;

// A network that imports the lender's memory in every run.
static berth_network *load_importing(import_fixture *t, const sketch *drawn, direction imported) {
    berth_memory_source source = berth_allocator_describe(t->lender)->source;
    return load_with(&t->rig, drawn,
                     (berth_network_options){
                         .input_source = imported & INPUTS ? source : BERTH_SOURCE_UNDEFINED,
                         .output_source = imported & OUTPUTS ? source : BERTH_SOURCE_UNDEFINED});
}

static ports lend_ports(const import_fixture *t, const sketch *drawn) {
    return new_ports(drawn, t->lender, t->alignment);
}

// The ids of a network's one input and one output, imported ahead of its runs.
typedef struct import_ids {
    size_t input;
    size_t output;
} import_ids;

static import_ids import_ahead(const import_fixture *t, berth_network *network,
                               const ports *given) {
    needs_capability(&t->rig, BERTH_BACKEND_PRE_IMPORT, "importing ahead of a run");
    import_ids ids = {0};
    REQUIRE_OK(berth_network_import_input(network, given->inputs[0], &ids.input, &case_error));
    REQUIRE_OK(berth_network_import_output(network, given->outputs[0], &ids.output, &case_error));
    return ids;
}

static void clear(berth_network *network, import_ids ids) {
    REQUIRE_OK(berth_network_clear_input(network, ids.input, &case_error));
    REQUIRE_OK(berth_network_clear_output(network, ids.output, &case_error));
}

static berth_run_request request_by_id(const import_ids *ids) {
    return (berth_run_request){.struct_size = sizeof(berth_run_request),
                               .imported_inputs = &ids->input,
                               .imported_input_count = 1,
                               .imported_outputs = &ids->output,
                               .imported_output_count = 1,
                               .checksum = true};
}

static void expect_traffic(berth_run_report report, uint64_t imported, uint64_t copied) {
    EXPECT(report.bytes_imported == imported && report.bytes_copied == copied,
           "the run imported %" PRIu64 " bytes and copied %" PRIu64 "; it should import %" PRIu64
           " and copy %" PRIu64,
           report.bytes_imported, report.bytes_copied, imported, copied);
}

LENDER_CASE(zero_copy__inputs, "IMP-1") {
    sketch drawn = chain_sketch(SIZE);
    ports given = lend_ports(t, &drawn);
    expect_traffic(expect_run(load_importing(t, &drawn, INPUTS), &drawn, &given), SIZE, SIZE);
}

static void expect_outputs_imported(import_fixture *t) {
    sketch drawn = chain_sketch(SIZE);
    ports given = lend_ports(t, &drawn);
    expect_traffic(expect_run(load_importing(t, &drawn, OUTPUTS), &drawn, &given), SIZE, SIZE);
}

// A factory that exports nothing has its outputs copied.
CASE(import, zero_copy__outputs, "IMP-1") {
    uint32_t sources = 0;
    for (const berth_factory *const *factory = t->rig.info->factories; *factory; ++factory) {
        sources |= (*factory)->export_sources ? (*factory)->import_sources : 0;
    }
    if (!for_each_lender_of(t, sources, expect_outputs_imported)) {
        case_skip("no factory that exports imports its own kind of memory or the host's");
    }
}

LENDER_CASE(zero_copy__ahead_of_the_run, "IMP-1") {
    sketch drawn = chain_sketch(SIZE);
    ports given = lend_ports(t, &drawn);
    berth_network *network = load(&t->rig, &drawn);
    import_ids ids = import_ahead(t, network, &given);
    expect_traffic(expect_request(network, NULL, request_by_id(&ids), &given), 2 * SIZE, 0);
}

// Whether each edge is imported or copied is the backend's choice; the result is not.
CASE(import, shares__edges_with_another_backend, "IMP-2") {
    sketch drawn = new_sketch();
    drawn.backend_id = HOST_ID;
    size_t tensor = add_unary(&drawn, add_input(&drawn, SIZE), SIZE);
    for (int layer = 1; layer <= 4; ++layer) {
        size_t slice = add_view(&drawn, tensor, 130, 700);
        drawn.backend_id = layer % 2 ? TARGET_ID : HOST_ID;
        tensor = add_binary(&drawn, tensor, slice, SIZE);
    }
    add_output(&drawn, tensor);
    berth_network *network = load_importing(t, &drawn, BOTH);
    ports given = new_ports(&drawn, t->rig.host, 1);
    for (int run = 0; run < 2; ++run) {
        expect_run(network, &drawn, &given);
        refill_ports(&drawn, &given);
    }
}

LENDER_CASE(shares__nothing_beside_an_output, "IMP-2") {
    sketch drawn = chain_sketch(SIZE + 1);
    ports given = lend_ports(t, &drawn);
    uint64_t margin = berth_max(t->alignment, 64);
    berth_memory *whole = lend(t, margin + SIZE + 1 + margin, 1);
    given.outputs[0].memory = part_of(whole, margin, SIZE + 1);
    expect_run(load_importing(t, &drawn, BOTH), &drawn, &given);
    expect_filled(part_of(whole, 0, margin), 1, "the bytes before an imported output");
    expect_filled_from(part_of(whole, margin + SIZE + 1, margin), 1, margin + SIZE + 1,
                       "the bytes after an imported output");
}

LENDER_CASE(refuses__unfit_bindings_and_goes_on, "IMP-3") {
    sketch drawn = new_sketch();
    drawn.element_size = usable_alignment(&t->rig.memory, 4);
    add_output(&drawn, add_unary(&drawn, add_input(&drawn, SIZE), SIZE));
    uint64_t alignment = berth_max(t->alignment, drawn.element_size);
    ports given = new_ports(&drawn, t->lender, alignment);
    berth_network *network = load_importing(t, &drawn, INPUTS);
    berth_memory *roomy = new_memory(t->lender, SIZE + alignment, alignment);
    berth_memory *unfit[] = {part_of(roomy, 0, SIZE - 1), part_of(roomy, alignment / 2, SIZE)};
    for (size_t i = 0; i < (alignment > 1 ? 2 : 1); ++i) {
        berth_run_request asked = request_for(&drawn, &given);
        asked.inputs = &(berth_binding){0, unfit[i]};
        EXPECT_STATUS(berth_network_run(network, NULL, &asked, NULL, &case_error),
                      BERTH_INVALID_ARGUMENT);
    }
    expect_run(network, &drawn, &given);
}

LENDER_CASE(ownership__inputs_are_only_read, "IMP-4") {
    sketch drawn = mixed_sketch();
    ports given = lend_ports(t, &drawn);
    expect_run(load_importing(t, &drawn, BOTH), &drawn, &given);
    expect_filled(given.inputs[0].memory, given.pattern, "an imported input, after the run");
}

LENDER_CASE(ownership__buffers_outlive_the_network, "IMP-4") {
    sketch drawn = chain_sketch(SIZE);
    ports given = lend_ports(t, &drawn);
    berth_network *network = load(&t->rig, &drawn);
    import_ids ids = import_ahead(t, network, &given);
    expect_request(network, NULL, request_by_id(&ids), &given);
    fill_memory(given.outputs[0].memory, 1);
    disown(network);
    (void)lend_ports(t, &drawn);
    expect_filled(given.inputs[0].memory, given.pattern,
                  "an input, after its network was released");
    expect_filled(given.outputs[0].memory, 1, "an output, after its network was released");
}

typedef struct workload {
    import_fixture *t;
    sketch drawn;
    ports given;
} workload;

static void importing_scenario(void *context) {
    workload *work = context;
    berth_memory_source source = berth_allocator_describe(work->t->lender)->source;
    berth_network_options options = {
        .struct_size = sizeof options, .input_source = source, .output_source = source};
    berth_network *network = NULL;
    import_ids ids = {0};
    berth_run_request asked = request_for(&work->drawn, &work->given);
    berth_run_report report = {.struct_size = sizeof report};
    PERSIST(berth_network_load(work->t->rig.runtime, work->drawn.graph, &options, &network,
                               &case_error));
    own_network(network);
    if (work->t->rig.info->capabilities & BERTH_BACKEND_PRE_IMPORT) {
        PERSIST(
            berth_network_import_input(network, work->given.inputs[0], &ids.input, &case_error));
        asked.input_count = 0;
        asked.imported_inputs = &ids.input;
        asked.imported_input_count = 1;
    }
    PERSIST(berth_network_run(network, NULL, &asked, &report, &case_error));
    disown(network);
    end_failures();
    expect_checksum(&report, &work->given);
    expect_filled(work->given.inputs[0].memory, work->given.pattern, "the caller's input");
}

static workload small_workload(import_fixture *t) {
    (void)start_runtime(&t->rig, (choices){0});
    workload work = {.t = t, .drawn = chain_sketch(64)};
    work.given = lend_ports(t, &work.drawn);
    return work;
}

LENDER_CASE(failure__host_allocations, "IMP-5") {
    workload work = small_workload(t);
    fail_each_host_allocation(importing_scenario, &work, t->rig.memory.allocator);
}

LENDER_CASE(failure__backend_allocations, "IMP-5") {
    substitute_backend(&t->rig, probe_backend(t->rig.backend, t->rig.memory.allocator));
    workload work = small_workload(t);
    fail_each_probed_allocation(importing_scenario, &work);
    substitute_backend(&t->rig, t->rig.backend);
}

// Runs on one set of buffers and then on another, which must leave the first alone.
static void expect_rebinding(import_fixture *t, const sketch *drawn) {
    berth_network *network = load_importing(t, drawn, BOTH);
    ports first = lend_ports(t, drawn);
    ports second = lend_ports(t, drawn);
    expect_run(network, drawn, &first);
    fill_memory(first.outputs[0].memory, 1);
    case_doing("running again, on other buffers");
    expect_run(network, drawn, &second);
    expect_filled(first.outputs[0].memory, 1, "the earlier output, after another was bound");
}

LENDER_CASE(rebind__each_run_uses_its_own_buffers, "IMP-6") {
    sketch drawn = chain_sketch(SIZE);
    expect_rebinding(t, &drawn);
}

LENDER_CASE(rebind__views_follow_their_input, "IMP-6") {
    sketch drawn = new_sketch();
    size_t input = add_input(&drawn, SIZE);
    add_output(&drawn, add_binary(&drawn, add_view(&drawn, input, 0, SIZE),
                                  add_view(&drawn, input, 192, 500), SIZE));
    expect_rebinding(t, &drawn);
}

LENDER_CASE(rebind__input_that_is_an_output, "IMP-6") {
    sketch drawn = new_sketch();
    size_t input = add_input(&drawn, SIZE);
    add_output(&drawn, input);
    add_output(&drawn, add_unary(&drawn, input, SIZE));
    expect_rebinding(t, &drawn);
}

LENDER_CASE(rebind__parts_follow_their_output, "IMP-6") {
    sketch drawn = new_sketch();
    size_t input = add_input(&drawn, SIZE);
    size_t left = add_unary(&drawn, input, 320);
    add_output(&drawn, add_concat(&drawn, left, add_unary(&drawn, input, 500)));
    expect_rebinding(t, &drawn);
}

LENDER_CASE(rebind__imports_take_turns_and_are_cleared, "IMP-6") {
    sketch drawn = chain_sketch(SIZE);
    berth_network *network = load(&t->rig, &drawn);
    ports given[] = {lend_ports(t, &drawn), lend_ports(t, &drawn)};
    import_ids ids[] = {import_ahead(t, network, &given[0]), import_ahead(t, network, &given[1])};
    for (size_t turn = 0; turn < 4; ++turn) {
        refill_ports(&drawn, &given[turn % 2]);
        expect_request(network, NULL, request_by_id(&ids[turn % 2]), &given[turn % 2]);
    }
    clear(network, ids[1]);
    berth_run_request cleared = request_by_id(&ids[1]);
    EXPECT_STATUS(berth_network_run(network, NULL, &cleared, NULL, &case_error), BERTH_NOT_FOUND);
    refill_ports(&drawn, &given[0]);
    expect_request(network, NULL, request_by_id(&ids[0]), &given[0]);
    expect_run(network, &drawn, &given[1]);
}

// The allocator is likely to give the same address or descriptor again, for other memory.
LENDER_CASE(rebind__new_memory_at_an_old_address, "IMP-6") {
    sketch drawn = chain_sketch(SIZE);
    berth_network *network = load_importing(t, &drawn, BOTH);
    for (int round = 0; round < 4; ++round) {
        size_t mark = holdings_mark();
        ports given = lend_ports(t, &drawn);
        expect_run(network, &drawn, &given);
        disown_since(mark);
    }
}

LENDER_CASE(coherence__owner_rewrites_between_runs, "IMP-7") {
    sketch drawn = mixed_sketch();
    berth_network *network = load(&t->rig, &drawn);
    ports given = lend_ports(t, &drawn);
    import_ids ids = import_ahead(t, network, &given);
    for (int run = 0; run < 3; ++run) {
        expect_request(network, NULL, request_by_id(&ids), &given);
        refill_ports(&drawn, &given);
    }
}

enum { THREADS = 3 };

typedef struct shared_input {
    berth_network *network;
    berth_working_memory *working_memories[THREADS];
    import_ids ids[THREADS];
    ports given;
} shared_input;

static void run_on_shared_input(void *context, size_t index) {
    const shared_input *runs = context;
    for (uint64_t round = 0; round < case_scale(20, 500); ++round) {
        expect_request(runs->network, runs->working_memories[index],
                       request_by_id(&runs->ids[index]), &runs->given);
    }
}

LENDER_CASE(shares__one_input_between_threads, "IMP-2") {
    needs_concurrency(&t->rig);
    case_needs(FEATURE_THREADS, true);
    sketch drawn = chain_sketch(SIZE);
    shared_input runs = {.given = lend_ports(t, &drawn)};
    runs.network = load_with(&t->rig, &drawn, (berth_network_options){.async = true});
    for (size_t i = 0; i < THREADS; ++i) {
        runs.given.outputs[0].memory = lend(t, SIZE, 1);
        runs.ids[i] = import_ahead(t, runs.network, &runs.given);
        runs.ids[i].input = runs.ids[0].input;
        runs.working_memories[i] = new_working_memory(runs.network);
    }
    case_run_threads(THREADS, run_on_shared_input, &runs);
}
