// An open Vulkan device. A buffer means something only to the VkDevice that made it, so all the
// allocators and backends with the same settings share one. Every call is thread-safe.
#ifndef BERTH_ALLOCATORS_DEVICES_VULKAN_DEVICE_H
#define BERTH_ALLOCATORS_DEVICES_VULKAN_DEVICE_H

#include "devices/vulkan/layers.h"
#include "devices/vulkan/transfers.h"

typedef struct vulkan_device {
    struct vulkan_device *next; // among the open devices
    size_t references;

    vulkan_choice choice;
    bool strict;
    char provider[320];

    VkDevice handle;
    vulkan_store store;
    vulkan_queues queues;
    vulkan_transfers transfers;
    vulkan_layers layers;
} vulkan_device;

// Opens the device that is the context's `user_data`, if that is an open one. Otherwise it goes by
// the settings `device` (or else BERTH_VULKAN_DEVICE), `validate` and `rules`.
berth_status vulkan_device_open(const berth_open_context *context, vulkan_device **out_device,
                                berth_error *error);
void vulkan_device_release(vulkan_device *device);

#endif
