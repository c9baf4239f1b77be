// The inside of a berth_planner.
#ifndef BERTH_COMPONENT_PLANNER_H
#define BERTH_COMPONENT_PLANNER_H

#include "berth/planner.h"
#include "component/component.h"

struct berth_planner {
    berth_component component;
    berth_planner_ops ops;
    uint32_t capabilities;
};

// Checks a table, and copies it with its optional entries filled in.
berth_status berth_planner_table_read(const berth_planner_ops *theirs, berth_planner_ops *out_ours,
                                      berth_error *error);

#endif
