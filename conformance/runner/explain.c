#include "runner/explain.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/arrays.h"
#include "cli/escape.h"
#include "cli/file.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "core/clock.h"
#include "core/names.h"
#include "core/sort.h"
#include "os/reaper.h"
#include "runner/alike.h"
#include "runner/execute.h"
#include "runner/shrink.h"
#include "runner/spec.h"

// No one failure takes more of the time for shrinking, if there are others.
static const double largest_share = 0.6;

typedef struct attempts {
    const run *plan;
    const result *original;
    char *message; // of the latest attempt that failed
} attempts;

static bool fails_again(void *context, const saved_input *candidate) {
    attempts *self = context;
    if (os_reaper_interrupted()) {
        return false;
    }
    terminal_progress(-1, "shrinking %s: %zu rows", self->original->id, candidate->trial.row_count);
    result attempt;
    double timeout_seconds = 1 + 2 * self->original->seconds;
    // Only a failure in the same words counts, so that shrinking does not stray to another fault.
    bool failed = execute_again(self->plan, self->original, candidate, timeout_seconds, &attempt,
                                NULL) == BERTH_OK &&
                  attempt.outcome == self->original->outcome && attempt.input.cells &&
                  alike_wording(attempt.message) == alike_wording(self->original->message);
    if (failed) {
        free(self->message);
        self->message = text_copy(attempt.message);
    }
    result_clear(&attempt);
    return failed;
}

// Shrinks the input of `failure`, and adds it to the message.
static void describe_input(const run *plan, result *failure, double deadline) {
    size_t rows_before = failure->input.trial.row_count;
    attempts tried = {.plan = plan, .original = failure};
    // Every attempt at a hang would cost a whole timeout.
    bool minimal = failure->outcome != OUTCOME_TIMEOUT && berth_clock_seconds() < deadline &&
                   shrink(&failure->input, fails_again, &tried, deadline) &&
                   !os_reaper_interrupted();
    size_t rows = failure->input.trial.row_count;
    char *message = NULL;
    if (tried.message) {
        char *shown = saved_input_show(&failure->input);
        message = text_format("%s\nshrunk from %zu rows to %zu%s:\n%s\nwhere %s", failure->message,
                              rows_before, rows, minimal ? "" : " in the time allowed", shown,
                              tried.message);
        free(shown);
    } else if (minimal) {
        char *shown = saved_input_show(&failure->input);
        message =
            text_format("%s\non this input, which did not shrink:\n%s", failure->message, shown);
        free(shown);
    } else {
        message = text_format("%s\nthe input has %zu rows, and there was no time to shrink it",
                              failure->message, rows);
    }
    free(tried.message);
    free(failure->message);
    failure->message = message;
}

static void write_option(FILE *stream, const char *name, const char *value) {
    (void)fprintf(stream, " %s ", name);
    escape_shell(stream, value);
}

// The command that repeats a failure: from its saved input if there is a `replay_path`.
static char *command_for(const run *plan, const result *failure, const char *replay_path) {
    text_stream command;
    FILE *stream = text_stream_open(&command);
    (void)fputs(*failure->target_name == '-' ? "berth-conform ./" : "berth-conform ", stream);
    escape_shell(stream, failure->target_name);
    if (replay_path) {
        write_option(stream, "--replay", replay_path);
    } else {
        write_option(stream, "--filter", failure->id);
        (void)fprintf(stream, " --seed %" PRIu64 "%s", plan->seed,
                      plan->thorough ? " --thorough" : "");
    }
    if (spec_is_earlier(plan->spec_version)) {
        write_option(stream, "--spec", plan->spec_version);
    }
    for (size_t i = 0; i < plan->lacks.count; ++i) {
        write_option(stream, "--lacks", plan->lacks.items[i]);
    }
    for (size_t i = 0; i < plan->settings.count; ++i) {
        write_option(stream, "--setting", plan->settings.items[i]);
    }
    if (plan->timeout_seconds > 0) {
        (void)fprintf(stream, " --timeout %g", plan->timeout_seconds);
    }
    return text_stream_close(&command);
}

static berth_status save_input(const run *plan, result *failure, const command_request *asked,
                               berth_error *error) {
    const char *folder = asked->failures_folder;
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
        return berth_error_set(error, BERTH_SYSTEM_ERROR, "cannot make the folder %s: %s", folder,
                               strerror(errno));
    }
    replay_file replay = {.seed = plan->seed, .thorough = plan->thorough, .input = failure->input};
    (void)snprintf(replay.id, sizeof replay.id, "%s", failure->id);
    uint32_t tag = (uint32_t)berth_mix(berth_hash_text(failure->target_name) + plan->seed);
    char *path = text_format("%s/%s-%08" PRIx32 ".replay", folder, failure->id, tag);
    // The file that is being replayed repeats the failure already, and is the user's to keep.
    bool is_input = asked->replay_path && file_is_same(path, asked->replay_path);
    berth_status status = is_input ? BERTH_OK : replay_file_write(path, &replay, error);
    if (status == BERTH_OK) {
        failure->replay = command_for(plan, failure, path);
    }
    free(path);
    return status;
}

void explain_failures(run *results, const command_request *asked) {
    double shrink_seconds = asked->shrink_seconds;
    berth_keyed *by_size = NEW_ARRAY(berth_keyed, results->count);
    size_t count = 0;
    for (size_t i = 0; i < results->count; ++i) {
        result *one = &results->results[i];
        if (outcome_is_failure(one->outcome)) {
            one->again = command_for(results, one, NULL);
            if (one->input.cells) {
                by_size[count++] = (berth_keyed){one->input.trial.row_count, i};
            }
        }
    }
    sort_or_exit(by_size, count);
    double end = berth_clock_seconds() + shrink_seconds;
    berth_error error = {.status = BERTH_OK};
    for (size_t i = 0; i < count; ++i) {
        result *failure = &results->results[by_size[i].index];
        double end_of_share = berth_clock_seconds() + largest_share * shrink_seconds;
        describe_input(results, failure, i + 1 < count && end_of_share < end ? end_of_share : end);
        terminal_progress_clear();
        if (error.status == BERTH_OK && save_input(results, failure, asked, &error) != BERTH_OK) {
            program_warn("failing inputs are not saved: %s", error.message);
        }
    }
    berth_heap_free(by_size);
}
