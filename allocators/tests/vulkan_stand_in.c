// Preloaded between the Vulkan plugin and the loader, it makes a device answer as a discrete GPU
// would: memory that the host cannot map, mappings that are copies until they are flushed or
// invalidated, coarser alignments and few allocations. The real device still does the work.
//
// STAND_IN_DROPS names a function that then does nothing, to show that its loss would be noticed.
// While STAND_IN_CANNOT_FLUSH is set, every flush fails.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#include "berth/base.h"

enum { TYPE_LOCAL, TYPE_COHERENT, TYPE_CACHED, TYPE_COUNT };
enum { ALIGNMENT = 256, MAX_ALLOCATIONS = 4096 };

typedef struct allocation {
    VkDeviceMemory memory; // null in an unused slot
    uint32_t type;
    size_t size;
    char *on_device; // the real mapping
    char *on_host;   // what the plugin sees of TYPE_CACHED
} allocation;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; // guards each `memory`
static allocation allocations[MAX_ALLOCATIONS];

size_t stand_in_open_devices; // for test_vulkan.c

// Declares `real` as the loader's `function`.
#define REAL(function)                                                                             \
    PFN_##function real = NULL;                                                                    \
    void *symbol = dlsym(RTLD_NEXT, #function);                                                    \
    memcpy(&real, &symbol, sizeof symbol)

static void require(bool holds, const char *rule) {
    if (!holds) {
        (void)fprintf(stderr, "the stand-in's rule was broken: %s\n", rule);
        abort();
    }
}

static bool is_dropped(const char *function) {
    const char *dropped = getenv("STAND_IN_DROPS");
    return dropped && strcmp(dropped, function) == 0;
}

// Finds the slot of `memory`, and gives it to `successor`.
static allocation *hand_over(VkDeviceMemory memory, VkDeviceMemory successor) {
    (void)pthread_mutex_lock(&mutex);
    size_t i = 0;
    while (i < MAX_ALLOCATIONS && allocations[i].memory != memory) {
        ++i;
    }
    require(i < MAX_ALLOCATIONS, "maxMemoryAllocationCount");
    allocations[i].memory = successor;
    (void)pthread_mutex_unlock(&mutex);
    return &allocations[i];
}

static allocation *find(VkDeviceMemory memory) {
    return hand_over(memory, memory);
}

static void drop_copy(allocation *mapped) {
    free(mapped->on_host);
    mapped->on_host = NULL;
}

static void copy_ranges(uint32_t count, const VkMappedMemoryRange *ranges, bool to_device) {
    for (const VkMappedMemoryRange *range = ranges; range < ranges + count; ++range) {
        const allocation *mapped = find(range->memory);
        require(range->offset % ALIGNMENT == 0 && range->size % ALIGNMENT == 0,
                "nonCoherentAtomSize");
        if (mapped->on_host) {
            char *on_host = mapped->on_host + range->offset;
            char *on_device = mapped->on_device + range->offset;
            memcpy(to_device ? on_device : on_host, to_device ? on_host : on_device,
                   (size_t)range->size);
        }
    }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
BERTH_API void vkGetPhysicalDeviceProperties(VkPhysicalDevice id,
                                             VkPhysicalDeviceProperties *properties) {
    REAL(vkGetPhysicalDeviceProperties);
    real(id, properties);
    if (properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) {
        (void)snprintf(properties->deviceName, sizeof properties->deviceName, "a stand-in");
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    }
    properties->limits.maxMemoryAllocationCount = MAX_ALLOCATIONS;
    properties->limits.nonCoherentAtomSize = ALIGNMENT;
    properties->limits.minStorageBufferOffsetAlignment = ALIGNMENT;
}

BERTH_API void vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice id,
                                                   VkPhysicalDeviceMemoryProperties *memory) {
    REAL(vkGetPhysicalDeviceMemoryProperties);
    real(id, memory);
    memory->memoryTypeCount = TYPE_COUNT;
    memory->memoryTypes[TYPE_LOCAL] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    memory->memoryTypes[TYPE_COHERENT] = (VkMemoryType){
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
    memory->memoryTypes[TYPE_CACHED] =
        (VkMemoryType){VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0};
}

BERTH_API VkResult vkCreateDevice(VkPhysicalDevice id, const VkDeviceCreateInfo *request,
                                  const VkAllocationCallbacks *callbacks, VkDevice *out_device) {
    REAL(vkCreateDevice);
    VkResult result = real(id, request, callbacks, out_device);
    stand_in_open_devices += result == VK_SUCCESS;
    return result;
}

BERTH_API void vkDestroyDevice(VkDevice device, const VkAllocationCallbacks *callbacks) {
    REAL(vkDestroyDevice);
    --stand_in_open_devices;
    real(device, callbacks);
}

BERTH_API void vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
                                             VkMemoryRequirements *requirements) {
    REAL(vkGetBufferMemoryRequirements);
    real(device, buffer, requirements);
    requirements->memoryTypeBits = (1U << TYPE_COUNT) - 1;
}

BERTH_API VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *request,
                                    const VkAllocationCallbacks *callbacks,
                                    VkDeviceMemory *out_memory) {
    REAL(vkAllocateMemory);
    // Lavapipe has one type, which serves for all.
    VkMemoryAllocateInfo passed = *request;
    passed.memoryTypeIndex = 0;
    VkResult result = real(device, &passed, callbacks, out_memory);
    if (result == VK_SUCCESS) {
        allocation *made = hand_over(VK_NULL_HANDLE, *out_memory);
        made->type = request->memoryTypeIndex;
        made->size = (size_t)request->allocationSize;
    }
    return result;
}

BERTH_API void vkFreeMemory(VkDevice device, VkDeviceMemory memory,
                            const VkAllocationCallbacks *callbacks) {
    REAL(vkFreeMemory);
    drop_copy(find(memory));
    hand_over(memory, VK_NULL_HANDLE);
    if (!is_dropped(__func__)) {
        real(device, memory, callbacks);
    }
}

BERTH_API VkResult vkMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                               VkDeviceSize size, VkMemoryMapFlags flags, void **out_bytes) {
    REAL(vkMapMemory);
    allocation *mapped = find(memory);
    require(mapped->type != TYPE_LOCAL, "device-local memory is not mapped");
    require(offset == 0 && size == VK_WHOLE_SIZE, "only whole mappings are simulated");
    VkResult result = real(device, memory, offset, size, flags, out_bytes);
    if (result == VK_SUCCESS && mapped->type == TYPE_CACHED) {
        mapped->on_device = *out_bytes;
        mapped->on_host = *out_bytes = aligned_alloc(ALIGNMENT, mapped->size);
        require(mapped->on_host != NULL, "the host has room for a copy");
    }
    return result;
}

BERTH_API void vkUnmapMemory(VkDevice device, VkDeviceMemory memory) {
    REAL(vkUnmapMemory);
    drop_copy(find(memory));
    if (!is_dropped(__func__)) {
        real(device, memory);
    }
}

BERTH_API VkResult vkFlushMappedMemoryRanges(VkDevice device, uint32_t count,
                                             const VkMappedMemoryRange *ranges) {
    REAL(vkFlushMappedMemoryRanges);
    if (getenv("STAND_IN_CANNOT_FLUSH")) {
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    copy_ranges(is_dropped(__func__) ? 0 : count, ranges, true);
    return real(device, count, ranges);
}

BERTH_API VkResult vkInvalidateMappedMemoryRanges(VkDevice device, uint32_t count,
                                                  const VkMappedMemoryRange *ranges) {
    REAL(vkInvalidateMappedMemoryRanges);
    copy_ranges(is_dropped(__func__) ? 0 : count, ranges, false);
    return real(device, count, ranges);
}

BERTH_API void vkCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags earlier,
                                    VkPipelineStageFlags later, VkDependencyFlags flags,
                                    uint32_t count, const VkMemoryBarrier *barriers,
                                    uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
                                    uint32_t image_count, const VkImageMemoryBarrier *images) {
    REAL(vkCmdPipelineBarrier);
    if (!is_dropped(__func__)) {
        real(commands, earlier, later, flags, count, barriers, buffer_count, buffers, image_count,
             images);
    }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
