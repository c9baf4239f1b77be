// A base for a layered allocator that records, checks and fails. It poisons the ends of each block
// as it gives it and as it takes it back, and fails the case on a write beside a block or after its
// free. It does not declare thread safety, and fails the case if two threads call it at once.
#ifndef BERTH_CONFORMANCE_CASES_ALLOCATOR_BASE_H
#define BERTH_CONFORMANCE_CASES_ALLOCATOR_BASE_H

#include <stdatomic.h>

#include "cases/allocator/contents.h"

enum { MAX_BASE_BLOCKS = 1024, QUEUED_BYTE = 0x71 };

typedef enum base_layout {
    BASE_APART,              // no block is better aligned than it asked to be
    BASE_TOUCHING_UPWARDS,   // a block begins where an earlier one ends, if its alignment allows
    BASE_TOUCHING_DOWNWARDS, // or ends where an earlier one begins
} base_layout;

typedef struct recording_base {
    base_layout layout;
    bool is_device; // its blocks have no host pointer, and are reached by map and by copies
    uint8_t *space;
    berth_block live[MAX_BASE_BLOCKS]; // in the order of their addresses
    size_t live_count;
    uint64_t live_bytes;
    uint64_t capacity; // it refuses to have more than this out
    uint64_t max_size; // as it declares
    bool refuses_regions;
    uint64_t refused_regions;
    uint64_t calls;
    uint64_t first_failure; // a value of `calls`; 0 for none
    uint64_t last_failure;
    uint64_t dirty_bytes; // at each end of a new block
    // Work that a device has yet to do: the next wait, free or access fills this block with
    // QUEUED_BYTE.
    berth_block queued;
    bool dawdles; // in each call, so that a second caller would be met
    atomic_bool is_in_call;
    berth_block freed[MAX_BASE_BLOCKS]; // since the last allocation
    size_t freed_count;
} recording_base;

// Attaches the target over a new base, which lasts until the case ends. Skips the case unless the
// target takes memory from it.
recording_base *require_layered(allocator_fixture *t, base_layout layout);

berth_status open_over_base(allocator_fixture *t, recording_base *base);

// Detaches the target, which must have given everything back.
void close_over_base(allocator_fixture *t, recording_base *base);

void finish_queued_work(recording_base *base);

void expect_inside_base(const recording_base *base, const berth_block *block);

#endif
