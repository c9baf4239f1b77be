// Records a network layer by layer, as the sizes and lifetimes of its tensors. A tensor lives from
// the step that writes it through the last step that reads it. Weights are not tensors here, except
// in training.
#ifndef BERTH_BENCH_WORKLOADS_NETWORK_H
#define BERTH_BENCH_WORKLOADS_NETWORK_H

#include "berth/problem.h"

// A tensor of the network. A sequence of tokens has the width 1, and its features are channels.
typedef struct tensor {
    size_t number; // from 1; 0 is no tensor
    uint64_t batch;
    uint64_t height;
    uint64_t width;
    uint64_t channels;
} tensor;

#define NO_TENSOR ((tensor){0})

typedef struct network_layer {
    const char *kind; // static
    tensor output;
    tensor inputs[2];
    uint64_t weight_count;
    int64_t lower;
    int64_t upper;
} network_layer;

// Start with `network net = {.element_bytes = 4};`.
typedef struct network {
    network_layer *items;
    size_t count;
    size_t capacity;
    uint64_t element_bytes;
    int64_t step;
} network;

// Takes one step, which reads up to two tensors and writes one with the extents of `shape`.
tensor network_add(network *net, const char *kind, tensor shape, tensor first, tensor second);

// A tensor that comes from outside, and is first needed by the next step.
tensor network_input(network *net, const char *kind, tensor shape);

// Keeps a tensor alive through the latest step.
void network_keep(network *net, tensor kept);

// Padded, so that only the stride shrinks the image, and with its activation fused.
tensor network_convolve(network *net, tensor input, uint64_t channels, uint64_t kernel,
                        uint64_t stride);
tensor network_depthwise(network *net, tensor input, uint64_t kernel, uint64_t stride);
tensor network_pool(network *net, tensor input, uint64_t stride);
tensor network_dense(network *net, tensor input, uint64_t channels);

// A layer whose output has the shape of `first`.
tensor network_elementwise(network *net, const char *kind, tensor first, tensor second);

// Turns the layers so far into a training step: the backward pass from `loss`, then an Adam update.
// Weights and their two moments live throughout, and their gradients until the update.
void network_train(network *net, tensor loss);

// Appends the tensors to `problem` and empties the network.
berth_status network_finish(network *net, berth_problem *problem, berth_error *error);

#endif
