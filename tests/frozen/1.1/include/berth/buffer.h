// A buffer to be planned, and its place in a plan. Lifetimes are half-open, [lower, upper), so
// buffers that merely touch, in time or in address, do not clash.
#ifndef BERTH_BUFFER_H
#define BERTH_BUFFER_H

#include "berth/base.h"

BERTH_BEGIN_DECLS

// A span of a buffer's life in which it holds only its bytes [window_lower, window_upper):
// nothing, when the two are equal.
typedef struct berth_gap {
    int64_t lower;
    int64_t upper;
    uint64_t window_lower;
    uint64_t window_upper;
} berth_gap;

typedef struct berth_buffer {
    int64_t lower;
    int64_t upper;
    uint64_t size;
    uint64_t alignment;     // the offset is a multiple of it; any number, with 0 meaning 1
    uint64_t pinned_offset; // if `pinned`: the offset that the buffer must get, in arena 0
    uint64_t hint;          // if `hinted`: an offset that a planner may try first
    const berth_gap *gaps;  // disjoint, inside the lifetime; a planner may ignore them
    size_t gap_count;
    bool pinned;
    bool hinted;
} berth_buffer;

typedef struct berth_placement {
    size_t arena;
    uint64_t offset;
} berth_placement;

BERTH_END_DECLS

#endif
