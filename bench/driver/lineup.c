#include "driver/lineup.h"

#include <stdlib.h>

#include "cli/arrays.h"
#include "core/arithmetic.h"
#include "core/fail.h"
#include "driver/jobs.h"
#include "driver/worker.h"
#include "os/static_tls.h"
#include "targets/scratch.h"

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void lineup_add_settings(const lineup *team, text_list *arguments) {
    if (team->device) {
        text_list_add_format(arguments, "--device=%s", team->device);
    }
    for (size_t i = 0; team->settings && i < team->settings->count; i++) {
        text_list_add_format(arguments, "--setting=%s", team->settings->items[i]);
    }
}

static berth_status query(const lineup *team, const char *first, const char *second,
                          const char *third, json_t **out_reply, berth_error *error) {
    text_list arguments = {0};
    lineup_add_settings(team, &arguments);
    text_list_add(&arguments, first);
    if (third) {
        text_list_add(&arguments, second);
        text_list_add(&arguments, third);
    }
    berth_status status = BERTH_OK;
    do {
        status = worker_query(team->program, &arguments, team->timeout_seconds, out_reply, error);
    } while (status != BERTH_OK && os_grow_static_tls(error->message));
    text_list_clear(&arguments);
    return status;
}

// Fails only if the allocator is not on this host.
static berth_status describe(lineup *team, component *allocator, berth_error *error) {
    json_t *reply = NULL;
    berth_status status = query(team, "describe", "--allocator", allocator->target, &reply, error);
    allocator->opening_seconds = json_number_value(json_object_get(reply, "opening_seconds"));
    if (status != BERTH_OK) {
        return status == BERTH_UNAVAILABLE ? status : BERTH_OK;
    }
    allocator->threads = json_is_true(json_object_get(reply, "threads"));
    allocator->queues = json_is_true(json_object_get(reply, "queues"));
    allocator->frees_on_queues = json_is_true(json_object_get(reply, "frees_on_queues"));
    allocator->host_access =
        (berth_host_access)json_integer_value(json_object_get(reply, "host_access"));
    allocator->on_device = allocator->host_access != BERTH_ACCESS_DIRECT ||
                           strcmp(text_of(reply, "device_type"), "cpu") != 0 ||
                           json_is_false(json_object_get(reply, "host_memory"));
    if (allocator->api) {
        (void)snprintf(allocator->device_label, sizeof allocator->device_label, "%s-%s",
                       allocator->api, text_of(reply, "device_type"));
    }
    json_decref(reply);
    return BERTH_OK;
}

static char *unique_label(const lineup *team, target_kind kind, const char *wanted) {
    text_list taken = {0};
    if (kind == TARGET_ALLOCATOR) {
        text_list_add(&taken, ARENA_LABEL);
    }
    for (size_t i = 0; i < team->count; i++) {
        if (team->items[i].kind == kind) {
            text_list_add(&taken, team->items[i].label);
        }
    }
    char *label = row_name_part(wanted, &taken);
    text_list_clear(&taken);
    return label;
}

static berth_status add_component(lineup *team, component added, json_t *listed,
                                  berth_error *error) {
    const char *target_text = text_of(listed, "target");
    for (size_t i = 0; i < team->count; i++) {
        if (!added.heap && team->items[i].kind == added.kind &&
            strcmp(team->items[i].target, target_text) == 0) {
            team->items[i].chosen = added.chosen;
            return BERTH_OK;
        }
    }
    added.target = text_copy(target_text);
    berth_status status = added.kind == TARGET_ALLOCATOR ? describe(team, &added, error) : BERTH_OK;
    if (status != BERTH_OK && !added.chosen) {
        free(added.target);
        return status;
    }
    added.label =
        unique_label(team, added.kind, added.heap ? added.heap->name : text_of(listed, "label"));
    added.listed = json_incref(listed);
    APPEND(team, added);
    return status;
}

// Adds the components of the `kinds`, like `model`. It fails unless there is at least one.
static berth_status add_listed(lineup *team, const char *target_text, unsigned kinds,
                               component model, berth_error *error) {
    json_t *reply = NULL;
    BERTH_TRY(query(team, "list", "--", target_text, &reply, error));
    berth_status status =
        BERTH_FAIL(error, BERTH_NOT_FOUND, "it has no allocator, planner or backend");
    const json_t *components = json_object_get(reply, "components");
    for (size_t i = 0; i < json_array_size(components); i++) {
        json_t *listed = json_array_get(components, i);
        for (unsigned kind = TARGET_ALLOCATOR; kind <= TARGET_BACKEND; kind <<= 1) {
            model.kind = (target_kind)kind;
            if ((kinds & kind) &&
                strcmp(text_of(listed, "kind"), target_kind_name(model.kind)) == 0) {
                berth_status added = add_component(team, model, listed, error);
                status = status == BERTH_OK ? status : added;
            }
        }
    }
    json_decref(reply);
    return status;
}

// The others of each are tried only if its first allocator is on this host.
static const struct {
    const char *name;
    const char *allocators[4];
} apis[] = {
    {"opencl", {"opencl-svm", "pool+opencl-svm"}},
    {"vulkan", {"vulkan", "pool+vulkan", "pool+vulkan-local"}},
};

static berth_status add_devices(lineup *team, berth_error *error) {
    for (size_t i = 0; i < BERTH_COUNT_OF(apis); i++) {
        component model = {.api = apis[i].name};
        const char *const *name = apis[i].allocators;
        if (add_listed(team, *name, TARGET_ALLOCATOR, model, error) != BERTH_OK) {
            program_warn("%s is left out: %s", *name, error->message);
            continue;
        }
        team->first_api = team->first_api ? team->first_api : model.api;
        while (*++name) {
            berth_error ignored;
            add_listed(team, *name, TARGET_ALLOCATOR, model, &ignored);
        }
    }
    // The host is a CPU, with or without a driver.
    if (!team->first_api && team->device && strcmp(team->device, "cpu") != 0) {
        return BERTH_FAIL(error, BERTH_UNAVAILABLE,
                          "--device %s: neither OpenCL nor Vulkan has such a device", team->device);
    }
    return BERTH_OK;
}

berth_status lineup_add_bundled(lineup *team, bool with_devices, berth_error *error) {
    static const char *const allocators[] = {"malloc", "jemalloc", "mimalloc", "pool"};
    team->has_bundled = true;
    berth_status status = add_listed(team, NULL, TARGET_PLANNER, (component){0}, error);
    if (status != BERTH_OK) {
        return BERTH_FAIL(error, status, "%s: %s", team->program, error->message);
    }
    for (size_t i = 0; i < BERTH_COUNT_OF(allocators); i++) {
        if (add_listed(team, allocators[i], TARGET_ALLOCATOR, (component){0}, error) != BERTH_OK) {
            program_warn("%s is left out: %s", allocators[i], error->message);
        }
    }
    return with_devices ? add_devices(team, error) : BERTH_OK;
}

component *lineup_add_copy(lineup *team, size_t index, const char *label) {
    component copy = team->items[index];
    copy.target = text_copy(copy.target);
    copy.label = unique_label(team, copy.kind, label);
    copy.listed = json_incref(copy.listed);
    copy.settings = (text_list){0};
    text_list_add_all(&copy.settings, &team->items[index].settings);
    APPEND(team, copy);
    return &team->items[team->count - 1];
}

// Its index, or the count of components if this host lacks it.
static size_t find_or_add_heap(lineup *team, const os_heap *heap) {
    size_t count = team->count;
    for (size_t i = 0; i < count; i++) {
        if (team->items[i].kind == TARGET_ALLOCATOR &&
            strcmp(team->items[i].target, heap->name) == 0) {
            team->items[i].heap = heap;
            return i;
        }
    }
    // The others have bundled plugins, which have been left out with a warning already.
    if (strcmp(heap->library, "tcmalloc") == 0) {
        char *target_text = text_format("lib:%s:tc_", os_heap_files(heap)[0]);
        berth_error error;
        if (add_listed(team, target_text, TARGET_ALLOCATOR, (component){.heap = heap}, &error) !=
            BERTH_OK) {
            program_warn("tcmalloc is left out: %s", error.message);
        }
        free(target_text);
    }
    return count;
}

void lineup_add_rivals(lineup *team) {
    size_t plain = 0;
    bool present = false;
    for (const os_heap *heap = os_heaps(); heap->name; heap++) {
        if (heap->aim == OS_HEAP_AS_IT_COMES) {
            plain = find_or_add_heap(team, heap);
            present = plain < team->count;
        } else if (present && heap->aim != OS_HEAP_LEAN) {
            component *tuned = lineup_add_copy(team, plain, heap->name);
            tuned->heap = heap;
            tuned->chosen = NULL;
        }
    }
}

bool component_is_rival(const component *part) {
    return part->heap &&
           (part->heap->aim != OS_HEAP_AS_IT_COMES || strcmp(part->target, part->heap->name) != 0);
}

// Workers are killed, and so cannot remove the files of a planner that is a command. They are made
// to keep them in this process's own scratch folder, which resolving such a target creates.
static berth_status adopt_scratch_files(const char *target_text, berth_error *error) {
    target_list list = {0};
    berth_status status = targets_resolve(target_text, &list, error);
    targets_clear(&list);
    BERTH_TRY(status);
    const char *folder = NULL;
    BERTH_TRY(scratch_folder(&folder, error));
    return setenv("TMPDIR", folder, 1) == 0 ? BERTH_OK : berth_heap_exhausted(error, "a setting");
}

berth_status lineup_add_target(lineup *team, const char *target_text, berth_error *error) {
    if (text_starts_with(target_text, "exec:")) {
        BERTH_TRY(adopt_scratch_files(target_text, error));
    }
    unsigned kinds = TARGET_ALLOCATOR | TARGET_PLANNER | TARGET_BACKEND;
    berth_status status =
        add_listed(team, target_text, kinds, (component){.chosen = target_text}, error);
    if (status != BERTH_OK && !strstr(error->message, target_text)) {
        return BERTH_FAIL(error, status, "%s: %s", target_text, error->message);
    }
    return status;
}

void lineup_clear(lineup *team) {
    for (size_t i = 0; i < team->count; i++) {
        free(team->items[i].target);
        free(team->items[i].label);
        json_decref(team->items[i].listed);
        text_list_clear(&team->items[i].settings);
    }
    berth_heap_free(team->items);
    *team = (lineup){0};
}
