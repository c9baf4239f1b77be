#include "cases/allocator/base.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>

#include "os/memory.h"

// Room for an allocator that begins by reserving 1 GiB, where the address space has it.
#define SPACE (SIZE_MAX > UINT32_MAX ? 2 * GIB : 512 * MIB)
#define MAX_ALIGNMENT (2 * MIB)

enum { POISONED_END = 256, NEW_BYTE = 0xa5, FREED_BYTE = 0xdd, DAWDLE_NANOSECONDS = 50000 };

static uint8_t *bytes_of(const berth_block *block) {
    return (uint8_t *)(uintptr_t)block->address;
}

static void poison(const berth_block *block, uint64_t at_each_end, int byte) {
    size_t size = (size_t)berth_min(block->size, at_each_end);
    memset(bytes_of(block), byte, size);
    memset(bytes_of(block) + block->size - size, byte, size);
}

static bool is_all(const uint8_t *bytes, size_t count, uint8_t value) {
    return count == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, count - 1) == 0);
}

// Where blocks lie apart, the bytes that follow one are nobody's.
static berth_block gap_after(const recording_base *base, const berth_block *block) {
    return berth_block_from_host(bytes_of(block) + block->size,
                                 base->layout == BASE_APART ? POISONED_END : 0, 1);
}

static void expect_freed_blocks_untouched(recording_base *base) {
    while (base->freed_count > 0) {
        const berth_block *freed = &base->freed[--base->freed_count];
        const uint8_t *bytes = bytes_of(freed);
        size_t size = (size_t)berth_min(freed->size, POISONED_END);
        EXPECT(is_all(bytes, size, FREED_BYTE) &&
                   is_all(bytes + freed->size - size, size, FREED_BYTE),
               "something wrote to the base's block of %s after it was given back (ALLOC-24)",
               describe_block(freed).text);
    }
}

static void enter(recording_base *base) {
    EXPECT(!atomic_exchange(&base->is_in_call, true),
           "two threads called the base at once, though it does not declare threads (ALLOC-31)");
    if (base->dawdles) {
        nanosleep(&(struct timespec){0, DAWDLE_NANOSECONDS}, NULL);
    }
}

static void leave(recording_base *base) {
    atomic_store(&base->is_in_call, false);
}

void finish_queued_work(recording_base *base) {
    if (base->queued.size > 0) {
        memset(bytes_of(&base->queued), QUEUED_BYTE, (size_t)base->queued.size);
        base->queued.size = 0;
    }
}

// An empty block takes one byte, so that every address is one block's.
static uint64_t end_of(const berth_block *block) {
    return block->address + berth_max(block->size, 1);
}

// The address for a block in the gap from `start` to `end`, or 0.
static uint64_t place_in_gap(base_layout layout, uint64_t start, uint64_t end, uint64_t size,
                             uint64_t alignment) {
    uint64_t address = start + (0 - start) % alignment;
    if (layout == BASE_APART) {
        start += POISONED_END;
        address = start + (alignment - start) % (2 * alignment);
        size += POISONED_END;
    }
    if (address > end || size > end - address) {
        return 0;
    }
    return layout == BASE_TOUCHING_DOWNWARDS ? (end - size) / alignment * alignment : address;
}

static void describe(void *self, berth_allocator_info *info) {
    const recording_base *base = self;
    info->max_alignment = MAX_ALIGNMENT;
    info->max_size = base->max_size;
    info->host_access = base->is_device ? BERTH_ACCESS_MAP : BERTH_ACCESS_DIRECT;
}

static berth_status place_block(recording_base *base, uint64_t size, uint64_t alignment,
                                berth_block *out_block, berth_error *error) {
    berth_status status = berth_allocator_check_request(size, alignment, MAX_ALIGNMENT, error);
    if (status != BERTH_OK) {
        return status;
    }
    ++base->calls;
    bool fails = base->first_failure <= base->calls && base->calls <= base->last_failure;
    bool has_room = base->live_count < MAX_BASE_BLOCKS && base->live_bytes + size <= base->capacity;
    has_room &= base->max_size == 0 || size <= base->max_size;
    for (size_t tried = 0; has_room && !fails && tried <= base->live_count; ++tried) {
        size_t gap = base->layout == BASE_TOUCHING_DOWNWARDS ? base->live_count - tried : tried;
        uint64_t start = gap > 0 ? end_of(&base->live[gap - 1]) : (uintptr_t)base->space;
        uint64_t end =
            gap < base->live_count ? base->live[gap].address : (uintptr_t)base->space + SPACE;
        uint64_t address = place_in_gap(base->layout, start, end, berth_max(size, 1), alignment);
        if (address != 0) {
            *out_block = berth_block_from_host((void *)(uintptr_t)address, size, alignment);
            out_block->host = base->is_device ? NULL : out_block->host;
            out_block->cookie = (void *)(uintptr_t)berth_mix(base->calls);
            poison(out_block, base->dirty_bytes, NEW_BYTE);
            berth_block after = gap_after(base, out_block);
            poison(&after, POISONED_END, NEW_BYTE);
            memmove(&base->live[gap + 1], &base->live[gap],
                    (base->live_count++ - gap) * sizeof *out_block);
            base->live[gap] = *out_block;
            base->live_bytes += size;
            return BERTH_OK;
        }
    }
    return berth_error_set(error, BERTH_OUT_OF_MEMORY, "the base allocator refused");
}

static berth_status allocate(void *self, uint64_t size, uint64_t alignment, berth_block *out_block,
                             berth_error *error) {
    enter(self);
    expect_freed_blocks_untouched(self);
    berth_status status = place_block(self, size, alignment, out_block, error);
    leave(self);
    return status;
}

static void take_back(recording_base *base, const berth_block *block) {
    for (size_t i = 0; i < base->live_count; ++i) {
        berth_block *given = &base->live[i];
        if (given->address == block->address) {
            EXPECT(given->size == block->size && given->alignment == block->alignment &&
                       given->host == block->host && given->cookie == block->cookie &&
                       given->fd == block->fd && given->source == block->source,
                   "the base gave %s, and got it back changed, as %s", describe_block(given).text,
                   describe_block(block).text);
            berth_block after = gap_after(base, given);
            EXPECT(is_all(after.host, (size_t)after.size, NEW_BYTE),
                   "something wrote past the end of the base's block of %s (ALLOC-24)",
                   describe_block(given).text);
            poison(given, POISONED_END, FREED_BYTE);
            base->freed[base->freed_count++] = *given;
            base->live_bytes -= given->size;
            memmove(given, given + 1, (--base->live_count - i) * sizeof *given);
            return;
        }
    }
    case_fail("the base was asked to free %s, which it does not have out",
              describe_block(block).text);
}

static void free_block(void *self, const berth_block *block) {
    enter(self);
    finish_queued_work(self);
    take_back(self, block);
    leave(self);
}

static berth_status wait_for_queue(void *self, berth_error *error) {
    (void)error;
    enter(self);
    finish_queued_work(self);
    leave(self);
    return BERTH_OK;
}

static void enter_to_access(recording_base *base, const berth_block *block, uint64_t offset,
                            uint64_t size) {
    enter(base);
    expect_inside_base(base, &(berth_block){.address = block->address + offset, .size = size});
    finish_queued_work(base);
}

static berth_status region(void *self, const berth_block *block, uint64_t offset, uint64_t size,
                           berth_block *out_region, berth_error *error) {
    recording_base *base = self;
    if (base->refuses_regions) {
        ++base->refused_regions;
        memset(out_region, FREED_BYTE, sizeof *out_region);
        return berth_error_set(error, BERTH_OUT_OF_MEMORY, "the base allocator refused a region");
    }
    *out_region = *block;
    out_region->host = block->host ? (uint8_t *)block->host + offset : NULL;
    out_region->address += offset;
    out_region->size = size;
    return BERTH_OK;
}

static berth_status map(void *self, const berth_block *block, berth_map_mode mode,
                        void **out_pointer, berth_error *error) {
    (void)mode, (void)error;
    enter_to_access(self, block, 0, block->size);
    *out_pointer = bytes_of(block);
    leave(self);
    return BERTH_OK;
}

static berth_status unmap(void *self, const berth_block *block, berth_map_mode mode, void *pointer,
                          berth_error *error) {
    (void)mode, (void)error;
    enter(self);
    EXPECT(pointer == bytes_of(block), "the base was asked to unmap %s by another pointer",
           describe_block(block).text);
    leave(self);
    return BERTH_OK;
}

static berth_status write_bytes(void *self, const berth_block *block, uint64_t offset,
                                const void *data, uint64_t size, berth_error *error) {
    (void)error;
    enter_to_access(self, block, offset, size);
    memcpy(bytes_of(block) + offset, data, (size_t)size);
    leave(self);
    return BERTH_OK;
}

static berth_status read_bytes(void *self, const berth_block *block, uint64_t offset, void *data,
                               uint64_t size, berth_error *error) {
    (void)error;
    enter_to_access(self, block, offset, size);
    memcpy(data, bytes_of(block) + offset, (size_t)size);
    leave(self);
    return BERTH_OK;
}

static void unmap_space(void *space) {
    munmap(space, (size_t)SPACE);
}

static recording_base *new_base(base_layout layout) {
    recording_base *base = case_scratch(1, sizeof *base);
    base->layout = layout;
    base->capacity = SPACE;
    base->dirty_bytes = POISONED_END;
    base->space = os_map_sparse((size_t)SPACE, false);
    if (!base->space) {
        case_hindered("this host has no address space for a base allocator: %s", strerror(errno));
    }
    case_defer(unmap_space, base->space);
    return base;
}

static berth_allocator *open_base(recording_base *base) {
    static const berth_allocator_ops ops = {.struct_size = sizeof ops,
                                            .name = "recording-base",
                                            .describe = describe,
                                            .allocate = allocate,
                                            .free = free_block,
                                            .region = region,
                                            .map = map,
                                            .unmap = unmap,
                                            .write = write_bytes,
                                            .read = read_bytes,
                                            .wait = wait_for_queue};
    berth_open_options options = {.struct_size = sizeof options, .user_data = base};
    berth_allocator *opened = NULL;
    REQUIRE_OK(berth_allocator_open(&ops, &options, &opened, &case_error));
    return opened;
}

berth_status open_over_base(allocator_fixture *t, recording_base *base) {
    berth_allocator *below = open_base(base);
    berth_allocator *layered = NULL;
    berth_status status = case_try_open_allocator_over(below, &layered);
    berth_allocator_release(below);
    if (status == BERTH_OK) {
        attach_allocator(t, layered);
    }
    return status;
}

void close_over_base(allocator_fixture *t, recording_base *base) {
    detach_allocator(t);
    expect_freed_blocks_untouched(base);
    EXPECT(base->live_count == 0, "closing left %zu blocks of the base unfreed, such as %s",
           base->live_count, describe_block(&base->live[0]).text);
}

recording_base *require_layered(allocator_fixture *t, base_layout layout) {
    if (case_target()->origin != ORIGIN_PLUGIN) {
        case_skip("it takes no memory from a base allocator");
    }
    recording_base *base = new_base(layout);
    os_poison_c_heap();
    case_require_started(open_over_base(t, base));
    expect_usable(t);
    EXPECT(base->calls > 0 || !case_target()->base,
           "it was opened over a base, and took its memory elsewhere (ALLOC-24)");
    if (base->calls == 0) {
        case_skip("it takes no memory from a base allocator");
    }
    return base;
}

void expect_inside_base(const recording_base *base, const berth_block *block) {
    for (size_t i = 0; i < base->live_count; ++i) {
        const berth_block *given = &base->live[i];
        if (berth_range_fits(block->address - given->address, block->size, given->size)) {
            return;
        }
    }
    case_fail("the live block of %s does not lie inside any block that the base has out",
              describe_block(block).text);
}
