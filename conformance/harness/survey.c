// Finds out, before a target's cases, whether its blocks cost memory and time before they are
// touched, as those of a DMA heap or of an allocator that zeroes do. It is no case, so that no case
// meets an allocator that has already been used.
#include <time.h>

#include "harness/record.h"
#include "os/memory.h"

// Reserving takes microseconds at any size. No machine zeroes faster than this.
static const double fastest_committing_bytes_per_second = 60e9;

enum { BLOCKS = 3, LEAST_TELLING_SIZE = 4 << 20 };

double case_processor_seconds(void) {
    struct timespec used = {0, 0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

// The blocks are live together, so that no cache hides the cost. The cheapest counts, since the
// first may also pay for starting a driver.
static bool is_eager_at(berth_allocator_instance allocator, uint64_t size) {
    berth_block blocks[BLOCKS];
    size_t count = 0;
    bool eager = true;
    for (; count < BLOCKS && eager; ++count) {
        double start = case_processor_seconds();
        if (allocator.ops->allocate(allocator.self, size, 1, &blocks[count], NULL) != BERTH_OK) {
            break;
        }
        eager =
            (case_processor_seconds() - start) * fastest_committing_bytes_per_second > (double)size;
    }
    for (size_t i = 0; i < count; ++i) {
        allocator.ops->free(allocator.self, &blocks[i]);
    }
    return eager && count > 1;
}

static void survey(void *unused) {
    (void)unused;
    // Clearing a huge page for a block's header can take as long as committing a whole block.
    os_disable_huge_pages();
    berth_allocator *allocator = case_open_allocator();
    uint64_t most = case_commit_limit();
    uint64_t max_size = berth_allocator_describe(allocator)->max_size;
    most = (max_size ? berth_min(most, max_size) : most) / BLOCKS;
    // Some allocators commit only their larger blocks.
    static const uint64_t sizes[] = {32 << 20, 160 << 20};
    case_record *record = case_current()->record;
    for (size_t i = 0; i < BERTH_COUNT_OF(sizes) && most >= LEAST_TELLING_SIZE && !record->eager;
         ++i) {
        record->eager = is_eager_at(berth_allocator_unwrap(allocator), berth_min(sizes[i], most));
    }
    berth_allocator_release(allocator);
}

const case_definition *case_survey(void) {
    static const case_group group = {.name = "survey"};
    static const case_definition definition = {
        .group = &group, .name = "survey", .run = survey, .alone = true};
    return &definition;
}
