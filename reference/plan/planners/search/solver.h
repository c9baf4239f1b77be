// Plans a whole model. It plans every part, then keeps working on whichever reaches highest, since
// only that one decides the size of the arena. It can be paused and resumed. Methods that plan some
// of a part's items alone do so with a solver of their own.
#ifndef BERTH_SEARCH_SOLVER_H
#define BERTH_SEARCH_SOLVER_H

#include "plan/planners/search/methods/method.h"

typedef struct berth_solver berth_solver;

typedef enum berth_solver_outcome {
    BERTH_SOLVER_PAUSED,
    BERTH_SOLVER_SETTLED, // the plan meets the goal, or is the smallest; or nothing fits the
                          // capacity
    BERTH_SOLVER_STUCK,   // no method is left for the highest part
    BERTH_SOLVER_OUT_OF_MEMORY,
} berth_solver_outcome;

// `start` is a plan to improve on, or NULL. It and `model` must outlive the solver. Returns NULL on
// exhaustion.
berth_solver *berth_solver_create(const berth_model *model, berth_toolkit toolkit, uint64_t seed,
                                  const uint64_t *start);
void berth_solver_destroy(berth_solver *solver);

// Makes a first plan whatever the budget, and improves it for about `work`. The goal must not fall
// from one call to the next.
berth_solver_outcome berth_solver_run(berth_solver *solver, berth_search_aim aim, uint64_t work,
                                      berth_budget *budget);

berth_search_standing berth_solver_standing(const berth_solver *solver);

// The standing must have a plan.
void berth_solver_write(const berth_solver *solver, uint64_t *out_offsets);

#endif
