// Returning errors.
#ifndef BERTH_CORE_FAIL_H
#define BERTH_CORE_FAIL_H

#include <string.h>

#include "berth/status.h"

// berth_error_set in a form whose value static analysis can see, which it cannot through a
// variadic function. `status` is evaluated twice.
#define BERTH_FAIL(error, status, ...) (berth_error_set((error), (status), __VA_ARGS__), (status))

// Returns the status of `call` from the enclosing function unless it is BERTH_OK.
#define BERTH_TRY(call)                                                                            \
    do {                                                                                           \
        berth_status tried_status = (call);                                                        \
        if (tried_status != BERTH_OK) {                                                            \
            return tried_status;                                                                   \
        }                                                                                          \
    } while (0)

// Adds `name` to a comma-separated list for a message, as far as there is room.
static inline void berth_append_name(char *list, size_t list_size, const char *name) {
    size_t length = strlen(list);
    (void)snprintf(list + length, list_size - length, "%s%s", length ? ", " : "", name);
}

#endif
