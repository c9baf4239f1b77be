// The order of work: on a queue, at a fence, between queues, and against the host.
#include <sched.h>

#include "cases/queue/rig.h"

enum { SIZE = 5000, OLD = 0x101, NEW = 0x202, NEWER = 0x303 };

// A copy that has been queued behind long work, and will turn `to` from OLD to NEW.
typedef struct late_copy {
    berth_block to;
    berth_block from;
    berth_fence fence;
} late_copy;

static uint64_t usual_size(const queue_rig *rig) {
    return assured_size(rig->t, SIZE, 16);
}

static late_copy queue_late_copy(const queue_rig *rig, uint32_t queue) {
    late_copy late = {.to = new_pattern_block(rig, NO_QUEUE, usual_size(rig), OLD),
                      .from = new_pattern_block(rig, NO_QUEUE, usual_size(rig), NEW)};
    keep_busy(rig, queue);
    copy_on(rig, queue, &late.to, &late.from);
    late.fence = record_on(rig, queue);
    return late;
}

static void free_late_copy(const queue_rig *rig, const late_copy *late) {
    finish_all(rig);
    free_on(rig, NO_QUEUE, &late->to);
    free_on(rig, NO_QUEUE, &late->from);
}

// ---- One queue ----

QUEUE_CASE(copies__keep_their_order, "QUEUE-1") {
    needs_host_access(rig->t);
    for (uint32_t queue = 0; queue < rig->count; ++queue) {
        berth_block spare = new_pattern_block(rig, NO_QUEUE, usual_size(rig), NEWER);
        late_copy late = queue_late_copy(rig, queue);
        copy_on(rig, queue, &late.from, &spare);
        copy_on(rig, queue, &spare, &late.to);
        EXPECT(holds_pattern(rig, &late.to, NEW) && holds_pattern(rig, &late.from, NEWER) &&
                   holds_pattern(rig, &spare, NEW),
               "three copies on queue %" PRIu32 " did not take effect once each, in order", queue);
        free_late_copy(rig, &late);
        free_on(rig, NO_QUEUE, &spare);
    }
    uint32_t count = rig->ops.queue_count(rig->t->self);
    EXPECT(count == rig->count, "it had %" PRIu32 " queues, and now has %" PRIu32, rig->count,
           count);
}

QUEUE_CASE(copies__move_exactly_their_regions, "QUEUE-1") {
    const allocator_fixture *t = rig->t;
    needs_host_access(t);
    const uint64_t whole = berth_max(assured_size(t, 160 * KIB, 4), 2);
    berth_block from = new_pattern_block(rig, NO_QUEUE, whole, NEW);
    for (uint32_t round = 0; round < 16; ++round) {
        berth_block to = new_pattern_block(rig, NO_QUEUE, whole, OLD);
        uint64_t size = round == 0 ? whole : random_size(case_random(), whole);
        uint64_t start = berth_random_below(case_random(), whole - size + 1);
        uint64_t source = berth_random_below(case_random(), whole - size + 1);
        berth_block regions[] = {take_region(t, &to, start, size),
                                 take_region(t, &from, source, size)};
        copy_on(rig, round % rig->count, &regions[0], &regions[1]);
        const uint8_t *bytes = read_back(rig, &to);
        const uint64_t end = start + size;
        case_context("a copy of %" PRIu64 " bytes from offset %" PRIu64 " to offset %" PRIu64, size,
                     source, start);
        EXPECT(is_pattern(bytes + start, size, NEW, source), "they are not the source's");
        EXPECT(is_pattern(bytes, start, OLD, 0) && is_pattern(bytes + end, whole - end, OLD, end),
               "it changed bytes outside its region");
        free_on(rig, NO_QUEUE, &to);
    }
    free_on(rig, NO_QUEUE, &from);
}

// ---- Fences ----

// The limit is in processor time, so that a busy machine gives the driver as long.
static void poll_until_reached(const queue_rig *rig, berth_fence fence) {
    const double seconds = (double)case_scale(1, 10);
    const double deadline = case_processor_seconds() + seconds;
    while (!is_reached(rig, fence)) {
        for (int again = 0; again < 1000 && !is_reached(rig, fence); ++again) {
        }
        EXPECT(case_processor_seconds() < deadline || is_reached(rig, fence),
               "a fence of queue %" PRIu32 " was asked for over %g s and never reached; was its "
               "work sent to the device?",
               fence.queue, seconds);
        sched_yield();
    }
}

// A way to learn that a fence's work is done, and what to call its answer.
typedef struct completion {
    void (*reach)(const queue_rig *rig, berth_fence fence);
    const char *claim;
} completion;

static bool complete_a_late_copy(const queue_rig *rig, queue_pair queues, const void *context) {
    const completion *how = context;
    snapshot seen = prepare_snapshot(rig, usual_size(rig));
    late_copy late = queue_late_copy(rig, queues.busy);
    bool in_flight = !is_reached(rig, late.fence);
    how->reach(rig, late.fence);
    EXPECT(is_pattern(take_snapshot(rig, &seen, queues.busy, &late.to), late.to.size, NEW, 0),
           "%s before a copy on that queue was done", how->claim);
    free_late_copy(rig, &late);
    return in_flight;
}

static void expect_done_after(queue_rig *rig, completion how) {
    run_in_flight_on_each_queue(rig, complete_a_late_copy, &how);
}

QUEUE_CASE(fence__is_reached_after_its_work, "QUEUE-2") {
    expect_done_after(rig, (completion){poll_until_reached, "`is_reached` said yes"});
}

QUEUE_CASE(fence__wait_returns_after_its_work, "QUEUE-2") {
    expect_done_after(rig, (completion){wait_for, "`wait_for` returned"});
}

QUEUE_CASE(fence__asking_alone_gets_there, "QUEUE-2") {
    for (uint32_t queue = 0; queue < rig->count; ++queue) {
        poll_until_reached(rig, record_on(rig, queue));
        copy_on(rig, queue, &rig->ballast[0], &rig->ballast[1]);
        poll_until_reached(rig, record_on(rig, queue));
    }
}

// More than a small ring of events holds.
QUEUE_CASE(fence__values_rise_and_stay_good, "QUEUE-2") {
    enum { FENCES = 300 };
    berth_block to = take_region(rig->t, &rig->ballast[0], 0, 1);
    berth_block from = take_region(rig->t, &rig->ballast[1], 0, 1);
    for (uint32_t queue = 0; queue < rig->count; ++queue) {
        EXPECT(is_reached(rig, (berth_fence){0, queue}), "the fence of value 0 is not reached");
        berth_fence fences[FENCES];
        for (size_t i = 0; i < FENCES; ++i) {
            copy_on(rig, queue, &to, &from);
            fences[i] = record_on(rig, queue);
            EXPECT(i == 0 || fences[i].value >= fences[i - 1].value,
                   "a fence of value %" PRIu64 " followed one of value %" PRIu64, fences[i].value,
                   fences[i - 1].value);
        }
        poll_until_reached(rig, fences[FENCES - 1]);
        keep_busy(rig, queue);
        for (size_t i = 0; i < FENCES; ++i) {
            EXPECT(is_reached(rig, fences[i]),
                   "fence %zu of %d is not reached, though the last of them was", i + 1, FENCES);
            wait_for(rig, fences[i]);
        }
        finish_all(rig);
    }
}

// ---- Between queues ----

static bool await_a_late_copy(const queue_rig *rig, queue_pair queues, const void *through_third) {
    berth_block seen = new_pattern_block(rig, NO_QUEUE, usual_size(rig), OLD);
    late_copy late = queue_late_copy(rig, queues.busy);
    uint32_t awaited = queues.busy;
    if (through_third) {
        // The third has no work of its own, so its fence stands for the `await` alone.
        while (awaited == queues.busy || awaited == queues.other) {
            awaited = (awaited + 1) % rig->count;
        }
        order_after(rig, awaited, queues.busy);
    }
    bool in_flight = !is_reached(rig, late.fence);
    order_after(rig, queues.other, awaited);
    copy_on(rig, queues.other, &seen, &late.to);
    finish_queue(rig, queues.other);
    EXPECT(holds_pattern(rig, &seen, NEW),
           "queue %" PRIu32 " awaited a fence of queue %" PRIu32 ", and still ran ahead of it",
           queues.other, awaited);
    free_late_copy(rig, &late);
    free_on(rig, NO_QUEUE, &seen);
    return in_flight;
}

QUEUE_CASE(await__holds_back_later_work, "QUEUE-3") {
    needs_host_access(rig->t);
    needs_two_queues(rig);
    run_in_flight(rig, await_a_late_copy, NULL);
}

QUEUE_CASE(await__carries_through_a_third_queue, "QUEUE-3") {
    needs_host_access(rig->t);
    if (rig->count < 3) {
        case_skip("it has fewer than three queues");
    }
    run_in_flight(rig, await_a_late_copy, &(bool){true});
}

// An `await` that waited for all of a queue, later work too, would never end here.
QUEUE_CASE(await__two_queues_take_turns, "QUEUE-3") {
    needs_host_access(rig->t);
    needs_two_queues(rig);
    enum { TURNS = 24 };
    berth_block blocks[TURNS + 1];
    for (size_t i = 0; i <= TURNS; ++i) {
        blocks[i] = new_pattern_block(rig, NO_QUEUE, assured_size(rig->t, 256, 64), i ? OLD : NEW);
    }
    keep_busy(rig, 0);
    for (uint32_t turn = 0; turn < TURNS; ++turn) {
        copy_on(rig, turn % 2, &blocks[turn + 1], &blocks[turn]);
        order_after(rig, (turn + 1) % 2, turn % 2);
    }
    finish_queue(rig, 1);
    EXPECT(holds_pattern(rig, &blocks[TURNS], NEW),
           "bytes were lost as two queues passed them on, each awaiting the other");
    for (size_t i = 0; i <= TURNS; ++i) {
        free_on(rig, NO_QUEUE, &blocks[i]);
    }
}

// ---- Against the host ----

static void wait_for_all(const queue_rig *rig, berth_fence fence) {
    (void)fence;
    finish_all(rig);
}

QUEUE_CASE(host__wait_covers_every_queue, "QUEUE-4") {
    expect_done_after(rig, (completion){wait_for_all, "`wait` returned"});
}

static bool map_after_a_late_copy(const queue_rig *rig, queue_pair queues, const void *context) {
    (void)context;
    const allocator_fixture *t = rig->t;
    late_copy late = queue_late_copy(rig, queues.busy);
    bool in_flight = !is_reached(rig, late.fence);
    uint8_t *bytes = map_block(t, &late.to, BERTH_MAP_READ);
    EXPECT(is_pattern(bytes, late.to.size, NEW, 0), "`map` came before a copy that was queued");
    REQUIRE_OK(t->ops->unmap(t->self, &late.to, BERTH_MAP_READ, bytes, &case_error));
    free_late_copy(rig, &late);
    return in_flight;
}

QUEUE_CASE(host__map_comes_after_every_queue, "QUEUE-4") {
    needs_map(rig->t);
    run_in_flight(rig, map_after_a_late_copy, NULL);
}

static bool transfer_after_a_late_copy(const queue_rig *rig, queue_pair queues,
                                       const void *context) {
    (void)context;
    const allocator_fixture *t = rig->t;
    const uint64_t size = usual_size(rig);
    uint8_t *bytes = case_scratch((size_t)size, 1);
    late_copy late = queue_late_copy(rig, queues.busy);
    bool in_flight = !is_reached(rig, late.fence);
    REQUIRE_OK(t->ops->read(t->self, &late.to, 0, bytes, size, &case_error));
    EXPECT(is_pattern(bytes, size, NEW, 0), "`read` came before a copy that was queued");
    free_late_copy(rig, &late);

    pattern_bytes(NEWER, 0, bytes, (size_t)size);
    late = queue_late_copy(rig, queues.busy);
    in_flight &= !is_reached(rig, late.fence);
    REQUIRE_OK(t->ops->write(t->self, &late.from, 0, bytes, size, &case_error));
    EXPECT(holds_pattern(rig, &late.to, NEW), "`write` came before a copy that was queued");
    free_late_copy(rig, &late);
    return in_flight;
}

QUEUE_CASE(host__read_and_write_come_after_every_queue, "QUEUE-4") {
    needs_copies(rig->t);
    run_in_flight(rig, transfer_after_a_late_copy, NULL);
}
