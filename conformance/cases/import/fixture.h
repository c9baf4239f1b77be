// Memory of the caller's, and its import by the backend's own table. What is returned is owned, as
// in holdings.h.
#ifndef BERTH_CONFORMANCE_CASES_IMPORT_FIXTURE_H
#define BERTH_CONFORMANCE_CASES_IMPORT_FIXTURE_H

#include "cases/runtime/probe.h"
#include "cases/runtime/rig.h"

typedef struct import_fixture {
    rig rig;
    berth_allocator *lender; // what the caller's memory comes from
    uint64_t alignment;      // the backend's
} import_fixture;

DECLARE_GROUP(import);

// Whether a factory of the backend's can import this source.
bool declares_import(const rig *t, uint32_t source);

// Runs `body` with `lender` set to each that the backend imports from: an instance of its default
// allocator, and the host's. Skips the case if there is none. A skip in `body` ends the case for
// every lender, so its reason must not depend on the lender.
void for_each_lender(import_fixture *t, void (*body)(import_fixture *t));

// As for_each_lender, for those whose memory is of one of `sources`. Returns false if none is.
bool for_each_lender_of(import_fixture *t, uint32_t sources, void (*body)(import_fixture *t));

// A case whose body runs once for each lender.
#define LENDER_CASE(name, requirement) LENDER_CASE_WITH(name, requirement, .kinds = 0)
#define LENDER_CASE_WITH(name, requirement, ...)                                                   \
    static void name##_with_lender(import_fixture *t);                                             \
    CASE_WITH(import, name, requirement, __VA_ARGS__) {                                            \
        for_each_lender(t, name##_with_lender);                                                    \
    }                                                                                              \
    static void name##_with_lender(import_fixture *t)

// Aligned memory of the lender's, filled with a pattern.
berth_memory *lend(const import_fixture *t, uint64_t size, uint64_t pattern);

berth_status try_import(const import_fixture *t, const berth_memory *lent, berth_block *out_block);

// The imported bytes, as the backend's default allocator reaches them. It needs end_import.
berth_memory *begin_import(const import_fixture *t, const berth_memory *lent);
void end_import(const import_fixture *t, berth_memory *imported);

#endif
