// What a manager, runtime or import case has made, so that its clean-up can be out of sight. For
// the case's main thread.
#ifndef BERTH_CONFORMANCE_CASES_RUNTIME_HOLDINGS_H
#define BERTH_CONFORMANCE_CASES_RUNTIME_HOLDINGS_H

#include "berth/dynamic_manager.h"
#include "berth/external_manager.h"
#include "berth/plugin.h"
#include "berth/run.h"
#include "berth/static_manager.h"

// Every kind of object that can be owned, with the function that lets go of it.
#define OWNED_KINDS(X)                                                                             \
    X(allocator, release)                                                                          \
    X(backend, release)                                                                            \
    X(dynamic_manager, destroy)                                                                    \
    X(external_manager, destroy)                                                                   \
    X(graph, destroy)                                                                              \
    X(memory, release)                                                                             \
    X(network, release)                                                                            \
    X(plan, destroy)                                                                               \
    X(planner, release)                                                                            \
    X(plugin, release)                                                                             \
    X(problem, destroy)                                                                            \
    X(registry, destroy)                                                                           \
    X(runtime, destroy)                                                                            \
    X(static_manager, destroy)                                                                     \
    X(working_memory, destroy)

// own_memory(memory) and so on: each takes over the object and returns it.
#define DECLARE_OWN(kind, verb) berth_##kind *own_##kind(berth_##kind *object);
OWNED_KINDS(DECLARE_OWN)

// Lets go of the latest holding of this object now.
void disown(const void *object);

// Lets go of all that was taken over since the mark, the latest first. 0 marks the beginning.
size_t holdings_mark(void);
void disown_since(size_t mark);

#endif
