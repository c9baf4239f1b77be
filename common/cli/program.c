#include "cli/program.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cli/escape.h"
#include "cli/terminal.h"
#include "core/arithmetic.h"
#include "core/clock.h"
#include "os/process.h"

static const char *current_name = "berth";
static atomic_bool interrupted;
static double interrupted_at;

// What the program was started with.
static struct {
    int number;
    void (*handler)(int);
} first_signals[] = {{SIGPIPE, SIG_DFL}, {SIGCHLD, SIG_DFL}, {SIGXFSZ, SIG_DFL}};

void program_start(const char *name) {
    current_name = name;
    for (size_t i = 0; i < BERTH_COUNT_OF(first_signals); ++i) {
        // A limit on file size then fails the write, like a full disk, instead of killing us.
        int number = first_signals[i].number;
        first_signals[i].handler = signal(number, number == SIGXFSZ ? SIG_IGN : SIG_DFL);
    }
}

void program_restore_signals(void) {
    for (size_t i = 0; i < BERTH_COUNT_OF(first_signals); ++i) {
        (void)signal(first_signals[i].number, first_signals[i].handler);
    }
}

int program_finish(int exit_status) {
    terminal_progress_clear();
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return program_fail("cannot write to standard output: %s", strerror(errno ? errno : EIO));
    }
    return exit_status;
}

const char *program_name(void) {
    return current_name;
}

static void print_line(const char *format, va_list arguments) {
    char *message = text_format_list(format, arguments);
    terminal_progress_clear();
    fprintf(stderr, "%s: ", current_name);
    escape_terminal(stderr, message);
    fputc('\n', stderr);
    free(message);
}

void program_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

int program_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    return EXIT_CANNOT_RUN;
}

void program_out_of_memory(void) {
    fprintf(stderr, "%s: out of memory\n", current_name);
    exit(EXIT_CANNOT_RUN);
}

void *program_allocate(size_t size) {
    return program_require(malloc(size ? size : 1));
}

// One key press can arrive twice, from the terminal and from a wrapper such as `timeout`.
static void note_interrupt(int signal_number) {
    // clock_gettime is safe in a signal handler.
    double now = berth_clock_seconds();
    if (!interrupted) {
        interrupted_at = now;
        interrupted = true;
    } else if (now - interrupted_at >= 1.0) {
        (void)signal(signal_number, SIG_DFL);
        (void)raise(signal_number);
    }
}

void program_catch_interrupt(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    struct sigaction earlier;
    if (sigaction(SIGINT, NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN) {
        sigaction(SIGINT, &action, NULL);
    }
}

bool program_interrupted(void) {
    return interrupted;
}

const char *program_path(void) {
    const char *path = os_program_path();
    if (!path) {
        exit(program_fail("cannot find this program's own file: %s", strerror(errno)));
    }
    return path;
}

char *program_bundled_path(const char *relative) {
    char *prefix = text_copy(program_path());
    for (int level = 0; level < 2; ++level) {
        char *slash = strrchr(prefix, '/');
        if (slash) {
            *slash = '\0';
        }
    }
    char *path = text_format("%s/%s/%s", prefix, BERTH_BUNDLE_DESTINATION, relative);
    free(prefix);
    return path;
}
