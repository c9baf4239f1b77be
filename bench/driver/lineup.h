// The planners, allocators and backends that one build of berth-bench is to measure. They are found
// out by its workers, so the driver never loads a plugin.
#ifndef BERTH_BENCH_DRIVER_LINEUP_H
#define BERTH_BENCH_DRIVER_LINEUP_H

#include <jansson.h>

#include "cli/text.h"
#include "os/heaps.h"
#include "targets/targets.h"

typedef struct component {
    target_kind kind;
    char *target;        // resolves to it
    char *label;         // its part in the names of rows
    const char *chosen;  // the TARGET by which the user asked for it, borrowed; else NULL
    json_t *listed;      // what the worker said of it
    const char *api;     // the backend, "opencl" or "vulkan", of a bundled allocator; else NULL
    const os_heap *heap; // how the environment sets up this allocator; NULL if it is no such one
    text_list settings;  // its own, as NAME=VALUE, where a setting is swept
    // What an allocator declares. If it could not say, its rows will show why.
    bool threads;
    bool queues;
    bool frees_on_queues;
    berth_host_access host_access;
    bool on_device;        // its memory is not the host's plain memory
    char device_label[32]; // with an `api`: the DEVICE of its rows, such as vulkan-gpu
    double opening_seconds;
    bool hung; // once it has, its remaining rows are not waited for
} component;

// Start with `program`, `timeout_seconds` and, if the user chose them, `device` and `settings`.
typedef struct lineup {
    const char *program;
    const char *device;
    const text_list *settings; // NAME=VALUE, for every component; may be NULL
    double timeout_seconds;
    component *items;
    size_t count;
    size_t capacity;
    bool has_bundled;
    const char *first_api; // of the components; NULL if none has one
} lineup;

// Adds the built-in planners and the bundled allocators that are worth comparing. What this host
// lacks is left out with a warning, but a device that was asked for and is absent is a failure.
berth_status lineup_add_bundled(lineup *team, bool with_devices, berth_error *error);

// Adds tcmalloc, and each general-purpose allocator again as tuned for speed. Call it last.
void lineup_add_rivals(lineup *team);

// Whether it is one that lineup_add_rivals added.
bool component_is_rival(const component *part);

// Adds a copy of the component at `index`, with another label. Pointers to components go stale.
component *lineup_add_copy(lineup *team, size_t index, const char *label);

// Adds the worker's options for the device and the settings.
void lineup_add_settings(const lineup *team, text_list *arguments);

// The entry of an option table for --setting.
#define SETTING_OPTION(settings)                                                                   \
    {                                                                                              \
        "--setting", "NAME=VALUE", "tell the plugins something; may be repeated",                  \
            .list = &(settings)                                                                    \
    }

// Adds what `target_text` offers, which must outlive the lineup. It fails if none of that is on
// this host; a component that alone is not is added, so that its rows say so.
berth_status lineup_add_target(lineup *team, const char *target_text, berth_error *error);

void lineup_clear(lineup *team);

#endif
