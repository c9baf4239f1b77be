// A planning problem: named buffers with sizes and lifetimes, numbered from 0 in the order added.
// Several threads may read one problem; changing it needs exclusive access.
#ifndef BERTH_PROBLEM_H
#define BERTH_PROBLEM_H

#include "berth/buffer.h"
#include "berth/status.h"

BERTH_BEGIN_DECLS

typedef struct berth_problem berth_problem;

BERTH_API berth_status berth_problem_create(berth_problem **out_problem, berth_error *error);
BERTH_API void berth_problem_destroy(berth_problem *problem);

// Appends a copy of `buffer`, whose gaps may come in any order. A NULL name stands for the buffer's
// number; a repeated name is BERTH_ALREADY_EXISTS. A buffer with `lower == upper` is never alive:
// it gets room in the arena but clashes with nothing.
BERTH_API berth_status berth_problem_add(berth_problem *problem, const char *name,
                                         const berth_buffer *buffer, berth_error *error);

// Appends an alias: a buffer that lies `distance` bytes inside buffer number `base`, which may be
// an alias too. The outermost base then holds all its bytes from the first time that any of the
// family is alive to the last. The alias's distance from it must be a multiple of its alignment.
BERTH_API berth_status berth_problem_add_alias(berth_problem *problem, const char *name,
                                               const berth_buffer *buffer, size_t base,
                                               uint64_t distance, berth_error *error);

// Appends a buffer whose life begins now, on a clock that ticks with each claim and release, and
// lasts until it is released or the problem ends. Names are as for berth_problem_add.
BERTH_API berth_status berth_problem_claim(berth_problem *problem, const char *name, uint64_t size,
                                           uint64_t alignment, berth_error *error);

// Ends the life of claimed buffer number `index`. An unknown number is BERTH_NOT_FOUND; a buffer
// that is not being held by a claim is BERTH_WRONG_STATE.
BERTH_API berth_status berth_problem_release(berth_problem *problem, size_t index,
                                             berth_error *error);

// Makes a copy in which every offset must be a multiple of `alignment` and every size is rounded
// up to one. Aliases keep their distances, so they are left as they are.
BERTH_API berth_status berth_problem_align(const berth_problem *problem, uint64_t alignment,
                                           berth_problem **out_problem, berth_error *error);

BERTH_API size_t berth_problem_count(const berth_problem *problem);

// `index` must be below the count. The name and the gaps are valid until the problem changes.
BERTH_API berth_buffer berth_problem_buffer(const berth_problem *problem, size_t index);
BERTH_API const char *berth_problem_name(const berth_problem *problem, size_t index);

// The outermost base of an alias, and its distance from it; `index` and 0 for any other buffer.
// `out_distance` may be NULL.
BERTH_API size_t berth_problem_base(const berth_problem *problem, size_t index,
                                    uint64_t *out_distance);

// Looks a buffer up by name. `out_index` may be NULL.
BERTH_API bool berth_problem_find(const berth_problem *problem, const char *name,
                                  size_t *out_index);

// The lower bound: the largest total of bytes that are held at one time. No plan is smaller.
// `out_time`, which may be NULL, receives the first time at which that total is reached.
BERTH_API berth_status berth_problem_lower_bound(const berth_problem *problem, uint64_t *out_bytes,
                                                 int64_t *out_time, berth_error *error);

// How many bytes each buffer holds at `time`, for the count of them. An alias holds none: its
// bytes count towards its base. At the time of the lower bound they add up to it.
BERTH_API berth_status berth_problem_load_at(const berth_problem *problem, int64_t time,
                                             uint64_t *out_bytes, berth_error *error);

BERTH_END_DECLS

#endif
