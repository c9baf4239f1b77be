// The three maps behind a registry, thread-safe. Entries are released, and visitors are called,
// outside the lock, so that either may call the store again.
#ifndef BERTH_REGISTRY_ENTRY_STORE_H
#define BERTH_REGISTRY_ENTRY_STORE_H

#include "berth/registry_ops.h"

// The contracts are those of berth_registry_ops.
berth_status berth_entry_store_open(const berth_open_context *context, void **out_store,
                                    berth_error *error);
void berth_entry_store_close(void *store);
berth_status berth_entry_store_add(void *store, berth_entry_kind kind, const char *backend_id,
                                   const berth_registry_entry *entry, berth_error *error);
berth_status berth_entry_store_find(void *store, berth_entry_kind kind, const char *backend_id,
                                    berth_registry_entry *out_entry, berth_error *error);
void berth_entry_store_remove(void *store, berth_entry_kind kind, const char *backend_id);
berth_status berth_entry_store_list(void *store, berth_entry_kind kind, berth_id_visitor visitor,
                                    void *user_data, berth_error *error);

#endif
