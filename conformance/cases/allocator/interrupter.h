// Stops a thread for a moment at an arbitrary instruction. Threads that are left alone meet inside
// a call only if each has a core to itself; this makes races show on a single or a busy core too.
#ifndef BERTH_CONFORMANCE_CASES_ALLOCATOR_INTERRUPTER_H
#define BERTH_CONFORMANCE_CASES_ALLOCATOR_INTERRUPTER_H

#include <time.h>

#include "core/random.h"

// For the thread that started it. A zeroed one does nothing, nor does one that could not start.
typedef struct interrupter {
    timer_t timer;
    bool started;
} interrupter;

interrupter interrupter_start(void);

// Arranges one interruption within the next few dozen microseconds, unless one is already due.
void interrupter_arm(const interrupter *self, berth_random *random);

void interrupter_stop(interrupter *self);

#endif
