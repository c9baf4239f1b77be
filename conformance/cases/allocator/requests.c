// The answer to each kind of request: ordinary, empty, invalid, impossible and very large.
#include <sys/mman.h>

#include "cases/allocator/contents.h"
#include "cases/allocator/sequence.h"
#include "core/sized.h"

static berth_allocator_info describe_afresh(const allocator_fixture *t) {
    BERTH_WITH_ROOM(berth_allocator_info) info = {.known.struct_size = sizeof info.known};
    info.known.source = BERTH_SOURCE_MALLOC;
    t->ops->describe(t->self, &info.known);
    return info.known;
}

CASE(allocator, declarations__stable, "ALLOC-1") {
    berth_allocator_info before = describe_afresh(t);
    held_block held = hold(t, assured_size(t, MIB, 2), 64);
    expect_usable(t);
    berth_allocator_info after = describe_afresh(t);
    EXPECT(before.max_alignment == after.max_alignment && before.max_size == after.max_size,
           "the largest alignment and size were declared as %" PRIu64 " and %" PRIu64
           ", and with a block live as %" PRIu64 " and %" PRIu64,
           before.max_alignment, before.max_size, after.max_alignment, after.max_size);
    EXPECT(before.capabilities == after.capabilities && before.source == after.source &&
               before.host_access == after.host_access && before.device_type == after.device_type,
           "the declared capabilities, source, host access or device changed with a block live");
    let_go(t, &held);
}

CASE(allocator, requests__tensor_sizes, "ALLOC-2") {
    static const uint64_t sizes[] = {1,      3,      4,       100,     1000,     4000,    4004,
                                     10000,  50176,  65535,   100000,  150528,   401408,  602112,
                                     802816, 999999, 1000000, 3211264, 10000000, 12845056};
    sequence calls = {0};
    for (size_t i = 0; i < BERTH_COUNT_OF(sizes); ++i) {
        add_batch(&calls, 2, sizes[i], 1);
        add_batch(&calls, 2, sizes[i], usable_alignment(t, 64));
    }
    run_sequence(t, &calls);
}

CASE(allocator, requests__as_many_as_assured, "ALLOC-2") {
    sequence calls = {0};
    add_batch(&calls, t->assured_blocks, 40, usable_alignment(t, 8));
    add_batch(&calls, 30, t->assured_bytes / 32, usable_alignment(t, 8));
    run_sequence(t, &calls);
}

// ---- Size 0 ----

CASE(allocator, zero_size__every_alignment, "ALLOC-6") {
    sequence calls = {0};
    for (uint64_t alignment = 1; alignment <= usable_alignment(t, 2 * MIB); alignment *= 2) {
        add_batch(&calls, 4, 0, alignment);
    }
    run_sequence(t, &calls);
}

// An empty block that shares its address with a live one takes that block along when it is freed.
CASE(allocator, zero_size__among_live_blocks, "ALLOC-6") {
    sequence calls = {0};
    for (uint64_t made = 0; made < effort(t, 4000); ++made) {
        uint64_t slot = berth_random_below(case_random(), 32);
        uint64_t size = berth_random_below(case_random(), 2) ? 0 : random_size(case_random(), 128);
        add_request(&calls, CALL_ALLOCATE, slot, size, random_alignment(t, case_random(), 128));
    }
    run_sequence(t, &calls);
}

// posix_memalign may answer size 0 with a null pointer, which free must then accept.
CASE(allocator, zero_size__null_pointer, "ALLOC-6") {
    if (case_target()->origin != ORIGIN_LIBRARY) {
        case_skip("only a lib: target is ever asked to free a null pointer");
    }
    berth_block null_block = berth_block_from_host(NULL, 0, 1);
    case_doing("free(NULL)");
    t->ops->free(t->self, &null_block);
    held_block held = hold(t, 24, 16);
    t->ops->free(t->self, &null_block);
    expect_usable(t);
    let_go(t, &held);
}

// ---- Refusals ----

static void expect_invalid(const allocator_fixture *t, uint64_t alignment) {
    static const uint64_t sizes[] = {1, 64, 5000, 300000};
    for (size_t i = 0; i < BERTH_COUNT_OF(sizes); ++i) {
        request asked = {assured_size(t, sizes[i], 1), alignment, false};
        expect_refusal(t, asked, BERTH_INVALID_ARGUMENT);
    }
}

CASE(allocator, bad_alignment__not_a_power_of_two, "ALLOC-7") {
    for (uint64_t alignment = 3; alignment <= 264; ++alignment) {
        if (!berth_is_power_of_two(alignment)) {
            expect_invalid(t, alignment);
        }
    }
    for (uint64_t power = 256; power <= UINT64_C(1) << 62; power *= 2) {
        expect_invalid(t, power - 1);
        expect_invalid(t, power + 8);
        expect_invalid(t, power + power / 2);
    }
    expect_invalid(t, UINT64_MAX);
}

CASE(allocator, bad_alignment__zero, "ALLOC-7") {
    expect_invalid(t, 0);
}

CASE(allocator, bad_alignment__above_the_largest, "ALLOC-7") {
    if (case_target()->origin == ORIGIN_LIBRARY) {
        case_skip("posix_memalign declares no largest alignment");
    }
    for (uint64_t alignment = t->info.max_alignment * 2; alignment != 0; alignment *= 2) {
        expect_refusal(t, (request){1, alignment, false}, BERTH_UNSUPPORTED);
    }
}

static void expect_impossible(const allocator_fixture *t, uint64_t size, uint64_t alignment) {
    expect_refusal(t, (request){size, alignment, false}, BERTH_OUT_OF_MEMORY);
}

// Adding a header, padding or a page to one of these gives a small number.
CASE(allocator, impossible__sizes_that_wrap, "ALLOC-8") {
    for (uint64_t alignment = 1; alignment <= usable_alignment(t, GIB); alignment *= 2) {
        for (uint64_t below = 0; below <= 130; below += below < 34 ? 1 : 8) {
            expect_impossible(t, UINT64_MAX - below, alignment);
        }
        for (uint64_t below = 256; below <= 4 * GIB; below *= 2) {
            expect_impossible(t, UINT64_MAX - below, alignment);
            expect_impossible(t, UINT64_MAX - below + 1, alignment);
        }
        expect_impossible(t, UINT64_MAX - alignment, alignment);
        if (SIZE_MAX < UINT64_MAX && t->info.host_access == BERTH_ACCESS_DIRECT) {
            expect_impossible(t, SIZE_MAX, alignment);
            expect_impossible(t, SIZE_MAX - alignment, alignment);
        }
    }
}

// These turn small when they are doubled, rounded to a power of two, cut short or read as signed.
CASE(allocator, impossible__sizes_that_no_machine_has, "ALLOC-8") {
    for (uint64_t alignment = 1; alignment <= usable_alignment(t, GIB); alignment *= 8) {
        for (uint64_t multiple = 1; multiple < 16; ++multiple) {
            uint64_t size = multiple * IMPOSSIBLE_SIZE;
            expect_impossible(t, size, alignment);
            expect_impossible(t, size + 1, alignment);
            expect_impossible(t, size + 4096, alignment);
            expect_impossible(t, size + IMPOSSIBLE_SIZE - 1, alignment);
        }
    }
}

CASE(allocator, impossible__above_the_largest, "ALLOC-8") {
    if (t->info.max_size == 0 || t->info.max_size > IMPOSSIBLE_SIZE) {
        case_skip("it declares no largest size");
    }
    expect_impossible(t, t->info.max_size + 1, 1);
    expect_impossible(t, t->info.max_size * 2, usable_alignment(t, 64));
}

static void make_failing_calls(const allocator_fixture *t, berth_error *error) {
    static const request failing[] = {
        {UINT64_MAX, 1, false}, {IMPOSSIBLE_SIZE, 1, false}, {64, 24, false}};
    for (size_t i = 0; i < BERTH_COUNT_OF(failing); ++i) {
        berth_block block;
        if (error) {
            *error = (berth_error){BERTH_OK, ""};
        }
        case_doing("%s%s", describe_request(failing[i]).text, error ? "" : " with a null error");
        berth_status status =
            t->ops->allocate(t->self, failing[i].size, failing[i].alignment, &block, error);
        EXPECT(status != BERTH_OK, "%s succeeded", describe_request(failing[i]).text);
        EXPECT(!error || (error->status == status && error->message[0] != '\0'),
               "%s returned \"%s\" without putting that status and a message in its error",
               describe_request(failing[i]).text, berth_status_name(status));
    }
    case_doing("the calls that follow a refusal");
}

CASE(allocator, refusal__changes_nothing, "ALLOC-9") {
    enum { BLOCKS = 12 };
    held_block held[BLOCKS];
    for (size_t i = 0; i < BLOCKS; ++i) {
        held[i] = hold(t, assured_size(t, UINT64_C(16) << i, 2 * BLOCKS), 16);
        make_failing_calls(t, &case_error);
        expect_usable(t);
    }
    for (size_t i = 0; i < BLOCKS; ++i) {
        let_go(t, &held[i]);
    }
}

CASE(allocator, refusal__without_an_error, "ALLOC-9") {
    make_failing_calls(t, NULL);
    berth_block block;
    REQUIRE_OK(t->ops->allocate(t->self, 1, 1, &block, NULL));
    t->ops->free(t->self, &block);
}

// ---- Blocks of gigabytes, which are touched in a few places only ----

// A block that was cut short overlaps its neighbours, or faults where it is touched.
static void add_huge_block(sequence *calls, uint64_t size, uint64_t alignment) {
    add_request(calls, CALL_ALLOCATE, 1, size, alignment);
    add_request(calls, CALL_ALLOCATE, 2, 4096, alignment);
    add_request(calls, CALL_ALLOCATE, 3, MIB, alignment);
    add_call(calls, CALL_FREE, 1);
}

CASE_WITH(allocator, huge__around_32_bits, "ALLOC-10", .alone = true) {
    static const uint64_t sizes[] = {200 * MIB, 512 * MIB + 1, GIB + 1,       2 * GIB - 1,
                                     2 * GIB,   2 * GIB + 1,   3 * GIB,       4 * GIB - 1,
                                     4 * GIB,   4 * GIB + 1,   4 * GIB + MIB, 5 * GIB};
    needs_huge_blocks();
    sequence calls = {0};
    for (size_t i = 0; i < BERTH_COUNT_OF(sizes); ++i) {
        add_huge_block(&calls, sizes[i], usable_alignment(t, 64));
    }
    run_sequence(t, &calls);
}

CASE_WITH(allocator, huge__every_alignment, "ALLOC-10", .alone = true) {
    needs_huge_blocks();
    sequence calls = {0};
    for (uint64_t alignment = 1; alignment <= usable_alignment(t, 2 * MIB); alignment *= 2) {
        add_huge_block(&calls, 256 * MIB + alignment, alignment);
        add_huge_block(&calls, 4 * GIB + alignment, alignment);
    }
    run_sequence(t, &calls);
}

// Offsets inside the allocator pass 32 bits though no size does.
CASE_WITH(allocator, huge__many_gigabytes_live, "ALLOC-10", .alone = true) {
    needs_huge_blocks();
    if (t->costly && !case_thorough()) {
        case_skip("a device might commit all of it; --thorough runs this case");
    }
    sequence calls = {0};
    add_batch(&calls, 100, 48 * MIB, usable_alignment(t, 64));
    if (run_sequence(t, &calls) == 0) {
        case_skip("its blocks were all refused, or left out to spare the machine");
    }
}

// An allocator that holds much memory may serve ordinary requests by another path.
CASE_WITH(allocator, huge__ordinary_requests_beside_gigabytes, "ALLOC-10", .alone = true) {
    static const uint64_t ballast[] = {300 * MIB, GIB, 3 * GIB};
    enum { SLOTS = 32 };
    needs_huge_blocks();
    sequence calls = {0};
    // A device might commit all of it.
    size_t count = t->costly && !case_thorough() ? 1 : BERTH_COUNT_OF(ballast);
    for (size_t i = 0; i < count; ++i) {
        add_request(&calls, CALL_ALLOCATE, SLOTS + i, ballast[i], usable_alignment(t, 64));
        add_churn(&calls, t, (churn){effort(t, 1000), SLOTS, 256 * KIB, 64 * KIB});
    }
    run_sequence(t, &calls);
}

// The layer below may have a lower limit than was declared, and another answer to it.
CASE_WITH(allocator, huge__the_declared_largest, "ALLOC-10", .alone = true) {
    if (t->info.max_size == 0 || t->info.max_size >= IMPOSSIBLE_SIZE) {
        case_skip("it declares no largest size");
    }
    needs_huge_blocks();
    if (!may_request(t, t->info.max_size, 0)) {
        case_skip("its largest block might take too much of the machine's memory");
    }
    sequence calls = {0};
    add_huge_block(&calls, t->info.max_size - 1, 1);
    add_huge_block(&calls, t->info.max_size, 1);
    run_sequence(t, &calls);
}

static bool system_would_grant(uint64_t size) {
    void *mapping = (size_t)size != size ? MAP_FAILED
                                         : mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapping != MAP_FAILED && munmap(mapping, (size_t)size) == 0;
}

// An allocator may reserve such a block without asking for memory, but then it must be whole.
CASE_WITH(allocator, huge__beyond_physical_memory, "ALLOC-10", .alone = true) {
    needs_huge_blocks();
    sequence calls = {0};
    for (uint64_t size = 64 * GIB; size < IMPOSSIBLE_SIZE; size *= 4) {
        // If the system agreed, the allocator's own tables for the block could fill the memory.
        if (!system_would_grant(size)) {
            add_huge_block(&calls, size + 4096, usable_alignment(t, 64));
        }
    }
    run_sequence(t, &calls);
}

static bool is_granted(const allocator_fixture *t, uint64_t size) {
    berth_block block;
    request asked = {size, usable_alignment(t, 64), false};
    case_doing("%s", describe_request(asked).text);
    bool granted = obtain_block(t, asked, true, &block);
    if (granted) {
        t->ops->free(t->self, &block);
    }
    return granted;
}

// A size that is read as a negative number is refused, and yet a larger one is not.
CASE_WITH(allocator, huge__refused_only_when_exhausted, "ALLOC-10", .alone = true) {
    needs_huge_blocks();
    const uint64_t smallest = 96 * MIB;
    const uint64_t largest =
        berth_min(4 * GIB + 64 * MIB, t->info.max_size ? t->info.max_size : UINT64_MAX);
    if (largest <= smallest) {
        case_skip("its largest size is no more than %" PRIu64 " MiB", smallest / MIB);
    }
    if (!may_request(t, largest, 0)) {
        case_skip("a block of %" PRIu64 " MiB might take too much of the machine's memory",
                  largest / MIB);
    }
    uint64_t refused = 0; // the latest size that was, if none was granted since
    bool any_granted = false;
    // The largest costs the most, and tells something only after a refusal.
    for (uint64_t step = smallest, size = 0; size < largest; step += step / 3) {
        size = berth_min(step, largest);
        if (size == largest && !refused) {
            break;
        }
        if (!is_granted(t, size)) {
            refused = size;
            continue;
        }
        EXPECT(!refused || is_granted(t, refused),
               "%" PRIu64 " bytes were refused twice, and %" PRIu64 " bytes granted in between",
               refused, size);
        refused = 0;
        any_granted = true;
    }
    if (!any_granted) {
        case_skip("it grants no block of %" PRIu64 " MiB or more", smallest / MIB);
    }
}
