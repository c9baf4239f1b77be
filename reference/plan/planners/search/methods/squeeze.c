// Squeezing: the ceiling comes down a step, and a repair fits the best plan under it. Small steps
// get further than one leap, so the step grows only while repairs are quick, and shrinks when one
// drags on.
#include "plan/planners/search/methods/method.h"
#include "plan/planners/search/repair/repair.h"

#define SHORTEST_TURN (BERTH_SEARCH_WORK_PER_MILLISECOND / 4)
#define LEAST_PATIENCE (5 * BERTH_SEARCH_WORK_PER_MILLISECOND)

enum {
    FIRST_HALVINGS = 2, // the first step goes a quarter of the way to the goal
    // A repair may take one part in PATIENCE_SHARE of the work of all before it, and one in
    // DESCENT_PATIENCE_SHARE of a descent, which grows with how crowded the items are.
    PATIENCE_SHARE = 2,
    DESCENT_PATIENCE_SHARE = 8,
    QUICK_SHARE = 32, // a repair is quick if it needs only this part of what it may take
};

typedef struct squeezing {
    berth_repair *repair;
    uint64_t height;   // of the plan that the repair started from
    unsigned halvings; // the step, as for berth_standing_step
    bool stepped;      // the ceiling is below that plan
    uint64_t step_work;
    uint64_t earlier_work;
} squeezing;

static void end_step(squeezing *self) {
    self->stepped = false;
    self->earlier_work += self->step_work;
    self->step_work = 0;
}

static void begin_step(squeezing *self, berth_workshop *shop) {
    if (shop->standing.height < self->height) {
        self->height = shop->standing.height;
        berth_repair_adopt(self->repair, shop->best);
        end_step(self);
    }
    if (!self->stepped) {
        self->stepped = true;
        berth_repair_set_ceiling(self->repair,
                                 berth_standing_step(&shop->standing, shop->aim, self->halvings));
    }
}

static berth_turn_outcome take_turn(void *state, berth_workshop *shop) {
    squeezing *self = state;
    if (!berth_standing_meets(&shop->standing, BERTH_REPAIR_MOST_BYTES)) {
        return BERTH_TURN_LAST;
    }
    if (!self->repair) {
        *self = (squeezing){.repair = berth_repair_create(&shop->model),
                            .height = UINT64_MAX,
                            .halvings = FIRST_HALVINGS};
        if (!self->repair) {
            return BERTH_TURN_OUT_OF_MEMORY;
        }
        berth_repair_set_homes(self->repair, shop->homes);
    }
    begin_step(self, shop);
    uint64_t start = shop->budget->spent;
    berth_repair_outcome outcome = berth_repair_run(self->repair, SHORTEST_TURN, shop->budget);
    self->step_work += shop->budget->spent - start;
    uint64_t patience = LEAST_PATIENCE + shop->descent_work / DESCENT_PATIENCE_SHARE +
                        self->earlier_work / PATIENCE_SHARE;
    if (outcome == BERTH_REPAIR_DONE) {
        berth_workshop_offer(shop, berth_repair_offsets(self->repair));
        self->height = shop->standing.height;
        self->halvings -= self->halvings > 0 && self->step_work < patience / QUICK_SHARE;
        end_step(self);
    } else if (self->step_work > patience) {
        self->halvings += self->halvings < BERTH_STANDING_LEAST_STEP;
        end_step(self);
    }
    return berth_turn_unless_exhausted(outcome != BERTH_REPAIR_OUT_OF_MEMORY);
}

static void clear(void *state) {
    squeezing *self = state;
    berth_repair_destroy(self->repair);
}

const berth_method berth_method_squeeze = {sizeof(squeezing), take_turn, clear};
