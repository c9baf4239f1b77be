// The one way in which planning fails on a valid problem, memory apart.
#ifndef BERTH_PLAN_OVERFLOW_H
#define BERTH_PLAN_OVERFLOW_H

#include "core/fail.h"

static inline berth_status berth_arena_overflow(berth_error *error) {
    return BERTH_FAIL(error, BERTH_OVERFLOW, "the size of the arena overflows 64 bits");
}

#endif
