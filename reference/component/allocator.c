#include "component/allocator.h"

#include "core/fail.h"
#include "core/sized.h"

berth_status berth_allocator_open(const berth_allocator_ops *ops, const berth_open_options *options,
                                  berth_allocator **out_allocator, berth_error *error) {
    berth_allocator_ops checked;
    BERTH_TRY(berth_allocator_table_read(ops, &checked, error));
    void *object = NULL;
    BERTH_TRY(berth_component_open(sizeof(berth_allocator), &checked, options, &object, error));

    berth_allocator *allocator = object;
    allocator->ops = checked;
    allocator->ops.name = allocator->component.name;
    allocator->info.struct_size = sizeof allocator->info;
    allocator->info.source = BERTH_SOURCE_MALLOC;
    checked.describe(allocator->component.self, &allocator->info);
    berth_status status = berth_allocator_info_check(&checked, &allocator->info, error);
    if (status != BERTH_OK) {
        berth_allocator_release(allocator);
        return status;
    }
    allocator->component.serialized = !(allocator->info.capabilities & BERTH_ALLOCATOR_THREADS);
    *out_allocator = allocator;
    return BERTH_OK;
}

berth_allocator *berth_allocator_retain(berth_allocator *allocator) {
    berth_counted_retain(allocator);
    return allocator;
}

void berth_allocator_release(berth_allocator *allocator) {
    berth_counted_release(allocator);
}

const char *berth_allocator_name(const berth_allocator *allocator) {
    return allocator->component.name;
}

const berth_allocator_info *berth_allocator_describe(const berth_allocator *allocator) {
    return &allocator->info;
}

berth_allocator_instance berth_allocator_unwrap(const berth_allocator *allocator) {
    return (berth_allocator_instance){&allocator->ops, allocator->component.self};
}

berth_status berth_allocator_wait(berth_allocator *allocator, berth_error *error) {
    berth_call call;
    void *self = berth_call_begin(&call, &allocator->component);
    return berth_call_end(&call, allocator->ops.wait(self, &call.error), error);
}

berth_status berth_allocator_read_statistics(berth_allocator *allocator,
                                             berth_allocator_statistics *out_statistics,
                                             berth_error *error) {
    berth_allocator_statistics statistics = {.struct_size = sizeof statistics};
    berth_call call;
    void *self = berth_call_begin(&call, &allocator->component);
    BERTH_TRY(
        berth_call_end(&call, allocator->ops.statistics(self, &statistics, &call.error), error));
    return berth_sized_write(out_statistics, &statistics, sizeof statistics, "the statistics",
                             error);
}

void berth_allocator_trim(berth_allocator *allocator) {
    berth_component_lock(&allocator->component);
    allocator->ops.trim(allocator->component.self);
    berth_component_unlock(&allocator->component);
}
