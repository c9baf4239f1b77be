// What a layered allocator owes a base that has a queue and is not thread-safe, and what it
// gives back and counts.
#include "cases/allocator/base.h"
#include "cases/allocator/entries.h"
#include "cli/text.h"

#define LAYERED_CASE(name, requirement)                                                            \
    CASE_WITH(allocator, name, requirement, .kinds = TARGET_ALLOCATOR, .bare = true)

// Opens the target again, over a base that the host cannot reach directly.
static void require_device_base(allocator_fixture *t, recording_base *base) {
    close_over_base(t, base);
    base->is_device = true;
    if (open_over_base(t, base) != BERTH_OK || t->info.host_access != BERTH_ACCESS_MAP) {
        case_skip("it is only for a base of the host's memory");
    }
}

static void copy_out_and_in(const allocator_fixture *t, const held_block *held) {
    uint8_t bytes[50];
    const uint64_t offset = held->block.size - sizeof bytes;
    REQUIRE_OK(t->ops->read(t->self, &held->block, offset, bytes, sizeof bytes, &case_error));
    expect_pattern_in(bytes, &held->block, held->pattern, offset, sizeof bytes);
    REQUIRE_OK(t->ops->write(t->self, &held->block, offset, bytes, sizeof bytes, &case_error));
}

// Trimming makes the next request reach the base again.
static void keep_the_base_busy(void *context, size_t index) {
    const allocator_fixture *t = context;
    const bool copies = offers_copies(t);
    for (uint64_t round = 0; round < case_scale(12, 200); ++round) {
        held_block held = hold(t, assured_size(t, (UINT64_C(100) << (round + index) % 16), 8), 16);
        REQUIRE_OK(t->ops->wait(t->self, &case_error));
        if (copies) {
            copy_out_and_in(t, &held);
        }
        let_go(t, &held);
        t->ops->trim(t->self);
    }
}

LAYERED_CASE(base__of_device_memory, "ALLOC-18") {
    recording_base *base = require_layered(t, BASE_APART);
    require_device_base(t, base);
    keep_the_base_busy(t, 0);
    close_over_base(t, base);
}

static void expect_ok_or_out_of_memory(berth_status status) {
    if (status != BERTH_OK && status != BERTH_UNSUPPORTED) {
        EXPECT_STATUS(status, BERTH_OUT_OF_MEMORY);
    }
}

// A driver's handle to part of a buffer is an object, for which there may be no memory.
LAYERED_CASE(base__regions_fail, "ALLOC-25") {
    recording_base *base = require_layered(t, BASE_APART);
    require_device_base(t, base);
    held_block held = hold(t, 100, 16);
    const berth_block *block = &held.block;
    uint8_t bytes[100];
    pattern_bytes(held.pattern, 0, bytes, sizeof bytes);
    case_doing("reaching a block while the base refuses regions");
    base->refuses_regions = true;
    expect_ok_or_out_of_memory(t->ops->write(t->self, block, 0, bytes, sizeof bytes, &case_error));
    expect_ok_or_out_of_memory(t->ops->read(t->self, block, 0, bytes, sizeof bytes, &case_error));
    void *pointer = NULL;
    berth_status status = t->ops->map(t->self, block, BERTH_MAP_READ, &pointer, &case_error);
    expect_ok_or_out_of_memory(status);
    base->refuses_regions = false;
    if (status == BERTH_OK) {
        REQUIRE_OK(t->ops->unmap(t->self, block, BERTH_MAP_READ, pointer, &case_error));
    }
    let_go(t, &held);
    close_over_base(t, base);
    if (base->refused_regions == 0) {
        case_skip("it asked its base for no region");
    }
}

LAYERED_CASE(base__with_a_largest_size, "ALLOC-2") {
    recording_base *base = require_layered(t, BASE_APART);
    const uint64_t usual_max_size = t->info.max_size;
    // Its chunks may be as large as those that it has shown it needs.
    const uint64_t max_size = berth_max(24 * MIB, base->live_bytes);
    close_over_base(t, base);
    base->max_size = max_size;
    if (open_over_base(t, base) != BERTH_OK || t->info.max_size == usual_max_size) {
        case_skip("its largest size does not follow its base's");
    }
    held_block held = hold(t, t->assured_bytes / 2, 16);
    let_go(t, &held);
    close_over_base(t, base);
}

LAYERED_CASE(base__one_thread_at_a_time_on_a_device, "ALLOC-31") {
    recording_base *base = require_layered(t, BASE_APART);
    needs_threads(t);
    require_device_base(t, base);
    base->dawdles = true;
    case_run_threads(4, keep_the_base_busy, t);
    close_over_base(t, base);
}

LAYERED_CASE(base__one_thread_at_a_time, "ALLOC-31") {
    recording_base *base = require_layered(t, BASE_APART);
    needs_threads(t);
    base->dawdles = true;
    case_run_threads(4, keep_the_base_busy, t);
    close_over_base(t, base);
}

// The host's allocator has the entries that libberth fills in.
static berth_allocator_ops default_entries(void) {
    berth_allocator *host = NULL;
    REQUIRE_OK(berth_allocator_open(berth_allocator_host_ops(), NULL, &host, &case_error));
    berth_allocator_ops entries = *berth_allocator_unwrap(host).ops;
    berth_allocator_release(host);
    return entries;
}

enum { QUEUED_SIZE = 1000 };

static void expect_queued_bytes(const uint8_t *bytes, const char *call) {
    EXPECT(bytes[0] == QUEUED_BYTE && bytes[QUEUED_SIZE - 1] == QUEUED_BYTE,
           "`%s` did not wait for the work that the base had queued on the block", call);
}

static void expect_access_to_wait(const allocator_fixture *t, recording_base *base,
                                  held_block *held) {
    if (offers_map(t)) {
        stamp(t, held, COVER_WHOLLY);
        base->queued = held->block;
        uint8_t *bytes = map_block(t, &held->block, BERTH_MAP_READ);
        expect_queued_bytes(bytes, "map");
        REQUIRE_OK(t->ops->unmap(t->self, &held->block, BERTH_MAP_READ, bytes, &case_error));
    }
    if (offers_copies(t)) {
        uint8_t bytes[QUEUED_SIZE];
        stamp(t, held, COVER_WHOLLY);
        base->queued = held->block;
        REQUIRE_OK(t->ops->read(t->self, &held->block, 0, bytes, sizeof bytes, &case_error));
        expect_queued_bytes(bytes, "read");

        case_context("writing to a block on which the base had queued work");
        pattern_bytes(held->pattern, 0, bytes, sizeof bytes);
        base->queued = held->block;
        REQUIRE_OK(t->ops->write(t->self, &held->block, 0, bytes, sizeof bytes, &case_error));
        finish_queued_work(base);
        expect_intact(t, held);
        case_context("%s", "");
    }
}

LAYERED_CASE(base__queued_work_comes_first, "ALLOC-32") {
    recording_base *base = require_layered(t, BASE_APART);
    if (t->ops->wait == default_entries().wait) {
        case_skip("it has no `wait`, and so is not for a base that queues work");
    }
    held_block held = hold(t, QUEUED_SIZE, 16);
    base->queued = held.block;
    REQUIRE_OK(t->ops->wait(t->self, &case_error));
    expect_queued_bytes(held.block.host, "wait");
    expect_access_to_wait(t, base, &held);

    // A neighbour stays, so that the freed block is cached and does not go back to the base.
    held_block neighbour = hold(t, QUEUED_SIZE, 16);
    case_context("using new blocks after one with queued work on it was freed");
    base->queued = held.block;
    t->ops->free(t->self, &held.block);
    held_block successors[8];
    for (size_t i = 0; i < BERTH_COUNT_OF(successors); ++i) {
        successors[i] = hold(t, QUEUED_SIZE, 16);
    }
    finish_queued_work(base);
    for (size_t i = 0; i < BERTH_COUNT_OF(successors); ++i) {
        let_go(t, &successors[i]);
    }
    let_go(t, &neighbour);
    case_context("%s", "");
    close_over_base(t, base);
}

LAYERED_CASE(base__trim_gives_back, "ALLOC-33") {
    recording_base *base = require_layered(t, BASE_APART);
    if (t->ops->trim == default_entries().trim) {
        case_skip("it has no `trim`");
    }
    const uint64_t reserve = base->live_bytes;
    held_block held[48];
    for (size_t i = 0; i < BERTH_COUNT_OF(held); ++i) {
        held[i] = hold(t, assured_size(t, MIB >> i % 4, BERTH_COUNT_OF(held)), 16);
    }
    const uint64_t growth = base->live_bytes - berth_min(base->live_bytes, reserve);
    if (growth == 0) {
        case_skip("its blocks all fitted in what it took from the base at first");
    }
    for (size_t i = 0; i < BERTH_COUNT_OF(held); ++i) {
        let_go(t, &held[i]);
    }
    t->ops->trim(t->self);
    EXPECT(base->live_bytes <= reserve + growth / 2,
           "it took %s more bytes from the base, and with nothing live a trim left it holding %s",
           text_grouped(growth).text, text_grouped(base->live_bytes).text);
    close_over_base(t, base);
}

static void expect_counts_of_base(const allocator_fixture *t, const recording_base *base) {
    berth_allocator_statistics statistics;
    berth_status status = ask_statistics(t, &statistics, &case_error);
    if (status == BERTH_UNSUPPORTED) {
        case_skip("it keeps no statistics");
    }
    REQUIRE_OK(status);
    EXPECT(statistics.bytes_held <= base->live_bytes,
           "bytes_held is %" PRIu64 ", but the base has only %" PRIu64 " bytes out",
           statistics.bytes_held, base->live_bytes);
    EXPECT(statistics.backend_calls == 0 || statistics.backend_calls >= base->live_count,
           "backend_calls is %" PRIu64 ", but the base has %zu blocks out",
           statistics.backend_calls, base->live_count);
}

LAYERED_CASE(base__statistics_follow_it, "ALLOC-34") {
    recording_base *base = require_layered(t, BASE_APART);
    held_block held[8] = {0};
    for (size_t step = 0; step < 64; ++step) {
        held_block *slot = &held[step % BERTH_COUNT_OF(held)];
        let_go(t, slot);
        if (step % 5 == 0) {
            t->ops->trim(t->self);
        }
        *slot = hold(t, assured_size(t, random_size(case_random(), 4 * MIB), 16), 16);
        expect_counts_of_base(t, base);
    }
    for (size_t i = 0; i < BERTH_COUNT_OF(held); ++i) {
        let_go(t, &held[i]);
    }
    t->ops->trim(t->self);
    expect_counts_of_base(t, base);
    close_over_base(t, base);
}
