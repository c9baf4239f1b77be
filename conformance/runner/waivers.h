// Failures that are known and accepted, each with its reason:
//
//     berth-waivers 1
//     # CASE                 TARGET          REASON
//     allocator.alignment.*  lib:libmi*      fixed in the next release
//
// CASE is a glob on ids and requirements, and TARGET a glob on targets' names.
#ifndef BERTH_CONFORMANCE_RUNNER_WAIVERS_H
#define BERTH_CONFORMANCE_RUNNER_WAIVERS_H

#include "berth/status.h"

typedef struct waiver {
    const char *case_glob;
    const char *target_glob;
    const char *reason;
} waiver;

// A zeroed list is empty.
typedef struct waiver_list {
    char *text; // what the items point into
    waiver *items;
    size_t count;
    size_t capacity;
} waiver_list;

// The error names the line. The caller clears the list, also after a failure.
berth_status waivers_parse(const char *data, size_t size, waiver_list *out_list,
                           berth_error *error);

void waivers_clear(waiver_list *list);

#endif
