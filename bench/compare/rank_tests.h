// Tests that assume nothing about how times are distributed. Each gives a two-sided p-value: exact,
// ties included, wherever it could matter to a verdict, and by the normal approximation elsewhere.
#ifndef BERTH_BENCH_COMPARE_RANK_TESTS_H
#define BERTH_BENCH_COMPARE_RANK_TESTS_H

#include "results/series.h"

typedef struct rank_result {
    double p_value;
    bool rose; // whether the ranks lean towards the head, or the differences towards the positive
} rank_result;

// The Mann-Whitney test, for independent samples.
rank_result rank_sum_test(const series *base, const series *head);

// The least p-value that samples of these sizes could give.
double rank_sum_least_p(size_t base_count, size_t head_count);

// Wilcoxon's signed-rank test, for the differences within pairs.
rank_result signed_rank_test(const series *differences);

double signed_rank_least_p(size_t pair_count);

#endif
