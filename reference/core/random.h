// Seeded random numbers (SplitMix64), the same on every machine.
#ifndef BERTH_CORE_RANDOM_H
#define BERTH_CORE_RANDOM_H

#include "berth/base.h"

// Any value of `state` is a good seed.
typedef struct berth_random {
    uint64_t state;
} berth_random;

// A bijection in which every output bit depends on every input bit; also the hash of an integer.
static inline uint64_t berth_mix(uint64_t value) {
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

static inline uint64_t berth_random_next(berth_random *random) {
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    return berth_mix(random->state);
}

// A number in [0, bound), or 0 if there is none.
static inline uint64_t berth_random_below(berth_random *random, uint64_t bound) {
    return bound ? berth_random_next(random) % bound : 0;
}

// A number in [least, most].
static inline uint64_t berth_random_between(berth_random *random, uint64_t least, uint64_t most) {
    return least + berth_random_below(random, most - least + 1);
}

#endif
