// A plugin to measure: one allocator and one planner, both sound unless the plugin's file name
// holds one of the words below. So one build gives every version that a test or the gate's own
// measurement needs, by copying.
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "berth/planner.h"
#include "berth/plugin_entry.h"

static struct {
    bool slow;       // takes a tenth longer
    bool busy;       // executes many more instructions
    bool sleepy;     // waits without using the CPU
    bool wasteful;   // plans one byte more
    bool clashing;   // plans every buffer at offset 0
    bool misaligned; // ignores alignments above 64
    bool crashing;
    bool hanging;
    bool chatty;
} is;

static double cpu_seconds(void) {
    struct timespec now = {0, 0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Makes the thread take a tenth longer over what it has done since `start`. Time that is spent
// beyond what was owed counts towards the next call. Every version reads the clock alike.
static void pace(double start) {
    static _Thread_local double owed;
    double now = cpu_seconds();
    owed += is.slow ? (now - start) / 10 : 0;
    double last = now;
    while (last - now < owed) {
        last = cpu_seconds();
    }
    owed -= last - now;
}

// An allocator is paced over each stretch in which the thread has blocks.
static _Thread_local long live_count;
static _Thread_local double stretch_start;

static void misbehave(void) {
    for (volatile int i = 0; is.busy && i < 2000; i++) {
    }
    if (is.sleepy) {
        nanosleep(&(struct timespec){0, 100 * 1000}, NULL);
    }
    if (is.chatty) {
        puts("a plugin that talks at every call, and would soon fill any pipe");
    }
    if (is.crashing) {
        fputs("last words\n", stderr);
        raise(SIGKILL);
    }
    while (is.hanging) {
        pause();
    }
}

static void describe(void *self, berth_allocator_info *info) {
    (void)self;
    info->max_alignment = 4096;
    info->capabilities = BERTH_ALLOCATOR_THREADS;
}

static berth_status allocate(void *self, uint64_t size, uint64_t alignment, berth_block *out_block,
                             berth_error *error) {
    (void)self;
    stretch_start = live_count == 0 ? cpu_seconds() : stretch_start;
    misbehave();
    berth_status status = berth_allocator_check_request(size, alignment, 4096, error);
    if (status != BERTH_OK) {
        return status;
    }
    size_t granted = alignment < 64 || is.misaligned ? 64 : alignment;
    void *pointer = NULL;
    if (posix_memalign(&pointer, granted, size ? size : 1) != 0) {
        return berth_error_set(error, BERTH_OUT_OF_MEMORY, "the C library has no more");
    }
    live_count++;
    *out_block = berth_block_from_host(pointer, size, alignment);
    return BERTH_OK;
}

static void release(void *self, const berth_block *block) {
    (void)self;
    free(block->host);
    if (--live_count == 0) {
        pace(stretch_start);
    }
}

static berth_status open_planner(const berth_open_context *context, void **out_self,
                                 berth_error *error) {
    (void)context;
    berth_planner *inner = NULL;
    berth_status status = berth_planner_open_by_name("best-fit", &inner, error);
    *out_self = inner;
    return status;
}

static void close_planner(void *self) {
    berth_planner_release(self);
}

static uint32_t capabilities(void *self) {
    return berth_planner_capabilities(self);
}

static berth_status plan(void *self, const berth_plan_request *request, berth_plan_result *result,
                         berth_error *error) {
    double start = cpu_seconds();
    misbehave();
    berth_planner_instance inner = berth_planner_unwrap(self);
    berth_status status = inner.ops->plan(inner.self, request, result, error);
    result->arena_sizes[0] += is.wasteful;
    for (size_t i = 0; is.clashing && i < request->buffer_count; i++) {
        result->placements[i].offset = 0;
    }
    pace(start);
    return status;
}

static const berth_allocator_ops allocator = {.struct_size = sizeof allocator,
                                              .name = "subject",
                                              .describe = describe,
                                              .allocate = allocate,
                                              .free = release};

static const berth_planner_ops planner = {.struct_size = sizeof planner,
                                          .name = "subject",
                                          .open = open_planner,
                                          .close = close_planner,
                                          .capabilities = capabilities,
                                          .plan = plan};

berth_status berth_plugin_entry(const berth_plugin_table **out_table, berth_error *error) {
    static const berth_allocator_ops *const allocators[] = {&allocator, NULL};
    static const berth_planner_ops *const planners[] = {&planner, NULL};
    static berth_plugin_table table = {
        .struct_size = sizeof table, .abi = BERTH_PLUGIN_ABI, .name = "subject"};
    Dl_info file;
    if (!dladdr(&table, &file) || !strrchr(file.dli_fname, '/')) {
        return berth_error_set(error, BERTH_SYSTEM_ERROR, "the plugin cannot find its own name");
    }
    const char *name = strrchr(file.dli_fname, '/');
    is.slow = strstr(name, "slow");
    is.busy = strstr(name, "busy");
    is.sleepy = strstr(name, "sleepy");
    is.wasteful = strstr(name, "wasteful");
    is.clashing = strstr(name, "clashing");
    is.misaligned = strstr(name, "misaligned");
    is.crashing = strstr(name, "crashing");
    is.hanging = strstr(name, "hanging");
    is.chatty = strstr(name, "chatty");
    table.allocators = strstr(name, "planner") ? NULL : allocators;
    table.planners = strstr(name, "allocator") ? NULL : planners;
    *out_table = &table;
    return BERTH_OK;
}
