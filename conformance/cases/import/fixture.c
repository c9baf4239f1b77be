#include "cases/import/fixture.h"

static void set_up(void *fixture) {
    import_fixture *t = fixture;
    set_up_rig(&t->rig);
    t->alignment = t->rig.info->alignment;
    t->lender = t->rig.host;
}

static void tear_down(void *fixture) {
    import_fixture *t = fixture;
    tear_down_rig(&t->rig);
}

GROUP(import, .kinds = TARGET_BACKEND | TARGET_ALLOCATOR, .setup = set_up, .teardown = tear_down,
      .checks_leaks = true);

bool declares_import(const rig *t, uint32_t source) {
    for (const berth_factory *const *factory = t->info->factories; *factory; ++factory) {
        if ((*factory)->import_sources & source) {
            return true;
        }
    }
    return false;
}

berth_memory *lend(const import_fixture *t, uint64_t size, uint64_t pattern) {
    berth_memory *memory = new_memory(t->lender, size, t->alignment);
    fill_memory(memory, pattern);
    return memory;
}

berth_status try_import(const import_fixture *t, const berth_memory *lent, berth_block *out_block) {
    const berth_backend_instance *raw = &t->rig.raw;
    return raw->ops->import_block(raw->self, berth_memory_block(lent),
                                  berth_allocator_describe(berth_memory_allocator(lent)), out_block,
                                  &case_error);
}

berth_memory *begin_import(const import_fixture *t, const berth_memory *lent) {
    berth_block block;
    berth_status status = try_import(t, lent, &block);
    EXPECT(status == BERTH_OK, "it would not import %s from the allocator %s: %s",
           describe_block(berth_memory_block(lent)).text,
           berth_allocator_name(berth_memory_allocator(lent)), case_error.message);
    EXPECT(block.size == size_of(lent), "%" PRIu64 " bytes were imported as %" PRIu64,
           size_of(lent), block.size);
    berth_memory *imported = NULL;
    REQUIRE_OK(berth_memory_borrow(t->rig.memory.allocator, &block, &imported, &case_error));
    return own_memory(imported);
}

void end_import(const import_fixture *t, berth_memory *imported) {
    berth_block block = *berth_memory_block(imported);
    disown(imported);
    t->rig.raw.ops->release_import(t->rig.raw.self, &block);
}

// A backend may declare a source for the sake of its own memory, and still refuse the host's.
static bool takes_host_memory(import_fixture *t) {
    t->lender = t->rig.host;
    berth_block block;
    berth_status status = try_import(t, lend(t, 4096, 1), &block);
    if (status == BERTH_OK) {
        t->rig.raw.ops->release_import(t->rig.raw.self, &block);
    }
    return status != BERTH_UNSUPPORTED;
}

static void run_with_lender(import_fixture *t, berth_allocator *lender,
                            void (*body)(import_fixture *t)) {
    size_t mark = holdings_mark();
    t->lender = lender;
    case_doing("importing memory of %s", lender == t->rig.host ? "the host's" : "its own kind");
    body(t);
    disown_since(mark);
}

bool for_each_lender_of(import_fixture *t, uint32_t sources, void (*body)(import_fixture *t)) {
    bool own = declares_import(&t->rig, sources & t->rig.memory.info.source);
    bool host = declares_import(&t->rig, sources & BERTH_SOURCE_MALLOC) && takes_host_memory(t);
    if (host) {
        run_with_lender(t, t->rig.host, body);
    }
    if (own) {
        run_with_lender(t, t->rig.memory.allocator, body);
    }
    return own || host;
}

void for_each_lender(import_fixture *t, void (*body)(import_fixture *t)) {
    if (!for_each_lender_of(t, UINT32_MAX, body)) {
        case_skip("it imports neither its own kind of memory nor the host's");
    }
}
