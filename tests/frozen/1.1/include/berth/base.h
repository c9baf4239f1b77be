// The version, and the conventions that every Berth header follows.
//
// Growth: a struct that begins with `struct_size` only ever gains fields at its end, and a zero
// field means the default. Set `struct_size` to the struct's `sizeof` and zero what you do not use.
// Every other struct is fixed for good. The two sides of a call may be of different versions:
//
//   - A struct that you are handed may be shorter than your header says. Read or fill a field that
//     came after 1.0 only if BERTH_HAS_FIELD says that it is there, and never assign the whole.
//   - A field that may constrain is refused with BERTH_INCOMPATIBLE by a library that does not know
//     it, unless it is zero. That goes for options, layers, requests, factories and what `describe`
//     declares.
//   - What merely permits is ignored by a library that does not know it: a table's later entries,
//     and capability bits. So a later constraint is put only to a planner or an allocator that has
//     declared the capability bit for it.
//   - A library that fills your struct sets the fields that it does not know to zero.
//
// Headers in berth/experimental/ are outside these promises.
//
// Ownership: an object returned through an `out_` parameter is the caller's to release or destroy.
// Pointers passed in are borrowed for the call unless the declaration says otherwise. A `_release`
// or `_destroy` that gives up an object does nothing with NULL. The two that end a buffer's life
// instead, berth_problem_release and berth_static_manager_release, answer NULL with an error.
#ifndef BERTH_BASE_H
#define BERTH_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BERTH_VERSION "1.1.0"
#define BERTH_VERSION_MAJOR 1
#define BERTH_VERSION_MINOR 1
#define BERTH_VERSION_PATCH 0

// A version as one number that rises with each release, also for `#if`.
#define BERTH_MAKE_VERSION(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))
#define BERTH_VERSION_NUMBER                                                                       \
    BERTH_MAKE_VERSION(BERTH_VERSION_MAJOR, BERTH_VERSION_MINOR, BERTH_VERSION_PATCH)

// Whether the `struct_size` of the `type` at `pointer` covers the whole of `field`.
#define BERTH_HAS_FIELD(type, pointer, field)                                                      \
    ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

// No struct ever grows by more bytes than this. Leave as many zeros after one that you ask another
// plugin to fill, and a later plugin that forgets BERTH_HAS_FIELD harms nothing.
enum { BERTH_ROOM_TO_GROW = 256 };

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

// The same as a number, to compare with BERTH_MAKE_VERSION. Since 1.1.
BERTH_API uint32_t berth_version_number(void);

BERTH_END_DECLS

#endif
