#include <ctype.h>
#include <stdlib.h>

#include "cli/arrays.h"
#include "cli/escape.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "runner/alike.h"
#include "runner/report.h"
#include "runner/select.h"

// A target with more failures than this gets an example of each of its commonest kinds instead.
enum { MOST_FAILURES_LISTED = 10, MOST_KINDS_SHOWN = 3 };

static void print_line(FILE *stream, const char *label, const char *text) {
    (void)fprintf(stream, "      %s", label);
    escape_terminal(stream, text);
    (void)fputc('\n', stream);
}

// Prints each line of `text`, indented after `label`.
static void print_lines(FILE *stream, const char *label, const char *text) {
    char *copy = text_copy(text);
    for (char *rest = copy; rest && *rest;) {
        print_line(stream, label, strsep(&rest, "\n"));
    }
    free(copy);
}

static void print_result(const result *one, FILE *stream) {
    char word[16] = {0};
    for (size_t i = 0; outcome_name(one->outcome)[i]; ++i) {
        word[i] = (char)toupper((unsigned char)outcome_name(one->outcome)[i]);
    }
    terminal_style style = one->outcome == OUTCOME_PASS ? STYLE_GOOD : STYLE_WARNING;
    (void)fprintf(stream, "%s%s%s  ",
                  terminal_select(stream, outcome_is_failure(one->outcome) ? STYLE_BAD : style),
                  word, terminal_select(stream, STYLE_PLAIN));
    char *heading = text_format("%s  %s  (%s)\n", one->target_name, one->id, one->requirement);
    escape_terminal(stream, heading);
    free(heading);
    print_lines(stream, "", one->message);
    if (one->output) {
        print_lines(stream, "| ", one->output);
    }
    if (one->again) {
        print_line(stream, "again: ", one->again);
    }
    if (one->replay) {
        print_line(stream, "replay: ", one->replay);
    }
}

// `group` may be NULL, for all of them.
static tally tally_of(const run *results, const char *target_name, const char *group) {
    tally counts = {0};
    for (size_t i = 0; i < results->count; ++i) {
        const result *one = &results->results[i];
        if (strcmp(one->target_name, target_name) == 0 &&
            (!group || text_starts_with(one->id, group))) {
            tally_add(&counts, one->outcome);
        }
    }
    return counts;
}

static void print_commonest_failures(const run *results, const char *target_name, size_t failed,
                                     FILE *stream) {
    escape_terminal(stream, target_name);
    (void)fprintf(stream,
                  " failed %zu cases. One fault can fail many, so start with the first below.\n",
                  failed);
    size_t count = 0;
    alike_group *groups = alike_failures(results, target_name, &count);
    size_t others = failed;
    for (size_t i = 0; i < count && i < MOST_KINDS_SHOWN; ++i) {
        print_result(groups[i].example, stream);
        if (groups[i].count > 1) {
            (void)fprintf(stream, "      and %zu more like it\n", groups[i].count - 1);
        }
        others -= groups[i].count;
    }
    berth_heap_free(groups);
    if (others > 0) {
        (void)fprintf(stream, "%zu more failed in other ways. ", others);
    }
    (void)fputs("--verbose, --json and --junit give every failure.\n", stream);
}

static void print_failures(const run *results, const char *target_name, FILE *stream) {
    const size_t failed = tally_of(results, target_name, NULL).failed;
    if (failed > MOST_FAILURES_LISTED) {
        print_commonest_failures(results, target_name, failed, stream);
        return;
    }
    for (size_t i = 0; i < results->count; ++i) {
        const result *one = &results->results[i];
        if (outcome_is_failure(one->outcome) && strcmp(one->target_name, target_name) == 0) {
            print_result(one, stream);
        }
    }
}

static bool is_incomplete(const run *results, const char *target_name) {
    for (size_t i = 0; i < results->count; ++i) {
        if (results->results[i].incomplete &&
            strcmp(results->results[i].target_name, target_name) == 0) {
            return true;
        }
    }
    return false;
}

static void add_target_row(const run *results, const char *name, const text_list *groups,
                           table *rows) {
    table_add(rows, "%s", name);
    for (size_t i = 0; i < groups->count; ++i) {
        tally counts = tally_of(results, name, groups->items[i]);
        size_t ran = counts.passed + counts.failed + counts.waived;
        if (ran > 0) {
            table_add(rows, "%zu/%zu", counts.passed, ran);
        } else {
            table_add(rows, "-");
        }
    }
    tally counts = tally_of(results, name, NULL);
    table_add(rows, "%zu", counts.skipped);
    table_add(rows, "%s",
              counts.failed                  ? "FAIL"
              : is_incomplete(results, name) ? "incomplete"
              : counts.waived                ? "pass, with waivers"
              : counts.passed                ? "pass"
                                             : "not tested");
}

static void print_table(const run *results, const text_list *names, FILE *stream) {
    text_list groups = {0};
    for (const char *const *group = select_groups; *group; ++group) {
        for (size_t i = 0; i < results->count; ++i) {
            if (text_starts_with(results->results[i].id, *group)) {
                text_list_add_once(&groups, *group);
            }
        }
    }
    char *alignments = NEW_ARRAY(char, groups.count + 4);
    memset(alignments, 'r', groups.count + 2);
    alignments[0] = alignments[groups.count + 2] = 'l';
    table rows = {.alignments = alignments};
    table_add(&rows, "target");
    for (size_t i = 0; i < groups.count; ++i) {
        table_add(&rows, "%s", groups.items[i]);
    }
    table_add(&rows, "skipped");
    table_add(&rows, "result");
    for (size_t i = 0; i < names->count; ++i) {
        add_target_row(results, names->items[i], &groups, &rows);
    }
    table_print(&rows, stream);
    table_clear(&rows);
    berth_heap_free(alignments);
    text_list_clear(&groups);
}

static void print_skip_reasons(const run *results, FILE *stream) {
    text_list reasons = {0};
    for (size_t i = 0; i < results->count; ++i) {
        const result *one = &results->results[i];
        if (one->outcome == OUTCOME_SKIP) {
            text_list_add_once(&reasons, one->message);
        }
    }
    for (size_t r = 0; r < reasons.count; ++r) {
        size_t count = 0;
        for (size_t i = 0; i < results->count; ++i) {
            count += results->results[i].outcome == OUTCOME_SKIP &&
                     strcmp(results->results[i].message, reasons.items[r]) == 0;
        }
        (void)fprintf(stream, "%s%3zu skipped: ", r ? "" : "\n", count);
        escape_terminal(stream, reasons.items[r]);
        (void)fputc('\n', stream);
    }
    text_list_clear(&reasons);
}

static void print_devices(const device_list *devices, FILE *stream) {
    for (size_t i = 0; i < devices->count; ++i) {
        const device *used = &devices->items[i];
        char *line = text_format("%s%s: device %s (%s), provider %s\n", i ? "" : "\n",
                                 used->target_name, used->name, used->type, used->provider);
        escape_terminal(stream, line);
        free(line);
        if (used->others) {
            print_line(stream, "other devices, not tested: ", used->others);
        }
        if (used->adapter_supplies) {
            print_line(stream, "the adapter supplies ", used->adapter_supplies);
        }
    }
}

static void print_verdict(const run *results, FILE *stream) {
    tally counts = run_tally(results);
    terminal_style style = run_exit_status(results) == EXIT_YES ? STYLE_GOOD : STYLE_BAD;
    (void)fprintf(stream, "\n%s%s%s: %zu passed, %zu failed, %zu skipped",
                  terminal_select(stream, style), run_verdict(results),
                  terminal_select(stream, STYLE_PLAIN), counts.passed, counts.failed,
                  counts.skipped);
    if (counts.waived > 0) {
        (void)fprintf(stream, ", %zu waived", counts.waived);
    }
    (void)fprintf(stream, " (suite %s, spec %s, seed %" PRIu64 "%s)\n", results->suite_version,
                  results->spec_version, results->seed, results->thorough ? ", thorough" : "");
    text_list caveats = {0};
    run_list_caveats(results, &caveats);
    for (size_t i = 0; i < caveats.count; ++i) {
        (void)fputs("  ", stream);
        escape_terminal(stream, caveats.items[i]);
        (void)fputc('\n', stream);
    }
    text_list_clear(&caveats);
}

void report_text(const run *results, bool verbose, FILE *stream) {
    text_list names = {0};
    for (size_t i = 0; i < results->count; ++i) {
        const result *one = &results->results[i];
        text_list_add_once(&names, one->target_name);
        if (verbose) {
            print_result(one, stream);
        }
    }
    for (size_t i = 0; !verbose && i < names.count; ++i) {
        print_failures(results, names.items[i], stream);
    }
    const bool printed = verbose ? results->count > 0 : run_tally(results).failed > 0;
    (void)fputs(printed ? "\n" : "", stream);
    print_table(results, &names, stream);
    // The reasons of many targets would bury the table.
    enum { FEW_TARGETS = 3 };
    if (names.count <= FEW_TARGETS && !verbose) {
        print_skip_reasons(results, stream);
    } else if (!verbose && run_tally(results).skipped > 0) {
        (void)fputs("\nCells are passed/run. --verbose gives the reason for each skip.\n", stream);
    }
    print_devices(&results->devices, stream);
    print_verdict(results, stream);
    text_list_clear(&names);
}

void report_list(const run *plan, bool verbose, FILE *stream) {
    text_list ids = {0};
    table rows = {.alignments = "lll"};
    table_add(&rows, "case");
    table_add(&rows, "requirement");
    table_add(&rows, "target");
    for (size_t i = 0; i < plan->count; ++i) {
        const result *one = &plan->results[i];
        text_list_add_once(&ids, one->id);
        table_add(&rows, "%s", one->id);
        table_add(&rows, "%s", one->requirement);
        table_add(&rows, "%s", one->target_name);
    }
    if (verbose) {
        table_print(&rows, stream);
    }
    for (size_t i = 0; !verbose && i < ids.count; ++i) {
        (void)fprintf(stream, "%s\n", ids.items[i]);
    }
    table_clear(&rows);
    text_list_clear(&ids);
}
