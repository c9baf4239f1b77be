// The input on which a case failed, and the file that holds it for --replay:
//
//     berth-replay 1
//     case planner.random.dense
//     seed 1
//     thorough 0
//     trial 3
//     lower:signed,upper:signed,size
//     0,2,1
#ifndef BERTH_CONFORMANCE_RUNNER_SAVED_INPUT_H
#define BERTH_CONFORMANCE_RUNNER_SAVED_INPUT_H

#include "harness/record.h"

// A zeroed one is absent.
typedef struct saved_input {
    case_trial trial;
    uint64_t *cells;
} saved_input;

typedef enum column_type { COLUMN_UNSIGNED, COLUMN_SIGNED, COLUMN_CHOICE } column_type;

typedef struct replay_file {
    char id[256];
    uint64_t seed;
    bool thorough;
    saved_input input;
} replay_file;

saved_input saved_input_copy(const case_trial *trial, const uint64_t *cells);
void saved_input_clear(saved_input *input);

column_type saved_input_column_type(const saved_input *input, size_t column);

// The first rows as a table for people. The caller frees it.
char *saved_input_show(const saved_input *input);

berth_status replay_file_write(const char *path, const replay_file *replay, berth_error *error);

// `text` is changed. The caller clears `out_replay->input`. The error names the line.
berth_status replay_file_parse(char *text, replay_file *out_replay, berth_error *error);

#endif
