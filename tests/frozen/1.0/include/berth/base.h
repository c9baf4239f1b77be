// The version, and the conventions that every Berth header follows.
//
// Growth: a struct that begins with `struct_size` only ever gains fields at its end, and a zero
// field means the default. Set `struct_size` to the struct's `sizeof` and zero what you do not use.
// Every other struct is fixed for good.
//
// Ownership: an object returned through an `out_` parameter is the caller's to release or destroy.
// Pointers passed in are borrowed for the call unless the declaration says otherwise. Every
// `_release` and `_destroy` accepts NULL.
#ifndef BERTH_BASE_H
#define BERTH_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BERTH_VERSION "1.0.0"

#ifdef __cplusplus
#define BERTH_BEGIN_DECLS extern "C" {
#define BERTH_END_DECLS }
#else
#define BERTH_BEGIN_DECLS
#define BERTH_END_DECLS
#endif

#if defined(__GNUC__)
#define BERTH_API __attribute__((visibility("default")))
#define BERTH_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#else
#define BERTH_API
#define BERTH_PRINTF(format_index)
#endif

BERTH_BEGIN_DECLS

// The version of the library that is running, which may be later than BERTH_VERSION. Static.
BERTH_API const char *berth_version(void);

BERTH_END_DECLS

#endif
