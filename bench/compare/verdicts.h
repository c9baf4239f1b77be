// Shows a comparison as a table, as Markdown for a pull request, or as JSON.
#ifndef BERTH_BENCH_COMPARE_VERDICTS_H
#define BERTH_BENCH_COMPARE_VERDICTS_H

#include "compare/comparison.h"

typedef struct verdict_options {
    double threshold_percent;
    const char *clock; // NULL for both
    bool markdown;
    bool json;
} verdict_options;

// The entries of an option table that `compare` and `gate` share.
// clang-format off
#define VERDICT_OPTIONS(chosen)                                                                    \
    {"--threshold", "PERCENT", "the smallest slowdown that fails (default 5)",                     \
     .number = &(chosen).threshold_percent},                                                       \
    {"--clock", "real|cpu", "judge by this clock alone (default: both)", .text = &(chosen).clock}, \
    {"--markdown", NULL, "print Markdown for a pull request", .flag = &(chosen).markdown},         \
    {"--json", NULL, "print JSON", .flag = &(chosen).json}
// clang-format on

// Returns false, having reported the wrong usage, if the options make no sense.
bool verdicts_choose_rules(const verdict_options *options, comparison_rules *out_rules);

// Prints on standard output and returns the exit status. A comparison in which nothing could be
// compared is no pass.
int verdicts_print(const comparison *compared, const verdict_options *options);

#endif
