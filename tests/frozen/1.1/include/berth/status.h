// Errors as values. The library never aborts, prints or exits, and a failed call changes nothing.
#ifndef BERTH_STATUS_H
#define BERTH_STATUS_H

#include <stdarg.h>
#include <stdio.h>

#include "berth/base.h"

BERTH_BEGIN_DECLS

typedef enum berth_status {
    BERTH_OK = 0,
    BERTH_INVALID_ARGUMENT = 1,  // wrong whatever state the object is in
    BERTH_OUT_OF_MEMORY = 2,     // exhaustion, or a size that no machine could serve
    BERTH_OVERFLOW = 3,          // an offset or a total does not fit in 64 bits
    BERTH_NOT_FOUND = 4,         // no such id, name or file
    BERTH_ALREADY_EXISTS = 5,    // the id is taken; its holder stays
    BERTH_WRONG_STATE = 6,       // a call out of order
    BERTH_UNSUPPORTED = 7,       // a valid request outside the declared capabilities
    BERTH_UNAVAILABLE = 8,       // "not on this host": absent, as opposed to broken
    BERTH_PERMISSION_DENIED = 9, // protected memory, or a refusal by a backend
    BERTH_INCOMPATIBLE = 10,     // a version or a table that this library cannot use
    BERTH_INVALID_PLAN = 11,     // offsets that clash or break a constraint
    BERTH_SYSTEM_ERROR = 12,     // the operating system, a driver or a child process failed
} berth_status;

enum { BERTH_ERROR_MESSAGE_SIZE = 1024 };

// The last parameter of every call that can fail. It is written only on failure, needs no
// clean-up, and may be NULL when the status alone is wanted.
typedef struct berth_error {
    berth_status status;
    char message[BERTH_ERROR_MESSAGE_SIZE]; // names the thing and the cause
} berth_error;

// A few static words for the status, such as "out of memory".
BERTH_API const char *berth_status_name(berth_status status);

// Fills `error`, if there is one, and returns `status`. The arguments may refer to the message
// that is being replaced, to add context to it. Inline, so that a plugin links nothing.
BERTH_PRINTF(3)
static inline berth_status berth_error_set(berth_error *error, berth_status status,
                                           const char *format, ...) {
    if (error) {
        berth_error filled;
        filled.status = status;
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(filled.message, sizeof filled.message, format, arguments);
        va_end(arguments);
        *error = filled;
    }
    return status;
}

BERTH_END_DECLS

#endif
