// Asking a planner's own table for a plan, and judging what comes back. The judge shares no code
// with libberth's validator, so that neither can hide the other's faults.
#ifndef BERTH_CONFORMANCE_CASES_PLANNER_ANSWER_H
#define BERTH_CONFORMANCE_CASES_PLANNER_ANSWER_H

#include "harness/case.h"

// A buffer, as a row of a case_input. Each field after `size` is unused when it is 0.
typedef struct planner_row {
    int64_t lower;
    int64_t upper;
    uint64_t size;
    uint64_t alignment;
    uint64_t pinned;
    uint64_t pin;
    uint64_t hinted;
    uint64_t hint;
    berth_gap gap; // absent if its span is empty
} planner_row;

#define PLANNER_COLUMNS                                                                            \
    "lower:signed,upper:signed,size,alignment,pinned,pin,hinted,hint,gap_lower:signed,"            \
    "gap_upper:signed,window_lower,window_upper"

typedef struct question {
    berth_planner_instance planner;
    // Its buffers are filled in. A capacity of 0 stands for an ample one, and 0 threads for 1.
    berth_plan_request request;
    bool may_give_up;   // no plan is a fair answer
    bool without_error; // pass NULL for `error`
    bool in_real_arena; // write and read patterns before any overlap is sought by arithmetic
} question;

typedef struct answer {
    berth_status status;
    berth_error error;
    berth_plan_result result; // answer_clear frees its arrays
} answer;

// Whether the rows meet the promises of berth_plan_request.
bool rows_make_sense(const planner_row *rows, size_t count);

typedef struct clash {
    int64_t time;
    uint64_t byte_lower;
    uint64_t byte_upper;
} clash;

// Whether two rows at these offsets hold a byte at the same time, and if so where and when.
bool rows_clash(const planner_row *a, uint64_t a_offset, const planner_row *b, uint64_t b_offset,
                clash *out_clash);

// Fails the case if the planner changes the request or writes outside the result. Thread-safe.
void ask_planner(const question *asked, const planner_row *rows, size_t count, answer *out_answer);

// Fails the case unless the answer is a valid plan, or none where that is fair. Thread-safe.
void judge_answer(const question *asked, const planner_row *rows, size_t count,
                  const answer *given);

void answer_clear(answer *given);

// Asks and judges.
void require_valid_plan(const question *asked, const planner_row *rows, size_t count);

// Gives each buffer its own bytes at birth and looks for them at death, in memory of the plan's
// size. The rows have no gaps, and lie inside their arenas.
void require_patterns_survive(const planner_row *rows, size_t count, const berth_plan_result *plan);

typedef struct row_text {
    char text[200];
} row_text;

// "row 3 (size 64 during [0, 2), at 128)". It names the row as a suspect, too.
row_text blame_row(const planner_row *rows, size_t row, const berth_plan_result *plan);

#endif
