// Importing by the backend's own table, where no check of libberth's can hide a fault.
#include <unistd.h>

#include "cases/allocator/steady.h"
#include "cases/import/fixture.h"
#include "os/memory.h"

static void expect_importable(const import_fixture *t, berth_memory *lent) {
    fill_memory(lent, 1);
    berth_memory *imported = begin_import(t, lent);
    expect_filled(imported, 1, "imported memory");
    end_import(t, imported);
}

LENDER_CASE(accepts__every_size, "IMP-1") {
    const uint64_t sizes[] = {1, 63, 64, 4095, 4096, 4097, assured_size(&t->rig.memory, MIB, 2)};
    for (size_t i = 0; i < BERTH_COUNT_OF(sizes); ++i) {
        expect_importable(t, new_memory(t->lender, sizes[i], t->alignment));
    }
}

LENDER_CASE(accepts__no_more_than_the_declared_alignment, "IMP-1") {
    berth_memory *whole = lend(t, t->alignment + 256, 1);
    uint64_t to_odd_multiple = address_of(whole) / t->alignment % 2 ? 0 : t->alignment;
    expect_importable(t, part_of(whole, to_odd_multiple, 256));
}

LENDER_CASE(accepts__many_at_once, "IMP-1") {
    berth_memory *imports[48];
    for (size_t i = 0; i < BERTH_COUNT_OF(imports); ++i) {
        imports[i] = begin_import(t, lend(t, 128, 1 + i));
    }
    for (size_t i = 0; i < BERTH_COUNT_OF(imports); ++i) {
        expect_filled(imports[i], 1 + i, "one of many imports");
        end_import(t, imports[i]);
    }
}

LENDER_CASE(accepts__one_block_twice, "IMP-1") {
    berth_memory *lent = lend(t, 1000, 1);
    berth_memory *first = begin_import(t, lent);
    berth_memory *second = begin_import(t, lent);
    end_import(t, first);
    expect_filled(second, 1, "an import, after another of the same block ended");
    end_import(t, second);
}

LENDER_CASE(shares__what_the_owner_writes, "IMP-2") {
    berth_memory *lent = lend(t, 1000, 1);
    berth_memory *imported = begin_import(t, lent);
    fill_memory(lent, 2);
    expect_filled(imported, 2, "an import, after its owner wrote to the memory");
    end_import(t, imported);
}

LENDER_CASE(shares__what_the_backend_writes, "IMP-2") {
    berth_memory *lent = lend(t, 1000, 1);
    berth_memory *imported = begin_import(t, lent);
    fill_memory(imported, 2);
    wait_for_backend(&t->rig);
    expect_filled(lent, 2, "the owner's memory, after a write to its import");
    end_import(t, imported);
}

LENDER_CASE(shares__a_slice_at_its_offset, "IMP-2") {
    uint64_t step = berth_max(t->alignment, 64);
    berth_memory *whole = lend(t, 8192 + 2 * step, 1);
    const uint64_t offsets[] = {step, berth_max(step, 4096), berth_max(step, 4096) + step};
    for (size_t i = 0; i < BERTH_COUNT_OF(offsets); ++i) {
        berth_memory *imported = begin_import(t, part_of(whole, offsets[i], 500));
        expect_filled_from(imported, 1, offsets[i], "the import of a slice");
        end_import(t, imported);
    }
}

LENDER_CASE(shares__regions_of_an_import, "IMP-2") {
    berth_memory *imported = begin_import(t, lend(t, 9000, 1));
    size_t mark = holdings_mark();
    berth_memory *outer = part_of(imported, 4001, 4999);
    expect_filled_from(outer, 1, 4001, "a region of an import");
    expect_filled_from(part_of(outer, 99, 100), 1, 4100, "a region of a region of an import");
    disown_since(mark);
    end_import(t, imported);
}

LENDER_CASE(refuses__misaligned_memory, "IMP-3") {
    if (t->alignment == 1) {
        case_skip("it declares no alignment");
    }
    berth_memory *whole = lend(t, t->alignment + 256, 1);
    for (uint64_t offset = 1; offset < t->alignment; offset *= 2) {
        berth_block block;
        berth_status status = try_import(t, part_of(whole, offset, 256), &block);
        EXPECT(status == BERTH_INVALID_ARGUMENT,
               "it needs an alignment of %" PRIu64 ", and the import of memory %" PRIu64
               " bytes past that gave \"%s\"",
               t->alignment, offset, berth_status_name(status));
    }
    expect_filled(whole, 1, "memory whose import was refused");
    expect_importable(t, whole);
}

static void expect_source_refused(const import_fixture *t, berth_memory_source source,
                                  const char *name) {
    if (declares_import(&t->rig, source)) {
        case_skip("it declares that it imports %s", name);
    }
    int fd = os_memory_file("berth-conform");
    if (fd < 0 || ftruncate(fd, 4096) < 0) {
        case_hindered("no file can be made to stand for %s", name);
    }
    berth_block block = {.size = 4096, .alignment = t->alignment, .fd = fd, .source = source};
    berth_allocator_info origin = {
        .struct_size = sizeof origin,
        .max_alignment = t->alignment,
        .source = source,
        .host_access = source == BERTH_SOURCE_DMABUF ? BERTH_ACCESS_MAP : BERTH_ACCESS_NONE,
    };
    const berth_backend_instance *raw = &t->rig.raw;
    berth_block imported;
    berth_error refusal = {0};
    berth_status status = raw->ops->import_block(raw->self, &block, &origin, &imported, &refusal);
    EXPECT(status == BERTH_UNSUPPORTED, "it does not declare %s, and importing one gave \"%s\"",
           name, berth_status_name(status));
    EXPECT(refusal.message[0], "it refused %s with no reason", name);
    EXPECT(close(fd) == 0, "it closed the descriptor of a block that it refused");
}

CASE_WITH(import, refuses__an_undeclared_dma_buf, "IMP-3", .kinds = TARGET_BACKEND) {
    expect_source_refused(t, BERTH_SOURCE_DMABUF, "a dma-buf");
}

CASE_WITH(import, refuses__undeclared_protected_memory, "IMP-3", .kinds = TARGET_BACKEND) {
    expect_source_refused(t, BERTH_SOURCE_DMABUF_PROTECTED, "a protected dma-buf");
}

static void offer_undeclared_sources(const allocator_fixture *memory, void *context) {
    (void)memory;
    import_fixture *t = context;
    if (!declares_import(&t->rig, BERTH_SOURCE_DMABUF)) {
        expect_source_refused(t, BERTH_SOURCE_DMABUF, "a dma-buf");
    }
    if (!declares_import(&t->rig, BERTH_SOURCE_DMABUF_PROTECTED)) {
        expect_source_refused(t, BERTH_SOURCE_DMABUF_PROTECTED, "a protected dma-buf");
    }
    // It may take the host's memory or not.
    size_t mark = holdings_mark();
    berth_block imported;
    if (try_import(t, lend(t, 256, 1), &imported) == BERTH_OK) {
        t->rig.raw.ops->release_import(t->rig.raw.self, &imported);
    }
    disown_since(mark);
}

CASE_WITH(import, refuses__steady_over_other_sources, "IMP-3", .kinds = TARGET_BACKEND) {
    expect_steady(&t->rig.memory, "imports from sources that it does not declare", 64,
                  offer_undeclared_sources, t);
}

// If the memory was freed behind its owner's back, new blocks will be given its bytes.
static void expect_still_the_owners(const import_fixture *t, berth_memory *lent, uint64_t pattern) {
    for (int i = 0; i < 4; ++i) {
        expect_separate(lent, lend(t, size_of(lent), ~pattern));
    }
    expect_filled(lent, pattern, "the owner's memory, after its import was over");
}

LENDER_CASE(ownership__release_frees_nothing, "IMP-4") {
    berth_memory *lent = lend(t, 256, 1);
    end_import(t, begin_import(t, lent));
    expect_still_the_owners(t, lent, 1);
}

typedef struct loan {
    import_fixture *t;
    berth_memory *lent;
} loan;

static void import_round(const allocator_fixture *memory, void *context) {
    (void)memory;
    const loan *open = context;
    size_t mark = holdings_mark();
    expect_importable(open->t, open->lent);
    disown_since(mark);
}

LENDER_CASE(ownership__release_undoes_the_import, "IMP-4") {
    expect_steady(&t->rig.memory, "importing a block and releasing it", effort(&t->rig.memory, 512),
                  import_round, &(loan){t, lend(t, 16 * KIB, 1)});
}

static void import_if_possible(const allocator_fixture *memory, void *context) {
    (void)memory;
    const loan *open = context;
    berth_block imported;
    if (try_import(open->t, open->lent, &imported) == BERTH_OK) {
        open->t->rig.raw.ops->release_import(open->t->rig.raw.self, &imported);
    }
}

LENDER_CASE(refuses__steady_over_misaligned_memory, "IMP-3") {
    if (t->alignment == 1) {
        case_skip("it declares no alignment");
    }
    berth_memory *misaligned = part_of(lend(t, t->alignment + 256, 1), t->alignment / 2, 256);
    expect_steady(&t->rig.memory, "imports of misaligned memory", 64, import_if_possible,
                  &(loan){t, misaligned});
}

CASE_WITH(import, ownership__steady_short_of_descriptors, "IMP-4", .kinds = TARGET_BACKEND) {
    t->lender = t->rig.memory.allocator;
    berth_memory *lent = lend(t, 256, 1);
    if (berth_memory_block(lent)->fd == BERTH_NO_FD ||
        !declares_import(&t->rig, t->rig.memory.info.source)) {
        case_skip("it imports no memory of its own kind that has a file descriptor");
    }
    expect_steady_short_of_descriptors(&t->rig.memory, "importing", import_if_possible,
                                       &(loan){t, lent});
    expect_importable(t, lent);
}

static void bare_import_scenario(void *context) {
    const loan *open = context;
    berth_block imported;
    PERSIST(try_import(open->t, open->lent, &imported));
    open->t->rig.raw.ops->release_import(open->t->rig.raw.self, &imported);
}

LENDER_CASE(failure__steady_while_importing, "IMP-5") {
    expect_steady_over_host_failures(&t->rig.memory, "importing", bare_import_scenario,
                                     &(loan){t, lend(t, 256, 1)});
}

static void import_scenario(void *context) {
    const loan *open = context;
    bare_import_scenario(context);
    end_failures();
    expect_still_the_owners(open->t, open->lent, 1);
}

LENDER_CASE(failure__leaves_the_block_its_owners, "IMP-5") {
    fail_each_host_allocation(import_scenario, &(loan){t, lend(t, 256, 1)}, t->lender);
}

enum { SIZE = 1000 };

CASE(import, coherence__host_overwrites_what_the_device_wrote, "IMP-7") {
    needs_execute(&t->rig);
    t->lender = t->rig.memory.allocator;
    berth_memory *shared = lend(t, SIZE, 1);
    berth_memory *other = lend(t, SIZE, 2);
    queue_layer(&t->rig, 1, other, shared);
    wait_for_backend(&t->rig);
    fill_memory(shared, 3);
    queue_layer(&t->rig, 2, shared, other);
    wait_for_backend(&t->rig);
    expect_bytes(other, pattern_result(2, 3, SIZE, SIZE),
                 "the output of a layer whose input the device wrote and the host then overwrote");
}

LENDER_CASE(coherence__wait_publishes_to_the_owner, "IMP-7") {
    needs_execute(&t->rig);
    berth_memory *lent_input = lend(t, SIZE, 1);
    berth_memory *lent_output = lend(t, SIZE, 1);
    berth_memory *input = begin_import(t, lent_input);
    berth_memory *output = begin_import(t, lent_output);
    for (uint64_t pattern = 2; pattern <= 3; ++pattern) {
        fill_memory(lent_input, pattern);
        queue_layer(&t->rig, 5, input, output);
        wait_for_backend(&t->rig);
        expect_bytes(lent_output, pattern_result(5, pattern, SIZE, SIZE),
                     "an imported output, as its owner sees it after the wait");
    }
    end_import(t, output);
    end_import(t, input);
}

// Long enough that a real device is still at work when the host goes on.
static void queue_long_work(const import_fixture *t, berth_memory *input, berth_memory *output) {
    for (uint64_t seed = 1; seed <= 8; ++seed) {
        queue_layer(&t->rig, seed, input, output);
    }
}

CASE(import, in_flight__free_waits_for_the_queue, "IMP-8") {
    needs_own_queue(&t->rig);
    t->lender = t->rig.memory.allocator;
    uint64_t size = assured_size(&t->rig.memory, 96 * KIB, 4);
    berth_memory *input = lend(t, size, 1);
    berth_memory *output = lend(t, size, 1);
    queue_long_work(t, input, output);
    disown(output);
    berth_memory *successor = new_memory(t->lender, size, t->alignment);
    // A write through libberth would wait first, which the owner of new memory has no need to do.
    if (berth_memory_block(successor)->host) {
        pattern_bytes(2, 0, berth_memory_block(successor)->host, (size_t)size);
    } else {
        fill_memory(successor, 2);
    }
    wait_for_backend(&t->rig);
    expect_filled(successor, 2, "new memory, after a block with queued work on it was freed");
}

LENDER_CASE(in_flight__release_waits_for_the_queue, "IMP-8") {
    needs_execute(&t->rig);
    uint64_t size = assured_size(&t->rig.memory, 96 * KIB, 4);
    berth_memory *lent = lend(t, size, 1);
    berth_memory *input = begin_import(t, lend(t, size, 1));
    berth_memory *output = begin_import(t, lent);
    queue_long_work(t, input, output);
    end_import(t, output);
    fill_memory(lent, 2);
    wait_for_backend(&t->rig);
    expect_filled(lent, 2, "memory that its owner wrote after its import was released");
    end_import(t, input);
}
