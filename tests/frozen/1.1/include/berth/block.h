// A block: a handle to tensor memory, which is not always a pointer.
#ifndef BERTH_BLOCK_H
#define BERTH_BLOCK_H

#include "berth/base.h"

BERTH_BEGIN_DECLS

// Where memory comes from. Bits, so that a set of sources is their union; the values are Arm NN's.
typedef enum berth_memory_source {
    BERTH_SOURCE_UNDEFINED = 0,
    BERTH_SOURCE_MALLOC = 1, // addressed by pointer, shared virtual memory included
    BERTH_SOURCE_DMABUF = 2,
    BERTH_SOURCE_DMABUF_PROTECTED = 4,
} berth_memory_source;

// How the host reaches an allocator's memory.
typedef enum berth_host_access {
    BERTH_ACCESS_DIRECT = 0, // through `berth_block.host`, at any time
    BERTH_ACCESS_MAP = 1,    // only between map and unmap
    BERTH_ACCESS_COPY = 2,   // only by write and read
    BERTH_ACCESS_NONE = 3,   // never: the memory is protected
} berth_host_access;

// What the host will do with a mapping. Bytes that it does not write keep their contents.
typedef enum berth_map_mode {
    BERTH_MAP_READ = 1,
    BERTH_MAP_WRITE = 2,
    BERTH_MAP_READ_WRITE = 3,
} berth_map_mode;

enum { BERTH_NO_FD = -1 };

// Plain data, freely copied. Two blocks of one allocator share memory exactly when they have the
// same `fd` and their address ranges overlap, unless it requires an extension that says more.
typedef struct berth_block {
    void *host;       // the first byte under BERTH_ACCESS_DIRECT; otherwise NULL
    uint64_t address; // what is aligned: a pointer's value, a device address, or an offset in `fd`
    uint64_t size;    // as requested
    uint64_t alignment; // as requested
    void *cookie;       // the allocator's own
    int32_t fd;         // BERTH_NO_FD unless the memory is named by a file descriptor
    uint32_t source;    // one berth_memory_source
} berth_block;

// Describes ordinary host memory.
static inline berth_block berth_block_from_host(void *pointer, uint64_t size, uint64_t alignment) {
    berth_block block;
    block.host = pointer;
    block.address = (uintptr_t)pointer;
    block.size = size;
    block.alignment = alignment;
    block.cookie = NULL;
    block.fd = BERTH_NO_FD;
    block.source = BERTH_SOURCE_MALLOC;
    return block;
}

BERTH_END_DECLS

#endif
