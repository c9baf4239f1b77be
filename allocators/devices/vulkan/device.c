#include "devices/vulkan/device.h"

#include <stdlib.h>

#include "kit/device.h"

// Guards the instances, the list, and each device's `references`.
static pthread_mutex_t open_devices_mutex = PTHREAD_MUTEX_INITIALIZER;
static vulkan_device *open_devices;

static berth_status create_handle(const vulkan_description *description, VkDevice *out_handle,
                                  berth_error *error) {
    static const float equal_priorities[VULKAN_QUEUE_COUNT];
    VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = description->queue_family,
                                      .queueCount = vulkan_queues_needed(description),
                                      .pQueuePriorities = equal_priorities};
    VkPhysicalDeviceVulkan12Features of_1_2 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .storageBuffer8BitAccess = VK_TRUE,
        .timelineSemaphore = VK_TRUE};
    VkPhysicalDeviceFeatures of_1_0 = {.shaderInt64 = VK_TRUE};
    VkDeviceCreateInfo request = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &of_1_2,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queues,
                                  .pEnabledFeatures = &of_1_0};
    VULKAN_TRY(error, vkCreateDevice, description->id, &request, NULL, out_handle);
    return BERTH_OK;
}

static void destroy_device(vulkan_device *device) {
    (void)vkDeviceWaitIdle(device->handle);
    vulkan_queues_stop(&device->queues);
    vulkan_layers_stop(&device->layers);
    vulkan_transfers_stop(&device->transfers);
    vulkan_store_stop(&device->store);
    vkDestroyDevice(device->handle, NULL);
    free(device);
}

// Every part is started, whichever fails, so that every part can be stopped.
static berth_status start_parts(vulkan_device *device, berth_error *error) {
    const vulkan_description *description = &device->choice.chosen;
    vulkan_transfers_start(&device->transfers, &device->store, &device->queues);
    vulkan_layers_start(&device->layers, &device->store, &device->queues, description);
    berth_status of_store =
        vulkan_store_start(&device->store, device->handle, description, device->strict, error);
    KIT_TRY(vulkan_queues_start(&device->queues, device->handle, description, error));
    return of_store;
}

static berth_status create_device(const vulkan_choice *choice, bool validated, bool strict,
                                  vulkan_device **out_device, berth_error *error) {
    // Not on the opener's heap, which is good only until that instance closes.
    vulkan_device *device = calloc(1, sizeof *device);
    if (!device) {
        return kit_no_host_memory(error, "a Vulkan device");
    }
    device->choice = *choice;
    device->strict = strict;
    (void)snprintf(device->provider, sizeof device->provider, "Vulkan on %s%s%s",
                   choice->chosen.driver, validated ? ", validated" : "",
                   strict ? ", strict rules" : "");
    berth_status status = create_handle(&choice->chosen, &device->handle, error);
    if (status != BERTH_OK) {
        free(device);
        return status;
    }
    status = start_parts(device, error);
    if (status != BERTH_OK) {
        destroy_device(device);
        return status;
    }
    device->next = open_devices;
    open_devices = device;
    *out_device = device;
    return BERTH_OK;
}

// A misspelt value must not pass for a run with the checks on.
static berth_status read_switch(const berth_open_context *context, const char *key,
                                const char *usual, const char *other, bool *out_is_other,
                                berth_error *error) {
    const char *value = berth_context_setting(context, key);
    *out_is_other = value && strcmp(value, other) == 0;
    if (value && !*out_is_other && strcmp(value, usual) != 0) {
        return KIT_FAIL(error, BERTH_UNAVAILABLE, "vulkan's setting %s is %s or %s, not \"%s\"",
                        key, usual, other, value);
    }
    return BERTH_OK;
}

static berth_status find_or_create(const berth_open_context *context, vulkan_device **out_device,
                                   berth_error *error) {
    for (vulkan_device *device = open_devices; device; device = device->next) {
        if (device == context->user_data) {
            *out_device = device;
            return BERTH_OK;
        }
    }
    bool validated = false;
    bool strict = false;
    KIT_TRY(read_switch(context, "validate", "off", "on", &validated, error));
    KIT_TRY(read_switch(context, "rules", "device", "strict", &strict, error));
    VkInstance instance = VK_NULL_HANDLE;
    KIT_TRY(vulkan_instance(validated, &instance, error));
    vulkan_choice choice;
    KIT_TRY(vulkan_select_device(instance, kit_wanted_device(context, "BERTH_VULKAN_DEVICE"),
                                 &choice, error));
    // Each instance has its own ids, so a validated device is never taken for a plain one.
    for (vulkan_device *device = open_devices; device; device = device->next) {
        if (device->choice.chosen.id == choice.chosen.id && device->strict == strict) {
            *out_device = device;
            return BERTH_OK;
        }
    }
    return create_device(&choice, validated, strict, out_device, error);
}

berth_status vulkan_device_open(const berth_open_context *context, vulkan_device **out_device,
                                berth_error *error) {
    (void)pthread_mutex_lock(&open_devices_mutex);
    berth_status status = find_or_create(context, out_device, error);
    if (status == BERTH_OK) {
        ++(*out_device)->references;
    }
    (void)pthread_mutex_unlock(&open_devices_mutex);
    return status;
}

void vulkan_device_release(vulkan_device *device) {
    (void)pthread_mutex_lock(&open_devices_mutex);
    if (--device->references == 0) {
        vulkan_device **link = &open_devices;
        while (*link != device) {
            link = &(*link)->next;
        }
        *link = device->next;
        destroy_device(device);
    }
    (void)pthread_mutex_unlock(&open_devices_mutex);
}
