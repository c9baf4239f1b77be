// The one function that every layer computes. It stands in for real operators: it reads every input
// byte and writes every output byte, so that any fault of memory shows in a graph's checksum.
// Inline, so that a plugin links nothing. A device needs two kernels, digest and fill:
//
//   1. for each output k:  fill(output k, key(seed, k))
//   2. state = seed; for each input in order:  state = absorb(state, digest(input))
//   3. for each output k:  fill(output k, key(state, k))
//
// Step 1 is what spoils an input that wrongly shares bytes with an output. A tensor is a row of
// little-endian 64-bit words at any alignment; the last may be short, and reads as padded with
// zeros. All arithmetic wraps.
#ifndef BERTH_KERNEL_H
#define BERTH_KERNEL_H

#include <string.h>

#include "berth/block.h"

BERTH_BEGIN_DECLS

// One layer to execute. Blocks may be empty, inputs may overlap each other, and a sub-tensor may
// have any alignment.
typedef struct berth_kernel_work {
    size_t struct_size;
    uint64_t seed;
    const berth_block *inputs;
    size_t input_count;
    const berth_block *outputs;
    size_t output_count;
} berth_kernel_work;

// Scrambles `value` in a way that depends on `position`.
static inline uint64_t berth_kernel_mix(uint64_t value, uint64_t position) {
    value += (position + 1) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ (value >> 32);
}

static inline uint64_t berth_kernel_absorb(uint64_t state, uint64_t digest) {
    return berth_kernel_mix(berth_kernel_mix(state, 0) ^ digest, 1);
}

static inline uint64_t berth_kernel_key(uint64_t state, uint64_t output) {
    return berth_kernel_mix(state, output);
}

// Converts between a little-endian word and the host's, either way.
static inline uint64_t berth_kernel_little_endian(uint64_t word) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    return __builtin_bswap64(word);
#else
    return word;
#endif
}

// The sum of mix(word i, i). `data` begins at word number `first_word` of its tensor, so the
// digests of a tensor's pieces add up to the digest of the whole.
static inline uint64_t berth_kernel_digest(const void *data, size_t size, uint64_t first_word) {
    const unsigned char *bytes = (const unsigned char *)data;
    uint64_t sum = 0;
    size_t i = 0;
    for (; i < size / 8; ++i) {
        uint64_t word;
        memcpy(&word, bytes + 8 * i, 8);
        sum += berth_kernel_mix(berth_kernel_little_endian(word), first_word + i);
    }
    if (size % 8 != 0) {
        uint64_t word = 0;
        memcpy(&word, bytes + 8 * i, size % 8);
        sum += berth_kernel_mix(berth_kernel_little_endian(word), first_word + i);
    }
    return sum;
}

// Sets word i to mix(key, i). `data` begins at word number `first_word` of its tensor.
static inline void berth_kernel_fill(void *data, size_t size, uint64_t first_word, uint64_t key) {
    unsigned char *bytes = (unsigned char *)data;
    size_t i = 0;
    for (; i < size / 8; ++i) {
        uint64_t word = berth_kernel_little_endian(berth_kernel_mix(key, first_word + i));
        memcpy(bytes + 8 * i, &word, 8);
    }
    if (size % 8 != 0) {
        uint64_t word = berth_kernel_little_endian(berth_kernel_mix(key, first_word + i));
        memcpy(bytes + 8 * i, &word, size % 8);
    }
}

// Steps 1 and 3, on blocks whose `host` pointers are set.
static inline void berth_kernel_fill_outputs(const berth_kernel_work *work, uint64_t state) {
    for (size_t k = 0; k < work->output_count; ++k) {
        const berth_block *output = &work->outputs[k];
        berth_kernel_fill(output->host, (size_t)output->size, 0, berth_kernel_key(state, k));
    }
}

// The whole function, on blocks whose `host` pointers are set.
static inline void berth_kernel_run(const berth_kernel_work *work) {
    uint64_t state = work->seed;
    berth_kernel_fill_outputs(work, state);
    for (size_t i = 0; i < work->input_count; ++i) {
        const berth_block *input = &work->inputs[i];
        state =
            berth_kernel_absorb(state, berth_kernel_digest(input->host, (size_t)input->size, 0));
    }
    berth_kernel_fill_outputs(work, state);
}

BERTH_END_DECLS

#endif
