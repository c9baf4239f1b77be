// A plugin with two planners that does to its process whatever the variable UNRULY says: a word
// such as `hang`, to do it while loading, or `hang-in-plan`.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "berth/plugin_entry.h"

static bool told_to(const char *deed, const char *when) {
    const char *order = getenv("UNRULY");
    return order && strncmp(order, deed, strlen(deed)) == 0 &&
           strcmp(order + strlen(deed), when) == 0;
}

static _Noreturn void hang(void) {
    (void)signal(SIGTERM, SIG_IGN);
    for (;;) {
        pause();
    }
}

static void misbehave(const char *when) {
    for (int line = 0; told_to("print", when) && line < 20000; ++line) {
        (void)fprintf(line % 2 ? stdout : stderr, "noise \x1b[31m <&> \xff\n");
    }
    if (told_to("exit", when)) {
        exit(EXIT_SUCCESS);
    }
    if (told_to("crash", when)) {
        (void)fputs("last words <&> \x1b[31m \xff\n", stderr);
        (void)raise(SIGKILL);
    }
    if (told_to("hang", when)) {
        hang();
    }
    if (told_to("fork", when) && fork() < 0) {
        abort();
    }
    if (told_to("daemon", when) && fork() == 0) {
        setsid();
        hang();
    }
    for (int fd = 0; told_to("close", when) && fd < 64; ++fd) {
        close(fd);
    }
}

static berth_status plan(void *self, const berth_plan_request *request, berth_plan_result *result,
                         berth_error *error) {
    (void)self;
    (void)error;
    misbehave("-in-plan");
    for (size_t i = 0; i < request->buffer_count; ++i) {
        if (told_to("crash", "-on-large") && request->buffers[i].size >= 1000) {
            (void)raise(SIGKILL);
        }
        result->placements[i].offset = result->arena_sizes[0];
        result->arena_sizes[0] += request->buffers[i].size;
    }
    result->arena_count = 1;
    return BERTH_OK;
}

static uint32_t claim_nothing(void *self) {
    (void)self;
    return 0;
}

static berth_status open_planner(const berth_open_context *context, void **out_self,
                                 berth_error *error) {
    *out_self = NULL;
    const char *device = berth_context_setting(context, "device");
    return device ? berth_error_set(error, BERTH_UNAVAILABLE, "there is no %s", device) : BERTH_OK;
}

berth_status berth_plugin_entry(const berth_plugin_table **out_table, berth_error *error) {
    static const berth_planner_ops first = {
        .struct_size = sizeof first, .name = "first", .capabilities = claim_nothing, .plan = plan};
    static const berth_planner_ops second = {.struct_size = sizeof second,
                                             .name = "second",
                                             .open = open_planner,
                                             .capabilities = claim_nothing,
                                             .plan = plan};
    static const berth_planner_ops *const planners[] = {&first, &second, NULL};
    static berth_plugin_table table = {.struct_size = sizeof table, .name = "unruly"};
    misbehave("");
    if (told_to("decline", "")) {
        return berth_error_set(error, BERTH_UNAVAILABLE, "this host has no accelerator");
    }
    if (told_to("fail", "")) {
        return berth_error_set(error, BERTH_SYSTEM_ERROR, "the driver is broken");
    }
    table.abi = told_to("future", "") ? 99 : BERTH_PLUGIN_ABI;
    table.planners = told_to("empty", "") ? NULL : planners;
    *out_table = &table;
    return BERTH_OK;
}
