#include "component/planner.h"

#include "core/fail.h"

berth_status berth_planner_table_read(const berth_planner_ops *theirs, berth_planner_ops *out_ours,
                                      berth_error *error) {
    static const char kind[] = "planner";
    berth_planner_ops *ops = out_ours;
    BERTH_TRY(berth_table_read(ops, sizeof *ops, theirs, kind, error));
    BERTH_TRY(berth_table_require(ops->capabilities, kind, ops->name, "capabilities", error));
    BERTH_TRY(berth_table_require(ops->plan, kind, ops->name, "plan", error));
    ops->open = ops->open ? ops->open : berth_default_open;
    ops->close = ops->close ? ops->close : berth_default_nothing;
    return BERTH_OK;
}

berth_status berth_planner_open(const berth_planner_ops *ops, const berth_open_options *options,
                                berth_planner **out_planner, berth_error *error) {
    berth_planner_ops checked;
    BERTH_TRY(berth_planner_table_read(ops, &checked, error));
    void *object = NULL;
    BERTH_TRY(berth_component_open(sizeof(berth_planner), &checked, options, &object, error));

    berth_planner *planner = object;
    planner->ops = checked;
    planner->ops.name = planner->component.name;
    planner->capabilities = checked.capabilities(planner->component.self);
    planner->component.serialized = !(planner->capabilities & BERTH_PLANNER_THREADS);
    *out_planner = planner;
    return BERTH_OK;
}

berth_planner *berth_planner_retain(berth_planner *planner) {
    berth_counted_retain(planner);
    return planner;
}

void berth_planner_release(berth_planner *planner) {
    berth_counted_release(planner);
}

const char *berth_planner_name(const berth_planner *planner) {
    return planner->component.name;
}

uint32_t berth_planner_capabilities(const berth_planner *planner) {
    return planner->capabilities;
}

berth_planner_instance berth_planner_unwrap(const berth_planner *planner) {
    return (berth_planner_instance){&planner->ops, planner->component.self};
}
