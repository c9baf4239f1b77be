#include "core/sized.h"

#include <string.h>

#include "core/fail.h"

// Copies what follows the size field, as far as both structs reach.
static berth_status copy_fields(void *to, const void *from, size_t our_size, size_t their_size,
                                const char *what, berth_error *error) {
    const size_t header = sizeof(size_t);
    if (their_size < header) {
        return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT, "the struct_size of %s is not set", what);
    }
    size_t shared_size = their_size < our_size ? their_size : our_size;
    memcpy((char *)to + header, (const char *)from + header, shared_size - header);
    return BERTH_OK;
}

berth_status berth_sized_read(void *ours, size_t our_size, const void *theirs, const char *what,
                              berth_error *error) {
    memset(ours, 0, our_size);
    *(size_t *)ours = our_size;
    return theirs ? copy_fields(ours, theirs, our_size, *(const size_t *)theirs, what, error)
                  : BERTH_OK;
}

berth_status berth_sized_write(void *theirs, const void *ours, size_t our_size, const char *what,
                               berth_error *error) {
    return copy_fields(theirs, ours, our_size, *(const size_t *)theirs, what, error);
}
