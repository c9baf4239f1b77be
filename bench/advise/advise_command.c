#include <errno.h>
#include <unistd.h>

#include "advise/advice.h"
#include "advise/field.h"
#include "cli/options.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "commands.h"
#include "core/clock.h"
#include "core/fail.h"
#include "targets/settings.h"

typedef struct advise_options {
    text_list files;
    field_options field;
    text_list lacks;
    const char *waivers;
    workload_options reading;
    const char *prefer;
    bool json;
} advise_options;

static berth_status assemble(survey *taken, workload_list *workloads, const advise_options *options,
                             berth_error *error) {
    if (options->waivers && access(options->waivers, R_OK) != 0) {
        return BERTH_FAIL(error, BERTH_NOT_FOUND, "cannot read %s: %s", options->waivers,
                          strerror(errno));
    }
    BERTH_TRY(workloads_gather(&options->files, &options->reading, workloads, error));
    taken->load = &workloads->items[0];
    return field_assemble(taken, &options->field, error);
}

static text_list claims_of(const advise_options *options) {
    text_list claims = {0};
    for (size_t i = 0; i < options->lacks.count; i++) {
        text_list_add_format(&claims, "--lacks=%s", options->lacks.items[i]);
    }
    if (options->waivers) {
        text_list_add_format(&claims, "--waivers=%s", options->waivers);
    }
    return claims;
}

static int advise(survey *taken, preference preferred, bool json) {
    survey_take(taken);
    choice chosen = choice_make(taken, preferred);
    terminal_progress_clear();
    (json ? advice_print_json : advice_print)(taken, &chosen);
    bool found = chosen.is_complete;
    if (!found) {
        program_warn("no %s can be recommended", chosen.allocator ? "planner" : "allocator");
    }
    choice_clear(&chosen);
    return found ? EXIT_YES : EXIT_NO;
}

static int act(const advise_options *options) {
    if (options->files.count != 1) {
        return options_fail("advise takes one FILE: a model, or a table of buffers");
    }
    bool speed = strcmp(options->prefer, "speed") == 0;
    if (!speed && strcmp(options->prefer, "arena") != 0) {
        return options_fail("--prefer is arena or speed, not '%s'", options->prefer);
    }
    if (!targets_check_settings(&options->field.settings)) {
        return EXIT_CANNOT_RUN;
    }
    text_list claims = claims_of(options);
    survey taken = {.started_at = berth_clock_seconds(), .claims = &claims};
    workload_list workloads = {0};
    berth_error error;
    int exit_status = assemble(&taken, &workloads, options, &error) == BERTH_OK
                          ? advise(&taken, speed ? PREFER_SPEED : PREFER_ARENA, options->json)
                          : program_fail("%s", error.message);
    survey_clear(&taken);
    text_list_clear(&claims);
    workloads_clear(&workloads);
    return exit_status;
}

int advise_command(int argc, char **argv) {
    advise_options chosen = {.prefer = "arena"};
    const option options[] = {
        {"--plugin", "TARGET", "also consider this target of berth-conform's; may be repeated",
         .list = &chosen.field.plugins},
        {"--only", "NAME",
         "consider no other of its kind than the candidates or targets so named; may be repeated",
         .list = &chosen.field.only},
        {"--setting", "NAME=A,B",
         "tell the plugins something, and try each value on those that are named",
         .list = &chosen.field.settings},
        {"--lacks", "FEATURE,...", "as for berth-conform, in the check of those that are named",
         .list = &chosen.lacks},
        {"--waivers", "FILE", "likewise", .text = &chosen.waivers},
        {"--device", "cpu|gpu|NAME",
         "advise for this OpenCL or Vulkan device (default cpu: the host)",
         .text = &chosen.field.device},
        {"--prefer", "arena|speed", "the smallest arena first (default), or the fastest run first",
         .text = &chosen.prefer},
        {"--json", NULL, "print JSON", .flag = &chosen.json},
        WORKLOAD_OPTIONS(chosen.reading),
        {0},
    };
    const command_line command = {
        .usage = "berth-bench advise FILE [OPTION...]",
        .summary =
            "Measures the planners and allocators on any FILE that berth-plan reads, within\n"
            "30 seconds, and recommends a pair that passes conformance.",
        .options = options,
        .epilogue =
            "examples:\n"
            "  berth-bench advise model.tflite\n"
            "  berth-bench advise app.trace --only ./my_pool.so --setting slab=1M,4M,16M\n"
            "  berth-bench advise model.onnx --dim batch=1 --plugin ./my_allocator.so --json",
    };
    int exit_status = EXIT_CANNOT_RUN;
    if (options_parse(&command, argc, argv, &chosen.files, &exit_status)) {
        exit_status = act(&chosen);
    }
    text_list_clear(&chosen.files);
    text_list_clear(&chosen.field.plugins);
    text_list_clear(&chosen.field.only);
    text_list_clear(&chosen.field.settings);
    text_list_clear(&chosen.lacks);
    text_list_clear(&chosen.reading.dimensions);
    return exit_status;
}
