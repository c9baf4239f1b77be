// What the conformance cases do not reach of the Vulkan plugin. vulkan_stand_in.c is linked in, and
// the validation layers abort the test at their first message.
#include <stdlib.h>

#include "berth/experimental/handles.h"
#include "berth/experimental/queues.h"
#include "tests/bundled.h"

extern size_t stand_in_open_devices;

static const char validated[] = "validate=on";

static berth_allocator *open_vulkan(const char *name, const char *setting) {
    berth_allocator *allocator = NULL;
    berth_status status = try_allocator("vulkan", name, setting, NULL, &allocator);
    if (status == BERTH_UNAVAILABLE) {
        print_message("%s\n", test_error.message);
        skip();
    }
    assert_ok(status);
    return allocator;
}

static berth_block part_of(const berth_memory *memory, uint64_t offset, uint64_t size) {
    berth_block part = *berth_memory_block(memory);
    part.address += offset;
    part.size = size;
    return part;
}

static void a_device_is_chosen_by_the_setting_or_the_environment(void **state) {
    (void)state;
    berth_allocator_release(open_vulkan("vulkan", NULL));
    const char *const names[] = {"device=STAND-in", "device=lavapipe", "device=llvmpipe"};
    berth_allocator *chosen = NULL;
    assert_int_equal(setenv("BERTH_VULKAN_DEVICE", "no such device", 1), 0);
    assert_int_equal(try_allocator("vulkan", NULL, NULL, NULL, &chosen), BERTH_UNAVAILABLE);
    assert_contains(test_error.message, "\"no such device\"; the devices are: ");
    assert_contains(test_error.message, "a stand-in (GPU, llvmpipe");
    for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
        assert_ok(try_allocator("vulkan", NULL, names[i], NULL, &chosen));
        assert_string_equal(berth_allocator_describe(chosen)->device_name, "a stand-in");
        berth_allocator_release(chosen);
    }
    assert_int_equal(setenv("BERTH_VULKAN_DEVICE", "stand-in", 1), 0);
    assert_fails(try_allocator("vulkan", NULL, "device=cpu", NULL, &chosen), BERTH_UNAVAILABLE,
                 "\"cpu\"");
    assert_fails(try_allocator("vulkan", NULL, "validate=yes", NULL, &chosen), BERTH_UNAVAILABLE,
                 "validate is off or on");
}

// It is larger than the staging buffer and than a piece for the shader, and nowhere aligned.
static void a_large_tensor_goes_in_pieces(void **state) {
    (void)state;
    enum { SIZE = (64 << 20) + 1003, OFFSET = 259, SMALL = 70001 };
    berth_allocator *local = open_vulkan("vulkan-local", validated);
    berth_backend *backend = open_backend("vulkan", validated);
    berth_memory *large = new_memory(local, OFFSET + SIZE, 1);
    berth_memory *small = new_memory(local, SMALL, 1);
    char *bytes = malloc(SIZE);
    static char expected[SMALL];
    static char found[SMALL];
    assert_non_null(bytes);
    berth_kernel_fill(bytes, SIZE, 0, 1);
    assert_ok(berth_memory_write(large, OFFSET, bytes, SIZE, &test_error));

    berth_block tensor = part_of(large, OFFSET, SIZE);
    assert_ok(queue_layer(backend, &tensor, berth_memory_block(small)));
    assert_ok(berth_memory_read(small, 0, found, SMALL, &test_error));
    compute_layer(bytes, SIZE, expected, SMALL);
    assert_memory_equal(found, expected, SMALL);
    free(bytes);
    berth_memory_release(small);
    berth_memory_release(large);
    berth_backend_release(backend);
    berth_allocator_release(local);
}

static void the_limit_on_allocations_is_out_of_memory(void **state) {
    (void)state;
    enum { LIMIT = 4096 };
    static berth_memory *taken[LIMIT];
    berth_allocator *allocator = open_vulkan("vulkan", NULL);
    size_t count = 0;
    while (berth_memory_allocate(allocator, 1, 1, &taken[count], &test_error) == BERTH_OK) {
        assert_true(++count < LIMIT);
    }
    assert_int_equal(test_error.status, BERTH_OUT_OF_MEMORY);
    assert_contains(test_error.message, "only 4096 allocations");
    // The staging buffer is the last one, so the full device can still be written.
    assert_int_equal(count, LIMIT - 1);
    assert_ok(berth_memory_write(taken[0], 0, "x", 1, &test_error));
    berth_memory_release(taken[0]);
    taken[0] = new_memory(allocator, 1, 1);
    while (count > 0) {
        berth_memory_release(taken[--count]);
    }
    berth_allocator_release(allocator);
}

static void strict_rules_refuse_a_second_mapping(void **state) {
    (void)state;
    berth_allocator *allocator = open_vulkan("vulkan", "rules=strict");
    berth_allocator_instance raw = berth_allocator_unwrap(allocator);
    assert_int_equal(berth_handles_of(raw).rules, BERTH_HANDLES_OFFSETS | BERTH_HANDLES_MAP_ONCE);
    berth_memory *memory = new_memory(allocator, 4096, 1);
    berth_block parts[] = {part_of(memory, 0, 10), part_of(memory, 2048, 10)};
    void *pointer = NULL;
    void *refused = NULL;
    for (size_t i = 0; i < 2; ++i) {
        assert_ok(raw.ops->map(raw.self, &parts[i], BERTH_MAP_READ, &pointer, &test_error));
        assert_fails(raw.ops->map(raw.self, &parts[1 - i], BERTH_MAP_READ, &refused, &test_error),
                     BERTH_WRONG_STATE, "only once");
        assert_ok(raw.ops->unmap(raw.self, &parts[i], BERTH_MAP_READ, pointer, &test_error));
    }
    berth_memory_release(memory);
    berth_allocator_release(allocator);
}

static void an_unmap_that_failed_can_be_tried_again(void **state) {
    (void)state;
    berth_allocator *allocator = open_vulkan("vulkan", "rules=strict");
    berth_allocator_instance raw = berth_allocator_unwrap(allocator);
    berth_memory *memory = new_memory(allocator, 1, 1);
    const berth_block *block = berth_memory_block(memory);
    void *pointer = NULL;
    assert_ok(raw.ops->map(raw.self, block, BERTH_MAP_WRITE, &pointer, &test_error));
    *(char *)pointer = 'x';
    assert_int_equal(setenv("STAND_IN_CANNOT_FLUSH", "1", 1), 0);
    berth_status status = raw.ops->unmap(raw.self, block, BERTH_MAP_WRITE, pointer, &test_error);
    assert_int_equal(unsetenv("STAND_IN_CANNOT_FLUSH"), 0);
    assert_fails(status, BERTH_OUT_OF_MEMORY, "vkFlushMappedMemoryRanges");
    assert_ok(raw.ops->unmap(raw.self, block, BERTH_MAP_WRITE, pointer, &test_error));
    char found = 0;
    assert_ok(berth_memory_read(memory, 0, &found, 1, &test_error));
    assert_int_equal(found, 'x');
    berth_memory_release(memory);
    berth_allocator_release(allocator);
}

// Behind one long copy, there are more of them than the queues have batches.
static void many_copies_in_flight_keep_their_order(void **state) {
    (void)state;
    enum { COPIES = 4500, LONG_COPY = 32 << 20 };
    berth_allocator *allocator = open_vulkan("vulkan-local", NULL);
    berth_allocator_instance raw = berth_allocator_unwrap(allocator);
    const berth_queue_ops *queues = raw.ops->extension(raw.self, BERTH_QUEUES_EXTENSION);
    berth_memory *row = new_memory(allocator, 2 * LONG_COPY, 1);
    assert_ok(berth_memory_write(row, 0, "x", 1, &test_error));
    berth_block halves[] = {part_of(row, 0, LONG_COPY), part_of(row, LONG_COPY, LONG_COPY)};
    assert_ok(queues->copy(raw.self, 1, &halves[1], &halves[0], &test_error));
    for (uint32_t i = 0; i < COPIES; ++i) {
        berth_block from = part_of(row, LONG_COPY + i, 1);
        berth_block to = part_of(row, LONG_COPY + i + 1, 1);
        assert_ok(queues->await(raw.self, i % 2, queues->record(raw.self, 1 - i % 2), &test_error));
        assert_ok(queues->copy(raw.self, i % 2, &to, &from, &test_error));
    }
    char last = 0;
    assert_ok(berth_memory_read(row, LONG_COPY + COPIES, &last, 1, &test_error));
    assert_int_equal(last, 'x');
    berth_memory_release(row);
    berth_allocator_release(allocator);
}

static void memory_of_another_device_is_refused(void **state) {
    (void)state;
    berth_backend *backend = open_backend("vulkan", NULL);
    berth_backend_instance raw = berth_backend_unwrap(backend);
    // Other rules make another VkDevice.
    berth_allocator *others[] = {open_vulkan("vulkan", "rules=strict"),
                                 open_allocator("sim-device", "sim-device", NULL),
                                 open_allocator("malloc", NULL, NULL)};
    for (size_t i = 0; i < sizeof others / sizeof *others; ++i) {
        const berth_allocator_info *info = berth_allocator_describe(others[i]);
        assert_fails(raw.ops->accept_allocator(raw.self, berth_allocator_unwrap(others[i]), info,
                                               &test_error),
                     BERTH_PERMISSION_DENIED, "not that of the Vulkan device");
        berth_memory *memory = new_memory(others[i], 64, 64);
        berth_block imported;
        assert_fails(raw.ops->import_block(raw.self, berth_memory_block(memory), info, &imported,
                                           &test_error),
                     BERTH_UNSUPPORTED, "not that of the Vulkan device");
        berth_memory_release(memory);
        berth_allocator_release(others[i]);
    }
    berth_backend_release(backend);
}

static void the_device_outlives_its_first_opener(void **state) {
    (void)state;
    assert_a_shared_device_keeps_no_heap("vulkan");
}

// It must be the last test: it also answers for those before it.
static void every_device_is_closed(void **state) {
    (void)state;
    berth_allocator *allocator = open_allocator("vulkan", NULL, NULL);
    assert_int_equal(stand_in_open_devices, 1);
    open_on_a_failing_heap("vulkan");
    berth_allocator_release(allocator);
    assert_int_equal(stand_in_open_devices, 0);
}

int main(void) {
    (void)setenv("BERTH_VULKAN_DEVICE", "stand-in", 1);
    const struct CMUnitTest tests[] = {
        leak_checked_test(a_device_is_chosen_by_the_setting_or_the_environment),
        leak_checked_test(a_large_tensor_goes_in_pieces),
        leak_checked_test(the_limit_on_allocations_is_out_of_memory),
        leak_checked_test(strict_rules_refuse_a_second_mapping),
        leak_checked_test(an_unmap_that_failed_can_be_tried_again),
        leak_checked_test(many_copies_in_flight_keep_their_order),
        leak_checked_test(memory_of_another_device_is_refused),
        cmocka_unit_test(the_device_outlives_its_first_opener),
        leak_checked_test(every_device_is_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
