// For those who write a plugin: a shared library that defines berth_plugin_entry and needs to link
// nothing of Berth's. Callers use berth/plugin.h.
#ifndef BERTH_PLUGIN_ENTRY_H
#define BERTH_PLUGIN_ENTRY_H

#include "berth/allocator_ops.h"
#include "berth/backend_ops.h"
#include "berth/planner_ops.h"
#include "berth/registry_ops.h"

BERTH_BEGIN_DECLS

// Tables grow without changing this number, by entries that an earlier loader may ignore. It would
// change only for a new kind of plugin, and every later loader still accepts 1.
enum { BERTH_PLUGIN_ABI = 1 };

// What an adapter to another project's code does in that code's place. Every conformance report
// shows it, so that the adapter's work is not taken for the project's. Since 1.1.
typedef struct berth_adapter_note {
    size_t struct_size;
    const char *component; // the name in a table of this plugin
    const char *provider;  // the code under test, with its version: "onert 0.1.0"; may be NULL
    const char *supplies;  // in words, such as "the check of the alignment"; may be NULL
    // The requirements that the adapter alone meets, such as "ALLOC-7". Their cases still run and
    // can fail, but a pass counts as a skip. Ends in NULL; may be NULL.
    const char *const *requirements;
} berth_adapter_note;

// What a plugin offers. Each list ends in NULL, and may itself be NULL. All of it must stay valid
// and unchanged while the library is loaded.
typedef struct berth_plugin_table {
    size_t struct_size;
    uint32_t abi; // BERTH_PLUGIN_ABI
    const char *name;
    const berth_allocator_ops *const *allocators;
    const berth_planner_ops *const *planners;
    const berth_backend_ops *const *backends;
    const berth_registry_ops *registry;             // may be NULL
    const berth_adapter_note *const *adapter_notes; // since 1.1; at most one for a name
} berth_plugin_table;

// The one entry symbol, called once for each load. BERTH_UNAVAILABLE with a reason means "not on
// this host", which conformance skips; any other failure is a failure. `error` is never NULL.
BERTH_API berth_status berth_plugin_entry(const berth_plugin_table **out_table, berth_error *error);

BERTH_END_DECLS

#endif
