// What is sought for a model, and what is known of it so far. All sizes are in bytes.
#ifndef BERTH_SEARCH_STANDING_H
#define BERTH_SEARCH_STANDING_H

#include "core/arithmetic.h"

typedef struct berth_search_aim {
    uint64_t goal;    // a plan of this size is good enough
    uint64_t grain;   // sizes differ by multiples of this
    bool is_capacity; // no plan above the goal is of any use
} berth_search_aim;

typedef struct berth_search_standing {
    bool planned;
    uint64_t height; // of the best plan
    bool refuted;
    uint64_t refuted_height; // the most bytes that are proved too few
} berth_search_standing;

static inline bool berth_standing_meets(const berth_search_standing *standing, uint64_t goal) {
    return standing->planned && standing->height <= goal;
}

static inline bool berth_standing_excludes(const berth_search_standing *standing, uint64_t goal) {
    return standing->refuted && standing->refuted_height >= goal;
}

static inline void berth_standing_refute(berth_search_standing *standing, uint64_t height) {
    standing->refuted = true;
    standing->refuted_height = berth_max(standing->refuted_height, height);
}

// The most halvings that berth_standing_step takes. They give the least improvement.
enum { BERTH_STANDING_LEAST_STEP = 63 };

// A size to try for: the goal, with 0 halvings; half way to it from the best plan, with 1; and so
// on. The goal must be below that plan.
static inline uint64_t berth_standing_step(const berth_search_standing *standing,
                                           berth_search_aim aim, unsigned halvings) {
    uint64_t improvement =
        standing->planned ? berth_max(standing->height - aim.grain, aim.goal) : UINT64_MAX;
    return improvement - ((improvement - aim.goal) / aim.grain >> halvings) * aim.grain;
}

#endif
