// The graphs that are executed, with every layer on the backend GRAPH_BACKEND_ID.
#ifndef BERTH_BENCH_SUITES_GRAPHS_H
#define BERTH_BENCH_SUITES_GRAPHS_H

#include "berth/graph.h"
#include "berth/problem.h"

#define GRAPH_BACKEND_ID "device"

enum { GRAPH_RESULT_BYTES = 8 };

// Layers whose tensors, run in the order added, have the problem's sizes and overlap in time as
// its buffers do. Each is written when its life begins and read when it ends.
berth_status graph_add_workload(berth_graph *graph, const berth_problem *problem,
                                berth_error *error);

// Input 0 of `bytes`, a layer that reads it, and output 0 of GRAPH_RESULT_BYTES.
berth_status graph_add_edge(berth_graph *graph, uint64_t bytes, berth_error *error);

#endif
