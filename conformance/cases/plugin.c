// The one result of a plugin that did not load. The runner has already tried, in a child.
#include "harness/case.h"

typedef char plugin_fixture;

// Loading is how a plugin gets into a registry, so the id is in that group.
static const case_group plugin_group = {.name = "registry", .kinds = TARGET_UNLOADED};

CASE(plugin, plugin_loads, "LOAD-1") {
    berth_error_set(&case_error, case_target()->status, "%s", case_target()->reason);
    case_require_started(case_target()->status);
}
