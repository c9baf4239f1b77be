// Checked 64-bit arithmetic. Each `checked` function returns false on overflow.
#ifndef BERTH_CORE_ARITHMETIC_H
#define BERTH_CORE_ARITHMETIC_H

#include "berth/base.h"

#define BERTH_COUNT_OF(array) (sizeof(array) / sizeof(array)[0])

static inline uint64_t berth_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t berth_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline bool berth_is_power_of_two(uint64_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

static inline bool berth_checked_add(uint64_t a, uint64_t b, uint64_t *out_sum) {
    return !__builtin_add_overflow(a, b, out_sum);
}

static inline bool berth_checked_multiply(uint64_t a, uint64_t b, uint64_t *out_product) {
    return !__builtin_mul_overflow(a, b, out_product);
}

// `multiple` is any number but 0.
static inline bool berth_checked_round_up(uint64_t value, uint64_t multiple, uint64_t *out_value) {
    uint64_t excess = berth_is_power_of_two(multiple) ? value & (multiple - 1) : value % multiple;
    return berth_checked_add(value, excess ? multiple - excess : 0, out_value);
}

static inline uint64_t berth_gcd(uint64_t a, uint64_t b) {
    while (b != 0) {
        uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

// The least common multiple.
static inline bool berth_checked_lcm(uint64_t a, uint64_t b, uint64_t *out_multiple) {
    uint64_t divisor = berth_gcd(a, b);
    return berth_checked_multiply(divisor ? a / divisor : 0, b, out_multiple);
}

// Whether [offset, offset + size) lies inside [0, limit).
static inline bool berth_range_fits(uint64_t offset, uint64_t size, uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

#endif
