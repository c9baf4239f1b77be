// Several threads on one network. cmocka's assertions are not thread-safe, so the threads count.
#include <pthread.h>

#include "runtime/tests/rig.h"

enum { THREAD_COUNT = 4, ROUNDS = 60, SIZE = 4096 };

typedef struct worker {
    const rig *r;
    bool async;
    size_t shared_import;
    berth_binding own_input;
    berth_binding output;
    uint64_t expected;
    int right_runs;
} worker;

// Uses an import that all the threads share, and one that it makes and clears itself.
static bool run_once(const worker *self, berth_working_memory *memory) {
    berth_network *network = self->r->network;
    size_t ids[] = {self->shared_import, 0};
    berth_run_request request = {sizeof request, NULL, 0, &self->output, 1, ids, 2, NULL, 0, true};
    berth_run_report report = {.struct_size = sizeof report};
    return berth_network_import_input(network, self->own_input, &ids[1], NULL) == BERTH_OK &&
           berth_network_run(network, memory, &request, &report, NULL) == BERTH_OK &&
           berth_network_clear_input(network, ids[1], NULL) == BERTH_OK &&
           report.checksum == self->expected;
}

static void *work(void *argument) {
    worker *self = argument;
    berth_working_memory *memory = NULL;
    berth_network *another = NULL;
    if (berth_network_load(self->r->runtime, self->r->graph, NULL, &another, NULL) == BERTH_OK &&
        (!self->async ||
         berth_working_memory_create(self->r->network, &memory, NULL) == BERTH_OK)) {
        for (int round = 0; round < ROUNDS; ++round) {
            self->right_runs += run_once(self, memory);
        }
    }
    berth_working_memory_destroy(memory);
    berth_network_release(another);
    return NULL;
}

static void run_on_threads(bool async) {
    fake_backend backends[] = {{.id = "a", .factories = {sharing_factory("A")}, .immediate = true},
                               {.id = "b",
                                .memory.access = BERTH_ACCESS_MAP,
                                .factories = {sharing_factory("B")},
                                .host_executes = true}};
    rig r = rig_open(backends, 2);
    size_t shared = rig_input(&r, SIZE);
    size_t tensor = rig_join(&r, "a", shared, rig_input(&r, SIZE), SIZE);
    tensor = rig_join(&r, "b", tensor, rig_constant(&r, "b", SIZE), SIZE);
    rig_output(&r, rig_join(&r, "b", tensor, shared, SIZE), SIZE);
    assert_ok(
        rig_load(&r, (berth_network_options){.input_source = BERTH_SOURCE_MALLOC, .async = async}));
    rig_bind(&r, 0);
    size_t shared_import = 0;
    assert_ok(
        berth_network_import_input(r.network, r.inputs.bindings[0], &shared_import, &test_error));

    worker workers[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; ++i) {
        const berth_binding inputs[] = {r.inputs.bindings[0], {1, rig_memory(&r, SIZE, i)}};
        workers[i] =
            (worker){&r, async, shared_import, inputs[1], {0, rig_memory(&r, SIZE, 0)}, 0, 0};
        assert_ok(berth_graph_evaluate(r.graph, inputs, 2, &workers[i].expected, &test_error));
    }
    for (size_t i = 0; i < THREAD_COUNT; ++i) {
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; ++i) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; ++i) {
        assert_int_equal(workers[i].right_runs, ROUNDS);
        berth_memory_release(workers[i].own_input.memory);
        berth_memory_release(workers[i].output.memory);
    }
    rig_close(&r, backends, 2);
}

static void working_memories_run_one_network_at_once(void **state) {
    (void)state;
    run_on_threads(true);
}

static void runs_of_a_sync_network_take_turns(void **state) {
    (void)state;
    run_on_threads(false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        leak_checked_test(working_memories_run_one_network_at_once),
        leak_checked_test(runs_of_a_sync_network_take_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
