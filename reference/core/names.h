// A set of distinct strings, numbered in the order added. A zeroed set is empty.
#ifndef BERTH_CORE_NAMES_H
#define BERTH_CORE_NAMES_H

#include "core/map.h"

typedef struct berth_names {
    char *text; // the names end to end, each with its terminator
    size_t text_size;
    size_t text_capacity;
    size_t *starts;
    size_t count;
    size_t capacity;
    berth_map by_hash;
} berth_names;

// Copies a name that is not yet in the set. Returns false, changing nothing, on exhaustion.
bool berth_names_add(berth_names *names, const char *name);

// `out_index` may be NULL.
bool berth_names_find(const berth_names *names, const char *name, size_t *out_index);

// Valid until the next addition.
const char *berth_names_at(const berth_names *names, size_t index);

// Frees the set's memory and leaves it empty.
void berth_names_clear(berth_names *names);

// FNV-1a, the same on every machine.
uint64_t berth_hash_text(const char *text);

#endif
