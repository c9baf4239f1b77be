// Sequences of calls. A case builds one and runs it; if it fails, the runner shrinks and saves it.
// Every block is checked for its fields, its alignment, overlap with live blocks and its contents.
#ifndef BERTH_CONFORMANCE_CASES_ALLOCATOR_SEQUENCE_H
#define BERTH_CONFORMANCE_CASES_ALLOCATOR_SEQUENCE_H

#include "cases/allocator/fixture.h"

typedef enum call_kind {
    CALL_ALLOCATE, // into a slot, first freeing what is there
    CALL_FREE,     // a slot, if it holds a block
    CALL_ZEROED,   // as CALL_ALLOCATE, by allocate_zeroed
    CALL_FILL,     // write every byte of a slot's block, however large
    CALL_CHECK,    // all live blocks against each other and against their patterns
    CALL_TRIM,
} call_kind;

typedef struct call {
    uint64_t kind;
    uint64_t slot;
    uint64_t size;
    uint64_t alignment;
} call;

// A zeroed sequence is empty.
typedef struct sequence {
    call *calls;
    size_t count;
    size_t capacity;
} sequence;

void add_call(sequence *calls, call_kind kind, uint64_t slot);
void add_request(sequence *calls, call_kind kind, uint64_t slot, uint64_t size, uint64_t alignment);

// Allocates `count` such blocks, in slots 0 onwards, and then frees them.
void add_batch(sequence *calls, size_t count, uint64_t size, uint64_t alignment);

typedef struct churn {
    uint64_t calls;
    uint64_t slots;
    uint64_t max_size;
    uint64_t max_alignment;
} churn;

// Random allocations and frees.
void add_churn(sequence *calls, const allocator_fixture *t, churn shape);

// Makes the calls, checks and frees what is left, and empties the sequence. A request may be
// refused only once more than the assured amount is live. Returns the most blocks live at once.
size_t run_sequence(allocator_fixture *t, sequence *calls);

#endif
