#include "runner/alike.h"

#include <stdlib.h>

#include "cli/arrays.h"

uint64_t alike_wording(const char *message) {
    enum { SHORTEST_WORD = 6 };
    uint64_t hash = 0;
    for (const char *word = message; *word; word += strspn(word, " \n")) {
        size_t length = strcspn(word, " \n");
        bool counts = length >= SHORTEST_WORD && strcspn(word, "0123456789/") >= length;
        for (size_t i = 0; counts && i < length; ++i) {
            hash = berth_mix(hash + (unsigned char)word[i]);
        }
        word += length;
    }
    return hash;
}

static size_t first_line_length(const result *failure) {
    return strcspn(failure->message, "\n");
}

// Later lines show the input, which only some failures had the time to shrink.
static uint64_t first_line_wording(const result *failure) {
    char *line = text_format("%.*s", (int)first_line_length(failure), failure->message);
    uint64_t wording = alike_wording(line);
    free(line);
    return wording;
}

static int compare_groups(const void *left, const void *right) {
    const alike_group *one = left;
    const alike_group *other = right;
    if (one->count != other->count) {
        return one->count > other->count ? -1 : 1;
    }
    return (one->example > other->example) - (one->example < other->example);
}

alike_group *alike_failures(const run *results, const char *target_name, size_t *out_count) {
    alike_group *groups = NEW_ARRAY(alike_group, results->count);
    size_t count = 0;
    for (size_t i = 0; i < results->count; ++i) {
        const result *one = &results->results[i];
        if (!outcome_is_failure(one->outcome) || strcmp(one->target_name, target_name) != 0) {
            continue;
        }
        const uint64_t wording = first_line_wording(one);
        size_t index = 0;
        while (index < count && groups[index].wording != wording) {
            ++index;
        }
        if (index == count) {
            groups[count++] = (alike_group){.wording = wording, .example = one};
        }
        ++groups[index].count;
        if (first_line_length(one) < first_line_length(groups[index].example)) {
            groups[index].example = one;
        }
    }
    qsort(groups, count, sizeof *groups, compare_groups);
    *out_count = count;
    return groups;
}
