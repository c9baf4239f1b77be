// Repeated skyline fills that learn from each other: whatever shared a section with an item that
// ended too high goes lower next time. When that stops helping, it starts afresh in another order.
#ifndef BERTH_SEARCH_ROUNDS_H
#define BERTH_SEARCH_ROUNDS_H

#include "core/random.h"
#include "plan/planners/search/fill/fill.h"

typedef struct berth_rounds berth_rounds;

// `model` and `random` must outlive the rounds. Returns NULL on exhaustion.
berth_rounds *berth_rounds_create(const berth_model *model, berth_random *random);
void berth_rounds_destroy(berth_rounds *rounds);

// Makes one more plan, aiming at `goal` units. `needed` is as for berth_fill_run.
berth_fill_outcome berth_rounds_next(berth_rounds *rounds, uint64_t goal, bool needed,
                                     berth_budget *budget, uint64_t *out_offsets);

#endif
