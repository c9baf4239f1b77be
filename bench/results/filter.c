#include "results/filter.h"

#include "core/fail.h"

berth_status name_filter_compile(const char *text, name_filter *out_filter, berth_error *error) {
    int code = text ? regcomp(&out_filter->expression, text, REG_EXTENDED | REG_NOSUB) : 0;
    out_filter->given = text && code == 0;
    if (code != 0) {
        char cause[128];
        regerror(code, &out_filter->expression, cause, sizeof cause);
        return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT,
                          "--filter '%s' is not a regular expression: %s", text, cause);
    }
    return BERTH_OK;
}

bool name_filter_accepts(const name_filter *filter, const char *name) {
    return !filter->given || regexec(&filter->expression, name, 0, NULL, 0) == 0;
}

void name_filter_clear(name_filter *filter) {
    if (filter->given) {
        regfree(&filter->expression);
    }
    filter->given = false;
}
