// The target as the memory managers use it: its allocator with the planner `wic`, or its planner
// with the host's allocator. What is returned is owned, as in holdings.h.
#ifndef BERTH_CONFORMANCE_CASES_MANAGER_FIXTURE_H
#define BERTH_CONFORMANCE_CASES_MANAGER_FIXTURE_H

#include "cases/runtime/probe.h"

// The `kinds` of a case in which the planner plays no part.
enum { HAS_MEMORY = TARGET_ALLOCATOR | TARGET_BACKEND };

typedef struct manager_fixture {
    allocator_fixture memory;
    berth_allocator *allocator; // what new managers are given: `memory`'s, or a probe over it
    berth_planner *planner;
} manager_fixture;

DECLARE_GROUP(manager);

// Skips the case if the memory is protected and its allocator cannot clear it.
void needs_zeroed_memory(const manager_fixture *t);

// `alignment`, or less if the allocator or the planner does not promise that much.
uint64_t plannable_alignment(const manager_fixture *t, uint64_t alignment);

void expect_aligned(const berth_memory *memory, uint64_t alignment, const char *what);

// Gives each a pattern of its own, checks that none overlaps another, and reads them all back.
void expect_independent(berth_memory *const *tensors, size_t count);

#endif
