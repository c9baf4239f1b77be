// The values of --setting, which a program passes on to its targets.
#ifndef BERTH_COMMON_TARGETS_SETTINGS_H
#define BERTH_COMMON_TARGETS_SETTINGS_H

#include "cli/text.h"

// Returns false, having reported the wrong usage, unless each is NAME=VALUE. VALUE may be empty.
bool targets_check_settings(const text_list *settings);

#endif
