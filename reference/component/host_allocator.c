// The built-in allocator: the C library's heap.
#include <inttypes.h>
#include <stdlib.h>

#include "berth/allocator.h"
#include "core/arithmetic.h"
#include "core/fail.h"

enum { MAX_ALIGNMENT = 2 << 20 };

static void describe(void *self, berth_allocator_info *info) {
    (void)self;
    info->max_alignment = MAX_ALIGNMENT;
    info->capabilities = BERTH_ALLOCATOR_THREADS;
    info->provider = "the C library";
}

static berth_status allocate(void *self, uint64_t size, uint64_t alignment, berth_block *out_block,
                             berth_error *error) {
    (void)self;
    BERTH_TRY(berth_allocator_check_request(size, alignment, MAX_ALIGNMENT, error));
    void *pointer = NULL;
    if (posix_memalign(&pointer, (size_t)berth_max(alignment, sizeof(void *)),
                       (size_t)berth_max(size, 1)) != 0) {
        return BERTH_FAIL(error, BERTH_OUT_OF_MEMORY, "cannot allocate %" PRIu64 " bytes", size);
    }
    *out_block = berth_block_from_host(pointer, size, alignment);
    return BERTH_OK;
}

static void free_block(void *self, const berth_block *block) {
    (void)self;
    free(block->host);
}

const berth_allocator_ops *berth_allocator_host_ops(void) {
    static const berth_allocator_ops ops = {
        .struct_size = sizeof ops,
        .name = "host",
        .describe = describe,
        .allocate = allocate,
        .free = free_block,
    };
    return &ops;
}
