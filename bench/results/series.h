// Repeated measurements of one quantity.
#ifndef BERTH_BENCH_RESULTS_SERIES_H
#define BERTH_BENCH_RESULTS_SERIES_H

#include "berth/base.h"

// In the order taken. A zeroed series is empty.
typedef struct series {
    double *items;
    size_t count;
    size_t capacity;
} series;

void series_add(series *values, double value);
void series_clear(series *values);

// A copy in rising order.
series series_sorted(const series *values);

// Interpolates between the two nearest values. NaN for an empty series.
double series_quantile(const series *values, double fraction);
double series_median(const series *values);

#endif
