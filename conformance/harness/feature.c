// What a target claims, less what --lacks withdraws.
#include "harness/record.h"

const char *case_feature_name(case_feature feature) {
    static const char *const names[FEATURE_COUNT] = {
        [FEATURE_THREADS] = "threads",         [FEATURE_ALIGNMENT] = "alignment",
        [FEATURE_PINNED] = "pinned",           [FEATURE_64_BIT] = "64-bit",
        [FEATURE_DETERMINISM] = "determinism",
    };
    return names[feature];
}

bool case_has(case_feature feature, bool declared) {
    return declared && !(case_current()->lacks.features & (1U << feature));
}

void case_needs(case_feature feature, bool declared) {
    if (!declared) {
        case_current()->record->undeclared |= 1U << feature;
        case_skip("the target does not declare `%s`", case_feature_name(feature));
    }
    if (!case_has(feature, declared)) {
        case_skip("`%s` was withdrawn by --lacks", case_feature_name(feature));
    }
}

uint64_t case_max_alignment(uint64_t declared) {
    uint64_t limit = case_current()->lacks.max_alignment;
    return limit ? berth_min(limit, declared) : declared;
}
