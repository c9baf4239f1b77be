// The option --filter: a POSIX extended regular expression, searched for in the names of rows.
#ifndef BERTH_BENCH_RESULTS_FILTER_H
#define BERTH_BENCH_RESULTS_FILTER_H

#include <regex.h>

#include "berth/status.h"

typedef struct name_filter {
    bool given;
    regex_t expression;
} name_filter;

// A NULL `text` accepts every name.
berth_status name_filter_compile(const char *text, name_filter *out_filter, berth_error *error);

bool name_filter_accepts(const name_filter *filter, const char *name);

void name_filter_clear(name_filter *filter);

#endif
