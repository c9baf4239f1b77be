#include "compare/comparison.h"

#include <math.h>
#include <string.h>

#include "arrays.h"
#include "compare/differences.h"
#include "compare/rank_tests.h"
#include "core/arithmetic.h"
#include "core/sort.h"

typedef struct judge {
    comparison *compared;
    double correction; // Bonferroni's factor
    size_t too_few_count;
    size_t aggregate_only_count;
} judge;

bool finding_is_time(const finding *found) {
    return found->metric && text_ends_with(found->metric, "_time");
}

bool finding_is_regression(const finding *found) {
    return found->verdict >= VERDICT_SLOWER;
}

static double correction_for(comparison_rules rules, size_t row_count) {
    return (double)berth_max(row_count, 1) * (double)berth_max(rules.look_count, 1);
}

static double least_p(comparison_rules rules, size_t base_count, size_t head_count) {
    return rules.method == METHOD_PAIRED ? signed_rank_least_p(berth_min(base_count, head_count))
                                         : rank_sum_least_p(base_count, head_count);
}

size_t comparison_repetitions_needed(comparison_rules rules, size_t row_count) {
    size_t count = 2;
    while (least_p(rules, count, count) * correction_for(rules, row_count) > SIGNIFICANCE) {
        count++;
    }
    return count;
}

static finding new_finding(const char *name, const char *metric, verdict found) {
    return (finding){.name = name,
                     .metric = metric,
                     .verdict = found,
                     .base = NAN,
                     .head = NAN,
                     .change = NAN,
                     .p_value = NAN};
}

static void add_row_finding(judge *self, const char *name, verdict found, const char *message) {
    finding whole = new_finding(name, NULL, found);
    whole.message = message;
    APPEND(self->compared, whole);
}

static double relative_change(long double base, long double head) {
    if (base == head) {
        return 0;
    }
    return base == 0 ? copysign(INFINITY, (double)head) : (double)((head - base) / fabsl(base));
}

// Sets the finding's change and p-value, and returns whether the ranks agree with the change.
static bool test_series(const judge *self, const series *base, const series *head, finding *found) {
    rank_result result;
    if (self->compared->rules.method == METHOD_PAIRED) {
        series changes = {0};
        series differences = {0};
        for (size_t i = 0; i < berth_min(base->count, head->count); i++) {
            series_add(&changes, relative_change(base->items[i], head->items[i]));
            series_add(&differences, log1p(changes.items[i]));
        }
        found->change = series_median(&changes);
        result = signed_rank_test(&differences);
        series_clear(&changes);
        series_clear(&differences);
    } else {
        found->change = relative_change(series_median(base), series_median(head));
        result = rank_sum_test(base, head);
    }
    found->p_value = fmin(1, result.p_value * self->correction);
    return found->p_value <= SIGNIFICANCE && result.rose == (found->change > 0);
}

static verdict verdict_on_change(const judge *self, double change) {
    // The allowance keeps a change of just the threshold from being lost to rounding.
    if (change == 0 || fabs(change) < self->compared->rules.threshold_percent / 100 - 1e-12) {
        return VERDICT_UNCHANGED;
    }
    return change > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

static finding judge_clock(const judge *self, const char *name, const char *metric,
                           const series *base, const series *head) {
    finding found = new_finding(name, metric, VERDICT_UNCHANGED);
    found.base = series_median(base);
    found.head = series_median(head);
    if (head->count == 0) {
        found.verdict = VERDICT_BROKEN;
        found.message = "the head has no usable time";
        return found;
    }
    bool significant = test_series(self, base, head, &found);
    if (least_p(self->compared->rules, base->count, head->count) * self->correction >
        SIGNIFICANCE) {
        // The gate stops pairing a row as soon as it is above suspicion.
        found.verdict =
            self->compared->rules.method == METHOD_PAIRED ? VERDICT_UNCHANGED : VERDICT_UNJUDGED;
        found.p_value = NAN;
    } else if (significant) {
        found.verdict = verdict_on_change(self, found.change);
    }
    if (found.verdict == VERDICT_UNCHANGED &&
        verdict_on_change(self, found.change) != VERDICT_UNCHANGED) {
        found.message = "not told apart from noise";
    }
    return found;
}

// A two-sided test spends half of its level on slowdowns, so that testing both clocks keeps the
// whole level. The graver clock speaks for the row.
static void judge_times(judge *self, const result_row *base, const result_row *head) {
    comparison_rules rules = self->compared->rules;
    bool wall_clock_row = strstr(base->name, "/real_time") || strstr(base->name, "/manual_time");
    bool by_real = base->real_ns.count > 0 && !rules.ignore_real_time;
    bool by_cpu = base->cpu_ns.count > 0 && !rules.ignore_cpu_time && !(wall_clock_row && by_real);
    if (!by_real && !by_cpu) {
        return;
    }
    finding found = by_cpu ? judge_clock(self, base->name, "cpu_time", &base->cpu_ns, &head->cpu_ns)
                           : new_finding(base->name, NULL, VERDICT_UNCHANGED);
    if (by_real) {
        finding real = judge_clock(self, base->name, "real_time", &base->real_ns, &head->real_ns);
        if (!by_cpu || real.verdict > found.verdict) {
            found = real;
        }
    }
    if (found.verdict == VERDICT_UNJUDGED) {
        bool aggregate_only = base->aggregate_only || head->aggregate_only;
        self->aggregate_only_count += aggregate_only;
        self->too_few_count += !aggregate_only;
    }
    APPEND(self->compared, found);
}

static bool varies(const counter *counted) {
    return series_quantile(&counted->values, 0) != (double)counted->largest;
}

static void judge_counter(judge *self, const result_row *base_row, const result_row *head_row,
                          const char *metric, bool exact) {
    const counter *base = row_counter(base_row, metric);
    const counter *head = row_counter(head_row, metric);
    if (!base) {
        return;
    }
    finding found = new_finding(base_row->name, metric, VERDICT_VANISHED);
    found.base = base->largest;
    if (!head) {
        found.message = "the head lacks this counter";
        APPEND(self->compared, found);
        return;
    }
    found.head = head->largest;
    found.change = relative_change(found.base, found.head);
    bool changed = found.head != found.base;
    if (self->compared->rules.method == METHOD_PAIRED && varies(base)) {
        // The base itself is not repeatable, as with a planner that searches against the clock.
        changed = test_series(self, &base->values, &head->values, &found);
    }
    verdict exact_verdict = found.change > 0 ? VERDICT_LARGER : VERDICT_SMALLER;
    found.verdict = !exact    ? verdict_on_change(self, found.change)
                    : changed ? exact_verdict
                              : VERDICT_UNCHANGED;
    APPEND(self->compared, found);
}

static void judge_row(judge *self, const result_row *base, const result_row *head) {
    if (!head) {
        add_row_finding(self, base->name, VERDICT_VANISHED, "the head has no such row");
    } else if (base->state != ROW_MEASURED) {
        bool newly_failed = head->state == ROW_FAILED && base->state == ROW_SKIPPED;
        verdict found = head->state == ROW_MEASURED ? VERDICT_NEW : VERDICT_NOT_RUN;
        self->compared->compared_count += found == VERDICT_NEW;
        add_row_finding(self, base->name, newly_failed ? VERDICT_BROKEN : found, head->message);
    } else if (head->state != ROW_MEASURED) {
        add_row_finding(self, base->name,
                        head->state == ROW_FAILED ? VERDICT_BROKEN : VERDICT_VANISHED,
                        head->message);
    } else {
        size_t first = self->compared->count;
        if (self->compared->rules.method == METHOD_INSTRUCTIONS) {
            judge_counter(self, base, head, "instructions", false);
        } else {
            judge_times(self, base, head);
        }
        for (const char *const *name = exact_counter_names; *name; name++) {
            judge_counter(self, base, head, *name, true);
        }
        if (self->compared->count == first) {
            add_row_finding(self, base->name, VERDICT_NOT_RUN, "the base has no usable time");
        } else {
            self->compared->compared_count++;
        }
    }
}

static size_t repetitions_of(const result_row *row) {
    return row && row->state == ROW_MEASURED ? berth_max(row->real_ns.count, row->cpu_ns.count) : 0;
}

// A row with one time on a side can raise no alarm, so it takes no share of the level.
static size_t count_tested_rows(const result_set *base, const result_set *head) {
    size_t count = 0;
    for (size_t i = 0; i < base->count; i++) {
        const result_row *row = base->items[i];
        size_t base_count = repetitions_of(row);
        size_t head_count = repetitions_of(results_find(head, row->name));
        count += base_count > 0 && head_count > 0 && base_count + head_count > 2;
    }
    return count;
}

static void note_unjudged(const judge *self) {
    comparison *compared = self->compared;
    if (self->too_few_count > 0) {
        text_list_add_format(
            &compared->notes,
            "too few repetitions to judge the time of %zu row%s: a comparison of "
            "this size needs at least %zu on each side",
            self->too_few_count, self->too_few_count == 1 ? "" : "s",
            comparison_repetitions_needed(compared->rules, compared->compared_count));
    }
    if (self->aggregate_only_count > 0) {
        text_list_add_format(&compared->notes,
                             "too few repetitions to judge the time of %zu row%s with aggregates "
                             "only: the rank test needs each repetition",
                             self->aggregate_only_count,
                             self->aggregate_only_count == 1 ? "" : "s");
    }
}

static void sort_by_gravity(comparison *compared) {
    berth_keyed *order = NEW_ARRAY(berth_keyed, compared->count);
    finding *sorted = NEW_ARRAY(finding, compared->count);
    for (size_t i = 0; i < compared->count; i++) {
        order[i] = (berth_keyed){berth_falling_key(compared->items[i].verdict), i};
    }
    if (!berth_sort(order, compared->count)) {
        program_out_of_memory();
    }
    for (size_t i = 0; i < compared->count; i++) {
        sorted[i] = compared->items[order[i].index];
    }
    berth_heap_free(order);
    berth_heap_free(compared->items);
    compared->items = sorted;
    compared->capacity = compared->count;
}

comparison comparison_make(const result_set *base, const result_set *head, comparison_rules rules) {
    comparison compared = {.rules = rules, .row_count = base->count};
    judge self = {&compared, correction_for(rules, count_tested_rows(base, head)), 0, 0};
    for (size_t i = 0; i < base->count; i++) {
        size_t first = compared.count;
        judge_row(&self, base->items[i], results_find(head, base->items[i]->name));
        bool regressed = false;
        for (size_t k = first; k < compared.count; k++) {
            regressed = regressed || finding_is_regression(&compared.items[k]);
        }
        compared.regression_count += regressed;
    }
    for (size_t i = 0; i < head->count; i++) {
        const result_row *row = head->items[i];
        if (!results_find(base, row->name)) {
            add_row_finding(&self, row->name, VERDICT_NEW, row->message);
            compared.row_count++;
        }
    }
    note_unjudged(&self);
    differences_note(base, head, &compared.notes);
    sort_by_gravity(&compared);
    return compared;
}

void comparison_clear(comparison *compared) {
    berth_heap_free(compared->items);
    text_list_clear(&compared->notes);
    *compared = (comparison){0};
}
