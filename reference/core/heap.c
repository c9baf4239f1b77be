#include "core/heap.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 4 };

static void *c_library_reallocate(void *user_data, void *pointer, size_t size) {
    (void)user_data;
    return realloc(pointer, size);
}

static void c_library_free(void *user_data, void *pointer) {
    (void)user_data;
    free(pointer);
}

static berth_host_heap current = {NULL, c_library_reallocate, c_library_free};

void berth_host_heap_set(const berth_host_heap *heap) {
    current = heap ? *heap : (berth_host_heap){NULL, c_library_reallocate, c_library_free};
}

berth_host_heap berth_heap_current(void) {
    return current;
}

static bool too_many(size_t count, size_t item_size) {
    return count > (size_t)PTRDIFF_MAX / item_size;
}

void *berth_heap_allocate(size_t count, size_t item_size) {
    if (too_many(count, item_size)) {
        return NULL;
    }
    size_t size = count ? count * item_size : 1;
    void *pointer = current.reallocate(current.user_data, NULL, size);
    return pointer ? memset(pointer, 0, size) : NULL;
}

void berth_heap_free(void *pointer) {
    if (pointer) {
        current.free(current.user_data, pointer);
    }
}

char *berth_heap_copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = berth_heap_allocate(size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

bool berth_heap_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) {
        return true;
    }
    size_t grown = *capacity ? *capacity * 2 : FIRST_CAPACITY;
    if (grown < needed) {
        grown = needed;
    }
    if (too_many(grown, item_size)) {
        return false;
    }
    // The pointer is copied as bytes because its real type is the caller's.
    void *items = NULL;
    memcpy(&items, items_address, sizeof items);
    items = current.reallocate(current.user_data, items, grown * item_size);
    if (!items) {
        return false;
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
