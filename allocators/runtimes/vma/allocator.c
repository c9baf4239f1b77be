// `vma`: the Vulkan Memory Allocator, over coherent memory that the host can map. A block is a
// VkDeviceMemory and an offset. VMA counts the mappings of each, so no rule for mapping is
// declared.
#include <vk_mem_alloc.h>

#include "berth/experimental/handles.h"
#include "kit/device.h"
#include "kit/vulkan.h"
#include "runtimes/vma/device.h"

static const char provider[] = "VMA " BERTH_ADAPTED_VERSION;

typedef struct vma_instance {
    berth_host_heap heap;
    const vma_device *device;
    VmaAllocator allocator;
} vma_instance;

// What the cookie of a block and of its regions points to. An empty block has none.
typedef struct vma_block {
    berth_handle handle;
    VmaAllocation allocation;
    uint64_t offset;
} vma_block;

static berth_status check(VkResult result, const char *call, berth_error *error) {
    if (result == VK_SUCCESS) {
        return BERTH_OK;
    }
    bool exhausted = result == VK_ERROR_OUT_OF_HOST_MEMORY ||
                     result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_TOO_MANY_OBJECTS;
    return KIT_FAIL(error, exhausted ? BERTH_OUT_OF_MEMORY : BERTH_SYSTEM_ERROR,
                    "%s returned VkResult %d", call, (int)result);
}

static berth_status open_allocator(const berth_open_context *context, void **out_self,
                                   berth_error *error) {
    const vma_device *device = NULL;
    KIT_TRY(vma_device_get(&device, error));
    const VmaAllocatorCreateInfo request = {.instance = device->instance,
                                            .physicalDevice = device->physical,
                                            .device = device->logical,
                                            .vulkanApiVersion = VK_API_VERSION_1_1};
    VmaAllocator allocator = NULL;
    KIT_TRY(check(vmaCreateAllocator(&request, &allocator), "vmaCreateAllocator", error));
    vma_instance *self = kit_new(context->heap, sizeof *self);
    if (!self) {
        vmaDestroyAllocator(allocator);
        return kit_no_host_memory(error, "a VMA allocator");
    }
    *self = (vma_instance){context->heap, device, allocator};
    *out_self = self;
    return BERTH_OK;
}

static void close_allocator(void *instance) {
    vma_instance *self = instance;
    vmaDestroyAllocator(self->allocator);
    kit_delete(self->heap, self);
}

static void describe(void *instance, berth_allocator_info *info) {
    const VkPhysicalDeviceProperties *device = &((vma_instance *)instance)->device->properties;
    info->max_alignment = KIT_MAX_ALIGNMENT;
    info->capabilities = BERTH_ALLOCATOR_THREADS;
    info->host_access = BERTH_ACCESS_MAP;
    info->device_type = kit_vulkan_device_type(device->deviceType);
    info->device_name = device->deviceName;
    info->provider = provider;
    berth_handles_require(info);
}

static berth_status allocate(void *instance, uint64_t size, uint64_t alignment,
                             berth_block *out_block, berth_error *error) {
    const vma_instance *self = instance;
    KIT_TRY(berth_allocator_check_alignment(alignment, KIT_MAX_ALIGNMENT, error));
    berth_block block = berth_block_from_host(NULL, size, alignment);
    // Vulkan has no empty resource.
    if (size > 0) {
        vma_block *record = kit_new(self->heap, sizeof *record);
        if (!record) {
            return kit_no_host_memory(error, "a block");
        }
        const VkMemoryRequirements needs = {size, alignment, .memoryTypeBits = UINT32_MAX};
        const VmaAllocationCreateInfo wishes = {.requiredFlags =
                                                    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                                    VK_MEMORY_PROPERTY_HOST_COHERENT_BIT};
        VmaAllocationInfo place;
        VkResult result =
            vmaAllocateMemory(self->allocator, &needs, &wishes, &record->allocation, &place);
        if (result != VK_SUCCESS) {
            kit_delete(self->heap, record);
            return check(result, "vmaAllocateMemory", error);
        }
        record->handle.allocation = (uint64_t)place.deviceMemory;
        block.address = record->offset = place.offset;
        block.cookie = record;
    }
    *out_block = block;
    return BERTH_OK;
}

static void free_block(void *instance, const berth_block *block) {
    const vma_instance *self = instance;
    vma_block *record = block->cookie;
    if (record) {
        vmaFreeMemory(self->allocator, record->allocation);
        kit_delete(self->heap, record);
    }
}

static berth_status map(void *instance, const berth_block *block, berth_map_mode mode,
                        void **out_pointer, berth_error *error) {
    (void)mode;
    const vma_instance *self = instance;
    const vma_block *record = block->cookie;
    *out_pointer = NULL;
    if (record) {
        void *start = NULL;
        KIT_TRY(check(vmaMapMemory(self->allocator, record->allocation, &start), "vmaMapMemory",
                      error));
        *out_pointer = (char *)start + (block->address - record->offset);
    }
    return BERTH_OK;
}

static berth_status unmap(void *instance, const berth_block *block, berth_map_mode mode,
                          void *pointer, berth_error *error) {
    (void)mode, (void)pointer, (void)error;
    const vma_instance *self = instance;
    const vma_block *record = block->cookie;
    if (record) {
        vmaUnmapMemory(self->allocator, record->allocation);
    }
    return BERTH_OK;
}

static berth_status write_block(void *instance, const berth_block *block, uint64_t offset,
                                const void *data, uint64_t size, berth_error *error) {
    const vma_instance *self = instance;
    const vma_block *record = block->cookie;
    if (!record) {
        return BERTH_OK;
    }
    offset += block->address - record->offset;
    return check(vmaCopyMemoryToAllocation(self->allocator, data, record->allocation, offset, size),
                 "vmaCopyMemoryToAllocation", error);
}

static berth_status read_block(void *instance, const berth_block *block, uint64_t offset,
                               void *data, uint64_t size, berth_error *error) {
    const vma_instance *self = instance;
    const vma_block *record = block->cookie;
    if (!record) {
        return BERTH_OK;
    }
    offset += block->address - record->offset;
    return check(vmaCopyAllocationToMemory(self->allocator, record->allocation, offset, data, size),
                 "vmaCopyAllocationToMemory", error);
}

berth_status berth_plugin_entry(const berth_plugin_table **out_table, berth_error *error) {
    (void)error;
    static const berth_allocator_ops ops = {
        .struct_size = sizeof ops,
        .name = "vma",
        .open = open_allocator,
        .close = close_allocator,
        .describe = describe,
        .allocate = allocate,
        .free = free_block,
        .map = map,
        .unmap = unmap,
        .write = write_block,
        .read = read_block,
        .extension = kit_offsets_extension,
    };
    static const char *const requirements[] = {"ALLOC-6", "ALLOC-7", "ALLOC-23", NULL};
    static const berth_adapter_note note = {
        .struct_size = sizeof note,
        .component = "vma",
        .supplies = "empty blocks, the refusal of invalid alignments and of those above 2 MiB, and "
                    "one Vulkan device for the process",
        .requirements = requirements,
    };
    static const berth_allocator_ops *const allocators[] = {&ops, NULL};
    static const berth_adapter_note *const notes[] = {&note, NULL};
    static const berth_plugin_table table = {
        .struct_size = sizeof table,
        .abi = BERTH_PLUGIN_ABI,
        .name = "vma",
        .allocators = allocators,
        .adapter_notes = notes,
    };
    *out_table = &table;
    return BERTH_OK;
}
