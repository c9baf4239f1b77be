#include "formats/input.h"

#include "core/fail.h"
#include "formats/builder.h"
#include "formats/csv.h"
#include "formats/source.h"

berth_status berth_input_read(const char *path, const berth_read_options *options,
                              berth_input *out_input, berth_error *error) {
    berth_source *source = NULL;
    BERTH_TRY(berth_source_open(path, &source, error));
    berth_status status = berth_csv_read(source->data, source->size, options, out_input, error);
    berth_source_close(source);
    return berth_error_locate(error, status, "%s", path);
}
