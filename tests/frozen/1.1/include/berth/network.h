// A network: a graph loaded onto a runtime's backends, with a factory chosen for each tensor, a
// strategy for each edge and a plan for each backend. It refers to neither the graph nor the
// runtime. Every call is thread-safe. berth/run.h runs it.
#ifndef BERTH_NETWORK_H
#define BERTH_NETWORK_H

#include "berth/graph.h"
#include "berth/runtime.h"

BERTH_BEGIN_DECLS

typedef struct berth_network berth_network;

// A NULL pointer to these means the defaults.
typedef struct berth_network_options {
    size_t struct_size;
    // Unless undefined, each run imports the caller's inputs, which must have this source, and
    // edges may be imported too. An input whose factory lacks the source is copied; in an async
    // network or in protected mode, it is refused at loading.
    berth_memory_source input_source;
    // Likewise for outputs. One whose tensor has other readers, or is an input, a constant or a
    // view, is always copied.
    berth_memory_source output_source;
    // Runs with working memories of the caller's, several at once. Every backend in use must
    // declare BERTH_BACKEND_ASYNC and BERTH_BACKEND_EXTERNALLY_MANAGED.
    bool async;
    bool keep_order; // run the layers in the order added, and not by depth
} berth_network_options;

typedef enum berth_edge_strategy {
    BERTH_EDGE_DIRECT = 1,
    BERTH_EDGE_EXPORT = 2,
    BERTH_EDGE_COPY = 3,
} berth_edge_strategy;

// One input of one of the graph's layers. If a backend refuses the memory of a direct or exported
// edge, the run copies it, and says so in its report.
typedef struct berth_edge {
    size_t tensor;
    size_t consumer;        // the layer's number in the graph
    const char *factory_id; // the tensor's
    berth_edge_strategy strategy;
} berth_edge;

typedef struct berth_step {
    berth_layer_kind kind;
    const char *name;
    const char *backend_id;
    const char *factory_id; // of its first output; NULL if it has none
} berth_step;

// A tensor that is planned into an arena, together with its sub-tensors and imports.
typedef struct berth_profile_block {
    size_t tensor; // the graph's number; inserted layers' outputs come after the graph's tensors
    const char *backend_id;
    int64_t lower; // alive over [lower, upper)
    int64_t upper;
    uint64_t size;             // rounded up to a multiple of 4
    berth_placement placement; // among that backend's arenas
} berth_profile_block;

typedef struct berth_network_info {
    size_t struct_size;
    const berth_edge *edges; // by consumer, then by input
    size_t edge_count;
    const berth_step *steps; // the layers in the order of execution, inserted ones included
    size_t step_count;
    const berth_profile_block *blocks; // the memory profile, in the order in which lives end
    size_t block_count;
    uint64_t arena_bytes;     // of all backends, for one working memory
    uint64_t lower_bound;     // of `arena_bytes`
    uint64_t unplanned_bytes; // tensors of backends that are not externally managed, likewise
    uint64_t constant_bytes;  // shared by all working memories
} berth_network_info;

// Plans, and allocates and fills the constants. A backend's planner is the registry's, or else the
// environment's BERTH_PLANNER if the backend takes its kind of packing, or else "single-axis".
//   BERTH_NOT_FOUND          an unknown backend
//   BERTH_PERMISSION_DENIED  a backend that was left out; a copy or a source that is unfit for
//                            protected mode
//   BERTH_UNSUPPORTED        an edge that no strategy serves; a capability that a backend lacks
BERTH_API berth_status berth_network_load(berth_runtime *runtime, const berth_graph *graph,
                                          const berth_network_options *options,
                                          berth_network **out_network, berth_error *error);

// Drops the caller's reference. Each working memory holds one too.
BERTH_API void berth_network_release(berth_network *network);

// Lives as long as the network.
BERTH_API const berth_network_info *berth_network_describe(const berth_network *network);

// Import the caller's memory once, for any number of runs and whatever the network's sources are.
// The memory is retained until it is cleared. Import ids count from 0, for inputs and for outputs
// separately, and are never reused; one binding may be imported many times.
//   BERTH_NOT_FOUND          an unknown binding id
//   BERTH_INVALID_ARGUMENT   memory that is too small or misaligned
//   BERTH_UNSUPPORTED        a source that the factory lacks, memory that the backend cannot use,
//                            or a backend without BERTH_BACKEND_PRE_IMPORT
//   BERTH_PERMISSION_DENIED  unprotected memory in protected mode, or protected memory for a
//                            backend whose own is not
BERTH_API berth_status berth_network_import_input(berth_network *network, berth_binding binding,
                                                  size_t *out_import_id, berth_error *error);
BERTH_API berth_status berth_network_import_output(berth_network *network, berth_binding binding,
                                                   size_t *out_import_id, berth_error *error);

// A run in progress keeps what it uses. An unknown or cleared id is BERTH_NOT_FOUND.
BERTH_API berth_status berth_network_clear_input(berth_network *network, size_t import_id,
                                                 berth_error *error);
BERTH_API berth_status berth_network_clear_output(berth_network *network, size_t import_id,
                                                  berth_error *error);

BERTH_END_DECLS

#endif
