// What a problem requires of each buffer.
#ifndef BERTH_PLAN_BUFFER_CHECK_H
#define BERTH_PLAN_BUFFER_CHECK_H

#include "berth/buffer.h"
#include "berth/status.h"

// Checks a caller's buffer and makes it a problem's own: an alignment of 0 becomes 1, and the gaps
// become a copy in time order on the host heap. On failure there is nothing to free.
berth_status berth_buffer_adopt(berth_buffer *buffer, const char *name, berth_error *error);

#endif
