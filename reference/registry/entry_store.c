#include "registry/entry_store.h"

#include <pthread.h>
#include <string.h>

#include "core/fail.h"
#include "core/heap.h"
#include "core/names.h"

enum { KIND_COUNT = BERTH_ENTRY_PLANNER + 1 };

static const char *const kind_names[KIND_COUNT] = {"backend", "allocator", "planner"};

typedef struct record {
    struct record *next;
    berth_entry_kind kind;
    berth_registry_entry entry;
    char backend_id[];
} record;

// A runtime has a handful of backends, so one list in the order of registration serves.
typedef struct entry_store {
    pthread_mutex_t mutex;
    record *records;
} entry_store;

berth_status berth_entry_store_open(const berth_open_context *context, void **out_store,
                                    berth_error *error) {
    (void)context;
    entry_store *self = berth_heap_allocate(1, sizeof *self);
    if (!self) {
        return berth_heap_exhausted(error, "a registry");
    }
    pthread_mutex_init(&self->mutex, NULL);
    *out_store = self;
    return BERTH_OK;
}

static void release_records(record *records) {
    while (records) {
        record *released = records;
        records = released->next;
        released->entry.release(released->entry.object);
        berth_heap_free(released);
    }
}

void berth_entry_store_close(void *store) {
    entry_store *self = store;
    // A component that closes may call the registry, which must then not show released entries.
    while (self->records) {
        record *records = self->records;
        self->records = NULL;
        release_records(records);
    }
    pthread_mutex_destroy(&self->mutex);
    berth_heap_free(self);
}

static berth_status check_kind(berth_entry_kind kind, berth_error *error) {
    return (unsigned)kind < KIND_COUNT
               ? BERTH_OK
               : BERTH_FAIL(error, BERTH_INVALID_ARGUMENT, "%d is not a kind of entry", (int)kind);
}

static berth_status check_key(berth_entry_kind kind, const char *backend_id, berth_error *error) {
    if (!backend_id || !*backend_id) {
        return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT, "a backend id may not be empty");
    }
    return check_kind(kind, error);
}

// The link that leads to the record, or the one at the end of the list.
static record **link_to(entry_store *self, berth_entry_kind kind, const char *backend_id) {
    record **link = &self->records;
    while (*link && ((*link)->kind != kind || strcmp((*link)->backend_id, backend_id) != 0)) {
        link = &(*link)->next;
    }
    return link;
}

berth_status berth_entry_store_add(void *store, berth_entry_kind kind, const char *backend_id,
                                   const berth_registry_entry *entry, berth_error *error) {
    entry_store *self = store;
    BERTH_TRY(check_key(kind, backend_id, error));
    if (!entry->object) {
        return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT, "the %s for '%s' is null",
                          kind_names[kind], backend_id);
    }
    size_t id_size = strlen(backend_id) + 1;
    record *added = berth_heap_allocate(1, sizeof *added + id_size);
    if (!added) {
        return berth_heap_exhausted(error, "a registry entry");
    }
    added->kind = kind;
    added->entry = *entry;
    memcpy(added->backend_id, backend_id, id_size);

    pthread_mutex_lock(&self->mutex);
    record **link = link_to(self, kind, backend_id);
    bool taken = *link != NULL;
    if (!taken) {
        entry->retain(entry->object);
        *link = added;
    }
    pthread_mutex_unlock(&self->mutex);

    if (taken) {
        berth_heap_free(added);
        return BERTH_FAIL(error, BERTH_ALREADY_EXISTS, "the %s for '%s' is already registered",
                          kind_names[kind], backend_id);
    }
    return BERTH_OK;
}

berth_status berth_entry_store_find(void *store, berth_entry_kind kind, const char *backend_id,
                                    berth_registry_entry *out_entry, berth_error *error) {
    entry_store *self = store;
    BERTH_TRY(check_key(kind, backend_id, error));
    pthread_mutex_lock(&self->mutex);
    const record *found = *link_to(self, kind, backend_id);
    if (found) {
        found->entry.retain(found->entry.object);
        *out_entry = found->entry;
    }
    pthread_mutex_unlock(&self->mutex);
    return found ? BERTH_OK
                 : BERTH_FAIL(error, BERTH_NOT_FOUND, "no %s is registered for '%s'",
                              kind_names[kind], backend_id);
}

// Moves the record, if there is one, to the front of `*removed`.
static void unlink_record(entry_store *self, berth_entry_kind kind, const char *backend_id,
                          record **removed) {
    record **link = link_to(self, kind, backend_id);
    record *found = *link;
    if (found) {
        *link = found->next;
        found->next = *removed;
        *removed = found;
    }
}

void berth_entry_store_remove(void *store, berth_entry_kind kind, const char *backend_id) {
    entry_store *self = store;
    if (check_key(kind, backend_id, NULL) != BERTH_OK) {
        return;
    }
    record *removed = NULL;
    pthread_mutex_lock(&self->mutex);
    unlink_record(self, kind, backend_id, &removed);
    if (kind == BERTH_ENTRY_BACKEND) {
        unlink_record(self, BERTH_ENTRY_ALLOCATOR, backend_id, &removed);
        unlink_record(self, BERTH_ENTRY_PLANNER, backend_id, &removed);
    }
    pthread_mutex_unlock(&self->mutex);
    release_records(removed);
}

berth_status berth_entry_store_list(void *store, berth_entry_kind kind, berth_id_visitor visitor,
                                    void *user_data, berth_error *error) {
    entry_store *self = store;
    BERTH_TRY(check_kind(kind, error));
    berth_names ids = {0};
    bool copied = true;
    pthread_mutex_lock(&self->mutex);
    for (const record *next = self->records; next && copied; next = next->next) {
        copied = next->kind != kind || berth_names_add(&ids, next->backend_id);
    }
    pthread_mutex_unlock(&self->mutex);

    for (size_t i = 0; copied && i < ids.count; ++i) {
        visitor(user_data, berth_names_at(&ids, i));
    }
    berth_names_clear(&ids);
    return copied ? BERTH_OK : berth_heap_exhausted(error, "a list of backend ids");
}
