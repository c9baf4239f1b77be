#include "runner/shrink.h"

#include "core/clock.h"

typedef struct shrinker {
    saved_input *input;
    size_t width;
    shrink_test still_fails;
    void *context;
    double deadline;
    bool out_of_time;
    bool changed;
} shrinker;

static bool has_time(shrinker *self) {
    self->out_of_time = self->out_of_time || berth_clock_seconds() > self->deadline;
    return !self->out_of_time;
}

static bool fails(shrinker *self, const saved_input *candidate) {
    bool failed = has_time(self) && self->still_fails(self->context, candidate);
    self->changed |= failed;
    return failed;
}

// Keeps `candidate` if it fails, and otherwise frees it.
static bool adopt(shrinker *self, saved_input *candidate) {
    bool failed = fails(self, candidate);
    saved_input_clear(failed ? self->input : candidate);
    if (failed) {
        *self->input = *candidate;
    }
    return failed;
}

static void keep_only_suspects(shrinker *self) {
    const case_trial *trial = &self->input->trial;
    saved_input candidate = saved_input_copy(trial, self->input->cells);
    size_t kept = 0;
    for (size_t row = 0; row < trial->row_count; ++row) {
        bool suspected = false;
        for (size_t i = 0; i < trial->suspect_count; ++i) {
            suspected |= trial->suspects[i] == row;
        }
        if (suspected) {
            memcpy(candidate.cells + kept++ * self->width, self->input->cells + row * self->width,
                   self->width * sizeof(uint64_t));
        }
    }
    candidate.trial.row_count = kept;
    if (kept > 0 && kept < trial->row_count) {
        adopt(self, &candidate);
    } else {
        saved_input_clear(&candidate);
    }
}

static bool drop_range(shrinker *self, size_t first, size_t end) {
    saved_input candidate = saved_input_copy(&self->input->trial, self->input->cells);
    memmove(candidate.cells + first * self->width, candidate.cells + end * self->width,
            (candidate.trial.row_count - end) * self->width * sizeof(uint64_t));
    candidate.trial.row_count -= end - first;
    return adopt(self, &candidate);
}

// From the end, because what follows the failing call of a sequence never matters.
static void drop_rows(shrinker *self) {
    for (size_t chunk = self->input->trial.row_count; chunk > 0;) {
        chunk = (chunk + 1) / 2;
        for (size_t end = self->input->trial.row_count; end > 0 && has_time(self);) {
            size_t first = end > chunk ? end - chunk : 0;
            drop_range(self, first, end);
            end = first;
        }
        chunk = chunk > 1 ? (size_t)berth_min(chunk, self->input->trial.row_count) : 0;
    }
}

static bool try_value(shrinker *self, uint64_t *cell, uint64_t value) {
    uint64_t before = *cell;
    *cell = value;
    if (!fails(self, self->input)) {
        *cell = before;
    }
    return *cell == value;
}

// Tries 0 to 4, then 16, 256 and so on by squares, and then bisects.
static void lower_cell(shrinker *self, uint64_t *cell, bool is_signed) {
    uint64_t sign = is_signed && *cell > INT64_MAX ? UINT64_MAX : 1;
    uint64_t passing = 0;
    for (uint64_t value = 0; value < *cell * sign; value = value < 4 ? value + 1 : value * value) {
        if (try_value(self, cell, value * sign)) {
            break;
        }
        passing = value;
        if (value > UINT32_MAX) {
            break;
        }
    }
    // Most numbers that cannot fall at all show it at once.
    if (*cell * sign <= passing + 1 ||
        !(try_value(self, cell, *cell * sign / 2 * sign) || try_value(self, cell, *cell - sign))) {
        return;
    }
    while (*cell * sign > passing + 1 && has_time(self)) {
        uint64_t middle = passing + (*cell * sign - passing) / 2;
        if (!try_value(self, cell, middle * sign)) {
            passing = middle;
        }
    }
}

// Numbers that depend on each other, such as the ends of lifetimes, can often fall only together.
// Replaces those of the signed columns by their ranks, which keeps their order.
static void rank_signed_cells(shrinker *self) {
    enum { MOST_CELLS = 4096 };
    const saved_input *input = self->input;
    size_t count = input->trial.row_count * self->width;
    int64_t distinct[MOST_CELLS];
    size_t distinct_count = 0;
    if (count > MOST_CELLS) {
        return;
    }
    for (size_t i = 0; i < count; ++i) {
        bool is_new = saved_input_column_type(input, i % self->width) == COLUMN_SIGNED;
        for (size_t j = 0; is_new && j < distinct_count; ++j) {
            is_new = distinct[j] != (int64_t)input->cells[i];
        }
        if (is_new) {
            distinct[distinct_count++] = (int64_t)input->cells[i];
        }
    }
    saved_input candidate = saved_input_copy(&input->trial, input->cells);
    for (size_t i = 0; i < count; ++i) {
        if (saved_input_column_type(input, i % self->width) == COLUMN_SIGNED) {
            candidate.cells[i] = 0;
            for (size_t j = 0; j < distinct_count; ++j) {
                candidate.cells[i] += distinct[j] < (int64_t)input->cells[i];
            }
        }
    }
    if (memcmp(candidate.cells, input->cells, count * sizeof *input->cells) != 0) {
        adopt(self, &candidate);
    } else {
        saved_input_clear(&candidate);
    }
}

static void lower_cells(shrinker *self) {
    for (size_t column = 0; column < self->width; ++column) {
        column_type type = saved_input_column_type(self->input, column);
        for (size_t row = 0; row < self->input->trial.row_count && has_time(self); ++row) {
            if (type != COLUMN_CHOICE) {
                lower_cell(self, &self->input->cells[row * self->width + column],
                           type == COLUMN_SIGNED);
            }
        }
    }
}

bool shrink(saved_input *input, shrink_test still_fails, void *context, double deadline) {
    shrinker self = {.input = input,
                     .width = case_column_count(input->trial.columns),
                     .still_fails = still_fails,
                     .context = context,
                     .deadline = deadline};
    keep_only_suspects(&self);
    drop_rows(&self);
    rank_signed_cells(&self);
    do {
        self.changed = false;
        lower_cells(&self);
        drop_rows(&self);
    } while (self.changed && has_time(&self));
    return !self.out_of_time;
}
