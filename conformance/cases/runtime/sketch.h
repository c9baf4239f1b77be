// Graphs, written layer by layer, and memory for their inputs and outputs.
#ifndef BERTH_CONFORMANCE_CASES_RUNTIME_SKETCH_H
#define BERTH_CONFORMANCE_CASES_RUNTIME_SKETCH_H

#include "cases/runtime/tensors.h"

// The backend under test, and the reference backend over host memory.
#define TARGET_ID "target"
#define HOST_ID "host"

enum { MAX_TENSORS = 128, MAX_PORTS = 48 };

// Bindings are numbered from 0 in the order added, inputs and outputs apart.
typedef struct sketch {
    berth_graph *graph;     // owned, as in holdings.h
    const char *backend_id; // of the layers that are added next
    uint64_t element_size;  // likewise
    uint64_t sizes[MAX_TENSORS];
    size_t tensor_count;
    size_t inputs[MAX_PORTS]; // the tensor of each binding
    size_t input_count;
    size_t outputs[MAX_PORTS];
    size_t output_count;
} sketch;

// An empty graph, whose layers will be on the target.
sketch new_sketch(void);

// Each returns the number of the new tensor, or of the first one.
size_t add_input(sketch *drawn, uint64_t size);
size_t add_constant(sketch *drawn, uint64_t size);
size_t add_unary(sketch *drawn, size_t input, uint64_t size);
size_t add_binary(sketch *drawn, size_t left, size_t right, uint64_t size);
size_t add_compute(sketch *drawn, const size_t *inputs, size_t input_count, const uint64_t *sizes,
                   size_t output_count);
size_t add_view(sketch *drawn, size_t input, uint64_t offset, uint64_t size);
size_t add_concat(sketch *drawn, size_t left, size_t right);
void add_output(sketch *drawn, size_t tensor);

// One input, two layers and one output, with every tensor of this size.
sketch chain_sketch(uint64_t size);

// As that, with a constant, a branch, a view and a concatenation between.
sketch mixed_sketch(void);

// The caller's memory for one run, and the checksum that the run must give.
typedef struct ports {
    berth_binding inputs[MAX_PORTS];
    berth_binding outputs[MAX_PORTS];
    uint64_t pattern; // of input 0; each later input has the next
    uint64_t checksum;
} ports;

// Allocates the memory and calls refill_ports.
ports new_ports(const sketch *drawn, berth_allocator *allocator, uint64_t alignment);

// Gives the inputs new contents and spoils the outputs.
void refill_ports(const sketch *drawn, ports *given);

// Gives every input and output by its binding, and asks for the checksum.
berth_run_request request_for(const sketch *drawn, const ports *given);

void expect_checksum(const berth_run_report *report, const ports *given);

#endif
