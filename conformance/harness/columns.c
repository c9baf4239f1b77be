#include "harness/record.h"

size_t case_column_count(const char *columns) {
    size_t count = 1;
    for (; *columns; ++columns) {
        count += *columns == ',';
    }
    return count;
}
