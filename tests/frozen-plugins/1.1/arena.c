// An adapter's arena, which uses what 1.1 added to the tables: `reset`, `extension` and a note. It
// is built with 1.1's headers. Never edit it: if a test of it fails, mend the product.
#include "../1.0/frozen.h"

enum { ARENA_SIZE = 32 << 20 };

typedef struct arena {
    berth_host_heap heap;
    char *bytes;
    uint64_t used;
} arena;

static berth_status open_arena(const berth_open_context *context, void **out_self,
                               berth_error *error) {
    if (!BERTH_HAS_FIELD(berth_open_context, context, library_version) ||
        context->library_version < BERTH_MAKE_VERSION(1, 1, 0)) {
        return berth_error_set(error, BERTH_INCOMPATIBLE, "the arena needs Berth 1.1");
    }
    berth_block whole;
    berth_status status = host_allocate(NULL, ARENA_SIZE, MAX_ALIGNMENT, &whole, error);
    if (status != BERTH_OK) {
        return status;
    }
    status = instance_open(context, sizeof(arena), out_self, error);
    if (status != BERTH_OK) {
        free(whole.host);
        return status;
    }
    ((arena *)*out_self)->bytes = whole.host;
    return BERTH_OK;
}

static void close_arena(void *self) {
    free(((arena *)self)->bytes);
    instance_close(self);
}

static void describe(void *self, berth_allocator_info *info) {
    (void)self;
    info->max_alignment = MAX_ALIGNMENT;
    info->max_size = ARENA_SIZE;
    info->capabilities = BERTH_ALLOCATOR_RESET_ONLY;
    info->host_access = BERTH_ACCESS_DIRECT;
    if (BERTH_HAS_FIELD(berth_allocator_info, info, other_devices)) {
        info->other_devices = "another frozen device";
    }
    static const char *const none[] = {NULL};
    berth_allocator_require_extensions(info, none);
}

static berth_status allocate(void *instance, uint64_t size, uint64_t alignment,
                             berth_block *out_block, berth_error *error) {
    arena *self = instance;
    berth_status status = berth_allocator_check_alignment(alignment, MAX_ALIGNMENT, error);
    if (status != BERTH_OK) {
        return status;
    }
    uint64_t start = (self->used + alignment - 1) & ~(alignment - 1);
    if (size > ARENA_SIZE - start) {
        return berth_error_set(error, BERTH_OUT_OF_MEMORY, "the arena is full");
    }
    self->used = start + size;
    *out_block = berth_block_from_host(self->bytes + start, size, alignment);
    return BERTH_OK;
}

static void reset(void *self) {
    CALLED("berth_allocator_ops.reset");
    ((arena *)self)->used = 0;
}

static const void *extension(void *self, const char *name) {
    (void)self, (void)name;
    CALLED("berth_allocator_ops.extension");
    return NULL;
}

// In order and without names, so that a table whose entries had moved would not compile.
static const berth_allocator_ops ops = {
    sizeof ops, "arena", open_arena, close_arena, describe, allocate, NULL, NULL,  NULL,
    NULL,       NULL,    NULL,       NULL,        NULL,     NULL,     NULL, reset, extension,
};

berth_status berth_plugin_entry(const berth_plugin_table **out_table, berth_error *error) {
    (void)error;
    static const berth_allocator_ops *const allocators[] = {&ops, NULL};
    static const char *const requirements[] = {"ALLOC-7", NULL};
    static const berth_adapter_note note = {sizeof note, "arena", "a frozen runtime 1.1",
                                            "the check of the alignment", requirements};
    static const berth_adapter_note *const notes[] = {&note, NULL};
    static const berth_plugin_table table = {
        sizeof table, BERTH_PLUGIN_ABI, "frozen-arena", allocators, NULL, NULL, NULL, notes,
    };
    *out_table = &table;
    return BERTH_OK;
}
