// Checks offsets against a problem, in O(n log n), whoever made them.
#ifndef BERTH_VALIDATOR_H
#define BERTH_VALIDATOR_H

#include "berth/problem.h"

BERTH_BEGIN_DECLS

typedef enum berth_violation_kind {
    BERTH_VIOLATION_CLASH = 0,         // two buffers hold the same bytes at one time
    BERTH_VIOLATION_MISALIGNED = 1,    // the offset is not a multiple of the alignment
    BERTH_VIOLATION_PIN_MOVED = 2,     // a pinned buffer is somewhere else
    BERTH_VIOLATION_OUTSIDE_ARENA = 3, // no such arena, or the buffer ends past it
    BERTH_VIOLATION_ALIAS_MOVED = 4,   // an alias is not at its distance inside its base
} berth_violation_kind;

typedef struct berth_violation {
    size_t struct_size;
    berth_violation_kind kind;
    size_t buffer;
    size_t other;        // the second buffer of a clash, or an alias's base; otherwise `buffer`
    int64_t time;        // when a clash begins; otherwise when the buffer's life does
    uint64_t byte_lower; // the bytes [byte_lower, byte_upper) in question
    uint64_t byte_upper;
    const char *message; // all of the above in words, with the buffers' names
} berth_violation;

// Told of a violation, which is valid during the call. Returns true to hear of more.
typedef bool (*berth_violation_visitor)(void *user_data, const berth_violation *violation);

// `placements` has one entry for each buffer of the problem. An unbounded arena has the size
// UINT64_MAX. Returns BERTH_INVALID_PLAN, with the first violation's message, if there is any.
// `visitor` may be NULL. A buffer that clashes with several others on arrival is reported once.
// Thread-safe.
BERTH_API berth_status berth_validate(const berth_problem *problem,
                                      const berth_placement *placements,
                                      const uint64_t *arena_sizes, size_t arena_count,
                                      berth_violation_visitor visitor, void *user_data,
                                      berth_error *error);

BERTH_END_DECLS

#endif
