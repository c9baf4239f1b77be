// What the planner cases share. A case adds rows, then calls `check_plan`.
//
// Starting an `exec:` planner is dear, so many small scenes go into one problem, one after another
// in time, where they cannot affect each other's validity.
#ifndef BERTH_CONFORMANCE_CASES_PLANNER_FIXTURE_H
#define BERTH_CONFORMANCE_CASES_PLANNER_FIXTURE_H

#include "cases/planner/answer.h"

// Without the `64-bit` claim, a problem's sizes, alignments and pins add up to less than this, and
// its times are below twice this.
#define NARROW_LIMIT (UINT64_C(1) << 29)

typedef struct planner_fixture {
    berth_planner *planner;
    uint32_t capabilities;
    question ask; // how `check_plan` asks; `ask.planner` is the target
    planner_row *rows;
    size_t count;
    size_t scene_start; // the first row of the present scene
    int64_t clock;      // the present scene's time 0
} planner_fixture;

DECLARE_GROUP(planner);

// Makes `t` ready for rows, for a bare case.
void begin_problems(planner_fixture *t);

// Replaces the target's instance by a new one that was opened with these settings.
void reopen_planner(planner_fixture *t, const char *const *settings);

bool claims(const planner_fixture *t, case_feature feature);
void needs_claim(const planner_fixture *t, case_feature feature);

bool is_command(void);

// Skips the case for an `exec:` planner, whose files cannot express `what`.
void needs_table(const char *what);

// How many problems to try: few for a command, more for a table, and more again if thorough.
uint64_t rounds(uint64_t for_command, uint64_t for_table);

// Times count from the start of the scene.
planner_row *add_row(planner_fixture *t, int64_t lower, int64_t upper, uint64_t size);

// Starts a scene at the time when the last buffer so far dies.
void next_scene(planner_fixture *t);

// Pins a row, unless that would clash with the pins so far. Returns whether it did.
bool pin_row(planner_fixture *t, planner_row *row, uint64_t offset);

void shuffle_rows(planner_fixture *t);
void reverse_rows(planner_fixture *t);

// Each requires a valid plan for the rows. The first then forgets them.
void check_plan(planner_fixture *t);
void check_and_keep(planner_fixture *t);

// As `check_plan`, with the rows as they are, reversed, and shuffled.
void check_in_three_orders(planner_fixture *t);

// As `check_plan`, with a test of the case's own. It is only given rows that make sense.
void check_with(planner_fixture *t,
                void (*test)(planner_fixture *t, const planner_row *rows, size_t count));

// ---- Random problems ----

uint64_t between(uint64_t least, uint64_t most);
int64_t time_between(int64_t least, int64_t most);
bool one_in(uint64_t chances);

#define PICK(array) ((array)[between(0, BERTH_COUNT_OF(array) - 1)])

// From 1 to `largest`: each magnitude is as likely as another, and round numbers are common.
uint64_t any_size(uint64_t largest);

typedef struct recipe {
    size_t count;
    int64_t horizon;  // lifetimes begin in [0, horizon)
    int64_t longest;  // and last up to this many steps
    uint64_t largest; // size
    uint64_t unit;    // if not 0, sizes are evenly spread multiples of it; else any_size
} recipe;

// Each adds a scene.
void add_random(planner_fixture *t, recipe wanted);
void add_network(planner_fixture *t, size_t layers); // chains, skips, scratch and unread outputs

// Cuts a rectangle of `height` bytes into `count` buffers or fewer: the best plan is known to be
// exactly that high.
void add_tiling(planner_fixture *t, size_t count, uint64_t height);

// Each changes rows from `first` on.
void align_at_random(planner_fixture *t, size_t first, uint64_t largest_power_of_two);
void pin_at_random(planner_fixture *t, size_t first, uint64_t percent, uint64_t highest);

#endif
