#include "cases/allocator/contents.h"

#include <stdatomic.h>

enum { CHUNK_SIZE = 8192, SMALL_BLOCK = 16384, END_SIZE = 256, PROBE_SIZE = 64 };
enum { PROBES_IN_HUGE_BLOCK = 15 };

void pattern_bytes(uint64_t pattern, uint64_t offset, uint8_t *out_bytes, size_t size) {
    uint64_t step = pattern == PATTERN_OF_ZEROS ? 0 : UINT64_C(0x9e3779b97f4a7c15);
    uint64_t word = pattern + offset / sizeof word * step;
    size_t skipped = (size_t)(offset % sizeof word);
    size_t done = 0;
    if (skipped) {
        done = (size_t)berth_min(size, sizeof word - skipped);
        memcpy(out_bytes, (const uint8_t *)&word + skipped, done);
        word += step;
    }
    for (; size - done >= sizeof word; done += sizeof word, word += step) {
        memcpy(out_bytes + done, &word, sizeof word);
    }
    memcpy(out_bytes + done, &word, size - done);
}

// Part of a block while the host works on it. `bytes` is NULL for memory reached by copies.
typedef struct view {
    berth_block mapped;
    berth_map_mode mode;
    uint8_t *bytes;
} view;

static view open_view(const allocator_fixture *t, const berth_block *block, uint64_t offset,
                      uint64_t size, berth_map_mode mode) {
    view opened = {*block, mode, NULL};
    if (t->info.host_access == BERTH_ACCESS_DIRECT) {
        opened.bytes = (uint8_t *)block->host + offset;
    } else if (t->info.host_access == BERTH_ACCESS_MAP) {
        // A device may have to copy all that is mapped, so only the part is.
        if (size != block->size) {
            REQUIRE_OK(t->ops->region(t->self, block, offset, size, &opened.mapped, &case_error));
        }
        void *pointer = NULL;
        REQUIRE_OK(t->ops->map(t->self, &opened.mapped, mode, &pointer, &case_error));
        EXPECT(pointer, "mapping %s gave a null pointer (ALLOC-18)", describe_block(block).text);
        opened.bytes = pointer;
    }
    return opened;
}

static void close_view(const allocator_fixture *t, const view *opened) {
    if (t->info.host_access == BERTH_ACCESS_MAP) {
        REQUIRE_OK(
            t->ops->unmap(t->self, &opened->mapped, opened->mode, opened->bytes, &case_error));
    }
}

void write_pattern(const allocator_fixture *t, const berth_block *block, uint64_t pattern,
                   uint64_t offset, uint64_t size) {
    if (size == 0 || t->info.host_access == BERTH_ACCESS_NONE) {
        return;
    }
    view opened = open_view(t, block, offset, size, BERTH_MAP_WRITE);
    if (opened.bytes) {
        pattern_bytes(pattern, offset, opened.bytes, (size_t)size);
        close_view(t, &opened);
        return;
    }
    for (uint64_t done = 0; done < size; done += CHUNK_SIZE) {
        uint8_t chunk[CHUNK_SIZE];
        size_t count = (size_t)berth_min(CHUNK_SIZE, size - done);
        pattern_bytes(pattern, offset + done, chunk, count);
        REQUIRE_OK(t->ops->write(t->self, block, offset + done, chunk, count, &case_error));
    }
}

// The first byte that is not the pattern's, if `found`.
typedef struct difference {
    bool found;
    uint64_t offset;
    uint8_t expected;
    uint8_t actual;
} difference;

static difference compare_bytes(const uint8_t *bytes, uint64_t pattern, uint64_t offset,
                                uint64_t size) {
    for (uint64_t done = 0; done < size; done += CHUNK_SIZE) {
        uint8_t expected[CHUNK_SIZE];
        size_t count = (size_t)berth_min(CHUNK_SIZE, size - done);
        pattern_bytes(pattern, offset + done, expected, count);
        if (memcmp(expected, bytes + done, count) != 0) {
            size_t index = 0;
            while (index + 1 < count && expected[index] == bytes[done + index]) {
                ++index;
            }
            return (difference){true, offset + done + index, expected[index], bytes[done + index]};
        }
    }
    return (difference){.found = false};
}

bool is_pattern(const uint8_t *bytes, uint64_t size, uint64_t pattern, uint64_t offset) {
    return !compare_bytes(bytes, pattern, offset, size).found;
}

static difference compare_block(const allocator_fixture *t, const berth_block *block,
                                uint64_t pattern, uint64_t offset, uint64_t size) {
    view opened = open_view(t, block, offset, size, BERTH_MAP_READ);
    difference first = {.found = false};
    if (opened.bytes) {
        first = compare_bytes(opened.bytes, pattern, offset, size);
        close_view(t, &opened);
        return first;
    }
    for (uint64_t done = 0; done < size && !first.found; done += CHUNK_SIZE) {
        uint8_t chunk[CHUNK_SIZE];
        size_t count = (size_t)berth_min(CHUNK_SIZE, size - done);
        REQUIRE_OK(t->ops->read(t->self, block, offset + done, chunk, count, &case_error));
        first = compare_bytes(chunk, pattern, offset + done, count);
    }
    return first;
}

static _Noreturn void fail_on_difference(const berth_block *block, uint64_t pattern,
                                         difference first) {
    if (pattern == PATTERN_OF_ZEROS) {
        case_fail("byte %" PRIu64 " of the block of %s should be 0 and reads 0x%02x", first.offset,
                  describe_block(block).text, first.actual);
    }
    case_fail("byte %" PRIu64 " of the live block of %s was written as 0x%02x and reads 0x%02x "
              "(ALLOC-5)",
              first.offset, describe_block(block).text, first.expected, first.actual);
}

// Tells a write that never arrived from contents that were damaged later, by writing them again.
static void expect_write_arrives(const allocator_fixture *t, const berth_block *block,
                                 uint64_t pattern, uint64_t offset, uint64_t size) {
    write_pattern(t, block, pattern, offset, size);
    const difference first = compare_block(t, block, pattern, offset, size);
    EXPECT(!first.found,
           "what the host writes is not read back, as when a flush or a copy is missing: right "
           "after %s, byte %" PRIu64 " of the block of %s reads 0x%02x and not 0x%02x (ALLOC-18)",
           t->info.host_access == BERTH_ACCESS_MAP ? "`unmap`" : "`write`", first.offset,
           describe_block(block).text, first.actual, first.expected);
}

void expect_pattern_in(const uint8_t *bytes, const berth_block *block, uint64_t pattern,
                       uint64_t offset, uint64_t size) {
    const difference first = compare_bytes(bytes, pattern, offset, size);
    if (first.found) {
        fail_on_difference(block, pattern, first);
    }
}

void expect_pattern(const allocator_fixture *t, const berth_block *block, uint64_t pattern,
                    uint64_t offset, uint64_t size) {
    if (size == 0 || t->info.host_access == BERTH_ACCESS_NONE) {
        return;
    }
    const difference first = compare_block(t, block, pattern, offset, size);
    if (first.found) {
        if (t->info.host_access != BERTH_ACCESS_DIRECT) {
            expect_write_arrives(t, block, pattern, offset, size);
        }
        fail_on_difference(block, pattern, first);
    }
}

typedef void span_action(const allocator_fixture *t, const berth_block *block, uint64_t pattern,
                         uint64_t offset, uint64_t size);

static void for_each_covered_span(const allocator_fixture *t, const held_block *held,
                                  span_action *act) {
    const berth_block *block = &held->block;
    if (held->covered == COVER_NOTHING) {
        return;
    }
    if (held->covered == COVER_WHOLLY || block->size <= SMALL_BLOCK) {
        act(t, block, held->pattern, 0, block->size);
        return;
    }
    act(t, block, held->pattern, 0, END_SIZE);
    act(t, block, held->pattern, block->size - END_SIZE, END_SIZE);
    uint64_t probes = block->size >= GIB ? PROBES_IN_HUGE_BLOCK : 1;
    for (uint64_t probe = 1; probe <= probes; ++probe) {
        act(t, block, held->pattern, block->size / (probes + 1) * probe, PROBE_SIZE);
    }
}

void stamp(const allocator_fixture *t, held_block *held, coverage covered) {
    // Each thread counts for itself: a shared count would order their calls and hide races.
    static atomic_uint threads_seen;
    static _Thread_local uint64_t serial;
    if (serial == 0) {
        serial = (uint64_t)atomic_fetch_add_explicit(&threads_seen, 1, memory_order_relaxed) << 40;
    }
    held->pattern = berth_mix(++serial) | 1;
    held->covered = covered;
    for_each_covered_span(t, held, write_pattern);
}

void expect_intact(const allocator_fixture *t, const held_block *held) {
    for_each_covered_span(t, held, expect_pattern);
}

held_block hold(const allocator_fixture *t, uint64_t size, uint64_t alignment) {
    held_block held = {.live = true};
    obtain_block(t, (request){size, usable_alignment(t, alignment), false}, false, &held.block);
    stamp(t, &held, COVER_SPARSELY);
    return held;
}

void let_go(const allocator_fixture *t, held_block *held) {
    if (held->live) {
        expect_intact(t, held);
        t->ops->free(t->self, &held->block);
        held->live = false;
    }
}

void expect_usable(const allocator_fixture *t) {
    static const uint64_t sizes[] = {24, 24, 1000, 1000, 70000};
    held_block held[BERTH_COUNT_OF(sizes)];
    for (size_t i = 0; i < BERTH_COUNT_OF(held); ++i) {
        held[i] = hold(t, assured_size(t, sizes[i], BERTH_COUNT_OF(held)), 16);
        for (size_t earlier = 0; earlier < i; ++earlier) {
            expect_disjoint(t, &held[earlier].block, &held[i].block);
        }
    }
    for (size_t i = 0; i < BERTH_COUNT_OF(held); ++i) {
        let_go(t, &held[i]);
    }
}
