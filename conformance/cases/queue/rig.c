#include "cases/queue/rig.h"

#include "berth/experimental/handles.h"
#include "core/clock.h"

// Each attempt keeps the queue busy for LONGER times as long as the one before.
#define FIRST_BUSY_SECONDS 0.002
enum { ATTEMPTS = 3, LONGER = 8 };

// A driver may block once its command buffer is full.
enum { MOST_BALLAST_COPIES = 4000 };

static void expect_complete(const berth_queue_ops *ops, uint32_t count) {
    EXPECT(count >= 1 && count <= BERTH_MAX_QUEUES,
           "it has %" PRIu32 " queues, and may have from 1 to %d (QUEUE-1)", count,
           BERTH_MAX_QUEUES);
    EXPECT(ops->copy && ops->record && ops->is_reached && ops->wait_for,
           "its queues lack one of `copy`, `record`, `is_reached` and `wait_for` (QUEUE-1)");
    EXPECT(ops->await || count == 1, "it has several queues and no `await` (QUEUE-1)");
    EXPECT(!ops->allocate_on == !ops->free_on,
           "it has only one of `allocate_on` and `free_on` (QUEUE-1)");
}

queue_rig open_queues(const allocator_fixture *t) {
    berth_allocator_instance instance = {t->ops, t->self};
    if (!berth_allocator_extension(instance, BERTH_QUEUES_EXTENSION)) {
        case_skip("it has no queues");
    }
    if (t->is_arena) {
        case_caveat("not tested: the queues of %s, since it is an arena", case_target()->name);
        case_skip("the cases on queues cannot reset an arena");
    }
    queue_rig rig = {.t = t, .ops = berth_queues_of(instance), .busy_seconds = FIRST_BUSY_SECONDS};
    EXPECT(rig.ops.queue_count,
           "its queues have no `queue_count` within their `struct_size` (QUEUE-1)");
    rig.count = rig.ops.queue_count(t->self);
    expect_complete(&rig.ops, rig.count);
    for (size_t i = 0; i < BERTH_COUNT_OF(rig.ballast); ++i) {
        rig.ballast[i] = allocate_on(&rig, NO_QUEUE, assured_size(t, 2 * MIB, 16));
    }
    // The first copy also starts the driver and commits the pages.
    for (int pass = 0; pass < 2; ++pass) {
        double start = berth_clock_seconds();
        copy_on(&rig, 0, &rig.ballast[0], &rig.ballast[1]);
        finish_all(&rig);
        finish_queue(&rig, 0);
        rig.seconds_for_a_copy = berth_clock_seconds() - start;
    }
    return rig;
}

void close_queues(queue_rig *rig) {
    case_context("%s", "");
    finish_all(rig);
    for (size_t i = 0; i < BERTH_COUNT_OF(rig->ballast); ++i) {
        free_on(rig, NO_QUEUE, &rig->ballast[i]);
    }
}

void needs_two_queues(const queue_rig *rig) {
    if (rig->count < 2) {
        case_skip("it has one queue");
    }
}

void needs_ordered_allocation(const queue_rig *rig) {
    if (!rig->ops.allocate_on) {
        case_skip("it has no `allocate_on` and `free_on`");
    }
}

// ---- Checked calls ----

void copy_on(const queue_rig *rig, uint32_t queue, const berth_block *to, const berth_block *from) {
    berth_block borrowed[] = {*to, *from};
    REQUIRE_OK(rig->ops.copy(rig->t->self, queue, &borrowed[0], &borrowed[1], &case_error));
    // A device that kept the descriptions will not find them again.
    *(volatile berth_block *)&borrowed[0] = *(volatile berth_block *)&borrowed[1] =
        (berth_block){0};
}

berth_fence record_on(const queue_rig *rig, uint32_t queue) {
    berth_fence fence = rig->ops.record(rig->t->self, queue);
    EXPECT(fence.queue == queue,
           "a fence recorded on queue %" PRIu32 " names queue %" PRIu32 " (QUEUE-2)", queue,
           fence.queue);
    return fence;
}

bool is_reached(const queue_rig *rig, berth_fence fence) {
    return rig->ops.is_reached(rig->t->self, fence);
}

void wait_for(const queue_rig *rig, berth_fence fence) {
    REQUIRE_OK(rig->ops.wait_for(rig->t->self, fence, &case_error));
}

void finish_queue(const queue_rig *rig, uint32_t queue) {
    wait_for(rig, record_on(rig, queue));
}

void finish_all(const queue_rig *rig) {
    REQUIRE_OK(rig->t->ops->wait(rig->t->self, &case_error));
}

void order_after(const queue_rig *rig, uint32_t queue, uint32_t earlier) {
    if (queue != earlier) {
        REQUIRE_OK(rig->ops.await(rig->t->self, queue, record_on(rig, earlier), &case_error));
    }
}

// The fixture's checks call `allocate`, so they are given a table in which that is `allocate_on`.
static _Thread_local struct {
    berth_allocator_ops ops;
    const queue_rig *rig;
    uint32_t queue;
} redirected;

static berth_status allocate_redirected(void *self, uint64_t size, uint64_t alignment,
                                        berth_block *out_block, berth_error *error) {
    return redirected.rig->ops.allocate_on(self, redirected.queue, size, alignment, out_block,
                                           error);
}

static allocator_fixture fixture_on(const queue_rig *rig, uint32_t queue) {
    allocator_fixture fixture = *rig->t;
    if (queue != NO_QUEUE && rig->ops.allocate_on) {
        redirected.ops = *fixture.ops;
        redirected.ops.allocate = allocate_redirected;
        redirected.rig = rig;
        redirected.queue = queue;
        fixture.ops = &redirected.ops;
    }
    return fixture;
}

bool obtain_on(const queue_rig *rig, uint32_t queue, request asked, bool may_refuse,
               berth_block *out_block) {
    allocator_fixture fixture = fixture_on(rig, queue);
    return obtain_block(&fixture, asked, may_refuse, out_block);
}

berth_block allocate_on(const queue_rig *rig, uint32_t queue, uint64_t size) {
    berth_block block;
    obtain_on(rig, queue, (request){size, usable_alignment(rig->t, 64), false}, false, &block);
    return block;
}

void expect_refusal_on(const queue_rig *rig, uint32_t queue, request asked, berth_status expected) {
    allocator_fixture fixture = fixture_on(rig, queue);
    expect_refusal(&fixture, asked, expected);
}

void free_on(const queue_rig *rig, uint32_t queue, const berth_block *block) {
    if (queue != NO_QUEUE && rig->ops.free_on) {
        rig->ops.free_on(rig->t->self, queue, block);
    } else {
        rig->t->ops->free(rig->t->self, block);
    }
}

// ---- Contents ----

berth_block new_pattern_block(const queue_rig *rig, uint32_t queue, uint64_t size,
                              uint64_t pattern) {
    berth_block block = allocate_on(rig, queue, size);
    finish_all(rig);
    write_pattern(rig->t, &block, pattern, 0, size);
    return block;
}

const uint8_t *read_back(const queue_rig *rig, const berth_block *block) {
    const allocator_fixture *t = rig->t;
    uint8_t *bytes = case_scratch((size_t)block->size, 1);
    finish_all(rig);
    if (t->info.host_access == BERTH_ACCESS_DIRECT) {
        memcpy(bytes, block->host, (size_t)block->size);
    } else if (t->info.host_access == BERTH_ACCESS_MAP) {
        uint8_t *mapped = map_block(t, block, BERTH_MAP_READ);
        memcpy(bytes, mapped, (size_t)block->size);
        REQUIRE_OK(t->ops->unmap(t->self, block, BERTH_MAP_READ, mapped, &case_error));
    } else {
        REQUIRE_OK(t->ops->read(t->self, block, 0, bytes, block->size, &case_error));
    }
    return bytes;
}

bool holds_pattern(const queue_rig *rig, const berth_block *block, uint64_t pattern) {
    return is_pattern(read_back(rig, block), block->size, pattern, 0);
}

// ---- Snapshots ----

static bool looks_by_a_queue(const queue_rig *rig) {
    return rig->t->info.host_access != BERTH_ACCESS_DIRECT &&
           !berth_handles_need_steps(&rig->t->handles);
}

snapshot prepare_snapshot(const queue_rig *rig, uint64_t size) {
    needs_host_access(rig->t);
    snapshot prepared = {0};
    if (looks_by_a_queue(rig)) {
        if (rig->count < 2) {
            case_caveat("not tested: that the fences of %s are not reached early, since every way "
                        "to see its memory waits for its one queue",
                        case_target()->name);
            case_skip("every way to see its memory waits for its one queue");
        }
        prepared.kept = allocate_on(rig, NO_QUEUE, size);
    } else {
        prepared.bytes = case_scratch((size_t)size, 1);
    }
    return prepared;
}

const uint8_t *take_snapshot(const queue_rig *rig, snapshot *prepared, uint32_t writing_queue,
                             const berth_block *block) {
    if (!prepared->bytes) {
        uint32_t queue = (writing_queue + 1) % rig->count;
        copy_on(rig, queue, &prepared->kept, block);
        finish_queue(rig, queue);
        const uint8_t *bytes = read_back(rig, &prepared->kept);
        free_on(rig, NO_QUEUE, &prepared->kept);
        return bytes;
    }
    if (block->host) {
        return memcpy(prepared->bytes, block->host, (size_t)block->size);
    }
    const berth_handles handles = rig->t->handles;
    EXPECT(handles.expose && handles.invalidate && handles.conceal,
           "it lacks the steps of mapping that its rules need");
    void *exposed = NULL;
    REQUIRE_OK(handles.expose(rig->t->self, block, &exposed, &case_error));
    REQUIRE_OK(handles.invalidate(rig->t->self, block, &case_error));
    memcpy(prepared->bytes, exposed, (size_t)block->size);
    handles.conceal(rig->t->self, block);
    return prepared->bytes;
}

// ---- Work in flight ----

void keep_busy(const queue_rig *rig, uint32_t queue) {
    double seconds = 0;
    for (int copies = 0; copies < MOST_BALLAST_COPIES && seconds < rig->busy_seconds; ++copies) {
        copy_on(rig, queue, &rig->ballast[0], &rig->ballast[1]);
        seconds += rig->seconds_for_a_copy;
    }
}

static bool try_pair(queue_rig *rig, queue_pair queues, queue_scenario *scenario,
                     const void *context) {
    bool in_flight = false;
    rig->busy_seconds = FIRST_BUSY_SECONDS * (double)case_scale(1, 10);
    for (int attempt = 0; attempt < ATTEMPTS && !in_flight; ++attempt) {
        case_context("with queue %" PRIu32 " busy", queues.busy);
        in_flight = scenario(rig, queues, context);
        finish_all(rig);
        rig->busy_seconds *= LONGER;
    }
    return in_flight;
}

static void needs_work_in_flight(bool in_flight) {
    if (!in_flight) {
        case_skip("its queue had always finished its work by the time that it mattered");
    }
}

// Queue 0 is often special, so it is the busy one, the other one and neither.
void run_in_flight(queue_rig *rig, queue_scenario *scenario, const void *context) {
    const uint32_t last = rig->count - 1;
    const queue_pair pairs[] = {{0, last}, {last, 0}, {1, last}};
    bool in_flight = false;
    for (size_t i = 0; i < berth_min(rig->count, BERTH_COUNT_OF(pairs)); ++i) {
        in_flight |= try_pair(rig, pairs[i], scenario, context);
    }
    needs_work_in_flight(in_flight);
}

void run_in_flight_on(queue_rig *rig, queue_pair queues, queue_scenario *scenario,
                      const void *context) {
    needs_work_in_flight(try_pair(rig, queues, scenario, context));
}

void run_in_flight_on_each_queue(queue_rig *rig, queue_scenario *scenario, const void *context) {
    bool in_flight = false;
    for (uint32_t queue = 0; queue < rig->count; ++queue) {
        in_flight |=
            try_pair(rig, (queue_pair){queue, (queue + 1) % rig->count}, scenario, context);
    }
    needs_work_in_flight(in_flight);
}
