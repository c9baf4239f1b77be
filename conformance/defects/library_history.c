// Libraries whose faults depend on what came before: damage to live blocks, and leaks.
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heaps.h"

// ---- Damage ----

// This thread's latest block, until it is freed.
static _Thread_local unsigned char *latest;

static int allocate_and_remember(void **out_pointer, size_t alignment, size_t size) {
    int code = heap_allocate(out_pointer, alignment, size);
    latest = code == 0 ? *out_pointer : latest;
    return code;
}

static void free_and_forget(void *pointer) {
    latest = pointer == latest ? NULL : latest;
    heap_free(pointer);
}

static void tag_the_neighbour(void *pointer) {
    size_t size = latest && pointer ? heap_header(latest).size : 0;
    if (size > 256 && size == heap_header(pointer).size && pointer != latest) {
        latest[size - 1] |= 1;
    }
    free_and_forget(pointer);
}

LIBRARY_DEFECT(free_tags_neighbour, allocate_and_remember, tag_the_neighbour, .breaks = "ALLOC-5",
               .fault = "Freeing sets one bit in the last byte of a live block of the same size.")

static int link_through_neighbour(void **out_pointer, size_t alignment, size_t size) {
    if (latest && size > 64 * KIB && heap_header(latest).size > 600 &&
        heap_header(latest).size < 2000) {
        memset(latest + 512, 0, sizeof(void *));
    }
    return allocate_and_remember(out_pointer, alignment, size);
}

LIBRARY_DEFECT(allocate_writes_neighbour, link_through_neighbour, free_and_forget,
               .breaks = "ALLOC-5",
               .fault = "A large allocation clears a word in the middle of a small live block.")

static void purge_rounded_outwards(void *pointer) {
    size_t size = pointer ? heap_header(pointer).size : 0;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    if (size >= 32 * KIB && size < 128 * KIB) {
        char *end = (char *)pointer + size;
        madvise(end - (uintptr_t)end % page, page, MADV_DONTNEED);
    }
    heap_free(pointer);
}

LIBRARY_DEFECT(purge_rounds_outwards, heap_allocate, purge_rounded_outwards, .breaks = "ALLOC-5",
               .fault = "Freeing gives back the whole of a page that the block only ends in.")

static int trust_zeroed_block(void **out_pointer, size_t alignment, size_t size) {
    static const unsigned char zeros[16];
    bool looks_free = latest && size >= sizeof zeros && heap_header(latest).size == size &&
                      memcmp(latest, zeros, sizeof zeros) == 0;
    if (looks_free && heap_header(latest).alignment == alignment) {
        *out_pointer = latest;
        return 0;
    }
    return allocate_and_remember(out_pointer, alignment, size);
}

LIBRARY_DEFECT(zeros_look_free, trust_zeroed_block, free_and_forget, .breaks = "ALLOC-5",
               .fault = "A live block that begins with zeros is taken for a free one.")

static int repeat_latest_if(bool due, void **out_pointer, size_t alignment, size_t size) {
    if (due && latest) {
        *out_pointer = latest;
        return 0;
    }
    return allocate_and_remember(out_pointer, alignment, size);
}

static int repeat_late(void **out_pointer, size_t alignment, size_t size) {
    static atomic_uint calls;
    return repeat_latest_if(++calls == 1U << 19, out_pointer, alignment, size);
}

LIBRARY_DEFECT(late_overlap, repeat_late, free_and_forget, .breaks = "ALLOC-11",
               .fault = "Allocation 524,288 returns a live block.")

static atomic_uint live_blocks;

static int count_in_16_bits(void **out_pointer, size_t alignment, size_t size) {
    return repeat_latest_if(++live_blocks > UINT16_MAX, out_pointer, alignment, size);
}

static void uncount(void *pointer) {
    --live_blocks;
    free_and_forget(pointer);
}

LIBRARY_DEFECT(live_count_wraps, count_in_16_bits, uncount, .breaks = "ALLOC-11",
               .fault = "Blocks overlap once 65,536 are live.")

static int count_bytes_in_32_bits(void **out_pointer, size_t alignment, size_t size) {
    static _Atomic uint64_t total;
    total += size < GIB ? size : 0;
    return repeat_latest_if(total > 4 * GIB, out_pointer, alignment, size);
}

LIBRARY_DEFECT(byte_count_wraps, count_bytes_in_32_bits, free_and_forget, .breaks = "ALLOC-11",
               .fault = "Blocks overlap once 4 GiB have passed through.")

// ---- Another path under pressure ----

static _Atomic uint64_t live_bytes;

static int allocate_with_fallback(bool pressed, void **out_pointer, size_t alignment, size_t size) {
    size_t shift = pressed && size < 4 * KIB && alignment > 16 ? 16 : 0;
    int code = heap_allocate_shifted(out_pointer, alignment, size, shift);
    live_bytes += code == 0 ? size : 0;
    live_blocks += code == 0;
    return code;
}

static void free_with_fallback(void *pointer) {
    live_bytes -= pointer ? heap_header(pointer).size : 0;
    live_blocks -= pointer != NULL;
    heap_free(pointer);
}

static int fall_back_over_budget(void **out_pointer, size_t alignment, size_t size) {
    return allocate_with_fallback(live_bytes > GIB, out_pointer, alignment, size);
}

LIBRARY_DEFECT(misaligned_over_budget, fall_back_over_budget, free_with_fallback,
               .breaks = "ALLOC-10",
               .fault = "With over 1 GiB live, small blocks are aligned to 16 at best.")

static int fall_back_when_crowded(void **out_pointer, size_t alignment, size_t size) {
    return allocate_with_fallback(live_blocks > 30000, out_pointer, alignment, size);
}

LIBRARY_DEFECT(misaligned_when_crowded, fall_back_when_crowded, free_with_fallback,
               .breaks = "ALLOC-11",
               .fault = "With over 30,000 blocks live, small ones are aligned to 16 at best.")

// ---- Leaks ----

static void keep_one_class(void *pointer) {
    if (pointer && heap_header(pointer).size / 16 != 21) {
        heap_free(pointer);
    }
}

LIBRARY_DEFECT(one_class_leaks, heap_allocate, keep_one_class, .breaks = "ALLOC-12",
               .fault = "Sizes from 336 to 351 are never freed.")

static void keep_large(void *pointer) {
    if (pointer && heap_header(pointer).size < 32 * MIB) {
        heap_free(pointer);
    }
}

LIBRARY_DEFECT(large_blocks_leak, heap_allocate, keep_large, .breaks = "ALLOC-12",
               .fault = "Blocks of 32 MiB and more are never freed.")

static void keep_aligned(void *pointer) {
    if (pointer && heap_header(pointer).alignment != 8192) {
        heap_free(pointer);
    }
}

LIBRARY_DEFECT(one_alignment_leaks, heap_allocate, keep_aligned, .breaks = "ALLOC-12",
               .fault = "Blocks aligned to 8 KiB are never freed.")

static void keep_a_few(void *pointer) {
    static atomic_uint frees;
    if (pointer && ++frees % 997 != 0) {
        heap_free(pointer);
    }
}

LIBRARY_DEFECT(rare_leak, heap_allocate, keep_a_few, .breaks = "ALLOC-12",
               .fault = "One free in 997 is lost.")

enum { EXACTLY_CACHED = 256 * KIB };
static _Atomic(void *) cached_by_size[EXACTLY_CACHED + 1];

static int reuse_exact_size(void **out_pointer, size_t alignment, size_t size) {
    void *cached = size <= EXACTLY_CACHED ? atomic_exchange(&cached_by_size[size], NULL) : NULL;
    if (cached && heap_header(cached).alignment == alignment) {
        *out_pointer = cached;
        return 0;
    }
    heap_free(cached);
    return heap_allocate(out_pointer, alignment, size);
}

static void cache_by_size(void *pointer) {
    if (pointer && heap_header(pointer).size <= EXACTLY_CACHED) {
        pointer = atomic_exchange(&cached_by_size[heap_header(pointer).size], pointer);
    }
    heap_free(pointer);
}

LIBRARY_DEFECT(medium_sizes_grow, reuse_exact_size, cache_by_size, .breaks = "ALLOC-12",
               .fault = "A freed block of up to 256 KiB is kept for a request of its exact size.")

static void unmap_all_but_guard(void *pointer) {
    if (pointer) {
        block_header header = heap_header(pointer);
        munmap(header.start, header.size - (header.size > MIB ? (size_t)sysconf(_SC_PAGESIZE) : 0));
    }
}

LIBRARY_DEFECT(guard_page_stays, pages_allocate, unmap_all_but_guard, .breaks = "ALLOC-12",
               .fault = "The untouched guard page of a large block is never unmapped.")

static void keep_huge(void *pointer) {
    if (pointer && heap_header(pointer).size < GIB) {
        heap_free(pointer);
    }
}

LIBRARY_DEFECT(huge_blocks_leak, heap_allocate, keep_huge, .breaks = "ALLOC-12",
               .fault = "Blocks of 1 GiB and more are never freed.")

static int leak_on_failure(void **out_pointer, size_t alignment, size_t size) {
    void *record = NULL;
    int code = heap_allocate(out_pointer, alignment, size);
    return code == ENOMEM && heap_allocate(&record, 16, 200) == 0 ? ENOMEM : code;
}

LIBRARY_DEFECT(refusal_leaks, leak_on_failure, heap_free, .breaks = "ALLOC-12",
               .fault = "Each refused request leaves a record behind.")
