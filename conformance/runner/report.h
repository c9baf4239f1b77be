// The forms in which a run is reported.
#ifndef BERTH_CONFORMANCE_RUNNER_REPORT_H
#define BERTH_CONFORMANCE_RUNNER_REPORT_H

#include "runner/run.h"

enum { REPORT_FORMAT = 1 };

// Failures, a table of targets against groups, and the verdict. Of a target's many failures it
// shows the commonest; `verbose` shows every result.
void report_text(const run *results, bool verbose, FILE *stream);

// Each is a file_producer for a run.
berth_status report_json(FILE *stream, const void *results, berth_error *error);
berth_status report_junit(FILE *stream, const void *results, berth_error *error);

// For --list: each id once, or with `verbose` each pair of id and target.
void report_list(const run *plan, bool verbose, FILE *stream);
berth_status report_list_json(FILE *stream, const void *plan, berth_error *error);

// Reads the JSON reports of all the shards of one run, in any order, into a zeroed run.
berth_status report_merge(const text_list *paths, run *out_merged, berth_error *error);

#endif
