// The caller's memory at a network's inputs and outputs.
#include "runtime/tests/rig.h"

enum { SIZE = 16, END = -100 };

static size_t import_port(rig *r, bool input, size_t index) {
    size_t id = SIZE_MAX;
    assert_ok(
        input ? berth_network_import_input(r->network, r->inputs.bindings[index], &id, &test_error)
              : berth_network_import_output(r->network, r->outputs.bindings[index], &id,
                                            &test_error));
    return id;
}

// Runs with the listed bindings and import ids, each list ending in END, in place of the inputs or
// of the outputs. A run that succeeds must give the right checksum.
static berth_status run_with(rig *r, berth_working_memory *memory, bool input, const int *bound,
                             const int *imported) {
    const rig_ports *ports = input ? &r->inputs : &r->outputs;
    berth_binding bindings[4];
    size_t ids[4];
    size_t binding_count = 0;
    size_t id_count = 0;
    for (; *bound != END; ++bound) {
        bindings[binding_count++] = (berth_binding){*bound, ports->bindings[*bound == 1].memory};
    }
    for (; *imported != END; ++imported) {
        ids[id_count++] = (size_t)*imported;
    }
    berth_run_request request = rig_request(r);
    *(input ? &request.inputs : &request.outputs) = bindings;
    *(input ? &request.input_count : &request.output_count) = binding_count;
    *(input ? &request.imported_inputs : &request.imported_outputs) = ids;
    *(input ? &request.imported_input_count : &request.imported_output_count) = id_count;
    for (size_t i = 0; i < r->outputs.count; ++i) {
        assert_ok(berth_memory_write(r->outputs.bindings[i].memory, 0, "stale", 5, &test_error));
    }
    uint64_t expected = rig_expected(r);
    berth_run_report report = {.struct_size = sizeof report};
    berth_status status = berth_network_run(r->network, memory, &request, &report, &test_error);
    if (status == BERTH_OK) {
        assert_int_equal(report.checksum, expected);
        assert_int_equal(report.bytes_imported, id_count * SIZE);
    }
    return status;
}

#define LIST(...) ((const int[]){__VA_ARGS__, END})
#define NOTHING ((const int[]){END})

static void check_pre_import_table(rig *r, berth_working_memory *m, bool input) {
    berth_status (*clear)(berth_network *, size_t, berth_error *) =
        input ? berth_network_clear_input : berth_network_clear_output;
    const berth_status invalid = BERTH_INVALID_ARGUMENT;
    assert_int_equal(import_port(r, input, 0), 0);
    assert_ok(run_with(r, m, input, LIST(1), LIST(0)));
    assert_int_equal(import_port(r, input, 1), 1);
    assert_ok(run_with(r, m, input, LIST(0), LIST(1)));
    assert_ok(run_with(r, m, input, NOTHING, LIST(0, 1)));
    assert_fails(run_with(r, m, input, NOTHING, LIST(0, 0)), invalid, "put 0 is given twice");
    assert_fails(run_with(r, m, input, LIST(1), LIST(1)), invalid, "put 1 is given twice");
    assert_fails(run_with(r, m, input, LIST(1), LIST(10)), BERTH_NOT_FOUND, "10 is unknown");
    assert_fails(run_with(r, m, input, LIST(-2), LIST(1)), BERTH_NOT_FOUND, "put -2");
    assert_fails(run_with(r, m, input, LIST(-2), LIST(10)), BERTH_NOT_FOUND, "10 is unknown");
    assert_int_equal(import_port(r, input, 1), 2);
    assert_fails(run_with(r, m, input, NOTHING, LIST(0, 1, 2)), invalid, "twice");
    assert_fails(run_with(r, m, input, LIST(0, 1, 1), NOTHING), invalid, "twice");
    assert_fails(run_with(r, m, input, NOTHING, LIST(0)), invalid, "put 1 is not given");
    assert_ok(clear(r->network, 1, &test_error));
    assert_ok(run_with(r, m, input, LIST(1), LIST(0)));
    assert_fails(run_with(r, m, input, NOTHING, LIST(0, 1)), BERTH_NOT_FOUND, "1 has been cleared");
    assert_fails(clear(r->network, 1, &test_error), BERTH_NOT_FOUND, "1 has been cleared");
    assert_fails(clear(r->network, 3, &test_error), BERTH_NOT_FOUND, "3 is unknown");
    assert_fails(clear(r->network, 10, &test_error), BERTH_NOT_FOUND, "10 is unknown");
    assert_ok(run_with(r, m, input, LIST(0, 1), NOTHING));
}

static void arm_nn_pre_import_tables(void **state) {
    (void)state;
    fake_backend backend = {.id = "a", .factories = {sharing_factory("A")}};
    rig r = rig_open(&backend, 1);
    size_t first = rig_input(&r, SIZE);
    size_t second = rig_input(&r, SIZE);
    rig_output(&r, rig_join(&r, "a", first, second, SIZE), SIZE);
    rig_output(&r, rig_join(&r, "a", second, first, SIZE), SIZE);
    rig_bind(&r, 1);
    for (int async = 0; async < 2; ++async) {
        berth_working_memory *memory = NULL;
        assert_ok(rig_load(&r, (berth_network_options){.async = async}));
        if (async) {
            assert_ok(berth_working_memory_create(r.network, &memory, &test_error));
        }
        check_pre_import_table(&r, memory, false);
        check_pre_import_table(&r, memory, true);
        berth_working_memory_destroy(memory);
    }
    rig_close(&r, &backend, 1);
}

static rig open_chain(fake_backend *backend) {
    backend->id = "a";
    rig r = rig_open(backend, 1);
    size_t input = rig_add(&r, (berth_layer){.kind = BERTH_LAYER_INPUT,
                                             .output_sizes = (uint64_t[]){SIZE},
                                             .element_size = 4});
    rig_output(&r, rig_compute(&r, "a", input, SIZE), SIZE);
    return r;
}

// Requires that `memory` is refused as input 0, both ahead of a run and by a run.
static void assert_input_refused(rig *r, berth_memory *memory, berth_status status,
                                 const char *message) {
    berth_binding binding = {0, memory};
    size_t id = 0;
    assert_fails(berth_network_import_input(r->network, binding, &id, &test_error), status,
                 message);
    berth_run_request request = rig_request(r);
    request.inputs = &binding;
    assert_fails(berth_network_run(r->network, NULL, &request, NULL, &test_error), status, message);
}

static void assert_block_refused(rig *r, void *pointer, uint64_t size, uint32_t source,
                                 berth_status status, const char *message) {
    berth_block block = berth_block_from_host(pointer, size, 1);
    block.source = source;
    berth_memory *memory = NULL;
    assert_ok(berth_memory_borrow(r->caller, &block, &memory, &test_error));
    assert_input_refused(r, memory, status, message);
    berth_memory_release(memory);
}

static void unfit_memory_is_refused(void **state) {
    (void)state;
    _Alignas(64) char bytes[64] = {0};
    const berth_status invalid = BERTH_INVALID_ARGUMENT;
    for (uint64_t alignment = 0; alignment <= 16; alignment += 16) {
        fake_backend backend = {.factories = {sharing_factory("A")}, .alignment = alignment};
        rig r = open_chain(&backend);
        assert_ok(rig_load(&r, zero_copy));
        rig_bind(&r, 1);
        assert_block_refused(&r, bytes + (alignment ? 4 : 2), SIZE, 1, invalid, "misaligned");
        assert_block_refused(&r, bytes, SIZE - 1, 1, invalid, "needs 16 bytes");
        assert_block_refused(&r, bytes, SIZE, 2, BERTH_UNSUPPORTED, "dma-buf");
        assert_block_refused(&r, bytes, SIZE, 0, BERTH_UNSUPPORTED, "undefined");
        assert_block_refused(&r, bytes, SIZE, 4, BERTH_PERMISSION_DENIED, "is protected");
        assert_input_refused(&r, NULL, invalid, "no memory");

        void *pointer = NULL;
        berth_memory *mapped = r.inputs.bindings[0].memory;
        assert_ok(berth_memory_map(mapped, BERTH_MAP_WRITE, &pointer, &test_error));
        assert_input_refused(&r, mapped, BERTH_WRONG_STATE, "still mapped");

        berth_run_request request = rig_request(&r);
        request.inputs = request.outputs;
        assert_fails(berth_network_run(r.network, NULL, &request, NULL, &test_error), invalid,
                     "output 0 overlaps input 0");
        rig_run(&r, NULL, 2);
        rig_close(&r, &backend, 1);
    }
}

static berth_status run_within(rig *r, berth_memory *whole, const uint64_t offsets[3]) {
    berth_binding bindings[] = {{0, NULL}, {1, NULL}, {0, NULL}};
    for (size_t i = 0; i < 3; ++i) {
        assert_ok(berth_memory_region(whole, offsets[i], SIZE, &bindings[i].memory, &test_error));
    }
    berth_run_request request = rig_request(r);
    request.inputs = bindings;
    request.outputs = bindings + 2;
    berth_status status = berth_network_run(r->network, NULL, &request, NULL, &test_error);
    for (size_t i = 0; i < 3; ++i) {
        berth_memory_release(bindings[i].memory);
    }
    return status;
}

static void only_an_output_must_be_apart_from_imported_memory(void **state) {
    (void)state;
    fake_backend backend = {.id = "a", .factories = {sharing_factory("A")}};
    rig r = rig_open(&backend, 1);
    size_t first = rig_input(&r, SIZE);
    rig_output(&r, rig_join(&r, "a", first, rig_input(&r, SIZE), SIZE), SIZE);
    berth_memory *whole = rig_memory(&r, 64, 1);
    assert_ok(rig_load(&r, zero_copy));
    assert_ok(run_within(&r, whole, (uint64_t[]){0, 1, 17}));
    assert_ok(run_within(&r, whole, (uint64_t[]){16, 16, 0}));
    assert_fails(run_within(&r, whole, (uint64_t[]){0, 1, 16}), BERTH_INVALID_ARGUMENT, "input 1");
    assert_fails(run_within(&r, whole, (uint64_t[]){15, 40, 0}), BERTH_INVALID_ARGUMENT, "input 0");
    assert_ok(rig_load(&r, (berth_network_options){0}));
    assert_ok(run_within(&r, whole, (uint64_t[]){0, 0, 0}));
    berth_memory_release(whole);
    rig_close(&r, &backend, 1);
}

static void check_pre_import(fake_backend backend, berth_status status, const char *message) {
    rig r = open_chain(&backend);
    size_t id = 0;
    assert_ok(rig_load(&r, (berth_network_options){0}));
    rig_bind(&r, 1);
    assert_fails(berth_network_import_input(r.network, r.inputs.bindings[0], &id, &test_error),
                 status, message);
    rig_close(&r, &backend, 1);
}

static void importing_ahead_needs_the_backend_and_its_factory(void **state) {
    (void)state;
    berth_factory sharing = sharing_factory("A");
    berth_factory copying = {.id = "copying", .capabilities = BERTH_FACTORY_MAP};
    check_pre_import((fake_backend){.factories = {sharing}, .lacks = BERTH_BACKEND_PRE_IMPORT},
                     BERTH_UNSUPPORTED, "cannot import ahead");
    check_pre_import((fake_backend){.factories = {sharing}, .refuses_imports = true},
                     BERTH_UNSUPPORTED, "imports no memory");
    check_pre_import((fake_backend){.factories = {copying, sharing}}, BERTH_UNSUPPORTED,
                     "'copying' cannot import the source malloc");
    copying.import_partner = "A";
    check_pre_import((fake_backend){.factories = {copying, sharing}}, BERTH_OK, "");
    check_pre_import((fake_backend){.factories = {copying}}, BERTH_UNSUPPORTED, "'A' cannot");
}

static void a_source_that_the_factory_lacks_is_copied_unless_async(void **state) {
    (void)state;
    fake_backend backend = {.factories = {sharing_factory("A")}};
    rig r = open_chain(&backend);
    berth_network_options options = {.output_source = BERTH_SOURCE_DMABUF};
    assert_ok(rig_load(&r, options));
    assert_int_equal(rig_run(&r, NULL, 1).bytes_copied, 2 * SIZE);
    options.async = true;
    assert_fails(rig_load(&r, options), BERTH_UNSUPPORTED, "output 0: factory 'A'");
    rig_close(&r, &backend, 1);
}

static void rebinding_leaves_the_old_memory_alone(void **state) {
    (void)state;
    fake_backend backend = {.factories = {sharing_factory("A")}};
    rig r = open_chain(&backend);
    rig_output(&r, 0, SIZE);
    assert_ok(rig_load(&r, zero_copy));
    assert_int_equal(rig_run(&r, NULL, 1).bytes_imported, 2 * SIZE);
    assert_int_equal(backend.live_imports, 0);

    berth_memory *old = berth_memory_retain(r.outputs.bindings[0].memory);
    char before[SIZE];
    memcpy(before, berth_memory_block(old)->host, SIZE);
    rig_run(&r, NULL, 2);
    assert_memory_equal(berth_memory_block(old)->host, before, SIZE);
    berth_memory_release(old);
    rig_close(&r, &backend, 1);
}

static void memory_of_the_allocator_in_force_needs_no_import(void **state) {
    (void)state;
    fake_backend backend = {.memory.access = BERTH_ACCESS_MAP,
                            .factories = {sharing_factory("A")},
                            .refuses_imports = true};
    rig r = open_chain(&backend);
    assert_ok(rig_load(&r, zero_copy));
    berth_allocator_release(r.caller);
    assert_ok(berth_runtime_find_allocator(r.runtime, "a", &r.caller, &test_error));
    assert_int_equal(rig_run(&r, NULL, 1).bytes_copied, 0);
    rig_close(&r, &backend, 1);
}

static const berth_network_options all_protected = {.input_source = BERTH_SOURCE_DMABUF_PROTECTED,
                                                    .output_source = BERTH_SOURCE_DMABUF_PROTECTED};

// A protected runtime with the backends "a" and "b", between which only a copy would work.
static rig open_protected(fake_backend backends[2], berth_allocator *allocator) {
    backends[0] = (fake_backend){.id = "a", .factories = {{.id = "A"}}};
    backends[0].factories[0].import_sources = BERTH_SOURCE_DMABUF_PROTECTED | BERTH_SOURCE_MALLOC;
    backends[0].factories[0].export_sources = BERTH_SOURCE_DMABUF_PROTECTED;
    backends[1] = (fake_backend){.id = "b"};
    rig r = rig_open(backends, 2);
    const berth_allocator_choice choices[] = {{"a", allocator}, {"b", allocator}};
    assert_ok(rig_start(&r, (berth_runtime_options){.allocators = choices,
                                                    .allocator_count = 2,
                                                    .protected_mode = true}));
    size_t input = rig_input(&r, SIZE);
    size_t sum = rig_join(&r, "a", input, rig_constant(&r, "a", 5), 7);
    rig_output(&r, rig_compute(&r, "a", sum, SIZE), SIZE);
    return r;
}

static void protected_mode_keeps_the_host_out(void **state) {
    (void)state;
    fake_memory secret = {.access = BERTH_ACCESS_NONE};
    berth_allocator *allocator = fake_memory_open(&secret);
    fake_backend backends[2];
    rig r = open_protected(backends, allocator);
    assert_fails(rig_load(&r, zero_copy), BERTH_PERMISSION_DENIED, "source of the inputs");
    assert_ok(rig_load(&r, all_protected));
    rig_bind(&r, 1);
    uint64_t expected = rig_expected(&r);
    assert_input_refused(&r, r.inputs.bindings[0].memory, BERTH_PERMISSION_DENIED,
                         "only protected memory");

    berth_allocator_release(r.caller);
    r.caller = allocator;
    rig_bind(&r, 1);
    berth_run_request request = rig_request(&r);
    assert_fails(berth_network_run(r.network, NULL, &request, NULL, &test_error),
                 BERTH_PERMISSION_DENIED, "protected");
    request.checksum = false;
    rig_bind(&r, 1);
    assert_ok(berth_network_run(r.network, NULL, &request, NULL, &test_error));
    const unsigned char *output = fake_bytes(berth_memory_block(request.outputs[0].memory));
    assert_int_equal(berth_kernel_absorb(0, berth_kernel_digest(output, SIZE, 0)), expected);
    rig_close(&r, backends, 2);
}

static void protected_mode_refuses_every_copy_at_loading(void **state) {
    (void)state;
    fake_memory secret = {.access = BERTH_ACCESS_NONE};
    berth_allocator *allocator = fake_memory_open(&secret);
    const berth_layer copiers[] = {{.kind = BERTH_LAYER_OUTPUT},
                                   {.kind = BERTH_LAYER_CONCAT, .backend_id = "a"},
                                   {.backend_id = "b"}};
    for (size_t i = 0; i < BERTH_COUNT_OF(copiers); ++i) {
        fake_backend backends[2];
        rig r = open_protected(backends, allocator);
        berth_layer layer = copiers[i];
        layer.inputs = (size_t[]){0};
        layer.input_count = 1;
        layer.output_sizes = (uint64_t[]){SIZE};
        rig_add(&r, layer);
        assert_fails(rig_load(&r, all_protected), BERTH_PERMISSION_DENIED, "needs a copy");
        rig_close(&r, backends, 2);
    }
    berth_allocator_release(allocator);
}

// The backend's default allocator, through which an import is reached, would let the host in.
static void an_imported_protected_input_is_never_copied_out(void **state) {
    (void)state;
    fake_memory secret = {.access = BERTH_ACCESS_NONE};
    berth_allocator_choice choice = {"a", fake_memory_open(&secret)};
    fake_backend backend = {.id = "a", .factories = {sharing_factory("A")}};
    backend.factories[0].import_sources = BERTH_SOURCE_DMABUF_PROTECTED;
    rig r = rig_open(&backend, 1);
    assert_ok(rig_start(&r, (berth_runtime_options){.allocators = &choice, .allocator_count = 1}));
    berth_allocator_release(choice.allocator);
    rig_output(&r, rig_input(&r, SIZE), SIZE);
    assert_ok(rig_load(&r, (berth_network_options){.input_source = BERTH_SOURCE_DMABUF_PROTECTED}));
    rig_bind(&r, 1);
    berth_allocator_release(r.caller);
    r.caller = fake_memory_open(&secret);
    berth_memory_release(r.inputs.bindings[0].memory);
    r.inputs.bindings[0].memory = rig_memory(&r, SIZE, 1);
    berth_run_request request = rig_request(&r);
    assert_fails(berth_network_run(r.network, NULL, &request, NULL, &test_error),
                 BERTH_PERMISSION_DENIED, "the tensor is protected");
    rig_close(&r, &backend, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(arm_nn_pre_import_tables),
        leak_checked_test(unfit_memory_is_refused),
        leak_checked_test(only_an_output_must_be_apart_from_imported_memory),
        leak_checked_test(importing_ahead_needs_the_backend_and_its_factory),
        leak_checked_test(a_source_that_the_factory_lacks_is_copied_unless_async),
        leak_checked_test(rebinding_leaves_the_old_memory_alone),
        leak_checked_test(memory_of_the_allocator_in_force_needs_no_import),
        leak_checked_test(protected_mode_keeps_the_host_out),
        leak_checked_test(protected_mode_refuses_every_copy_at_loading),
        leak_checked_test(an_imported_protected_input_is_never_copied_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
