// What plugins over Vulkan have in common.
#ifndef BERTH_ALLOCATORS_KIT_VULKAN_H
#define BERTH_ALLOCATORS_KIT_VULKAN_H

#include <vulkan/vulkan.h>

#include "kit/kit.h"

static inline berth_device_type kit_vulkan_device_type(VkPhysicalDeviceType type) {
    if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) {
        return BERTH_DEVICE_CPU;
    }
    return type == VK_PHYSICAL_DEVICE_TYPE_OTHER ? BERTH_DEVICE_ACCELERATOR : BERTH_DEVICE_GPU;
}

#endif
