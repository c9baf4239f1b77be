// What the three programs share: exit statuses, error lines, signals and finding bundled files.
#ifndef BERTH_COMMON_CLI_PROGRAM_H
#define BERTH_COMMON_CLI_PROGRAM_H

#include "berth/status.h"

enum { EXIT_YES = 0, EXIT_NO = 1, EXIT_CANNOT_RUN = 2 };

// The first call of `main`. `name` is static, and begins every error line.
void program_start(const char *name);

// Undoes what program_start did to signals, in a fork that is to become the user's own command.
void program_restore_signals(void);

// The last call of `main`. Returns `exit_status`, or EXIT_CANNOT_RUN with a message if standard
// output could not be written. A closed pipe ends the program quietly, by its signal.
int program_finish(int exit_status);

const char *program_name(void);

// Prints "NAME: message" on standard error, with control characters made visible.
BERTH_PRINTF(1) void program_warn(const char *format, ...);

// As program_warn, and returns EXIT_CANNOT_RUN.
BERTH_PRINTF(1) int program_fail(const char *format, ...);

// Says so and exits with EXIT_CANNOT_RUN. For programs only: a library returns an error.
_Noreturn void program_out_of_memory(void);

// Returns `pointer` unless it is NULL, which means that memory ran out.
static inline void *program_require(void *pointer) {
    if (!pointer) {
        program_out_of_memory();
    }
    return pointer;
}

// A malloc that never returns NULL, for a library that would not say why it failed.
void *program_allocate(size_t size);

// Makes Ctrl-C set a flag instead of ending the program, until it is pressed again a second or
// more later. An ignored SIGINT stays ignored: a shell starts its background jobs so, since Ctrl-C
// is not meant for them.
void program_catch_interrupt(void);
bool program_interrupted(void);

// The absolute path of the running program. Static.
const char *program_path(void);

// The path of `relative` in the folder of bundled files, which is ../lib/berth from the program in
// a build tree and in an install alike. Plugins are in "plugins/". The caller frees it.
char *program_bundled_path(const char *relative);

#endif
