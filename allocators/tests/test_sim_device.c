// The simulated device must punish each mistake that it exists to show.
#include <signal.h>

#include "berth/experimental/handles.h"
#include "berth/experimental/queues.h"
#include "cli/child.h"
#include "tests/bundled.h"

enum { SIZE = 64 };

static void a_mapping_is_not_the_memory(void **state) {
    (void)state;
    berth_allocator *allocator = open_allocator("sim-device", "sim-device", NULL);
    berth_allocator_instance raw = berth_allocator_unwrap(allocator);
    berth_memory *memory = new_memory(allocator, 1, 1);
    const berth_block *block = berth_memory_block(memory);
    char byte = 'a';
    void *pointer = NULL;
    assert_ok(raw.ops->write(raw.self, block, 0, &byte, 1, &test_error));

    assert_ok(raw.ops->map(raw.self, block, BERTH_MAP_WRITE, &pointer, &test_error));
    *(char *)pointer = 'b';
    assert_ok(raw.ops->read(raw.self, block, 0, &byte, 1, &test_error));
    assert_int_equal(byte, 'a');
    assert_ok(raw.ops->unmap(raw.self, block, BERTH_MAP_WRITE, pointer, &test_error));

    assert_ok(raw.ops->map(raw.self, block, BERTH_MAP_READ, &pointer, &test_error));
    *(char *)pointer = 'c';
    assert_ok(raw.ops->unmap(raw.self, block, BERTH_MAP_READ, pointer, &test_error));
    assert_ok(raw.ops->read(raw.self, block, 0, &byte, 1, &test_error));
    assert_int_equal(byte, 'b');
    berth_memory_release(memory);
    berth_allocator_release(allocator);
}

static void work_is_put_off_until_the_wait(void **state) {
    (void)state;
    berth_backend *backend = open_backend("sim-device", NULL);
    _Alignas(SIZE) char input[SIZE] = "input";
    _Alignas(SIZE) char output[SIZE] = "untouched";
    berth_block blocks[] = {berth_block_from_host(input, SIZE, SIZE),
                            berth_block_from_host(output, SIZE, SIZE)};
    assert_ok(queue_layer(backend, &blocks[0], &blocks[1]));
    assert_string_equal(output, "untouched");
    berth_backend_instance raw = berth_backend_unwrap(backend);
    assert_ok(raw.ops->wait(raw.self, &test_error));
    char expected[SIZE];
    compute_layer(input, SIZE, expected, SIZE);
    assert_memory_equal(output, expected, SIZE);
    berth_backend_release(backend);
}

typedef struct device {
    berth_allocator *allocator;
    berth_allocator_instance raw;
    berth_queue_ops queues;
    berth_handles handles;
    berth_block blocks[2];
} device;

static device open_device(const char *name, const char *setting) {
    device opened = {0};
    assert_ok(try_allocator("sim-device", name, setting, NULL, &opened.allocator));
    opened.raw = berth_allocator_unwrap(opened.allocator);
    opened.queues = berth_queues_of(opened.raw);
    opened.handles = berth_handles_of(opened.raw);
    for (size_t i = 0; i < 2; ++i) {
        assert_ok(
            opened.raw.ops->allocate(opened.raw.self, SIZE, 1, &opened.blocks[i], &test_error));
    }
    return opened;
}

static void close_device(const device *opened) {
    for (size_t i = 0; i < 2; ++i) {
        opened->raw.ops->free(opened->raw.self, &opened->blocks[i]);
    }
    berth_allocator_release(opened->allocator);
}

static berth_fence queue_a_copy(const device *on, uint32_t queue) {
    assert_ok(on->queues.copy(on->raw.self, queue, &on->blocks[0], &on->blocks[1], &test_error));
    return on->queues.record(on->raw.self, queue);
}

static void a_wait_runs_only_what_it_needs(void **state) {
    (void)state;
    device sim = open_device("sim-device", NULL);
    void *self = sim.raw.self;
    const uint64_t waits = sim.queues.counts(self).host_waits;
    berth_fence unrelated = queue_a_copy(&sim, 0);
    berth_fence awaited = queue_a_copy(&sim, 1);
    berth_fence later = queue_a_copy(&sim, 1);
    assert_ok(sim.queues.await(self, 2, awaited, &test_error));
    assert_false(sim.queues.is_reached(self, awaited));

    assert_ok(sim.queues.wait_for(self, queue_a_copy(&sim, 2), &test_error));
    assert_true(sim.queues.is_reached(self, awaited));
    assert_false(sim.queues.is_reached(self, later));
    assert_false(sim.queues.is_reached(self, unrelated));
    assert_ok(sim.queues.wait_for(self, awaited, &test_error));
    assert_int_equal(sim.queues.counts(self).host_waits, waits + 1);
    close_device(&sim);
}

static void a_queue_reuses_its_own_frees_without_a_wait(void **state) {
    (void)state;
    device sim = open_device("sim-device", NULL);
    void *self = sim.raw.self;
    const uint64_t address = sim.blocks[0].address;
    const berth_queue_counts before = sim.queues.counts(self);
    berth_fence first = queue_a_copy(&sim, 1);
    for (int i = 0; i < 1000; ++i) {
        sim.queues.free_on(self, 1, &sim.blocks[0]);
        assert_ok(sim.queues.allocate_on(self, 1, SIZE, 1, &sim.blocks[0], &test_error));
        assert_int_equal(sim.blocks[0].address, address);
        (void)queue_a_copy(&sim, 1);
    }
    assert_false(sim.queues.is_reached(self, first));
    assert_int_equal(sim.queues.counts(self).host_waits, before.host_waits);
    assert_int_equal(sim.queues.counts(self).driver_calls, before.driver_calls);

    sim.queues.free_on(self, 1, &sim.blocks[0]);
    assert_ok(sim.queues.allocate_on(self, 2, SIZE, 1, &sim.blocks[0], &test_error));
    assert_int_not_equal(sim.blocks[0].address, address);
    close_device(&sim);
}

static void a_host_that_never_waits_cannot_queue_without_end(void **state) {
    (void)state;
    device sim = open_device("sim-device", NULL);
    berth_fence first = queue_a_copy(&sim, 0);
    for (int i = 0; i < 5000; ++i) {
        (void)queue_a_copy(&sim, 0);
    }
    assert_true(sim.queues.is_reached(sim.raw.self, first));

    berth_fence ahead_of_the_frees = queue_a_copy(&sim, 1);
    for (uint64_t size = 1; size < 1000; ++size) {
        berth_block block;
        assert_ok(sim.queues.allocate_on(sim.raw.self, 1, size, 1, &block, &test_error));
        sim.queues.free_on(sim.raw.self, 1, &block);
    }
    assert_true(sim.queues.is_reached(sim.raw.self, ahead_of_the_frees));
    close_device(&sim);
}

static void handles_are_mapped_once(void **state) {
    (void)state;
    device sim = open_device("sim-device-handles", "mapping=once");
    const berth_allocator_ops *ops = sim.raw.ops;
    const berth_block *block = &sim.blocks[0];
    void *pointer = NULL;
    void *again = NULL;
    char byte = 0;
    assert_ok(ops->map(sim.raw.self, block, BERTH_MAP_READ, &pointer, &test_error));
    assert_fails(ops->map(sim.raw.self, block, BERTH_MAP_READ, &again, &test_error),
                 BERTH_WRONG_STATE, "a block was mapped while part of the same allocation");
    assert_fails(ops->read(sim.raw.self, block, 0, &byte, 1, &test_error), BERTH_WRONG_STATE,
                 "a block was read while");
    (void)queue_a_copy(&sim, 0);
    assert_ok(ops->unmap(sim.raw.self, block, BERTH_MAP_READ, pointer, &test_error));
    assert_fails(sim.handles.flush(sim.raw.self, block, &test_error), BERTH_WRONG_STATE,
                 "memory that is not mapped was flushed");
    close_device(&sim);
}

static void mapping_a_part_keeps_the_device_from_all(void **state) {
    (void)state;
    device sim = open_device("sim-device-handles", "mapping=all");
    void *self = sim.raw.self;
    berth_block part;
    void *pointer = NULL;
    assert_ok(sim.raw.ops->region(self, &sim.blocks[0], 0, 1, &part, &test_error));
    assert_ok(sim.raw.ops->map(self, &part, BERTH_MAP_READ, &pointer, &test_error));
    assert_fails(sim.queues.copy(self, 0, &sim.blocks[1], &sim.blocks[0], &test_error),
                 BERTH_WRONG_STATE, "work was queued while part of the same allocation is mapped");
    assert_ok(sim.raw.ops->unmap(self, &part, BERTH_MAP_READ, pointer, &test_error));
    (void)queue_a_copy(&sim, 2);
    assert_fails(sim.handles.expose(self, &part, &pointer, &test_error), BERTH_WRONG_STATE,
                 "while queue 2 has work on the same allocation");
    close_device(&sim);
}

static void flushing_a_byte_publishes_its_granule_and_no_other(void **state) {
    (void)state;
    enum { GRANULE = 16 };
    static const char zeros[SIZE];
    device sim = open_device("sim-device-handles", "granule=16");
    void *self = sim.raw.self;
    const berth_block *block = &sim.blocks[0];
    berth_block byte;
    void *pointer = NULL;
    assert_ok(sim.raw.ops->write(self, block, 0, zeros, SIZE, &test_error));
    assert_ok(sim.raw.ops->region(self, block, GRANULE + 1, 1, &byte, &test_error));
    assert_ok(sim.handles.expose(self, block, &pointer, &test_error));
    memset(pointer, 1, SIZE);
    assert_ok(sim.handles.flush(self, &byte, &test_error));
    sim.handles.conceal(self, block);
    char found[SIZE];
    assert_ok(sim.raw.ops->read(self, block, 0, found, SIZE, &test_error));
    for (size_t i = 0; i < SIZE; ++i) {
        assert_int_equal(found[i], i / GRANULE == 1);
    }
    close_device(&sim);
}

static void a_setting_that_is_no_rule_is_refused(void **state) {
    (void)state;
    static const char *const settings[] = {"mapping=twice", "granule=",   "granule=24",
                                           "granule=8192",  "granule=-1", "granule=64k"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; ++i) {
        berth_allocator *allocator = NULL;
        assert_fails(
            try_allocator("sim-device", "sim-device-handles", settings[i], NULL, &allocator),
            BERTH_UNAVAILABLE, "the setting");
    }
}

static int follow_address(void *block) {
    (void)signal(SIGSEGV, SIG_DFL);
    (void)signal(SIGBUS, SIG_DFL);
    (void)*(volatile char *)(uintptr_t)((const berth_block *)block)->address;
    return 0;
}

static void the_host_cannot_read_protected_memory(void **state) {
    (void)state;
    berth_allocator *protected = open_allocator("sim-device", "sim-device-protected", NULL);
    berth_allocator *ordinary = open_allocator("sim-device", "sim-device", NULL);
    berth_allocator_instance raw = berth_allocator_unwrap(ordinary);
    berth_memory *memory = new_memory(protected, SIZE, 1);
    berth_block block = *berth_memory_block(memory);
    char byte = 0;
    assert_fails(berth_memory_read(memory, 0, &byte, 1, &test_error), BERTH_PERMISSION_DENIED, "");
    assert_fails(raw.ops->read(raw.self, &block, 0, &byte, 1, &test_error), BERTH_PERMISSION_DENIED,
                 "protected");
    // A narrower pointer would drop the bit that makes the address unusable.
    if (sizeof(void *) == sizeof block.address) {
        child_result result;
        assert_ok(child_run(&(child_options){.function = follow_address, .argument = &block},
                            &result, &test_error));
        assert_int_equal(result.ending, CHILD_SIGNALLED);
        child_result_clear(&result);
    }
    berth_memory_release(memory);
    berth_allocator_release(ordinary);
    berth_allocator_release(protected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(a_mapping_is_not_the_memory),
        leak_checked_test(work_is_put_off_until_the_wait),
        leak_checked_test(a_wait_runs_only_what_it_needs),
        leak_checked_test(a_queue_reuses_its_own_frees_without_a_wait),
        leak_checked_test(a_host_that_never_waits_cannot_queue_without_end),
        leak_checked_test(handles_are_mapped_once),
        leak_checked_test(mapping_a_part_keeps_the_device_from_all),
        leak_checked_test(flushing_a_byte_publishes_its_granule_and_no_other),
        leak_checked_test(a_setting_that_is_no_rule_is_refused),
        leak_checked_test(the_host_cannot_read_protected_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
