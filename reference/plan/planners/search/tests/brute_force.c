#include "plan/planners/search/tests/brute_force.h"

static uint64_t byte_mask(uint64_t lower, uint64_t upper) {
    return (UINT64_C(1) << upper) - (UINT64_C(1) << lower);
}

// One bit for each byte that the buffer holds at `time`, were it at offset 0.
static uint64_t held_at(const berth_buffer *buffer, int64_t time) {
    for (size_t i = 0; i < buffer->gap_count; ++i) {
        if (buffer->gaps[i].lower <= time && time < buffer->gaps[i].upper) {
            return byte_mask(buffer->gaps[i].window_lower, buffer->gaps[i].window_upper);
        }
    }
    return byte_mask(0, buffer->size);
}

static bool is_free(const uint64_t *taken, const berth_buffer *buffer, uint64_t offset) {
    for (int64_t time = buffer->lower; time < buffer->upper; ++time) {
        if (taken[time] & held_at(buffer, time) << offset) {
            return false;
        }
    }
    return true;
}

static void toggle(uint64_t *taken, const berth_buffer *buffer, uint64_t offset) {
    for (int64_t time = buffer->lower; time < buffer->upper; ++time) {
        taken[time] ^= held_at(buffer, time) << offset;
    }
}

static bool place_all(uint64_t *taken, const berth_buffer *buffers, size_t count,
                      uint64_t capacity) {
    if (count == 0) {
        return true;
    }
    for (uint64_t offset = 0; offset + buffers->size <= capacity; offset += buffers->alignment) {
        if ((buffers->pinned && offset != buffers->pinned_offset) ||
            !is_free(taken, buffers, offset)) {
            continue;
        }
        toggle(taken, buffers, offset);
        if (place_all(taken, buffers + 1, count - 1, capacity)) {
            return true;
        }
        toggle(taken, buffers, offset);
    }
    return false;
}

bool brute_force_fits(const berth_buffer *buffers, size_t count, uint64_t capacity) {
    uint64_t taken[BRUTE_FORCE_TIMES] = {0};
    return place_all(taken, buffers, count, capacity);
}
