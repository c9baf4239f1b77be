// The backend dmabuf with a second factory, which imports the host's memory and exports nothing.
// It only answers the import, so it suits no case that goes on to use that memory.
#include <stdlib.h>

#include "berth/plugin.h"
#include "berth/plugin_entry.h"

static const berth_backend_ops *dmabuf;

static void describe(void *self, berth_backend_info *info) {
    static const berth_factory from_host = {
        .struct_size = sizeof from_host, .id = "from-host", .import_sources = BERTH_SOURCE_MALLOC};
    static const berth_factory *factories[] = {NULL, &from_host, NULL};
    dmabuf->describe(self, info);
    factories[0] = info->factories[0];
    info->factories = factories;
}

static berth_status import_block(void *self, const berth_block *block,
                                 const berth_allocator_info *origin, berth_block *out_imported,
                                 berth_error *error) {
    if (block->source != BERTH_SOURCE_MALLOC) {
        return dmabuf->import_block(self, block, origin, out_imported, error);
    }
    *out_imported = *block;
    return BERTH_OK;
}

berth_status berth_plugin_entry(const berth_plugin_table **out_table, berth_error *error) {
    static berth_plugin *loaded; // never released: the table points into it
    static berth_backend_ops backend;
    static const berth_backend_ops *const backends[] = {&backend, NULL};
    static const berth_plugin_table table = {.struct_size = sizeof table,
                                             .abi = BERTH_PLUGIN_ABI,
                                             .name = "one-way",
                                             .backends = backends};
    berth_status status = berth_plugin_load(getenv("DMABUF_PLUGIN"), &loaded, error);
    if (status != BERTH_OK) {
        return status;
    }
    dmabuf = berth_plugin_describe(loaded)->backends[0];
    backend = *dmabuf;
    backend.describe = describe;
    backend.import_block = import_block;
    *out_table = &table;
    return BERTH_OK;
}
