// Running a network. A working memory holds the tensors of one run at a time: a sync network has
// one of its own, and an async network runs on as many as the caller makes. Every call but destroy
// is thread-safe; calls on one working memory take turns.
#ifndef BERTH_RUN_H
#define BERTH_RUN_H

#include "berth/network.h"

BERTH_BEGIN_DECLS

typedef struct berth_working_memory berth_working_memory;

// Every input and every output is given exactly once: by a binding, or by an import id. The memory
// must be unmapped, and an output that is imported may not overlap any other of them.
typedef struct berth_run_request {
    size_t struct_size;
    const berth_binding *inputs;
    size_t input_count;
    const berth_binding *outputs;
    size_t output_count;
    const size_t *imported_inputs;
    size_t imported_input_count;
    const size_t *imported_outputs;
    size_t imported_output_count;
    bool checksum; // read the outputs back for the report; BERTH_PERMISSION_DENIED if protected
} berth_run_request;

typedef struct berth_run_report {
    size_t struct_size;
    uint64_t checksum;       // as berth_graph_evaluate's, if it was asked for
    uint64_t bytes_copied;   // inputs, outputs, edges and parts of concatenations
    uint64_t bytes_imported; // inputs, outputs and edges between backends that needed no copy
    uint64_t backend_calls;  // layers executed, copies, imports and waits
} berth_run_report;

// Allocates no tensor memory yet. BERTH_WRONG_STATE unless the network is async.
BERTH_API berth_status berth_working_memory_create(berth_network *network,
                                                   berth_working_memory **out_working_memory,
                                                   berth_error *error);
BERTH_API void berth_working_memory_destroy(berth_working_memory *working_memory);

// A run allocates if need be. Each does nothing when the working memory is already in that state.
BERTH_API berth_status berth_working_memory_allocate(berth_working_memory *working_memory,
                                                     berth_error *error);
BERTH_API void berth_working_memory_deallocate(berth_working_memory *working_memory);

// Returns when the outputs are written and no backend has work left, also after a failure, which
// may leave the outputs partly written. `working_memory` is NULL for a sync network, and one of its
// own for an async one. `out_report`, whose `struct_size` the caller sets, may be NULL. An unknown
// binding or import id is BERTH_NOT_FOUND; a missing or repeated one BERTH_INVALID_ARGUMENT. Memory
// that the run has to import is refused as by berth_network_import_input.
BERTH_API berth_status berth_network_run(berth_network *network,
                                         berth_working_memory *working_memory,
                                         const berth_run_request *request,
                                         berth_run_report *out_report, berth_error *error);

BERTH_END_DECLS

#endif
