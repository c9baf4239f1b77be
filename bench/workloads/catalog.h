// The bundled workloads, which are generated rather than stored.
#ifndef BERTH_BENCH_WORKLOADS_CATALOG_H
#define BERTH_BENCH_WORKLOADS_CATALOG_H

#include "workloads/network.h"

typedef struct catalog_entry {
    const char *name;
    const char *description;
    void (*build)(network *net); // NULL for a random problem, which only planners are given
    size_t random_buffer_count;
} catalog_entry;

// Ends with an entry that has no name. Static.
const catalog_entry *catalog_entries(void);

// NULL if there is none of that name.
const catalog_entry *catalog_find(const char *name);

// The same problem on every machine.
berth_status catalog_generate(const catalog_entry *entry, berth_problem **out_problem,
                              berth_error *error);

#endif
