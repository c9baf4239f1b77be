#include "plan/planners/builtins.h"

#include "berth/planner.h"
#include "core/arithmetic.h"
#include "core/fail.h"

static const berth_planner_ops *const builtins[] = {
    &berth_bump_planner,
    &berth_first_fit_planner,
    &berth_wic_planner,
    &berth_constant_planner,
    &berth_single_axis_planner,
    &berth_tflm_greedy_planner,
    &berth_best_fit_planner,
    &berth_skyline_planner,
    &berth_exact_planner,
    &berth_auto_planner,
    NULL,
};

// onert's names differ from ours only in letter case and hyphens.
static const struct {
    const char *name;
    const berth_planner_ops *planner;
} armnn_names[] = {
    {"ConstantMemoryStrategy", &berth_constant_planner},
    {"SingleAxisPriorityList", &berth_single_axis_planner},
};

uint32_t berth_builtin_capabilities(void *self) {
    (void)self;
    return BERTH_PLANNER_ALIGNMENT | BERTH_PLANNER_PINNED | BERTH_PLANNER_64_BIT |
           BERTH_PLANNER_DETERMINISTIC | BERTH_PLANNER_THREADS;
}

uint32_t berth_builtin_bin_capabilities(void *self) {
    return berth_builtin_capabilities(self) | BERTH_PLANNER_SINGLE_AXIS;
}

const berth_planner_ops *const *berth_planner_builtins(void) {
    return builtins;
}

// The next character that counts, in lower case whatever the locale.
static int take_letter(const char **cursor) {
    *cursor += strspn(*cursor, "-_");
    int letter = (unsigned char)**cursor;
    *cursor += letter != '\0';
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool same_name(const char *first, const char *second) {
    for (;;) {
        int letter = take_letter(&first);
        if (letter != take_letter(&second)) {
            return false;
        }
        if (letter == '\0') {
            return true;
        }
    }
}

berth_status berth_planner_open_by_name(const char *name, berth_planner **out_planner,
                                        berth_error *error) {
    name = name ? name : "";
    for (size_t i = 0; i < BERTH_COUNT_OF(armnn_names); ++i) {
        if (same_name(name, armnn_names[i].name)) {
            return berth_planner_open(armnn_names[i].planner, NULL, out_planner, error);
        }
    }
    char known[BERTH_ERROR_MESSAGE_SIZE] = "";
    for (const berth_planner_ops *const *ops = builtins; *ops; ++ops) {
        if (same_name(name, (*ops)->name)) {
            return berth_planner_open(*ops, NULL, out_planner, error);
        }
        berth_append_name(known, sizeof known, (*ops)->name);
    }
    return BERTH_FAIL(error, BERTH_NOT_FOUND, "unknown planner '%.200s'; the planners are %s", name,
                      known);
}
