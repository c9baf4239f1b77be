// The typed face of the entry store. A berth_registry is such a store.
#include "berth/registry.h"

#include "core/counted.h"
#include "core/fail.h"
#include "registry/entry_store.h"

berth_status berth_registry_create(berth_registry **out_registry, berth_error *error) {
    void *store = NULL;
    BERTH_TRY(berth_entry_store_open(NULL, &store, error));
    *out_registry = store;
    return BERTH_OK;
}

void berth_registry_destroy(berth_registry *registry) {
    if (registry) {
        berth_entry_store_close(registry);
    }
}

static berth_status add(berth_registry *registry, berth_entry_kind kind, const char *backend_id,
                        void *component, berth_error *error) {
    berth_registry_entry entry = {
        .object = component, .retain = berth_counted_retain, .release = berth_counted_release};
    return berth_entry_store_add(registry, kind, backend_id, &entry, error);
}

berth_status berth_registry_register_backend(berth_registry *registry, const char *backend_id,
                                             berth_backend *backend, berth_error *error) {
    return add(registry, BERTH_ENTRY_BACKEND, backend_id, backend, error);
}

berth_status berth_registry_register_allocator(berth_registry *registry, const char *backend_id,
                                               berth_allocator *allocator, berth_error *error) {
    return add(registry, BERTH_ENTRY_ALLOCATOR, backend_id, allocator, error);
}

berth_status berth_registry_register_planner(berth_registry *registry, const char *backend_id,
                                             berth_planner *planner, berth_error *error) {
    return add(registry, BERTH_ENTRY_PLANNER, backend_id, planner, error);
}

berth_status berth_registry_find_backend(berth_registry *registry, const char *backend_id,
                                         berth_backend **out_backend, berth_error *error) {
    berth_registry_entry entry;
    BERTH_TRY(berth_entry_store_find(registry, BERTH_ENTRY_BACKEND, backend_id, &entry, error));
    *out_backend = entry.object;
    return BERTH_OK;
}

berth_status berth_registry_find_allocator(berth_registry *registry, const char *backend_id,
                                           berth_allocator **out_allocator, berth_error *error) {
    berth_registry_entry entry;
    BERTH_TRY(berth_entry_store_find(registry, BERTH_ENTRY_ALLOCATOR, backend_id, &entry, error));
    *out_allocator = entry.object;
    return BERTH_OK;
}

berth_status berth_registry_find_planner(berth_registry *registry, const char *backend_id,
                                         berth_planner **out_planner, berth_error *error) {
    berth_registry_entry entry;
    BERTH_TRY(berth_entry_store_find(registry, BERTH_ENTRY_PLANNER, backend_id, &entry, error));
    *out_planner = entry.object;
    return BERTH_OK;
}

void berth_registry_deregister(berth_registry *registry, const char *backend_id) {
    berth_entry_store_remove(registry, BERTH_ENTRY_BACKEND, backend_id);
}

void berth_registry_deregister_allocator(berth_registry *registry, const char *backend_id) {
    berth_entry_store_remove(registry, BERTH_ENTRY_ALLOCATOR, backend_id);
}

void berth_registry_deregister_planner(berth_registry *registry, const char *backend_id) {
    berth_entry_store_remove(registry, BERTH_ENTRY_PLANNER, backend_id);
}

berth_status berth_registry_list(berth_registry *registry, berth_entry_kind kind,
                                 berth_id_visitor visitor, void *user_data, berth_error *error) {
    return berth_entry_store_list(registry, kind, visitor, user_data, error);
}

static uint32_t capabilities(void *self) {
    (void)self;
    return BERTH_REGISTRY_BACKENDS | BERTH_REGISTRY_PLANNERS | BERTH_REGISTRY_THREADS;
}

const berth_registry_ops *berth_registry_reference_ops(void) {
    static const berth_registry_ops ops = {
        .struct_size = sizeof ops,
        .name = "reference",
        .open = berth_entry_store_open,
        .close = berth_entry_store_close,
        .capabilities = capabilities,
        .add = berth_entry_store_add,
        .find = berth_entry_store_find,
        .remove = berth_entry_store_remove,
        .list = berth_entry_store_list,
    };
    return &ops;
}
