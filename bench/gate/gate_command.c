#include <stdlib.h>
#include <sys/stat.h>

#include "cli/child.h"
#include "cli/options.h"
#include "cli/program.h"
#include "commands.h"
#include "compare/verdicts.h"
#include "core/fail.h"
#include "gate/trial.h"
#include "targets/settings.h"

typedef struct gate_options {
    text_list arguments; // BASE, HEAD, then the files
    text_list settings;
    workload_options reading;
    verdict_options verdicts;
    const char *filter;
    const char *device;
    double timeout_seconds;
    bool all;
    bool instructions;
} gate_options;

typedef struct gate {
    char *builds[SIDE_COUNT]; // each one's berth-bench; NULL for a target
    lineup teams[SIDE_COUNT];
    workload_list workloads;
    trial held;
} gate;

// A build is named by its folder, its bin/ or its berth-bench. Gives NULL for anything else.
static berth_status find_build(const char *path, char **out_program, berth_error *error) {
    static const char *const places[] = {"/bin/berth-bench", "/berth-bench"};
    struct stat file;
    if (stat(path, &file) != 0) {
        return BERTH_OK;
    }
    if (!S_ISDIR(file.st_mode)) {
        const char *name = text_file_name(path);
        bool is_program = text_starts_with(name, "berth-bench") && !strstr(name, ".so");
        *out_program = is_program ? realpath(path, NULL) : NULL;
        return BERTH_OK;
    }
    for (size_t i = 0; i < 2 && !*out_program; i++) {
        char *candidate = text_format("%s%s", path, places[i]);
        *out_program = realpath(candidate, NULL);
        free(candidate);
    }
    // A bare word may still be a bundled name that a folder here happens to share.
    if (!*out_program && strchr(path, '/')) {
        return BERTH_FAIL(error, BERTH_NOT_FOUND,
                          "%s is a folder, but not a build of Berth: it has no bin/berth-bench. "
                          "For a plugin, name its .so file",
                          path);
    }
    return BERTH_OK;
}

static component *only_one(const lineup *team, target_kind kind) {
    component *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < team->count; i++) {
        if (team->items[i].kind == kind) {
            found = &team->items[i];
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

// Where each side has just one component of a kind, the two are compared whatever they are called.
static void match_labels(const lineup *base, lineup *head) {
    for (unsigned kind = TARGET_ALLOCATOR; kind <= TARGET_BACKEND; kind <<= 1) {
        const component *before = only_one(base, (target_kind)kind);
        component *after = only_one(head, (target_kind)kind);
        if (before && after) {
            free(after->label);
            after->label = text_copy(before->label);
        }
    }
}

static berth_status assemble_teams(gate *self, const gate_options *options, berth_error *error) {
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        BERTH_TRY(find_build(options->arguments.items[side], &self->builds[side], error));
    }
    if (!self->builds[BASE] != !self->builds[HEAD]) {
        size_t build = self->builds[BASE] ? BASE : HEAD;
        return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT, "%s is a build of Berth, but %s is not",
                          options->arguments.items[build], options->arguments.items[1 - build]);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        lineup *team = &self->teams[side];
        *team = (lineup){.program = self->builds[side] ? self->builds[side] : program_path(),
                         .device = options->device,
                         .settings = &options->settings,
                         .timeout_seconds = options->timeout_seconds};
        BERTH_TRY(self->builds[side]
                      ? lineup_add_bundled(team, true, error)
                      : lineup_add_target(team, options->arguments.items[side], error));
    }
    match_labels(&self->teams[BASE], &self->teams[HEAD]);
    return BERTH_OK;
}

static berth_status choose_jobs(gate *self, const gate_options *options, berth_error *error) {
    enum { THREAD_COUNT = 2 };
    text_list files = {0};
    for (size_t i = SIDE_COUNT; i < options->arguments.count; i++) {
        text_list_add(&files, options->arguments.items[i]);
    }
    bool bundled = files.count == 0;
    berth_status status = workloads_gather(&files, &options->reading, &self->workloads, error);
    text_list_clear(&files);
    BERTH_TRY(status);
    workloads_add_notes(&self->workloads, &self->held.results[HEAD].notes);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        job_list *jobs = &self->held.jobs[side];
        jobs_add_all(jobs, &self->teams[side], &self->workloads, bundled,
                     options->instructions ? 1 : THREAD_COUNT);
        for (size_t i = 0; i < jobs->count && options->instructions; i++) {
            jobs->items[i].quick &= !jobs->items[i].touched;
        }
        BERTH_TRY(jobs_select(jobs, options->filter, !options->all, error));
    }
    if (self->held.jobs[BASE].count == 0) {
        return BERTH_FAIL(error, BERTH_NOT_FOUND, "no row of %s matches '%s'",
                          options->arguments.items[BASE], options->filter ? options->filter : "");
    }
    return BERTH_OK;
}

static berth_status check_valgrind(berth_error *error) {
    child_options options = {.argv = (const char *const[]){"valgrind", "--version", NULL},
                             .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
    child_result result;
    BERTH_TRY(child_run(&options, &result, error));
    bool present = child_succeeded(&result);
    child_result_clear(&result);
    return present
               ? BERTH_OK
               : BERTH_FAIL(error, BERTH_NOT_FOUND, "--instructions needs valgrind on the PATH");
}

static int act(const gate_options *options) {
    if (options->arguments.count < SIDE_COUNT) {
        return options_fail("gate needs a BASE and a HEAD: two plugins, or two builds of Berth");
    }
    if (options->timeout_seconds == 0) {
        return options_fail("--timeout must be above 0");
    }
    gate self = {.held.timeout_seconds = options->timeout_seconds};
    if (!targets_check_settings(&options->settings) ||
        !verdicts_choose_rules(&options->verdicts, &self.held.rules)) {
        return EXIT_CANNOT_RUN;
    }
    self.held.rules.method = options->instructions ? METHOD_INSTRUCTIONS : METHOD_PAIRED;
    berth_error error;
    int exit_status = EXIT_CANNOT_RUN;
    if ((options->instructions && check_valgrind(&error) != BERTH_OK) ||
        assemble_teams(&self, options, &error) != BERTH_OK ||
        choose_jobs(&self, options, &error) != BERTH_OK) {
        program_warn("%s", error.message);
    } else {
        comparison compared = trial_hold(&self.held);
        exit_status = verdicts_print(&compared, &options->verdicts);
        comparison_clear(&compared);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        results_clear(&self.held.results[side]);
        jobs_clear(&self.held.jobs[side]);
        lineup_clear(&self.teams[side]);
        free(self.builds[side]);
    }
    workloads_clear(&self.workloads);
    return exit_status;
}

int gate_command(int argc, char **argv) {
    gate_options chosen = {.verdicts = verdicts_default_options(),
                           .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
    const option options[] = {
        {"--filter", "REGEX", "only the rows whose names match", .text = &chosen.filter},
        {"--all", NULL, "every row, not only those of a quick run", .flag = &chosen.all},
        {"--instructions", NULL, "count instructions with Valgrind instead of timing",
         .flag = &chosen.instructions},
        VERDICT_OPTIONS(chosen.verdicts),
        SETTING_OPTION(chosen.settings),
        {"--device", "cpu|gpu|NAME", "the OpenCL and the Vulkan device", .text = &chosen.device},
        {"--timeout", "SECONDS", "after which a silent row has hung (default 30)",
         .seconds = &chosen.timeout_seconds},
        WORKLOAD_OPTIONS(chosen.reading),
        {0},
    };
    const command_line command = {
        .usage = "berth-bench gate BASE HEAD [FILE...] [OPTION...]",
        .summary = "Measures two versions in turns, and exits 1 on a regression. A row that looks "
                   "changed\n"
                   "is measured again. BASE and HEAD are two plugins, or other targets that "
                   "berth-conform\n"
                   "takes, or the folders of two builds of Berth.",
        .options = options,
        .epilogue =
            "examples:\n"
            "  berth-bench gate old/my_allocator.so new/my_allocator.so\n"
            "  berth-bench gate old/my_planner.so new/my_planner.so model.onnx --instructions\n"
            "  berth-bench gate build/main build/branch --filter '^plan/' --markdown",
    };
    int exit_status = EXIT_CANNOT_RUN;
    if (options_parse(&command, argc, argv, &chosen.arguments, &exit_status)) {
        exit_status = act(&chosen);
    }
    text_list_clear(&chosen.arguments);
    text_list_clear(&chosen.settings);
    text_list_clear(&chosen.reading.dimensions);
    return exit_status;
}
