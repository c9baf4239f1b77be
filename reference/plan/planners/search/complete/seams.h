// Reasoning at the seam between two sections whose floors differ. Below the lowest slab that
// crosses the seam, one side can be filled only with slabs that end there, and the other only with
// slabs that start there. Each side may leave no more empty than its slack. So nothing crosses
// below the first level that sums of sizes can reach from both sides.
#ifndef BERTH_SEARCH_SEAMS_H
#define BERTH_SEARCH_SEAMS_H

#include "plan/planners/search/complete/state.h"

// Looks at the seams whose floors have changed. Makes one step and returns true if slabs must
// rise at one of them.
bool berth_seams_lift(berth_state *state);

#endif
