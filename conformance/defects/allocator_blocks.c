// Faults in placing blocks and in answering requests, each over the host allocator.
#include <stdlib.h>

#include "berth/allocator.h"
#include "core/fail.h"
#include "heaps.h"

static const berth_allocator_ops *host(void) {
    return berth_allocator_host_ops();
}

static berth_status check(uint64_t size, uint64_t alignment, berth_error *error) {
    berth_allocator_info info = {0};
    host()->describe(NULL, &info);
    return berth_allocator_check_request(size, alignment, info.max_alignment, error);
}

// Records one request and serves another.
static berth_status allocate_instead(uint64_t size, uint64_t alignment, uint64_t served_size,
                                     uint64_t served_alignment, berth_block *out_block,
                                     berth_error *error) {
    BERTH_TRY(host()->allocate(NULL, served_size, served_alignment, out_block, error));
    *out_block = berth_block_from_host(out_block->host, size, alignment);
    return BERTH_OK;
}

DEFECT(sound_allocator, .fault = "The host allocator.") {
    plugin->allocator = *host();
}

static void describe_what_is_left(void *self, berth_allocator_info *info) {
    static uint64_t left = 64 * GIB;
    host()->describe(self, info);
    info->max_size = left--;
}

DEFECT(declaration_drifts, .breaks = "ALLOC-1",
       .fault = "The declared largest size changes while the instance is open.") {
    plugin->allocator = *host();
    plugin->allocator.describe = describe_what_is_left;
}

static berth_status record_rounded_size(void *self, uint64_t size, uint64_t alignment,
                                        berth_block *out_block, berth_error *error) {
    BERTH_TRY(host()->allocate(self, size, alignment, out_block, error));
    out_block->size -= out_block->size % 4;
    return BERTH_OK;
}

DEFECT(block_size_rounded, .breaks = "ALLOC-2", .fault = "A block records a rounded size.") {
    plugin->allocator = *host();
    plugin->allocator.allocate = record_rounded_size;
}

static berth_status trust_the_size_class(void *self, uint64_t size, uint64_t alignment,
                                         berth_block *out_block, berth_error *error) {
    (void)self;
    BERTH_TRY(check(size, alignment, error));
    bool natural = size <= 1024 && size == alignment;
    return allocate_instead(size, alignment, size, natural ? 1 : alignment, out_block, error);
}

DEFECT(align_fast_path, .breaks = "ALLOC-3",
       .fault = "A small block whose size equals its alignment is assumed to be aligned.",
       .reports = "https://github.com/microsoft/mimalloc/issues/206 "
                  "https://github.com/microsoft/mimalloc/issues/700") {
    plugin->allocator = *host();
    plugin->allocator.allocate = trust_the_size_class;
}

static berth_status align_to_the_granule(void *self, uint64_t size, uint64_t alignment,
                                         berth_block *out_block, berth_error *error) {
    (void)self;
    BERTH_TRY(check(size, alignment, error));
    return allocate_instead(size, alignment, size, 256, out_block, error);
}

DEFECT(align_ignored, .breaks = "ALLOC-3",
       .fault = "Every block gets an alignment of 256, whatever was asked.",
       .reports = "https://github.com/tensorflow/tensorflow/issues/20856") {
    plugin->allocator = *host();
    plugin->allocator.allocate = align_to_the_granule;
}

static berth_status pad_before_checking(void *self, uint64_t size, uint64_t alignment,
                                        berth_block *out_block, berth_error *error) {
    (void)self;
    return allocate_instead(size, alignment, size + alignment, alignment, out_block, error);
}

DEFECT(size_wraps, .breaks = "ALLOC-8",
       .fault = "Padding is added to the size before it is checked.",
       .reports = "https://github.com/pytorch/executorch/pull/18680 "
                  "https://github.com/ggml-org/llama.cpp/pull/26318") {
    plugin->allocator = *host();
    plugin->allocator.allocate = pad_before_checking;
}

static berth_status touch_before_checking(void *self, uint64_t size, uint64_t alignment,
                                          berth_block *out_block, berth_error *error) {
    BERTH_TRY(check(size, alignment, error));
    *out_block = berth_block_from_host(NULL, size, alignment);
    (void)host()->allocate(self, berth_max(size, 1), alignment, out_block, error);
    out_block->size = size;
    *(volatile char *)out_block->host = 0;
    return BERTH_OK;
}

DEFECT(oom_crash, .breaks = "ALLOC-8", .fault = "The result of a failed allocation is written to.",
       .reports = "https://github.com/ggml-org/llama.cpp/issues/27817 "
                  "https://github.com/ggml-org/whisper.cpp/pull/3748") {
    plugin->allocator = *host();
    plugin->allocator.allocate = touch_before_checking;
}

static berth_status refuse_empty(void *self, uint64_t size, uint64_t alignment,
                                 berth_block *out_block, berth_error *error) {
    if (size == 0) {
        return BERTH_FAIL(error, BERTH_OUT_OF_MEMORY, "the driver gave null");
    }
    return host()->allocate(self, size, alignment, out_block, error);
}

DEFECT(zero_size_fails, .breaks = "ALLOC-6",
       .fault = "An empty request goes to a layer that cannot serve it.",
       .reports = "https://github.com/ggml-org/llama.cpp/pull/9466 "
                  "https://github.com/ggml-org/llama.cpp/pull/9917") {
    plugin->allocator = *host();
    plugin->allocator.allocate = refuse_empty;
}

static berth_status lower_the_alignment(void *self, uint64_t size, uint64_t alignment,
                                        berth_block *out_block, berth_error *error) {
    (void)self;
    bool excessive = check(0, alignment, NULL) == BERTH_UNSUPPORTED;
    return allocate_instead(size, alignment, size, excessive ? 4096 : alignment, out_block, error);
}

DEFECT(excess_alignment_accepted, .breaks = "ALLOC-7",
       .fault = "An alignment above the declared largest is lowered, not refused.") {
    plugin->allocator = *host();
    plugin->allocator.allocate = lower_the_alignment;
}

static berth_status always_write_the_error(void *self, uint64_t size, uint64_t alignment,
                                           berth_block *out_block, berth_error *error) {
    berth_error filled;
    berth_status status = host()->allocate(self, size, alignment, out_block, &filled);
    if (status != BERTH_OK) {
        *error = filled;
    }
    return status;
}

DEFECT(null_error_written, .breaks = "ALLOC-9",
       .fault = "A refusal writes to the error even if there is none.") {
    plugin->allocator = *host();
    plugin->allocator.allocate = always_write_the_error;
}

static berth_status map_aligned_blocks(void *self, uint64_t size, uint64_t alignment,
                                       berth_block *out_block, berth_error *error) {
    if (alignment < 16 * KIB || check(size, alignment, NULL) != BERTH_OK) {
        return host()->allocate(self, size, alignment, out_block, error);
    }
    void *pointer = NULL;
    if (pages_allocate(&pointer, (size_t)alignment, (size_t)size) != 0) {
        return BERTH_FAIL(error, BERTH_OUT_OF_MEMORY, "no pages");
    }
    *out_block = berth_block_from_host(pointer, size, alignment);
    return BERTH_OK;
}

static void free_by_size_alone(void *self, const berth_block *block) {
    if (block->size >= 16 * KIB && block->alignment >= 16 * KIB) {
        pages_free(block->host);
    } else {
        host()->free(self, block);
    }
}

DEFECT(free_forgets_alignment, .breaks = "ALLOC-5",
       .fault = "A small block with a large alignment is freed to the heap that serves its size.",
       .reports = "https://github.com/microsoft/mimalloc/issues/1400 "
                  "https://github.com/jemalloc/jemalloc/pull/2991") {
    plugin->allocator = *host();
    plugin->allocator.allocate = map_aligned_blocks;
    plugin->allocator.free = free_by_size_alone;
}

static _Thread_local berth_block previous;

static berth_status allocate_and_record(void *self, uint64_t size, uint64_t alignment,
                                        berth_block *out_block, berth_error *error) {
    BERTH_TRY(host()->allocate(self, size, alignment, out_block, error));
    previous = *out_block;
    return BERTH_OK;
}

static void free_by_loose_range(void *self, const berth_block *block) {
    bool matches = previous.host && block->address - previous.address <= previous.size + 32;
    host()->free(self, matches ? &previous : block);
    previous.host = matches ? NULL : previous.host;
}

DEFECT(free_wrong_block, .breaks = "ALLOC-5",
       .fault = "A range test reaches past a block's end, so freeing its neighbour retires it.",
       .reports = "https://github.com/AdaptiveCpp/AdaptiveCpp/pull/2230 "
                  "https://github.com/oneapi-src/unified-memory-framework/issues/1351") {
    plugin->allocator = *host();
    plugin->allocator.allocate = allocate_and_record;
    plugin->allocator.free = free_by_loose_range;
}

// Small blocks grow from the bottom and large ones from the top; the rest go to the host.
static _Thread_local struct {
    char *bytes;
    uint64_t bottom;
    uint64_t top;
} arena;

enum { ARENA_SIZE = 1 << 20 };

static berth_status allocate_from_either_end(void *self, uint64_t size, uint64_t alignment,
                                             berth_block *out_block, berth_error *error) {
    BERTH_TRY(check(size, alignment, error));
    if (!arena.bytes) {
        arena.bytes = aligned_alloc(64, ARENA_SIZE);
        arena.top = arena.bytes ? ARENA_SIZE : 0;
    }
    uint64_t padded = size / 64 * 64 + 64;
    bool large = size > 4096;
    uint64_t room = large ? arena.top : arena.top - berth_min(arena.top, arena.bottom);
    if (alignment > 64 || padded > room) {
        return host()->allocate(self, size, alignment, out_block, error);
    }
    arena.top -= large ? padded : 0;
    *out_block =
        berth_block_from_host(arena.bytes + (large ? arena.top : arena.bottom), size, alignment);
    out_block->cookie = arena.bytes;
    arena.bottom += large ? 0 : padded;
    return BERTH_OK;
}

static void free_unless_in_arena(void *self, const berth_block *block) {
    if (!block->cookie) {
        host()->free(self, block);
    }
}

DEFECT(arena_ends_collide, .breaks = "ALLOC-5",
       .fault =
           "One end of a two-ended arena is checked against the start, not against the other end.",
       .reports = "https://github.com/tensorflow/tflite-micro/issues/2109") {
    plugin->allocator = *host();
    plugin->allocator.allocate = allocate_from_either_end;
    plugin->allocator.free = free_unless_in_arena;
}

static berth_status zero_all_but_one_path(void *self, uint64_t size, uint64_t alignment,
                                          berth_block *out_block, berth_error *error) {
    BERTH_TRY(host()->allocate(self, size, alignment, out_block, error));
    if (size <= 1024 || size > 2048) {
        memset(out_block->host, 0, (size_t)size);
    }
    return BERTH_OK;
}

DEFECT(zeroed_is_dirty, .breaks = "ALLOC-16",
       .fault = "Zeroed blocks just above the small sizes keep their old contents.",
       .reports = "https://github.com/microsoft/mimalloc/pull/1385 "
                  "https://github.com/microsoft/mimalloc/issues/763") {
    plugin->allocator = *host();
    plugin->allocator.allocate_zeroed = zero_all_but_one_path;
}

static berth_status allocate_from_unlocked_lists(void *self, uint64_t size, uint64_t alignment,
                                                 berth_block *out_block, berth_error *error) {
    (void)self;
    BERTH_TRY(check(size, alignment, error));
    void *pointer = NULL;
    if (lists_allocate(&shared_lists, &pointer, (size_t)berth_max(alignment, 8), (size_t)size) !=
        0) {
        return BERTH_FAIL(error, BERTH_OUT_OF_MEMORY, "the heap is full");
    }
    *out_block = berth_block_from_host(pointer, size, alignment);
    return BERTH_OK;
}

static void free_to_unlocked_lists(void *self, const berth_block *block) {
    (void)self;
    lists_free(&shared_lists, block->host);
}

DEFECT(pool_race, .breaks = "ALLOC-13", .fault = "The pool declares thread safety and has no lock.",
       .reports = "https://github.com/oneapi-src/unified-memory-framework/issues/1492 "
                  "https://github.com/microsoft/onnxruntime/issues/15087") {
    plugin->allocator = *host();
    plugin->allocator.allocate = allocate_from_unlocked_lists;
    plugin->allocator.free = free_to_unlocked_lists;
}

enum { CACHED_BLOCKS = 2048 };
static _Thread_local berth_block *cache;

static berth_block *find_cached(uint64_t size, uint64_t alignment) {
    cache = cache ? cache : calloc(CACHED_BLOCKS, sizeof *cache);
    for (size_t i = 0; cache && i < CACHED_BLOCKS; ++i) {
        if (cache[i].size == size && cache[i].alignment == alignment) {
            return &cache[i];
        }
    }
    return NULL;
}

static berth_status reuse_exact_size(void *self, uint64_t size, uint64_t alignment,
                                     berth_block *out_block, berth_error *error) {
    berth_block *cached = size >= MIB ? find_cached(size, alignment) : NULL;
    if (!cached) {
        return host()->allocate(self, size, alignment, out_block, error);
    }
    *out_block = *cached;
    *cached = (berth_block){0};
    return BERTH_OK;
}

static void cache_large_block(void *self, const berth_block *block) {
    berth_block *empty = block->size >= MIB ? find_cached(0, 0) : NULL;
    if (empty) {
        *empty = *block;
    } else {
        host()->free(self, block);
    }
}

DEFECT(varied_sizes_grow, .breaks = "ALLOC-12",
       .fault = "A cached block is reused only for exactly its size.",
       .reports = "https://github.com/microsoft/onnxruntime/pull/25800 "
                  "https://github.com/microsoft/onnxruntime/issues/5796") {
    plugin->allocator = *host();
    plugin->allocator.allocate = reuse_exact_size;
    plugin->allocator.free = cache_large_block;
}

static berth_status region_of_the_whole(void *self, const berth_block *block, uint64_t offset,
                                        uint64_t size, berth_block *out_region,
                                        berth_error *error) {
    (void)self, (void)error;
    *out_region = *block;
    out_region->address += offset;
    out_region->size = size;
    return BERTH_OK;
}

DEFECT(region_keeps_pointer, .breaks = "ALLOC-17",
       .fault = "A region's address moves and its host pointer does not.") {
    plugin->allocator = *host();
    plugin->allocator.region = region_of_the_whole;
}

static void trim_too_much(void *self) {
    (void)self;
    if (previous.host) {
        memset(previous.host, 0, (size_t)previous.size);
    }
}

static void free_and_forget(void *self, const berth_block *block) {
    previous.host = previous.host == block->host ? NULL : previous.host;
    host()->free(self, block);
}

DEFECT(trim_wipes_live_block, .breaks = "ALLOC-21",
       .fault = "Trimming discards the pages of a live block.") {
    plugin->allocator = *host();
    plugin->allocator.allocate = allocate_and_record;
    plugin->allocator.free = free_and_forget;
    plugin->allocator.trim = trim_too_much;
}
