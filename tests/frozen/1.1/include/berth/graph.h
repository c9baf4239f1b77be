// A graph: layers assigned to backends, and the tensors between them. Layers and tensors are each
// numbered from 0 in the order added. Several threads may read one graph; changing it needs
// exclusive access.
#ifndef BERTH_GRAPH_H
#define BERTH_GRAPH_H

#include "berth/memory.h"

BERTH_BEGIN_DECLS

typedef struct berth_graph berth_graph;

typedef enum berth_layer_kind {
    BERTH_LAYER_COMPUTE = 0,  // berth/kernel.h's function: any inputs, one output or more
    BERTH_LAYER_INPUT = 1,    // one output, from the caller
    BERTH_LAYER_OUTPUT = 2,   // one input, to the caller
    BERTH_LAYER_CONSTANT = 3, // one output, computed once when the network is loaded
    BERTH_LAYER_VIEW = 4,     // one output, a sub-tensor of its one input
    BERTH_LAYER_CONCAT = 5,   // one output, its inputs end to end; where it can, it holds them
    BERTH_LAYER_COPY = 6,     // only inserted by loading, on an edge
    BERTH_LAYER_IMPORT = 7,   // likewise
} berth_layer_kind;

typedef struct berth_layer {
    size_t struct_size;
    berth_layer_kind kind;
    const char *name; // for messages; NULL stands for the layer's number
    // May be NULL for an input, which then takes the backend of the first layer that it feeds, and
    // for an output, which takes that of the layer that feeds it.
    const char *backend_id;
    const char *operation; // what a factory's `padded_operations` are matched with; may be NULL
    const size_t *inputs;  // numbers of tensors that are already in the graph
    size_t input_count;
    const uint64_t *output_sizes; // in bytes; a concatenation's is the sum of its inputs'
    size_t output_count;
    uint64_t element_size; // the outputs' alignment: a power of two, with 0 meaning 1
    uint64_t view_offset;  // where a view begins in its input
    int64_t binding_id;    // the caller's name for an input or an output; distinct within each kind
} berth_layer;

// The caller's memory for one input or output, at least as large as the tensor. For a plain
// pointer, use berth_memory_borrow.
typedef struct berth_binding {
    int64_t id;
    berth_memory *memory;
} berth_binding;

BERTH_API berth_status berth_graph_create(berth_graph **out_graph, berth_error *error);
BERTH_API void berth_graph_destroy(berth_graph *graph);

// Appends a copy of `layer`. Its outputs take consecutive numbers, and `out_first_tensor`, which
// may be NULL, receives the first. A binding id that is taken is BERTH_ALREADY_EXISTS.
BERTH_API berth_status berth_graph_add(berth_graph *graph, const berth_layer *layer,
                                       size_t *out_first_tensor, berth_error *error);

// Runs the graph on the host, with no backend or planner and no memory shared between tensors, and
// gives the checksum of its outputs: what any run of a network with these inputs must report.
BERTH_API berth_status berth_graph_evaluate(const berth_graph *graph, const berth_binding *inputs,
                                            size_t input_count, uint64_t *out_checksum,
                                            berth_error *error);

BERTH_END_DECLS

#endif
