#include "runner/request.h"

#include <stdlib.h>

#include "cli/options.h"
#include "cli/program.h"
#include "os/process.h"
#include "runner/execute.h"
#include "runner/spec.h"
#include "targets/settings.h"

enum {
    // What malloc promises. It is part of the mandatory core.
    BASIC_ALIGNMENT = 16,
    // More would break the promise that a default run needs under 1 GiB.
    MOST_DEFAULT_JOBS = 4,
    USUAL_SHRINK_SECONDS = 5,
    THOROUGH_SHRINK_SECONDS = 50,
};

static const char usage[] =
    "berth-conform [TARGET...] [OPTION...]\n"
    "       berth-conform --merge REPORT.json... [--json FILE] [--junit FILE]";

static const char epilogue[] =
    "targets:\n"
    "  (none)                everything bundled\n"
    "  NAME                  a bundled allocator, backend or planner: jemalloc, opencl-svm, wic\n"
    "  PATH.so[#NAME]        everything that a plugin offers, or one component of it\n"
    "  lib:LIBRARY[:PREFIX]  a library that exports PREFIXposix_memalign and PREFIXfree\n"
    "  exec:COMMAND          a planner that reads the CSV file {in} and writes it with offsets\n"
    "                        to {out}; {capacity} is a size that fits\n"
    "  pool+TARGET           the bundled pool over that allocator\n"
    "\n"
    "features for --lacks:\n"
    "  threads, alignment, pinned, 64-bit, determinism; alignment:N for an allocator that\n"
    "  stops at N bytes\n"
    "\n"
    "examples:\n"
    "  berth-conform\n"
    "  berth-conform build/my_backend.so --junit report.xml\n"
    "  berth-conform lib:libmimalloc.so.2:mi_ --filter 'allocator.alignment.*'\n"
    "  berth-conform 'exec:python3 plan.py {in} {out}' --lacks pinned\n"
    "  berth-conform --shard 1/2 --json 1.json; berth-conform --merge 1.json 2.json\n"
    "\n"
    "exit status: 0 conformant, 1 not conformant, 2 could not run, incomplete, or nothing was "
    "tested";

// Replaces each item of `list` by its parts between commas. Empty parts are dropped, so that a
// script can pass a variable that may be empty.
static void split_at_commas(text_list *list) {
    text_list parts = {0};
    for (size_t i = 0; i < list->count; ++i) {
        for (char *rest = list->items[i]; rest;) {
            rest += strspn(rest, " ");
            const char *part = strsep(&rest, ",");
            if (*part != '\0') {
                text_list_add(&parts, part);
            }
        }
    }
    text_list_clear(list);
    *list = parts;
}

static void limit_alignment(case_lacks *lacks, uint64_t limit) {
    lacks->max_alignment = lacks->max_alignment ? berth_min(lacks->max_alignment, limit) : limit;
}

static bool withdraw(const char *word, case_lacks *lacks) {
    static const char limit_prefix[] = "alignment:";
    if (text_starts_with(word, limit_prefix)) {
        uint64_t limit = 0;
        bool valid = text_parse_bytes(word + strlen(limit_prefix), &limit) &&
                     berth_is_power_of_two(limit) && limit >= BASIC_ALIGNMENT;
        limit_alignment(lacks, limit);
        return valid;
    }
    for (int feature = 0; feature < FEATURE_COUNT; ++feature) {
        if (strcmp(word, case_feature_name((case_feature)feature)) == 0) {
            lacks->features |= 1U << feature;
            if (feature == FEATURE_ALIGNMENT) {
                limit_alignment(lacks, BASIC_ALIGNMENT);
            }
            return true;
        }
    }
    return false;
}

static bool parse_shard(const char *text, run *plan) {
    char *index = text_copy(text);
    char *count = index;
    strsep(&count, "/");
    bool valid = count && text_parse_count(index, &plan->shard_index) &&
                 text_parse_count(count, &plan->shard_count) && plan->shard_index >= 1 &&
                 plan->shard_index <= plan->shard_count && plan->shard_count <= INT32_MAX;
    free(index);
    return valid;
}

static uint64_t default_jobs(void) {
    return berth_min(os_usable_cpu_count(), MOST_DEFAULT_JOBS);
}

// Returns EXIT_YES, or reports the mistake.
static int check(const command_request *asked, const char *shard, bool has_timeout, run *plan) {
    for (size_t i = 0; i < plan->lacks.count; ++i) {
        if (!withdraw(plan->lacks.items[i], &plan->withdrawn)) {
            return options_fail("--lacks: '%s' cannot be withdrawn; the features are threads, "
                                "alignment, alignment:N (a power of two from 16), pinned, 64-bit "
                                "and determinism",
                                plan->lacks.items[i]);
        }
    }
    if (!targets_check_settings(&plan->settings)) {
        return EXIT_CANNOT_RUN;
    }
    if (!spec_is_known(asked->spec_version)) {
        return options_fail("--spec: '%s' is not a version of the spec, which are " SPEC_VERSIONS,
                            asked->spec_version);
    }
    if (!parse_shard(shard, plan)) {
        return options_fail("--shard: '%s' is not I/N with I from 1 to N", shard);
    }
    if (asked->jobs < 1 || asked->jobs > MOST_JOBS) {
        return options_fail("--jobs must be from 1 to %d", MOST_JOBS);
    }
    if (has_timeout && plan->timeout_seconds <= 0) {
        return options_fail("--timeout must be above 0");
    }
    if (asked->merge &&
        (asked->arguments.count == 0 || asked->list || asked->waivers_path || asked->replay_path ||
         plan->filters.count || plan->lacks.count || spec_is_earlier(asked->spec_version))) {
        return options_fail("--merge takes the shards' JSON reports, and options for output only");
    }
    if (asked->replay_path && (asked->arguments.count == 0 || plan->filters.count > 0)) {
        return options_fail("--replay needs a target, and chooses the case itself");
    }
    if (asked->list && asked->junit_path) {
        return options_fail("--list runs nothing, so there is nothing for --junit");
    }
    return EXIT_YES;
}

bool request_parse(int argc, char **argv, command_request *out_request, run *out_plan,
                   int *out_exit_status) {
    command_request *asked = out_request;
    run *plan = out_plan;
    asked->jobs = default_jobs();
    asked->failures_folder = "berth-failures";
    asked->spec_version = SPEC_VERSION;
    plan->seed = 1;
    const char *shard = "1/1";
    bool has_timeout = false;
    bool has_shrink_time = false;
    const option options[] = {
        {"--filter", "GLOB", "only the cases whose id or requirement matches; may be repeated",
         .list = &plan->filters},
        {"--list", NULL, "print the cases' ids instead of running them", .flag = &asked->list},
        {"--seed", "N", "seed of the random cases (default 1)", .count = &plan->seed},
        {"--jobs", "N", "cases to run at once (default: one a core, up to 4)",
         .count = &asked->jobs},
        {"--timeout", "SECONDS", "limit for each case (default 60; 5 once the target has hung)",
         .seconds = &plan->timeout_seconds, .given = &has_timeout},
        {"--thorough", NULL, "go deeper, with ten times the time limits", .flag = &plan->thorough},
        {"--spec", "VERSION",
         "leave out the requirements that came after it (default " SPEC_VERSION ")",
         .text = &asked->spec_version},
        {"--fail-fast", NULL, "start no case after a failure", .flag = &plan->fail_fast},
        {"--shard", "I/N", "run only part I of N, counting from 1", .text = &shard},
        {"--merge", NULL, "combine the shards' JSON reports", .flag = &asked->merge},
        {"--lacks", "FEATURE,...", "withdraw the target's claims", .list = &plan->lacks},
        {"--waivers", "FILE", "accept the failures that FILE lists with reasons",
         .text = &asked->waivers_path},
        {"--setting", "NAME=VALUE", "tell the target something, such as device=gpu",
         .list = &plan->settings},
        {"--json", "FILE", "write the report as JSON", .text = &asked->json_path,
         .output = OUTPUT_JSON},
        {"--junit", "FILE", "write the report as JUnit XML", .text = &asked->junit_path,
         .output = OUTPUT_PAGE},
        {"--failures", "FOLDER", "where failing inputs are saved (default berth-failures)",
         .text = &asked->failures_folder},
        {"--shrink-time", "SECONDS", "time for shrinking all the failing inputs (default 5)",
         .seconds = &asked->shrink_seconds, .given = &has_shrink_time},
        {"--replay", "FILE", "run one saved input again", .text = &asked->replay_path},
        {"--verbose", NULL, "print every result", .flag = &asked->verbose},
        {0},
    };
    command_line command = {.usage = usage,
                            .summary =
                                "Tests allocators, planners and backends against Berth's spec.",
                            .options = options,
                            .epilogue = epilogue};
    if (!options_parse(&command, argc, argv, &asked->arguments, out_exit_status)) {
        return false;
    }
    split_at_commas(&plan->filters);
    split_at_commas(&plan->lacks);
    if (!has_shrink_time) {
        asked->shrink_seconds = plan->thorough ? THOROUGH_SHRINK_SECONDS : USUAL_SHRINK_SECONDS;
    }
    *out_exit_status = check(asked, shard, has_timeout, plan);
    return *out_exit_status == EXIT_YES;
}
