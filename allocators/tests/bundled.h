// Opens the bundled plugins for their tests. Each fails the test if the call does, and skips it if
// the answer is "not on this host".
#ifndef BERTH_ALLOCATORS_TESTS_BUNDLED_H
#define BERTH_ALLOCATORS_TESTS_BUNDLED_H

#include "berth/memory.h"
#include "berth/plugin.h"
#include "testing/testing.h"

// `setting` and `base` may be NULL. This one only returns the status, with `test_error`.
berth_status try_allocator(const char *file, const char *name, const char *setting,
                           berth_allocator *base, berth_allocator **out_allocator);

void require_started(berth_status status);
berth_allocator *open_allocator(const char *file, const char *name, berth_allocator *base);
berth_backend *open_backend(const char *file, const char *setting);
berth_memory *new_memory(berth_allocator *allocator, uint64_t size, uint64_t alignment);
berth_allocator_statistics statistics_of(berth_allocator *allocator);

// Opens two allocators on different host heaps and closes the first. The device that they share
// must keep nothing on that one's heap, which is good only until then.
void assert_a_shared_device_keeps_no_heap(const char *file);

// Opens and closes the plugin's backend and its first allocator, with each host allocation failing
// in turn. Needs leak_checked_test.
void open_on_a_failing_heap(const char *file);

// Queues one layer by the backend's own table.
berth_status queue_layer(berth_backend *backend, const berth_block *input,
                         const berth_block *output);

// What that layer writes.
void compute_layer(const void *input, size_t input_size, void *output, size_t output_size);

#endif
