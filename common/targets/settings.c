#include "targets/settings.h"

#include <string.h>

#include "cli/options.h"

bool targets_check_settings(const text_list *settings) {
    for (size_t i = 0; i < settings->count; ++i) {
        const char *setting = settings->items[i];
        const char *equals = strchr(setting, '=');
        if (!equals || equals == setting) {
            options_fail("--setting needs NAME=VALUE, but '%s' has no %s", setting,
                         equals ? "name" : "'='");
            return false;
        }
    }
    return true;
}
