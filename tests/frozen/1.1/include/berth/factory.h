// A tensor-handle factory: one way in which a backend holds tensors. The factories at the two ends
// of an edge decide whether its tensor is used as it is, imported or copied.
#ifndef BERTH_FACTORY_H
#define BERTH_FACTORY_H

#include "berth/base.h"

BERTH_BEGIN_DECLS

// Stands in where no factory applies. Its tensors can be copied, and never imported or exported.
#define BERTH_LEGACY_FACTORY "legacy"

typedef enum berth_factory_capability {
    // The host can reach the tensors, by mapping or by the allocator's copies.
    BERTH_FACTORY_MAP = 1 << 0,
    // The tensors are never imported across an edge.
    BERTH_FACTORY_FALLBACK_IMPORT_DISABLED = 1 << 1,
} berth_factory_capability;

// Ids are shared by the backends of a network; of two with one id, the first that it uses stays.
typedef struct berth_factory {
    size_t struct_size;
    const char *id;
    uint32_t import_sources; // berth_memory_source bits
    uint32_t export_sources;
    uint32_t capabilities; // berth_factory_capability bits
    // The operations whose tensors need padding, and so are never imported across an edge. Ends in
    // NULL; may be NULL.
    const char *const *padded_operations;
    // The factory whose `import_sources` count when a buffer is imported ahead of a run. NULL means
    // this one.
    const char *import_partner;
} berth_factory;

BERTH_END_DECLS

#endif
