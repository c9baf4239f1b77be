// Backends, and starting and stopping a runtime.
#include <stdlib.h>

#include "runtime/tests/rig.h"

static bool has_allocator(const rig *r, const char *id) {
    berth_allocator *found = NULL;
    berth_status status = berth_registry_find_allocator(r->registry, id, &found, NULL);
    berth_allocator_release(found);
    return status == BERTH_OK;
}

static bool has_planner(const rig *r, const char *id) {
    berth_planner *found = NULL;
    berth_status status = berth_registry_find_planner(r->registry, id, &found, NULL);
    berth_planner_release(found);
    return status == BERTH_OK;
}

static berth_runtime_options choose(const berth_allocator_choice *allocators,
                                    size_t allocator_count, const berth_planner_choice *planners,
                                    size_t planner_count) {
    return (berth_runtime_options){.allocators = allocators,
                                   .allocator_count = allocator_count,
                                   .planners = planners,
                                   .planner_count = planner_count};
}

static void describe_from_user_data(void *self, berth_backend_info *info) {
    *info = *(berth_backend_info *)self;
}

static berth_status open_described(berth_backend_info info, berth_backend **out_backend) {
    berth_backend_ops ops = {
        .struct_size = sizeof ops, .name = "bare", .describe = describe_from_user_data};
    berth_open_options options = {.struct_size = sizeof options, .user_data = &info};
    return berth_backend_open(&ops, &options, out_backend, &test_error);
}

static void declarations_are_checked(void **state) {
    (void)state;
    berth_backend *backend = NULL;
    berth_backend_ops ops = {.struct_size = sizeof ops, .name = "bare"};
    assert_fails(berth_backend_open(&ops, NULL, &backend, &test_error), BERTH_INCOMPATIBLE,
                 "'describe'");
    assert_fails(open_described((berth_backend_info){.alignment = 12}, &backend),
                 BERTH_INCOMPATIBLE, "alignment 12");
    assert_fails(
        open_described((berth_backend_info){.capabilities = BERTH_BACKEND_PROTECTED}, &backend),
        BERTH_INCOMPATIBLE, "'execute'");
    const berth_factory faulty[] = {{.id = "unsized"},
                                    {.struct_size = sizeof(berth_factory), .id = ""},
                                    {.struct_size = sizeof(berth_factory), .id = "legacy"}};
    for (size_t i = 0; i < BERTH_COUNT_OF(faulty); ++i) {
        const berth_factory *list[] = {&faulty[i], NULL};
        assert_fails(open_described((berth_backend_info){.factories = list}, &backend),
                     BERTH_INCOMPATIBLE, "factory 0");
    }
}

static void the_smallest_backend_runs_a_graph(void **state) {
    (void)state;
    berth_backend *backend = NULL;
    assert_ok(open_described((berth_backend_info){0}, &backend));
    assert_string_equal(berth_backend_name(backend), "bare");
    assert_int_equal(berth_backend_describe(backend)->alignment, 1);
    assert_null(berth_backend_unwrap(backend).ops->execute);
    rig r = rig_open(NULL, 0);
    rig_register(&r, "bare", backend);
    rig_output(&r, rig_compute(&r, "bare", rig_input(&r, 10), 20), 20);
    assert_ok(rig_load(&r, zero_copy));
    assert_int_equal(rig_run(&r, NULL, 1).bytes_copied, 30);
    rig_close(&r, NULL, 0);
}

static void all_memory_comes_from_the_allocator_in_force(void **state) {
    (void)state;
    fake_backend backends[] = {{.id = "a"}, {.id = "b", .lacks = BERTH_BACKEND_EXTERNALLY_MANAGED}};
    fake_memory custom = {0};
    berth_allocator *allocator = fake_memory_open(&custom);
    rig r = rig_open(backends, 2);
    size_t sum = rig_join(&r, "a", rig_input(&r, 8), rig_constant(&r, "a", 100), 8);
    rig_output(&r, rig_compute(&r, "b", sum, 8), 8);
    assert_ok(rig_start(&r, choose(&(berth_allocator_choice){"a", allocator}, 1, NULL, 0)));
    assert_ok(rig_load(&r, (berth_network_options){0}));
    rig_run(&r, NULL, 1);
    assert_int_equal(custom.live_bytes, 100 + 16);
    assert_int_equal(backends[0].memory.allocations, 0);
    assert_int_equal(backends[1].memory.live_bytes, 16);

    berth_registry_deregister_allocator(r.registry, "a");
    assert_ok(berth_registry_register_allocator(r.registry, "b", allocator, &test_error));
    rig_run(&r, NULL, 2);
    assert_int_equal(backends[0].memory.allocations, 0);
    assert_ok(rig_load(&r, (berth_network_options){0}));
    rig_run(&r, NULL, 3);
    assert_int_equal(backends[0].memory.live_bytes, 100 + 16);
    assert_int_equal(custom.live_bytes, 16);
    rig_close(&r, backends, 2);
    berth_allocator_release(allocator);
}

static void assert_left_out(const rig *r, const char *id, const char *reason) {
    assert_fails(berth_runtime_check_backend(r->runtime, id, &test_error), BERTH_PERMISSION_DENIED,
                 reason);
    assert_false(has_allocator(r, id));
}

static void each_refusal_has_its_own_message(void **state) {
    (void)state;
    fake_backend backends[] = {{.id = "open", .lacks = BERTH_BACKEND_PROTECTED},
                               {.id = "bare"},
                               {.id = "leaky"},
                               {.id = "stubborn", .refuses_allocators = true},
                               {.id = "good"}};
    fake_memory secret = {.access = BERTH_ACCESS_NONE};
    berth_allocator *protected_one = fake_memory_open(&secret);
    rig r = rig_open(backends, 5);
    const berth_allocator_choice choices[] = {{"open", protected_one},
                                              {"leaky", r.caller},
                                              {"stubborn", protected_one},
                                              {"good", protected_one},
                                              {"absent", NULL}};
    berth_runtime_options options = choose(choices, 5, NULL, 0);
    options.protected_mode = true;
    assert_ok(rig_start(&r, options));
    assert_left_out(&r, "open", "does not support protected mode");
    assert_left_out(&r, "bare", "was given no allocator");
    assert_left_out(&r, "leaky", "whose memory is not protected");
    assert_left_out(&r, "stubborn", "takes no custom allocator");
    assert_ok(berth_runtime_check_backend(r.runtime, "good", &test_error));
    rig_constant(&r, "leaky", 8);
    assert_fails(rig_load(&r, (berth_network_options){0}), BERTH_PERMISSION_DENIED,
                 "not protected");

    berth_allocator *found = NULL;
    berth_registry_deregister_allocator(r.registry, "good");
    assert_fails(berth_runtime_find_allocator(r.runtime, "good", &found, &test_error),
                 BERTH_PERMISSION_DENIED, "no allocator");

    assert_ok(rig_start(&r, choose(choices, 5, NULL, 0)));
    assert_left_out(&r, "stubborn", "takes no custom allocator");
    assert_ok(berth_runtime_find_allocator(r.runtime, "open", &found, &test_error));
    assert_ptr_equal(found, protected_one);
    berth_allocator_release(found);
    assert_fails(berth_runtime_check_backend(r.runtime, "absent", &test_error), BERTH_NOT_FOUND,
                 "'absent'");
    berth_registry_deregister(r.registry, "good");
    assert_fails(berth_runtime_find_allocator(r.runtime, "good", &found, &test_error),
                 BERTH_NOT_FOUND, "deregistered");
    rig_close(&r, backends, 5);
    berth_allocator_release(protected_one);
}

static void assert_start_fails(rig *r, berth_allocator_choice allocator,
                               berth_planner_choice planner, berth_status status,
                               const char *message) {
    const berth_allocator_choice allocators[] = {{"a", r->caller}, allocator};
    const berth_planner_choice planners[] = {{"a", NULL, "wic"}, planner};
    assert_fails(rig_start(r, choose(allocators, 2, planners, 2)), status, message);
    assert_false(has_allocator(r, "a") || has_planner(r, "a"));
}

static void a_failed_start_leaves_the_registry_as_it_was(void **state) {
    (void)state;
    fake_backend backends[] = {{.id = "a"}, {.id = "b", .lacks = BERTH_BACKEND_MULTI_AXIS}};
    rig r = rig_open(backends, 2);
    const berth_allocator_choice allocator = {"b", r.caller};
    const berth_planner_choice planner = {"b", NULL, "ConstantMemoryStrategy"};
    const berth_status invalid = BERTH_INVALID_ARGUMENT;
    assert_start_fails(&r, (berth_allocator_choice){"b", NULL}, planner, invalid, "null allocator");
    assert_start_fails(&r, (berth_allocator_choice){"a", r.caller}, planner, invalid, "two");
    assert_start_fails(&r, (berth_allocator_choice){0}, planner, invalid, "no backend id");
    assert_start_fails(&r, allocator, (berth_planner_choice){0}, invalid, "no backend id");
    assert_start_fails(&r, allocator, (berth_planner_choice){"b", NULL, NULL}, invalid, "null");
    assert_start_fails(&r, allocator, (berth_planner_choice){"a", NULL, "bump"}, invalid, "two");
    assert_start_fails(&r, allocator, (berth_planner_choice){"b", NULL, "tightest"},
                       BERTH_NOT_FOUND, "tightest");
    assert_start_fails(&r, allocator, (berth_planner_choice){"b", NULL, "wic"}, BERTH_UNSUPPORTED,
                       "packing");
    assert_false(has_allocator(&r, "b"));

    berth_runtime *other = NULL;
    berth_runtime_options taken = choose(NULL, 0, &planner, 1);
    taken.struct_size = sizeof taken;
    assert_ok(berth_runtime_create(r.registry, &taken, &other, &test_error));
    assert_start_fails(&r, allocator, planner, BERTH_ALREADY_EXISTS, "planner");
    assert_true(has_planner(&r, "b"));
    berth_runtime_destroy(other);
    assert_ok(berth_registry_register_allocator(r.registry, "b", r.caller, &test_error));
    assert_start_fails(&r, allocator, planner, BERTH_ALREADY_EXISTS, "allocator");
    assert_true(has_allocator(&r, "b"));
    rig_close(&r, backends, 2);
}

static void shutdown_removes_only_what_the_runtime_added(void **state) {
    (void)state;
    fake_backend backends[] = {{.id = "a"}, {.id = "b"}};
    fake_memory later = {0};
    berth_allocator *replacement = fake_memory_open(&later);
    berth_planner *planner = NULL;
    assert_ok(berth_planner_open_by_name("bump", &planner, &test_error));
    rig r = rig_open(backends, 2);
    const berth_allocator_choice allocators[] = {{"a", r.caller}, {"b", r.caller}};
    const berth_planner_choice planners[] = {{"a", planner, NULL}, {"b", NULL, "wic"}};
    assert_ok(rig_start(&r, choose(allocators, 2, planners, 2)));
    rig_output(&r, rig_compute(&r, "a", rig_input(&r, 8), 8), 8);
    assert_ok(rig_load(&r, (berth_network_options){0}));
    berth_registry_deregister(r.registry, "b");
    assert_ok(berth_registry_register_allocator(r.registry, "b", replacement, &test_error));
    assert_ok(berth_registry_register_planner(r.registry, "b", planner, &test_error));

    berth_runtime_destroy(r.runtime);
    r.runtime = NULL;
    assert_false(has_allocator(&r, "a") || has_planner(&r, "a"));
    assert_true(has_allocator(&r, "b") && has_planner(&r, "b"));
    berth_registry_deregister(r.registry, "a");
    rig_run(&r, NULL, 1);
    rig_close(&r, backends, 2);
    berth_allocator_release(replacement);
    berth_planner_release(planner);
}

static uint64_t arena_bytes_of(rig *r) {
    assert_ok(rig_load(r, (berth_network_options){0}));
    return berth_network_describe(r->network)->arena_bytes;
}

static void the_planner_comes_from_the_registry_then_the_environment(void **state) {
    (void)state;
    fake_backend backends[] = {{.id = "a"}, {.id = "b", .lacks = BERTH_BACKEND_MULTI_AXIS}};
    rig r = rig_open(backends, 2);
    for (size_t i = 0; i < 2; ++i) {
        const char *id = backends[i].id;
        rig_compute(&r, id, rig_compute(&r, id, rig_input(&r, 8), 8), 8);
    }
    assert_int_equal(arena_bytes_of(&r), 16 + 16);
    setenv("BERTH_PLANNER", "bump", 1);
    assert_int_equal(arena_bytes_of(&r), 24 + 16);
    assert_ok(rig_start(&r, choose(NULL, 0, &(berth_planner_choice){"a", NULL, "wic"}, 1)));
    assert_int_equal(arena_bytes_of(&r), 16 + 16);
    setenv("BERTH_PLANNER", "tightest", 1);
    assert_fails(rig_load(&r, zero_copy), BERTH_NOT_FOUND, "BERTH_PLANNER");
    rig_close(&r, backends, 2);
}

static berth_status open_nothing(const berth_open_context *context, void **out_self,
                                 berth_error *error) {
    (void)context, (void)out_self;
    return berth_error_set(error, BERTH_UNAVAILABLE, "the device is unplugged");
}

static void a_backend_that_has_no_memory_here_is_left_out(void **state) {
    (void)state;
    berth_allocator_ops absent = fake_memory_ops;
    absent.open = open_nothing;
    berth_backend_ops ops = *berth_backend_reference_ops();
    ops.default_allocator = &absent;
    berth_backend *backend = NULL;
    assert_ok(berth_backend_open(&ops, NULL, &backend, &test_error));
    rig r = rig_open(NULL, 0);
    rig_register(&r, "npu", backend);
    rig_output(&r, rig_input(&r, 8), 8);
    assert_fails(rig_load(&r, zero_copy), BERTH_NOT_FOUND, "the runtime has no backend");
    assert_left_out(&r, "npu", "unplugged");
    rig_close(&r, NULL, 0);
}

static void the_reference_backend_refuses_what_the_host_cannot_touch(void **state) {
    (void)state;
    fake_memory secret = {.access = BERTH_ACCESS_NONE};
    berth_allocator *allocator = fake_memory_open(&secret);
    berth_backend *backend = NULL;
    assert_ok(berth_backend_open(berth_backend_reference_ops(), NULL, &backend, &test_error));
    rig r = rig_open(NULL, 0);
    rig_register(&r, "x", berth_backend_retain(backend));
    rig_register(&r, "y", backend);
    const berth_allocator_choice choices[] = {{"x", allocator}, {"y", r.caller}};
    assert_ok(rig_start(&r, choose(choices, 2, NULL, 0)));
    assert_left_out(&r, "x", "may not touch");
    assert_true(has_allocator(&r, "y"));
    rig_close(&r, NULL, 0);
    berth_allocator_release(allocator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(declarations_are_checked),
        leak_checked_test(the_smallest_backend_runs_a_graph),
        leak_checked_test(all_memory_comes_from_the_allocator_in_force),
        leak_checked_test(each_refusal_has_its_own_message),
        leak_checked_test(a_failed_start_leaves_the_registry_as_it_was),
        leak_checked_test(shutdown_removes_only_what_the_runtime_added),
        leak_checked_test(the_planner_comes_from_the_registry_then_the_environment),
        leak_checked_test(a_backend_that_has_no_memory_here_is_left_out),
        leak_checked_test(the_reference_backend_refuses_what_the_host_cannot_touch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
