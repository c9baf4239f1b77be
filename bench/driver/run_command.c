#include <string.h>

#include "cli/file.h"
#include "cli/options.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "commands.h"
#include "core/fail.h"
#include "driver/repetition.h"
#include "report/tables.h"
#include "targets/settings.h"

// Twelve let `compare` judge thousands of rows. Unless a number is asked for, a row that has used
// its seconds gets no more.
enum { DEFAULT_REPETITIONS = 12, DEFAULT_THREADS = 2, MAX_THREADS = 256 };
#define ROW_SECONDS 0.5

typedef struct run_options {
    text_list files;
    text_list plugins;
    text_list settings;
    workload_options reading;
    const char *filter;
    const char *device;
    const char *output;
    uint64_t repetitions;
    bool repetitions_given;
    uint64_t threads;
    double timeout_seconds;
    bool quick;
    bool list;
} run_options;

typedef struct run {
    workload_list workloads;
    lineup team;
    job_list jobs;
    result_set results;
} run;

static berth_status choose_jobs(run *self, const run_options *options, berth_error *error) {
    if (options->output) {
        BERTH_TRY(file_check_writable(options->output, error));
    }
    BERTH_TRY(workloads_gather(&options->files, &options->reading, &self->workloads, error));
    workloads_add_notes(&self->workloads, &self->results.notes);
    self->team = (lineup){.program = program_path(),
                          .device = options->device,
                          .settings = &options->settings,
                          .timeout_seconds = options->timeout_seconds};
    BERTH_TRY(lineup_add_bundled(&self->team, true, error));
    for (size_t i = 0; i < options->plugins.count; i++) {
        BERTH_TRY(lineup_add_target(&self->team, options->plugins.items[i], error));
    }
    lineup_add_rivals(&self->team);
    jobs_add_all(&self->jobs, &self->team, &self->workloads, options->files.count == 0,
                 options->threads);
    BERTH_TRY(jobs_select(&self->jobs, options->filter, options->quick, error));
    if (self->jobs.count == 0) {
        return BERTH_FAIL(error, BERTH_NOT_FOUND,
                          "no row matches '%s'; 'berth-bench run --list' shows their names",
                          options->filter);
    }
    return BERTH_OK;
}

// Round by round, so that a row's repetitions are spread over the whole run and a passing
// disturbance reaches only one of them.
static void measure_jobs(run *self, const run_options *options) {
    repetition_options each = {.sample_seconds = DEFAULT_SAMPLE_SECONDS,
                               .sample_count = DEFAULT_SAMPLE_COUNT,
                               .timeout_seconds = options->timeout_seconds,
                               .touched_limit = options->quick ? QUICK_TOUCHED_LIMIT : 0,
                               .with_latency = true,
                               .with_watch = !options->quick || options->repetitions_given};
    uint64_t rounds = options->quick && !options->repetitions_given ? 1 : options->repetitions;
    for (uint64_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < self->jobs.count; i++) {
            job *next = &self->jobs.items[i];
            double done = (double)round + (double)i / (double)self->jobs.count;
            terminal_progress(done / (double)rounds, "%s", next->name);
            if (options->repetitions_given || next->seconds_spent < ROW_SECONDS) {
                repetition_measure(next, results_row(&self->results, next->name), &each);
            }
        }
    }
    terminal_progress_clear();
}

// A row of something that the user named and of which nothing could be measured, or NULL.
static const result_row *find_unmeasured(const run *self, const component *part) {
    const result_row *skipped = NULL;
    for (size_t i = 0; i < self->jobs.count; i++) {
        if (self->jobs.items[i].about != part) {
            continue;
        }
        const result_row *row = results_find(&self->results, self->jobs.items[i].name);
        if (row->state != ROW_SKIPPED) {
            return NULL;
        }
        skipped = skipped && !skipped->inapplicable ? skipped : row;
    }
    return skipped;
}

static bool report_unmeasured(const run *self) {
    bool any = false;
    for (size_t i = 0; i < self->team.count; i++) {
        const component *part = &self->team.items[i];
        const result_row *row = part->chosen ? find_unmeasured(self, part) : NULL;
        if (row && !row->inapplicable) {
            program_warn("nothing was measured of the %s %s: %s", target_kind_name(part->kind),
                         part->target, row->message);
            any = true;
        }
    }
    return any;
}

static int conclude(const run *self, const char *output) {
    const result_set *results = &self->results;
    size_t counts[ROW_FAILED + 1] = {0};
    for (size_t i = 0; i < results->count; i++) {
        counts[results->items[i]->state]++;
    }
    // The file comes first, since a closed pipe ends the program.
    berth_error error;
    berth_status status = output ? results_write(output, results, &error) : BERTH_OK;
    tables_print(results, stdout);
    if (status != BERTH_OK) {
        return program_fail("%s", error.message);
    }
    bool incomplete = report_unmeasured(self);
    if (counts[ROW_FAILED] > 0) {
        program_warn("%zu of %zu rows failed", counts[ROW_FAILED], results->count);
        return EXIT_NO;
    }
    if (incomplete) {
        return EXIT_CANNOT_RUN;
    }
    return counts[ROW_MEASURED] > 0 ? EXIT_YES : program_fail("every row was skipped");
}

static int act(const run_options *options) {
    if (options->repetitions == 0 || options->timeout_seconds == 0) {
        return options_fail("--repetitions and --timeout must be above 0");
    }
    if (options->threads == 0 || options->threads > MAX_THREADS) {
        return options_fail("--threads must be from 1 to %d", MAX_THREADS);
    }
    if (!targets_check_settings(&options->settings)) {
        return EXIT_CANNOT_RUN;
    }
    run self = {0};
    berth_error error;
    int exit_status = EXIT_YES;
    if (choose_jobs(&self, options, &error) != BERTH_OK) {
        exit_status = program_fail("%s", error.message);
    } else if (options->list) {
        for (size_t i = 0; i < self.jobs.count; i++) {
            puts(self.jobs.items[i].name);
        }
    } else {
        measure_jobs(&self, options);
        exit_status = conclude(&self, options->output);
    }
    results_clear(&self.results);
    jobs_clear(&self.jobs);
    lineup_clear(&self.team);
    workloads_clear(&self.workloads);
    return exit_status;
}

int run_command(int argc, char **argv) {
    run_options chosen = {.repetitions = DEFAULT_REPETITIONS,
                          .threads = DEFAULT_THREADS,
                          .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
    const option options[] = {
        {"--quick", NULL, "the lighter rows, once each: seconds instead of minutes",
         .flag = &chosen.quick},
        {"--filter", "REGEX", "only the rows whose names match", .text = &chosen.filter},
        {"--plugin", "TARGET", "also measure this target of berth-conform's; may be repeated",
         .list = &chosen.plugins},
        SETTING_OPTION(chosen.settings),
        {"--device", "cpu|gpu|NAME", "the OpenCL and the Vulkan device", .text = &chosen.device},
        {"--output", "RESULT.json", "save the results as Google Benchmark's JSON",
         .text = &chosen.output, .output = OUTPUT_JSON},
        {"--list", NULL, "print the rows' names and measure nothing", .flag = &chosen.list},
        {"--repetitions", "N", "of every row (default: 12, and fewer of slow rows)",
         .count = &chosen.repetitions, .given = &chosen.repetitions_given},
        {"--threads", "N", "of the rows on several threads (default 2)", .count = &chosen.threads},
        {"--timeout", "SECONDS", "after which a silent row has hung (default 30)",
         .seconds = &chosen.timeout_seconds},
        WORKLOAD_OPTIONS(chosen.reading),
        {0},
    };
    const command_line command = {
        .usage = "berth-bench run [FILE...] [OPTION...]",
        .summary = "Measures planners, allocators and whole runs, on the bundled workloads or on\n"
                   "any FILEs that berth-plan reads. Exits 1 if a row fails.",
        .options = options,
        .epilogue =
            "examples:\n"
            "  berth-bench run --quick\n"
            "  berth-bench run model.onnx --filter '^plan/' --output result.json\n"
            "  berth-bench run --plugin lib:libtcmalloc_minimal.so.4:tc_ --filter '^alloc/'",
    };
    int exit_status = EXIT_CANNOT_RUN;
    if (options_parse(&command, argc, argv, &chosen.files, &exit_status)) {
        exit_status = act(&chosen);
    }
    text_list_clear(&chosen.files);
    text_list_clear(&chosen.plugins);
    text_list_clear(&chosen.settings);
    text_list_clear(&chosen.reading.dimensions);
    return exit_status;
}
