#include "formats/input.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "cli/encoding.h"
#include "core/fail.h"
#include "formats/builder.h"
#include "formats/csv.h"
#include "formats/json.h"
#include "formats/onnx.h"
#include "formats/source.h"
#include "formats/tflite.h"
#include "formats/trace.h"

// ONNX has no signature, but its writers put the IR version first: field 1, a number.
enum { ONNX_FIRST_BYTE = 0x08 };

// Room for the licence and the includes that come before a C array.
enum { C_ARRAY_SEARCH_BYTES = 16 << 10 };

static bool begins_with(const berth_source *source, const char *start) {
    return source->size >= strlen(start) && memcmp(source->data, start, strlen(start)) == 0;
}

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool is_named_as_flatbuffer(const char *path) {
    return has_extension(path, ".tflite") || has_extension(path, ".circle");
}

// Whether the text spells out a flatbuffer's identifier, TFL3 or CIR0, as `xxd -i` would.
static bool is_model_as_c_array(const berth_source *source) {
    char packed[C_ARRAY_SEARCH_BYTES + 1];
    size_t length = 0;
    for (size_t i = 0; i < source->size && i < C_ARRAY_SEARCH_BYTES; ++i) {
        unsigned char byte = (unsigned char)source->data[i];
        if (isgraph(byte)) {
            packed[length++] = (char)tolower(byte);
        }
    }
    packed[length] = '\0';
    return strstr(packed, ",0x54,0x46,0x4c,0x33,") || strstr(packed, ",0x43,0x49,0x52,0x30,");
}

static berth_status read_text(const char *path, const berth_source *source,
                              const berth_read_options *options, berth_input *out_input,
                              berth_error *error) {
    if (begins_with(source, "version https://git-lfs")) {
        return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT,
                          "this is a Git LFS pointer; fetch the file with `git lfs pull`");
    }
    berth_status status =
        berth_json_is_object(source->data, source->size)
            ? berth_json_read(source->data, source->size, options, out_input, error)
            : berth_csv_read(source->data, source->size, options, out_input, error);
    if (status != BERTH_OK && is_model_as_c_array(source)) {
        return BERTH_FAIL(error, BERTH_INVALID_ARGUMENT,
                          "this is a model as a C array; give the file that it was made from, or "
                          "get that back with `grep -oiE '0x[0-9a-f]+' FILE | xargs printf %%02x "
                          "| xxd -r -p > model.tflite`");
    }
    // A failed download leaves an error page under the model's name.
    if (source->size > 0 && (is_named_as_flatbuffer(path) || has_extension(path, ".onnx"))) {
        return berth_error_locate(error, status, "this is text, not a model; read as a table");
    }
    return status;
}

// Content decides. The extension only says which reader explains a file that is damaged.
static berth_status read_source(const char *path, const berth_source *source,
                                const berth_read_options *options, berth_input *out_input,
                                berth_error *error) {
    if (berth_tflite_is_identified(source->data, source->size)) {
        return berth_tflite_read(source->data, source->size, options, out_input, error);
    }
    if (berth_trace_is_identified(source->data, source->size)) {
        return berth_trace_read(source->data, source->size, options, out_input, error);
    }
    if (encoding_is_plausible(source->data, source->size)) {
        return read_text(path, source, options, out_input, error);
    }
    if (source->data[0] == ONNX_FIRST_BYTE || has_extension(path, ".onnx")) {
        if (!source->mapped) {
            return BERTH_FAIL(error, BERTH_UNSUPPORTED, "an ONNX model must be a file, not a pipe");
        }
        return berth_onnx_read(path, source->size, options, out_input, error);
    }
    if (is_named_as_flatbuffer(path)) {
        return berth_tflite_read(source->data, source->size, options, out_input, error);
    }
    return BERTH_FAIL(
        error, BERTH_INVALID_ARGUMENT,
        "this is not a CSV or JSON table, a trace, nor a TFLite, Circle or ONNX model%s",
        begins_with(source, "PK") ? "; save a workbook as CSV, or unzip an archive" : "");
}

berth_status berth_input_take(const char *path, berth_source *source,
                              const berth_read_options *options, berth_input *out_input,
                              berth_error *error) {
    berth_status status = read_source(path, source, options, out_input, error);
    if (status == BERTH_OK && berth_tflite_is_identified(source->data, source->size)) {
        out_input->source = source;
    } else {
        berth_source_close(source);
    }
    return status;
}

berth_status berth_input_read(const char *path, const berth_read_options *options,
                              berth_input *out_input, berth_error *error) {
    berth_source *source = NULL;
    BERTH_TRY(berth_source_open(path, &source, error));
    return berth_error_locate(error, berth_input_take(path, source, options, out_input, error),
                              "%s", path);
}
