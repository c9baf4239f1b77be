#include "plan/buffer_check.h"

#include <inttypes.h>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "core/heap.h"
#include "core/sort.h"

// Returns what is wrong with a gap that may begin no earlier than `earliest`, or NULL.
static const char *gap_fault(const berth_buffer *buffer, const berth_gap *gap, int64_t earliest) {
    if (gap->lower > gap->upper) {
        return "runs backwards";
    }
    if (gap->lower < buffer->lower || gap->upper > buffer->upper) {
        return "lies outside the lifetime";
    }
    if (gap->lower < earliest && gap->lower != gap->upper) {
        return "overlaps another";
    }
    if (gap->window_lower > gap->window_upper || gap->window_upper > buffer->size) {
        return "has a window that is not inside the buffer";
    }
    return NULL;
}

// Fills `sorted` with the gaps that last any time, and sets the buffer's count to theirs.
static berth_status sort_gaps(berth_buffer *buffer, const char *name, berth_keyed *order,
                              berth_gap *sorted, berth_error *error) {
    for (size_t i = 0; i < buffer->gap_count; ++i) {
        order[i] = (berth_keyed){berth_time_key(buffer->gaps[i].lower), i};
    }
    if (!berth_sort(order, buffer->gap_count)) {
        return berth_heap_exhausted(error, "a buffer's gaps");
    }
    size_t kept = 0;
    for (size_t i = 0; i < buffer->gap_count; ++i) {
        const berth_gap *gap = &buffer->gaps[order[i].index];
        const char *fault = gap_fault(buffer, gap, kept ? sorted[kept - 1].upper : INT64_MIN);
        if (fault) {
            return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT,
                              "the gap [%" PRId64 ", %" PRId64 ") of buffer '%s' %s", gap->lower,
                              gap->upper, name, fault);
        }
        if (gap->lower != gap->upper) {
            sorted[kept++] = *gap;
        }
    }
    buffer->gap_count = kept;
    return BERTH_OK;
}

static berth_status adopt_gaps(berth_buffer *buffer, const char *name, berth_error *error) {
    berth_keyed *order = berth_heap_allocate(buffer->gap_count, sizeof *order);
    berth_gap *sorted = berth_heap_allocate(buffer->gap_count, sizeof *sorted);
    berth_status status = order && sorted ? sort_gaps(buffer, name, order, sorted, error)
                                          : berth_heap_exhausted(error, "a buffer's gaps");
    berth_heap_free(order);
    if (status != BERTH_OK) {
        berth_heap_free(sorted);
        return status;
    }
    buffer->gaps = sorted;
    return BERTH_OK;
}

berth_status berth_buffer_adopt(berth_buffer *buffer, const char *name, berth_error *error) {
    if (buffer->lower > buffer->upper) {
        return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT,
                          "the lifetime [%" PRId64 ", %" PRId64 ") of buffer '%s' runs backwards",
                          buffer->lower, buffer->upper, name);
    }
    if (buffer->pinned && !berth_range_fits(buffer->pinned_offset, buffer->size, UINT64_MAX)) {
        return BERTH_FAIL(error, BERTH_OVERFLOW,
                          "buffer '%s', pinned at %" PRIu64 ", would end past 64 bits", name,
                          buffer->pinned_offset);
    }
    buffer->alignment = berth_max(buffer->alignment, 1);
    if (buffer->gap_count == 0) {
        buffer->gaps = NULL;
        return BERTH_OK;
    }
    return adopt_gaps(buffer, name, error);
}
