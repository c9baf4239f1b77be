#include "devices/vulkan/selection.h"

#include <strings.h>

#include "kit/device.h"
#include "kit/vulkan.h"

enum { MAX_DEVICES = 32, MAX_QUEUE_FAMILIES = 16 };

static void read_driver_and_limit(vulkan_description *device) {
    VkPhysicalDeviceVulkan13Properties of_1_3 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES,
        .maxBufferSize = UINT64_MAX};
    VkPhysicalDeviceVulkan12Properties of_1_2 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
        .pNext = device->properties.apiVersion >= VK_API_VERSION_1_3 ? &of_1_3 : NULL};
    VkPhysicalDeviceVulkan11Properties of_1_1 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &of_1_2};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &of_1_1};
    vkGetPhysicalDeviceProperties2(device->id, &all);
    (void)snprintf(device->driver, sizeof device->driver, "%s %s", of_1_2.driverName,
                   of_1_2.driverInfo);
    device->is_lavapipe = of_1_2.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
    device->max_size = of_1_1.maxMemoryAllocationSize < of_1_3.maxBufferSize
                           ? of_1_1.maxMemoryAllocationSize
                           : of_1_3.maxBufferSize;
}

static void find_queue_family(vulkan_description *device) {
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(device->id, &count, families);
    for (uint32_t i = 0; i < count && device->queue_count == 0; ++i) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            device->queue_family = i;
            device->queue_count = families[i].queueCount;
        }
    }
}

// These are the features that device.c turns on.
static const char *missing_feature(VkPhysicalDevice id) {
    VkPhysicalDeviceVulkan12Features of_1_2 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &of_1_2};
    vkGetPhysicalDeviceFeatures2(id, &all);
    if (!of_1_2.timelineSemaphore) {
        return "timelineSemaphore";
    }
    if (!of_1_2.storageBuffer8BitAccess) {
        return "storageBuffer8BitAccess";
    }
    return all.features.shaderInt64 ? NULL : "shaderInt64";
}

static vulkan_description describe_device(VkPhysicalDevice id) {
    vulkan_description device = {.id = id, .driver = "an unknown driver", .lacks = "Vulkan 1.2"};
    vkGetPhysicalDeviceProperties(id, &device.properties);
    device.type = kit_vulkan_device_type(device.properties.deviceType);
    if (device.properties.apiVersion >= VK_API_VERSION_1_2) {
        read_driver_and_limit(&device);
        find_queue_family(&device);
        device.lacks = device.queue_count == 0 ? "a compute queue" : missing_feature(id);
    }
    return device;
}

// 0 for a device that is not meant; otherwise the higher, the better.
static int preference(const vulkan_description *device, const char *wanted) {
    const char *name = device->properties.deviceName;
    if (!wanted) {
        return device->type == BERTH_DEVICE_CPU ? 2 : 1;
    }
    if (strcasecmp(wanted, "cpu") == 0) {
        return device->type == BERTH_DEVICE_CPU;
    }
    if (strcasecmp(wanted, "gpu") == 0) {
        bool discrete = device->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
        return discrete ? 2 : device->type == BERTH_DEVICE_GPU;
    }
    if (strcasecmp(wanted, name) == 0) {
        return 2;
    }
    return strcasestr(name, wanted) || strcasestr(device->driver, wanted) ||
           (device->is_lavapipe && strcasecmp(wanted, "lavapipe") == 0);
}

static void add_to_list(const vulkan_description *device, char list[VULKAN_DEVICE_LIST_SIZE]) {
    size_t length = strlen(list);
    (void)snprintf(list + length, VULKAN_DEVICE_LIST_SIZE - length, "%s%s (%s, %s%s%s)",
                   length ? "; " : "", device->properties.deviceName,
                   kit_device_type_name(device->type), device->driver,
                   device->lacks ? ", unusable without " : "", device->lacks ? device->lacks : "");
}

berth_status vulkan_select_device(VkInstance instance, const char *wanted,
                                  vulkan_choice *out_choice, berth_error *error) {
    VkPhysicalDevice ids[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    // The loader answers with an error when none of its drivers finds a device.
    if (vkEnumeratePhysicalDevices(instance, &count, ids) < VK_SUCCESS) {
        count = 0;
    }
    *out_choice = (vulkan_choice){0};
    int best_score = 0;
    for (uint32_t i = 0; i < count; ++i) {
        vulkan_description device = describe_device(ids[i]);
        int score = device.lacks ? 0 : preference(&device, wanted);
        if (score <= best_score) {
            add_to_list(&device, out_choice->others);
            continue;
        }
        if (best_score > 0) {
            add_to_list(&out_choice->chosen, out_choice->others);
        }
        best_score = score;
        out_choice->chosen = device;
    }
    if (best_score == 0) {
        return KIT_FAIL(error, BERTH_UNAVAILABLE, "there is no Vulkan device%s%s%s; %s%s",
                        wanted ? " \"" : "", wanted ? wanted : "", wanted ? "\"" : "",
                        count ? "the devices are: "
                              : "no driver offers one (try mesa-vulkan-drivers)",
                        out_choice->others);
    }
    return BERTH_OK;
}
