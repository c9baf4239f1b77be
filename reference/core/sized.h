// Structs that begin with their own size, and so may be older or newer than this library.
#ifndef BERTH_CORE_SIZED_H
#define BERTH_CORE_SIZED_H

#include "berth/status.h"

// Copies the fields that both sides know into `ours` and zeroes the rest; NULL gives all zeros. A
// `struct_size` that was never set is BERTH_INVALID_ARGUMENT, with `what` in the message.
berth_status berth_sized_read(void *ours, size_t our_size, const void *theirs, const char *what,
                              berth_error *error);

// Copies the fields that both sides know out to a caller's struct, which keeps its `struct_size`.
berth_status berth_sized_write(void *theirs, const void *ours, size_t our_size, const char *what,
                               berth_error *error);

#endif
