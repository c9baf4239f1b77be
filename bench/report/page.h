// Results as one HTML page, which has no script and loads nothing.
#ifndef BERTH_BENCH_REPORT_PAGE_H
#define BERTH_BENCH_REPORT_PAGE_H

#include <stdio.h>

#include "results/results.h"

// One section for each set, under its title.
void page_write(const result_set *sets, char *const *titles, size_t count, FILE *stream);

#endif
