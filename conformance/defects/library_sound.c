// Libraries that are unusual and yet correct. The cases must pass every one.
#include <stdatomic.h>

#include "heaps.h"

LIBRARY_DEFECT(sound_headers, heap_allocate, heap_free, .fault = "A header before each block.")
LIBRARY_DEFECT(sound_locked_lists, locked_allocate, locked_free,
               .fault = "Free lists that never shrink, under one lock.")
LIBRARY_DEFECT(sound_mapping_each, pages_allocate, pages_free,
               .fault = "A mapping and a guard page for each block.")

static int allocate_frugally(void **out_pointer, size_t alignment, size_t size) {
    int code = check_posix_request(alignment, size);
    if (code != 0 || size == 0 || size > 256 * MIB) {
        *out_pointer = NULL;
        return code != 0 || size == 0 ? code : ENOMEM;
    }
    return heap_allocate(out_pointer, alignment, size);
}

LIBRARY_DEFECT(sound_frugal, allocate_frugally, heap_free,
               .fault = "Null for size 0 and on failure, and no block above 256 MiB.")

static void free_after_quarantine(void *pointer) {
    enum { QUARANTINED_BLOCKS = 4096 };
    static _Atomic(void *) waiting[QUARANTINED_BLOCKS];
    static atomic_size_t freed;
    if (pointer) {
        memset(pointer, 0xdd, (size_t)berth_min(heap_header(pointer).size, KIB));
        heap_free(atomic_exchange(&waiting[freed++ % QUARANTINED_BLOCKS], pointer));
    }
}

LIBRARY_DEFECT(sound_quarantine, heap_allocate, free_after_quarantine,
               .fault = "Freed blocks are poisoned, and wait for 4,096 more frees.")

static atomic_flag spin_lock = ATOMIC_FLAG_INIT;

static int allocate_spinning(void **out_pointer, size_t alignment, size_t size) {
    while (atomic_flag_test_and_set(&spin_lock)) {
    }
    int code = lists_allocate(&shared_lists, out_pointer, alignment, size);
    atomic_flag_clear(&spin_lock);
    return code;
}

static void free_spinning(void *pointer) {
    while (atomic_flag_test_and_set(&spin_lock)) {
    }
    lists_free(&shared_lists, pointer);
    atomic_flag_clear(&spin_lock);
}

LIBRARY_DEFECT(sound_spin_lock, allocate_spinning, free_spinning,
               .fault = "A lock that never yields the processor.")
