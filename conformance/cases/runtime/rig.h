// The backend under test in a runtime, beside the reference backend. The `runtime` and `import`
// groups share it. What is returned is owned, as in holdings.h.
#ifndef BERTH_CONFORMANCE_CASES_RUNTIME_RIG_H
#define BERTH_CONFORMANCE_CASES_RUNTIME_RIG_H

#include "cases/runtime/sketch.h"

typedef struct rig {
    berth_backend *backend;
    berth_backend_instance raw;
    const berth_backend_info *info;
    allocator_fixture memory; // the case's own instance of the backend's default allocator
    berth_allocator *host;
    berth_registry *registry;
    berth_runtime *runtime; // NULL until it is started, which the first load does
} rig;

typedef rig runtime_fixture;
DECLARE_GROUP(runtime);

void set_up_rig(void *fixture);
void tear_down_rig(void *fixture);

// Stops the runtime, and puts another backend in the target's place.
void substitute_backend(rig *t, berth_backend *backend);

// Skip the case, with the reason, unless the backend declares or has the thing.
void needs_capability(const rig *t, berth_backend_capability capability, const char *name);
void needs_concurrency(const rig *t);
void needs_execute(const rig *t);

// The backend executes layers, and has an allocator of its own that can know of them.
void needs_own_queue(const rig *t);

typedef struct choices {
    berth_allocator *allocator; // NULL for the backend's default
    const char *planner;        // NULL for one that reuses memory as much as the backend allows
    bool protected_mode;
} choices;

// Replaces the runtime. Returns whether the target started; if not, `case_error` says why.
bool start_runtime(rig *t, choices chosen);
void stop_runtime(rig *t);

berth_network *load_with(rig *t, const sketch *drawn, berth_network_options options);
berth_network *load(rig *t, const sketch *drawn);
berth_working_memory *new_working_memory(berth_network *network);

// Runs, and checks the checksum against the ports'. Thread-safe.
berth_run_report expect_request(berth_network *network, berth_working_memory *working_memory,
                                berth_run_request asked, const ports *given);
berth_run_report expect_run(berth_network *network, const sketch *drawn, const ports *given);

// Loads the graph and runs it twice, on different inputs in host memory.
void expect_graph_runs(rig *t, const sketch *drawn);

// Call the backend's own table: one layer of one input and one output, and the wait.
void queue_layer(const rig *t, uint64_t seed, const berth_memory *input,
                 const berth_memory *output);
void wait_for_backend(const rig *t);

// What that layer writes, given these input bytes or an input filled with a pattern. In scratch.
uint8_t *layer_result(uint64_t seed, const uint8_t *input, uint64_t input_size, uint64_t size);
uint8_t *pattern_result(uint64_t seed, uint64_t pattern, uint64_t input_size, uint64_t size);

#endif
