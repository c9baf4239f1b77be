#include "cases/allocator/steady.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/text.h"

enum {
    QUIET_EPOCHS = 2,   // in a row, to pass at once
    GROWING_EPOCHS = 4, // in a row, to fail
    LEAST_ROUNDS_TO_FAIL = 64,
    ADDRESS_BITS = 1 << 20,
};

// Above the largest quarantine that a hardened allocator is known to keep, 256 MiB.
#define RESIDENT_LIMIT (320 * MIB)

// Processor time to spend while only addresses are new, and while memory really grows.
#define SECONDS_ON_SUSPICION 0.06
#define SECONDS_ON_GROWTH 0.8

static const struct {
    const char *name;
    uint64_t noise; // the last epoch must add more than this
} gauges[GAUGE_COUNT] = {
    [GAUGE_RESIDENT] = {"bytes of resident memory", 192 * KIB},
    [GAUGE_MAPPED] = {"bytes of address space", 4 * MIB},
    [GAUGE_DESCRIPTORS] = {"file descriptors", 16},
    [GAUGE_HOST_BLOCKS] = {"blocks of the host heap", 64},
    [GAUGE_HELD] = {"bytes held, by its own statistics", 192 * KIB},
};

// Allocates nothing, since the allocator under test may share the C library's heap.
static void measure_process(footprint *measured) {
    int descriptor = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return;
    }
    measured->gauges[GAUGE_DESCRIPTORS] = (uint64_t)descriptor; // the lowest that was free
    char pages[128] = "";
    // A sanitizer's quarantine and shadow would be taken for the allocator's memory.
    if (!SANITIZED && read(descriptor, pages, sizeof pages - 1) > 0) {
        uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
        char *rest = NULL;
        measured->gauges[GAUGE_MAPPED] = strtoull(pages, &rest, 10) * page_size;
        measured->gauges[GAUGE_RESIDENT] = strtoull(rest, NULL, 10) * page_size;
    }
    close(descriptor);
}

footprint measure_footprint(const allocator_fixture *t) {
    footprint measured = {{0}};
    measure_process(&measured);
    measured.gauges[GAUGE_HOST_BLOCKS] = case_heap_live();
    berth_allocator_statistics statistics = {.struct_size = sizeof statistics};
    if (t->ops->statistics(t->self, &statistics, NULL) == BERTH_OK) {
        measured.gauges[GAUGE_HELD] = statistics.bytes_held;
    }
    return measured;
}

static uint8_t seen_addresses[ADDRESS_BITS / 8];
static bool saw_new_address;

held_block hold_in_round(const allocator_fixture *t, uint64_t size, uint64_t alignment) {
    held_block held = hold(t, size, alignment);
    uint64_t bit = berth_mix(held.block.address) % ADDRESS_BITS;
    uint8_t mask = (uint8_t)(1U << bit % 8);
    saw_new_address |= !(seen_addresses[bit / 8] & mask);
    seen_addresses[bit / 8] |= mask;
    return held;
}

typedef struct trend {
    uint64_t first;
    uint64_t highest;
    uint64_t gain; // in the latest epoch, over the highest before it
    uint64_t previous_gain;
    unsigned growing_epochs;
} trend;

// Returns whether the gauge rose.
static bool extend_trend(trend *so_far, uint64_t reading) {
    so_far->previous_gain = so_far->gain;
    so_far->gain = reading - berth_min(reading, so_far->highest);
    so_far->highest += so_far->gain;
    so_far->growing_epochs = so_far->gain ? so_far->growing_epochs + 1 : 0;
    return so_far->gain > 0;
}

static _Noreturn void fail_on_growth(const char *what, uint64_t rounds, gauge grown,
                                     uint64_t growth) {
    case_fail("memory leaks: %s rounds of %s, each freeing all that it allocated, added %s %s, "
              "and the growth was not slowing",
              text_grouped(rounds).text, what, text_grouped(growth).text, gauges[grown].name);
}

static void judge_trends(const trend *trends, const char *what, uint64_t rounds) {
    for (gauge each = 0; each < GAUGE_COUNT; ++each) {
        const trend *judged = &trends[each];
        // The latest epoch was twice as long as the one before, so a leak gains about twice as
        // much.
        if (judged->growing_epochs >= GROWING_EPOCHS && judged->gain > gauges[each].noise &&
            judged->gain >= judged->previous_gain + judged->previous_gain / 4) {
            fail_on_growth(what, rounds, each, judged->highest - judged->first);
        }
    }
}

void expect_steady(const allocator_fixture *t, const char *what, uint64_t least_rounds,
                   steady_round *round, void *context) {
    case_doing("rounds of %s", what);
    memset(seen_addresses, 0, sizeof seen_addresses);
    round(t, context);
    footprint now = measure_footprint(t);
    trend trends[GAUGE_COUNT];
    for (gauge each = 0; each < GAUGE_COUNT; ++each) {
        trends[each] = (trend){.first = now.gauges[each], .highest = now.gauges[each]};
    }
    double start = processor_seconds();
    unsigned quiet_epochs = 0;
    for (uint64_t rounds = 1;;) {
        saw_new_address = false;
        for (uint64_t end = 2 * rounds; rounds < end; ++rounds) {
            round(t, context);
            now = measure_footprint(t);
            if (now.gauges[GAUGE_RESIDENT] > trends[GAUGE_RESIDENT].first + RESIDENT_LIMIT) {
                fail_on_growth(what, rounds, GAUGE_RESIDENT,
                               now.gauges[GAUGE_RESIDENT] - trends[GAUGE_RESIDENT].first);
            }
        }
        bool grew = false;
        for (gauge each = 0; each < GAUGE_COUNT; ++each) {
            grew |= extend_trend(&trends[each], now.gauges[each]);
        }
        double seconds = (processor_seconds() - start) / (double)case_scale(1, 5);
        bool suspicious = saw_new_address && seconds < SECONDS_ON_SUSPICION;
        quiet_epochs = grew || suspicious ? 0 : quiet_epochs + 1;
        bool out_of_time = seconds > SECONDS_ON_GROWTH;
        if (grew && out_of_time && rounds >= LEAST_ROUNDS_TO_FAIL) {
            judge_trends(trends, what, rounds);
            return;
        }
        if (!grew && (out_of_time || (quiet_epochs >= QUIET_EPOCHS && rounds >= least_rounds))) {
            return;
        }
    }
}
