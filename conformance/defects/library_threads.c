// Libraries that are right on one thread.
#include <stdatomic.h>

#include "heaps.h"

static void free_without_lock(void *pointer) {
    lists_free(&shared_lists, pointer);
}

LIBRARY_DEFECT(free_takes_no_lock, locked_allocate, free_without_lock, .breaks = "ALLOC-13",
               .fault = "Allocation takes the lock, and freeing does not.")

static void *_Atomic spare;

// Reading and then clearing the spare block should be one step.
static int take_spare_block(void **out_pointer, size_t alignment, size_t size) {
    void *found =
        alignment <= 16 && size == 64 && check_posix_request(alignment, size) == 0 ? spare : NULL;
    if (!found) {
        return heap_allocate(out_pointer, alignment, size);
    }
    spare = NULL;
    *out_pointer = found;
    return 0;
}

static void keep_spare_block(void *pointer) {
    heap_free(pointer && heap_header(pointer).size == 64 ? atomic_exchange(&spare, pointer)
                                                         : pointer);
}

LIBRARY_DEFECT(two_instruction_race, take_spare_block, keep_spare_block, .breaks = "ALLOC-13",
               .fault = "Two threads can take one cached block, in a window of two instructions.")

static int pass_size_in_a_static(void **out_pointer, size_t alignment, size_t size) {
    static volatile size_t pending_size;
    if (size < 32 * KIB) {
        return heap_allocate(out_pointer, alignment, size);
    }
    pending_size = size;
    void *probe = NULL;
    if (heap_allocate(&probe, 16, size) == 0) {
        heap_free(probe);
    }
    return heap_allocate(out_pointer, alignment, pending_size);
}

LIBRARY_DEFECT(large_path_race, pass_size_in_a_static, heap_free, .breaks = "ALLOC-13",
               .fault = "Large requests share one unguarded variable.")

enum { THREAD_SLOTS = 64 };

// A thread's first small block comes from its slot, and slots are numbered round and round.
static struct { _Alignas(64) char bytes[64]; } first_blocks[THREAD_SLOTS];

static int allocate_from_thread_slot(void **out_pointer, size_t alignment, size_t size) {
    static atomic_uint threads;
    static _Thread_local bool started;
    if (started || size > 64 || alignment > 64 || check_posix_request(alignment, size) != 0) {
        return heap_allocate(out_pointer, alignment, size);
    }
    started = true;
    *out_pointer = &first_blocks[threads++ % THREAD_SLOTS];
    return 0;
}

static void free_unless_in_slot(void *pointer) {
    if ((uintptr_t)pointer - (uintptr_t)first_blocks >= sizeof first_blocks) {
        heap_free(pointer);
    }
}

LIBRARY_DEFECT(thread_slots_wrap, allocate_from_thread_slot, free_unless_in_slot,
               .breaks = "ALLOC-13", .fault = "The 65th thread shares the first one's memory.")

static _Thread_local free_lists own_lists;

static bool is_own(const void *pointer) {
    return !pointer || pthread_equal(heap_header(pointer).owner, pthread_self());
}

static void free_foreign_twice(void *pointer) {
    if (!is_own(pointer)) {
        locked_free(pointer);
    }
    locked_free(pointer);
}

LIBRARY_DEFECT(foreign_free_doubles, locked_allocate, free_foreign_twice, .breaks = "ALLOC-14",
               .fault = "A block that another thread frees enters the free list twice.")

static pthread_key_t latest_block;

static void clear_latest_block(void *pointer) {
    memset(pointer, 0, heap_header(pointer).size);
}

static int allocate_until_exit(void **out_pointer, size_t alignment, size_t size) {
    int code = heap_allocate(out_pointer, alignment, size);
    pthread_setspecific(latest_block, code == 0 ? *out_pointer : NULL);
    return code;
}

static void free_before_exit(void *pointer) {
    pthread_setspecific(latest_block, NULL);
    heap_free(pointer);
}

DEFECT(thread_exit_wipes_blocks, .library = true, .breaks = "ALLOC-14",
       .fault = "A thread that ends wipes a block that is still live.") {
    pthread_key_create(&latest_block, clear_latest_block);
    plugin->library_allocate = allocate_until_exit;
    plugin->library_free = free_before_exit;
}

static void free_only_own(void *pointer) {
    if (is_own(pointer)) {
        heap_free(pointer);
    }
}

LIBRARY_DEFECT(foreign_free_leaks, heap_allocate, free_only_own, .breaks = "ALLOC-15",
               .fault = "A free from another thread is ignored.")

static int allocate_from_own_lists(void **out_pointer, size_t alignment, size_t size) {
    return lists_allocate(&own_lists, out_pointer, alignment, size);
}

static void free_to_own_lists(void *pointer) {
    if (is_own(pointer)) {
        lists_free(&own_lists, pointer);
    } else {
        heap_free(pointer);
    }
}

LIBRARY_DEFECT(thread_cache_lost, allocate_from_own_lists, free_to_own_lists, .breaks = "ALLOC-15",
               .fault = "A thread's cache is not given back when it ends.")

static void free_to_own_lists_always(void *pointer) {
    lists_free(&own_lists, pointer);
}

LIBRARY_DEFECT(consumer_hoards, allocate_from_own_lists, free_to_own_lists_always,
               .breaks = "ALLOC-15",
               .fault = "Freed blocks pile up in the cache of a thread that never allocates.")
