// The case's side of shrinking and replay: each input is put on record before it is tried.
#include "harness/record.h"

static void put_on_record(uint64_t ordinal, case_input input) {
    case_record *record = case_current()->record;
    size_t width = case_column_count(input.columns);
    if (case_current()->forked || input.row_count > RECORD_MAX_CELLS / width) {
        return;
    }
    record->trial = (case_trial){.ordinal = ordinal, .row_count = input.row_count};
    (void)snprintf(record->trial.columns, sizeof record->trial.columns, "%s", input.columns);
    if (input.row_count > 0) {
        memcpy(record->cells, input.rows, input.row_count * width * sizeof(uint64_t));
    }
}

void case_try(case_input input, void (*check)(void *context, const void *rows, size_t row_count),
              void *context) {
    static uint64_t ordinal;
    ++ordinal;
    const case_trial *replay = case_current()->replay;
    if (replay) {
        if (replay->ordinal != ordinal) {
            return;
        }
        if (strcmp(replay->columns, input.columns) != 0) {
            case_skip("the input to replay has the columns %s, but the case takes %s",
                      replay->columns, input.columns);
        }
        input.rows = case_current()->replay_cells;
        input.row_count = replay->row_count;
    }
    put_on_record(ordinal, input);
    check(context, input.rows, input.row_count);
    case_current()->record->trial.ordinal = 0;
    if (replay) {
        case_pass();
    }
}

void case_suspect_row(size_t row) {
    case_trial *trial = &case_current()->record->trial;
    if (trial->suspect_count < RECORD_MAX_SUSPECTS) {
        trial->suspects[trial->suspect_count++] = row;
    }
}
