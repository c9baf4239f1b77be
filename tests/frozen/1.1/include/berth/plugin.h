// The plugin loader. Every call is thread-safe.
#ifndef BERTH_PLUGIN_H
#define BERTH_PLUGIN_H

#include "berth/allocator.h"
#include "berth/backend.h"
#include "berth/planner.h"
#include "berth/plugin_entry.h"

BERTH_BEGIN_DECLS

typedef struct berth_plugin berth_plugin;

// Loads the file at `path`, with no search, and checks every table that it offers.
//   BERTH_NOT_FOUND     there is no such file
//   BERTH_SYSTEM_ERROR  the dynamic linker refused it
//   BERTH_INCOMPATIBLE  it has no entry symbol, another ABI, or an incomplete table
// Any other status is the plugin's own; BERTH_UNAVAILABLE means "not on this host".
BERTH_API berth_status berth_plugin_load(const char *path, berth_plugin **out_plugin,
                                         berth_error *error);

// Drops the caller's reference. The library stays loaded while anything opened from it lives.
BERTH_API void berth_plugin_release(berth_plugin *plugin);

// What the plugin offers, with no list NULL. Lives as long as the plugin.
BERTH_API const berth_plugin_table *berth_plugin_describe(const berth_plugin *plugin);

// Whether the plugin is of a later version, and offers entries that this library does not know and
// so never calls. Since 1.1.
BERTH_API bool berth_plugin_has_unknown_entries(const berth_plugin *plugin);

// Each opens the component of that name, or the first of its kind for NULL. An unknown name is
// BERTH_NOT_FOUND, with a message that lists the known ones.
BERTH_API berth_status berth_plugin_open_allocator(berth_plugin *plugin, const char *name,
                                                   const berth_open_options *options,
                                                   berth_allocator **out_allocator,
                                                   berth_error *error);
BERTH_API berth_status berth_plugin_open_planner(berth_plugin *plugin, const char *name,
                                                 const berth_open_options *options,
                                                 berth_planner **out_planner, berth_error *error);
BERTH_API berth_status berth_plugin_open_backend(berth_plugin *plugin, const char *name,
                                                 const berth_open_options *options,
                                                 berth_backend **out_backend, berth_error *error);

BERTH_END_DECLS

#endif
