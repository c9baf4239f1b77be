// Blocks that hold a pattern of their own, written and read back in whatever way the allocator
// declares. Protected memory holds none. Thread-safe, for different blocks.
#ifndef BERTH_CONFORMANCE_CASES_ALLOCATOR_CONTENTS_H
#define BERTH_CONFORMANCE_CASES_ALLOCATOR_CONTENTS_H

#include "cases/allocator/fixture.h"

typedef enum coverage {
    COVER_NOTHING,
    COVER_SPARSELY, // all of a small block; both ends of a large one, and a few places between
    COVER_WHOLLY,
} coverage;

enum { PATTERN_OF_ZEROS = 0 };

typedef struct held_block {
    berth_block block;
    uint64_t pattern;
    coverage covered;
    bool live;
} held_block;

// Bytes `offset` onwards of a pattern. No two places in a pattern, or in two patterns, look alike.
void pattern_bytes(uint64_t pattern, uint64_t offset, uint8_t *out_bytes, size_t size);

// Whether the bytes are those of the pattern from `offset`.
bool is_pattern(const uint8_t *bytes, uint64_t size, uint64_t pattern, uint64_t offset);

// Part of a block, from `offset` to `offset + size`, against the same part of a pattern.
void write_pattern(const allocator_fixture *t, const berth_block *block, uint64_t pattern,
                   uint64_t offset, uint64_t size);
void expect_pattern(const allocator_fixture *t, const berth_block *block, uint64_t pattern,
                    uint64_t offset, uint64_t size);

// As expect_pattern, for that part of the block as the host has it at `bytes`.
void expect_pattern_in(const uint8_t *bytes, const berth_block *block, uint64_t pattern,
                       uint64_t offset, uint64_t size);

// Gives the block a new pattern.
void stamp(const allocator_fixture *t, held_block *held, coverage covered);

void expect_intact(const allocator_fixture *t, const held_block *held);

// Allocates a block, which must be granted, and stamps it sparsely.
held_block hold(const allocator_fixture *t, uint64_t size, uint64_t alignment);

// Checks the block's pattern and frees it. Does nothing unless it is live.
void let_go(const allocator_fixture *t, held_block *held);

// Shows that the allocator works: a few blocks of several sizes are held together, and let go.
void expect_usable(const allocator_fixture *t);

#endif
