// The target lib:LIBRARY[:PREFIX]: an allocator over any library's posix_memalign and free.
#ifndef BERTH_TARGETS_LIBRARY_H
#define BERTH_TARGETS_LIBRARY_H

#include "berth/allocator_ops.h"

// Opened with the settings "library=NAME" and, optionally, "prefix=PREFIX". A library that cannot
// be loaded is BERTH_NOT_FOUND, and one that does not itself export both functions
// BERTH_INCOMPATIBLE. Requests reach the library unchecked, so that its own answers are what is
// tested; an answer that POSIX forbids is BERTH_SYSTEM_ERROR. Static.
const berth_allocator_ops *target_library_ops(void);

#endif
