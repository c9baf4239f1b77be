// Thread-safe reference counting. A counted object has a berth_counted as its first member.
#ifndef BERTH_CORE_COUNTED_H
#define BERTH_CORE_COUNTED_H

#include <stdatomic.h>

#include "berth/base.h"

typedef struct berth_counted {
    atomic_size_t references;
    void (*destroy)(void *object);
} berth_counted;

// The creator holds the first reference.
void berth_counted_init(berth_counted *counted, void (*destroy)(void *object));

// Both take a pointer to the whole object, or NULL.
void berth_counted_retain(void *object);
void berth_counted_release(void *object);

#endif
