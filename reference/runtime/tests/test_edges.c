// The choice of factories and of edge strategies.
#include "runtime/tests/rig.h"

enum { SIZE = 16 };

static berth_factory factory(const char *id, uint32_t export_sources, uint32_t import_sources) {
    berth_factory made = sharing_factory(id);
    made.export_sources = export_sources;
    made.import_sources = import_sources;
    return made;
}

static berth_factory with_capabilities(berth_factory made, uint32_t capabilities) {
    made.capabilities = capabilities;
    return made;
}

static void assert_edge(const rig *r, size_t index, const char *factory_id,
                        berth_edge_strategy strategy) {
    const berth_edge *edge = &berth_network_describe(r->network)->edges[index];
    assert_string_equal(edge->factory_id, factory_id);
    assert_int_equal(edge->strategy, strategy);
}

static size_t add_named(rig *r, const char *name, const char *backend_id, size_t input) {
    return rig_add(r, (berth_layer){.name = name,
                                    .operation = name,
                                    .backend_id = backend_id,
                                    .inputs = &input,
                                    .input_count = 1,
                                    .output_sizes = (uint64_t[]){SIZE}});
}

static void arm_nn_strategy_table(void **state) {
    (void)state;
    fake_backend backends[] = {
        {.id = "A",
         .factories = {factory("A1", 1, 0), factory("A2", 1, 0)},
         .preferences = {"A1", "A2", "B1", "D1"}},
        {.id = "B", .factories = {factory("B1", 1, 0)}},
        {.id = "C", .factories = {factory("C1", 1, 0)}},
        {.id = "D", .factories = {factory("D1", 0, 1)}},
    };
    rig r = rig_open(backends, 4);
    size_t tensor = add_named(&r, "softmax1", "A", rig_input(&r, SIZE));
    tensor = add_named(&r, "softmax3", "C", add_named(&r, "softmax2", "B", tensor));
    tensor = add_named(&r, "softmax4", "D", tensor);
    rig_add(&r, (berth_layer){.kind = BERTH_LAYER_OUTPUT,
                              .backend_id = "A",
                              .inputs = &tensor,
                              .input_count = 1,
                              .output_sizes = (uint64_t[]){SIZE}});
    assert_ok(rig_load(&r, zero_copy));
    assert_edge(&r, 0, "D1", BERTH_EDGE_DIRECT);
    assert_edge(&r, 1, "B1", BERTH_EDGE_DIRECT);
    assert_edge(&r, 2, "B1", BERTH_EDGE_COPY);
    assert_edge(&r, 3, "C1", BERTH_EDGE_EXPORT);
    assert_edge(&r, 4, "D1", BERTH_EDGE_DIRECT);

    const berth_network_info *info = berth_network_describe(r.network);
    assert_int_equal(info->step_count, 6 + 2);
    assert_int_equal(info->steps[3].kind, BERTH_LAYER_COPY);
    assert_string_equal(info->steps[3].name, "[ softmax2 (0) -> softmax3 (0) ]");
    assert_string_equal(info->steps[3].backend_id, "C");
    assert_string_equal(info->steps[3].factory_id, "C1");
    assert_int_equal(info->steps[5].kind, BERTH_LAYER_IMPORT);
    assert_string_equal(info->steps[5].backend_id, "D");

    berth_run_report report = rig_run(&r, NULL, 1);
    assert_int_equal(report.bytes_copied, SIZE);
    assert_int_equal(report.bytes_imported, 4 * SIZE);
    rig_close(&r, backends, 4);
}

// Loads input -> conv on "p" -> pool on "c" -> output, and checks the edge in the middle.
static void check_pair(fake_backend producer, fake_backend consumer, berth_network_options options,
                       const char *factory_id, berth_edge_strategy strategy) {
    fake_backend backends[] = {producer, consumer};
    backends[0].id = "p";
    backends[1].id = "c";
    rig r = rig_open(backends, 2);
    rig_output(&r, add_named(&r, "pool", "c", add_named(&r, "conv", "p", rig_input(&r, SIZE))),
               SIZE);
    if (factory_id) {
        assert_ok(rig_load(&r, options));
        assert_edge(&r, 1, factory_id, strategy);
        rig_run(&r, NULL, 1);
    } else {
        assert_fails(rig_load(&r, options), BERTH_UNSUPPORTED, "edge [ conv (0) -> pool (0) ]");
    }
    rig_close(&r, backends, 2);
}

#define WITH(...) ((fake_backend){.factories = {__VA_ARGS__}})

static void each_row_of_the_edge_rule(void **state) {
    (void)state;
    const berth_network_options copying = {0};
    const berth_network_options only_exporting = {.output_source = BERTH_SOURCE_MALLOC};
    const berth_network_options only_importing = {.input_source = BERTH_SOURCE_MALLOC};
    berth_factory p = sharing_factory("P");
    berth_factory c = sharing_factory("C");
    check_pair((fake_backend){0}, WITH(c), zero_copy, "legacy", BERTH_EDGE_COPY);
    check_pair(WITH(p), (fake_backend){0}, zero_copy, "P", BERTH_EDGE_COPY);
    check_pair(WITH(p), (fake_backend){.preferences = {"absent", "P"}}, copying, "P",
               BERTH_EDGE_DIRECT);
    check_pair(WITH(p), WITH(c), only_importing, "P", BERTH_EDGE_EXPORT);
    check_pair(WITH(p), WITH(c), only_exporting, "P", BERTH_EDGE_COPY);
    check_pair(WITH(p), WITH(factory("C", 0, BERTH_SOURCE_DMABUF)), zero_copy, "P",
               BERTH_EDGE_COPY);

    berth_factory padded = p;
    padded.padded_operations = (const char *const[]){"gather", "conv", NULL};
    check_pair(WITH(padded), WITH(c), zero_copy, "P", BERTH_EDGE_COPY);
    padded.id = "C";
    check_pair(WITH(p), WITH(padded), zero_copy, "P", BERTH_EDGE_EXPORT);
    padded.padded_operations = (const char *const[]){"pool", NULL};
    check_pair(WITH(p), WITH(padded), zero_copy, "P", BERTH_EDGE_COPY);

    const uint32_t no_fallback = BERTH_FACTORY_MAP | BERTH_FACTORY_FALLBACK_IMPORT_DISABLED;
    check_pair(WITH(with_capabilities(p, no_fallback)), WITH(c), only_importing, "P",
               BERTH_EDGE_COPY);
    check_pair(WITH(p), WITH(with_capabilities(c, no_fallback)), zero_copy, "P", BERTH_EDGE_COPY);
    check_pair(WITH(p), WITH(with_capabilities(c, 0)), zero_copy, "P", BERTH_EDGE_EXPORT);
    check_pair(WITH(p), WITH(with_capabilities(c, 0)), copying, NULL, 0);
    check_pair(WITH(with_capabilities(p, 0)), WITH(c), only_exporting, NULL, 0);
}

static void the_factory_that_needs_fewest_copies_wins(void **state) {
    (void)state;
    berth_factory closed = factory("closed", 0, 0);
    berth_factory open = sharing_factory("open");
    berth_factory c = sharing_factory("C");
    check_pair(WITH(closed, open, sharing_factory("later")), WITH(c), zero_copy, "open",
               BERTH_EDGE_EXPORT);
    // One preference that serves is enough, whatever the consumer's others are.
    check_pair(WITH(closed, open), WITH(factory("other", 0, 0), c), zero_copy, "open",
               BERTH_EDGE_EXPORT);
    check_pair(WITH(with_capabilities(open, 0), closed), WITH(c), (berth_network_options){0},
               "closed", BERTH_EDGE_COPY);
    check_pair(WITH(with_capabilities(open, BERTH_FACTORY_FALLBACK_IMPORT_DISABLED), closed),
               WITH(c), zero_copy, "closed", BERTH_EDGE_COPY);
}

static void an_output_needs_an_exporting_factory_unless_its_layer_is_a_fallback(void **state) {
    (void)state;
    fake_backend backends[] = {
        {.id = "a", .factories = {factory("in", 0, 1), sharing_factory("out")}}, {.id = "b"}};
    rig r = rig_open(backends, 2);
    rig_output(&r, rig_compute(&r, "a", rig_input(&r, SIZE), SIZE), SIZE);
    rig_output(&r, rig_compute(&r, "a", rig_constant(&r, "b", SIZE), SIZE), SIZE);
    assert_ok(rig_load(&r, zero_copy));
    assert_edge(&r, 1, "out", BERTH_EDGE_DIRECT);
    assert_edge(&r, 3, "in", BERTH_EDGE_DIRECT);
    rig_close(&r, backends, 2);
}

static void an_input_takes_the_factory_that_its_readers_list_most(void **state) {
    (void)state;
    fake_backend backends[] = {{.id = "a", .factories = {sharing_factory("A")}},
                               {.id = "b", .factories = {factory("B", 0, 0)}}};
    rig r = rig_open(backends, 2);
    size_t input = rig_input(&r, SIZE);
    const char *const readers[] = {"a", "b", "b", "a"};
    for (size_t i = 0; i < BERTH_COUNT_OF(readers); ++i) {
        rig_output(&r, rig_compute(&r, readers[i], input, SIZE), SIZE);
    }
    assert_ok(rig_load(&r, (berth_network_options){0}));
    assert_edge(&r, 0, "B", BERTH_EDGE_COPY);
    assert_edge(&r, 2, "B", BERTH_EDGE_DIRECT);
    assert_string_equal(berth_network_describe(r.network)->steps[0].backend_id, "a");
    assert_int_equal(rig_run(&r, NULL, 1).bytes_copied, (1 + 2 + 4) * SIZE);
    assert_ok(rig_load(&r, zero_copy));
    assert_edge(&r, 0, "A", BERTH_EDGE_DIRECT);
    rig_close(&r, backends, 2);
}

static void an_edge_that_the_backend_refuses_is_copied(void **state) {
    (void)state;
    fake_backend backends[] = {
        {.id = "p", .factories = {sharing_factory("P")}},
        {.id = "c", .factories = {sharing_factory("C")}, .refuses_imports = true},
        {.id = "strict", .factories = {sharing_factory("S")}, .alignment = 128}};
    rig r = rig_open(backends, 3);
    size_t shared = rig_compute(&r, "p", rig_input(&r, 1), 100);
    rig_output(&r, rig_compute(&r, "c", shared, 2), 2);
    rig_output(&r, rig_compute(&r, "strict", shared, 4), 4);
    assert_ok(rig_load(&r, (berth_network_options){.input_source = BERTH_SOURCE_MALLOC}));
    assert_edge(&r, 1, "P", BERTH_EDGE_EXPORT);
    for (uint64_t seed = 0; seed < 2; ++seed) {
        berth_run_report report = rig_run(&r, NULL, seed);
        assert_int_equal(report.bytes_copied, 100 + 2 + 4);
        assert_int_equal(report.bytes_imported, 1 + 100);
    }
    rig_close(&r, backends, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(arm_nn_strategy_table),
        leak_checked_test(each_row_of_the_edge_rule),
        leak_checked_test(the_factory_that_needs_fewest_copies_wins),
        leak_checked_test(an_output_needs_an_exporting_factory_unless_its_layer_is_a_fallback),
        leak_checked_test(an_input_takes_the_factory_that_its_readers_list_most),
        leak_checked_test(an_edge_that_the_backend_refuses_is_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
