#include "berth/external_manager.h"

#include "managers/tests/fake_memory.h"

enum { RECORD_COUNT = 5 };

typedef struct planned {
    berth_problem *problem;
    berth_plan *plan;
    berth_allocator *allocator;
} planned;

// Five buffers that are alive together.
static planned plan_records(const char *planner_name, uint64_t size, uint64_t capacity,
                            fake_memory *fake) {
    planned made = {.allocator = fake_memory_open(fake)};
    berth_planner *planner = NULL;
    berth_plan_options options = {
        .struct_size = sizeof options, .has_capacity = true, .capacity = capacity};
    assert_ok(berth_problem_create(&made.problem, &test_error));
    for (int i = 0; i < RECORD_COUNT; ++i) {
        assert_ok(berth_problem_claim(made.problem, NULL, size, 1, &test_error));
    }
    assert_ok(berth_planner_open_by_name(planner_name, &planner, &test_error));
    assert_ok(berth_plan_create(made.problem, planner, &options, &made.plan, &test_error));
    berth_planner_release(planner);
    return made;
}

static void drop(planned made) {
    berth_plan_destroy(made.plan);
    berth_problem_destroy(made.problem);
    berth_allocator_release(made.allocator);
}

static berth_status add(berth_external_manager *manager, const planned *made) {
    return berth_external_manager_add(manager, made->allocator, made->problem, made->plan,
                                      &test_error);
}

// Arm NN's test: two buffers of five bytes, each with a record at every offset.
static void records_are_regions_of_their_arena(void **state) {
    (void)state;
    fake_memory fakes[2] = {{.access = BERTH_ACCESS_DIRECT}, {.access = BERTH_ACCESS_COPY}};
    berth_external_manager *manager = NULL;
    assert_ok(berth_external_manager_create(&manager, &test_error));
    for (size_t group = 0; group < 2; ++group) {
        planned made = plan_records("bump", 1, 5, &fakes[group]);
        assert_ok(add(manager, &made));
        assert_int_equal(fakes[group].allocations, 0);
        drop(made);
    }
    assert_ok(berth_external_manager_allocate(manager, &test_error));
    for (size_t group = 0; group < 2; ++group) {
        assert_int_equal(fakes[group].allocations, 1);
        assert_int_equal(fakes[group].live_bytes, 5);
        for (size_t i = 0; i < RECORD_COUNT; ++i) {
            berth_memory *record = NULL;
            unsigned char value = 0;
            assert_ok(berth_external_manager_buffer(manager, group, i, &record, &test_error));
            if (i == 0) {
                memcpy(fake_bytes(berth_memory_block(record)), (char[]){10, 11, 12, 13, 14}, 5);
            }
            assert_ok(berth_memory_read(record, 0, &value, 1, &test_error));
            assert_int_equal(value, 10 + i);
            berth_memory_release(record);
        }
    }
    assert_ok(berth_external_manager_deallocate(manager, &test_error));
    assert_int_equal(fakes[0].live_blocks + fakes[1].live_blocks, 0);
    berth_external_manager_destroy(manager);
}

static void wrong_calls_are_errors(void **state) {
    (void)state;
    fake_memory fake = {0};
    planned bins = plan_records("constant", 8, 40, &fake);
    planned small = plan_records("bump", 1, 5, &fake);
    planned unfit = plan_records("bump", 8, 39, &fake);
    berth_external_manager *manager = NULL;
    berth_memory *memory = NULL;
    berth_error *e = &test_error;
    assert_ok(berth_external_manager_create(&manager, e));
    assert_fails(add(manager, &unfit), BERTH_INVALID_PLAN, "no plan");
    assert_fails(add(manager, &(planned){bins.problem, small.plan, bins.allocator}),
                 BERTH_INVALID_PLAN, "");
    assert_ok(berth_problem_claim(small.problem, NULL, 1, 1, e));
    assert_fails(add(manager, &small), BERTH_INVALID_PLAN, "the problem has 6");
    assert_ok(add(manager, &bins));
    assert_fails(berth_external_manager_deallocate(manager, e), BERTH_WRONG_STATE, "not allocated");
    assert_fails(berth_external_manager_buffer(manager, 0, 0, &memory, e), BERTH_WRONG_STATE,
                 "not");

    assert_ok(berth_external_manager_allocate(manager, e));
    assert_int_equal(fake.live_blocks, RECORD_COUNT);
    assert_fails(berth_external_manager_allocate(manager, e), BERTH_WRONG_STATE, "already");
    assert_fails(add(manager, &bins), BERTH_WRONG_STATE, "already");
    assert_fails(berth_external_manager_buffer(manager, 1, 0, &memory, e), BERTH_NOT_FOUND,
                 "group");
    assert_fails(berth_external_manager_buffer(manager, 0, 5, &memory, e), BERTH_NOT_FOUND, "5");
    berth_external_manager_destroy(manager);
    assert_int_equal(fake.live_blocks, 0);
    drop(bins);
    drop(small);
    drop(unfit);
}

// The offsets suit both problems, but the plan knows nothing of the second one's alignment.
static void a_plan_made_for_another_problem_is_served_at_this_ones_alignment(void **state) {
    (void)state;
    enum { ALIGNMENT = 256 };
    fake_memory fake = {0};
    planned made = plan_records("bump", ALIGNMENT, BERTH_NO_CAPACITY, &fake);
    berth_problem *aligned = NULL;
    berth_external_manager *manager = NULL;
    berth_memory *record = NULL;
    assert_ok(berth_problem_align(made.problem, ALIGNMENT, &aligned, &test_error));
    assert_ok(berth_external_manager_create(&manager, &test_error));
    assert_ok(add(manager, &(planned){aligned, made.plan, made.allocator}));
    assert_ok(berth_external_manager_allocate(manager, &test_error));
    assert_ok(berth_external_manager_buffer(manager, 0, 1, &record, &test_error));
    assert_int_equal(berth_memory_block(record)->address % ALIGNMENT, 0);
    berth_memory_release(record);
    berth_external_manager_destroy(manager);
    berth_problem_destroy(aligned);
    drop(made);
}

static berth_status whole_life(void *made) {
    berth_external_manager *manager = NULL;
    berth_memory *memory = NULL;
    berth_status status = BERTH_OK;
    retry_on_failure(status, berth_external_manager_create(&manager, NULL));
    retry_on_failure(status, add(manager, made));
    retry_on_failure(status, berth_external_manager_allocate(manager, NULL));
    retry_on_failure(status, berth_external_manager_buffer(manager, 0, 4, &memory, NULL));
    berth_memory_release(memory);
    berth_external_manager_destroy(manager);
    return status;
}

static void every_failure_leaves_it_usable(void **state) {
    (void)state;
    fake_memory fake = {0};
    planned made = plan_records("single-axis", 8, 40, &fake);
    fake_fail_each_call(whole_life, &made);
    assert_int_equal(fake.live_blocks, 0);
    drop(made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(records_are_regions_of_their_arena),
        leak_checked_test(wrong_calls_are_errors),
        leak_checked_test(a_plan_made_for_another_problem_is_served_at_this_ones_alignment),
        leak_checked_test(every_failure_leaves_it_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
