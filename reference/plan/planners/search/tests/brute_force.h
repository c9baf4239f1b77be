// An oracle that shares no reasoning with the planners: it tries every offset for every buffer.
#ifndef BERTH_SEARCH_TESTS_BRUTE_FORCE_H
#define BERTH_SEARCH_TESTS_BRUTE_FORCE_H

#include "berth/buffer.h"

enum { BRUTE_FORCE_TIMES = 32, BRUTE_FORCE_BYTES = 63 };

// Whether some plan fits in `capacity`. Times must be in [0, BRUTE_FORCE_TIMES], and the capacity
// at most BRUTE_FORCE_BYTES.
bool brute_force_fits(const berth_buffer *buffers, size_t count, uint64_t capacity);

#endif
