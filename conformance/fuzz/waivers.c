// Any bytes give waivers whose three parts are all there, or an error with a message.
#include <stdlib.h>
#include <string.h>

#include "runner/waivers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_word(const char *text) {
    return *text && !strpbrk(text, " \t\r\n");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    waiver_list list;
    berth_error error = {.status = BERTH_OK};
    berth_status status = waivers_parse((const char *)data, size, &list, &error);
    bool sound = status == error.status && (status == BERTH_OK || *error.message);
    for (size_t i = 0; i < list.count; ++i) {
        const waiver *each = &list.items[i];
        sound = sound && is_word(each->case_glob) && is_word(each->target_glob) && *each->reason &&
                !strchr(each->reason, '\n');
    }
    if (!sound) {
        abort();
    }
    waivers_clear(&list);
    return 0;
}
