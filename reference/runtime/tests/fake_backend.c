#include <stdlib.h>

#include "core/fail.h"
#include "runtime/tests/rig.h"

typedef struct queued_work {
    struct queued_work *next;
    berth_kernel_work work;
    berth_block blocks[];
} queued_work;

berth_factory sharing_factory(const char *id) {
    return (berth_factory){.id = id,
                           .import_sources = BERTH_SOURCE_MALLOC,
                           .export_sources = BERTH_SOURCE_MALLOC,
                           .capabilities = BERTH_FACTORY_MAP};
}

static void fake_describe(void *self, berth_backend_info *info) {
    fake_backend *fake = self;
    bool prefers_its_own = !fake->preferences[0];
    for (size_t i = 0; fake->factories[i].id; ++i) {
        fake->factories[i].struct_size = sizeof(berth_factory);
        fake->factory_list[i] = &fake->factories[i];
        if (prefers_its_own) {
            fake->preferences[i] = fake->factories[i].id;
        }
    }
    uint32_t lacks = fake->lacks | (fake->host_executes ? BERTH_BACKEND_PROTECTED : 0);
    info->capabilities = FAKE_ALL_CAPABILITIES & ~lacks;
    info->alignment = fake->alignment;
    info->factories = fake->factory_list;
    info->preferences = fake->preferences;
}

static berth_status fake_accept(void *self, berth_allocator_instance allocator,
                                const berth_allocator_info *info, berth_error *error) {
    (void)self, (void)allocator, (void)info, (void)error;
    return BERTH_OK;
}

static berth_status fake_import(void *self, const berth_block *block,
                                const berth_allocator_info *origin, berth_block *out_imported,
                                berth_error *error) {
    (void)origin;
    fake_backend *fake = self;
    BERTH_TRY(fake_call(error));
    *out_imported = *block;
    out_imported->host = fake->memory.access == BERTH_ACCESS_DIRECT ? fake_bytes(block) : NULL;
    ++fake->live_imports;
    return BERTH_OK;
}

static void fake_release_import(void *self, const berth_block *imported) {
    (void)imported;
    fake_backend *fake = self;
    assert_null(fake->queue);
    --fake->live_imports;
}

static berth_status fake_execute(void *self, const berth_kernel_work *work, berth_error *error) {
    fake_backend *fake = self;
    BERTH_TRY(fake_call(error));
    size_t count = work->input_count + work->output_count;
    queued_work *queued = calloc(1, sizeof *queued + count * sizeof(berth_block));
    if (!queued) {
        return BERTH_FAIL(error, BERTH_OUT_OF_MEMORY, "the fake queue is full");
    }
    for (size_t i = 0; i < count; ++i) {
        queued->blocks[i] =
            i < work->input_count ? work->inputs[i] : work->outputs[i - work->input_count];
        queued->blocks[i].host = fake_bytes(&queued->blocks[i]);
    }
    queued->work = *work;
    queued->work.inputs = queued->blocks;
    queued->work.outputs = queued->blocks + work->input_count;
    if (fake->immediate) {
        berth_kernel_run(&queued->work);
        free(queued);
        return BERTH_OK;
    }
    queued_work **end = &fake->queue;
    while (*end) {
        end = &(*end)->next;
    }
    *end = queued;
    return BERTH_OK;
}

static berth_status fake_wait(void *self, berth_error *error) {
    fake_backend *fake = self;
    while (fake->queue) {
        queued_work *first = fake->queue;
        fake->queue = first->next;
        berth_kernel_run(&first->work);
        free(first);
    }
    return fake_call(error);
}

berth_backend *fake_backend_open(fake_backend *fake) {
    berth_backend_ops ops = {
        .struct_size = sizeof ops,
        .name = "fake",
        .describe = fake_describe,
        .default_allocator = &fake_memory_ops,
        .accept_allocator = fake->refuses_allocators ? NULL : fake_accept,
        .import_block = fake->refuses_imports ? NULL : fake_import,
        .release_import = fake_release_import,
        .execute = fake->host_executes ? NULL : fake_execute,
        .wait = fake->host_executes ? NULL : fake_wait,
    };
    berth_open_options options = {.struct_size = sizeof options, .user_data = fake};
    berth_backend *backend = NULL;
    assert_ok(berth_backend_open(&ops, &options, &backend, &test_error));
    return backend;
}
