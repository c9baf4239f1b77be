# The bundled plugins. Each sees Berth's public headers and the inline helpers in common/.

function(berth_add_allocator_plugin name)
    list(TRANSFORM ARGN PREPEND ${name}/ OUTPUT_VARIABLE sources)
    berth_add_bundled_plugin(${name} ${sources})
    target_include_directories(berth_plugin_${name} PRIVATE .)
    target_link_libraries(berth_plugin_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_property(DIRECTORY APPEND PROPERTY berth_plugins berth_plugin_${name})
endfunction()

berth_add_allocator_plugin(malloc malloc.c)
berth_add_allocator_plugin(pool cache.c pool.c supply.c)
berth_add_allocator_plugin(cpu cpu.c)
berth_add_allocator_plugin(sim-device backend.c device.c memory.c)
# These two find their libraries when they are opened, so they build anywhere.
berth_add_allocator_plugin(jemalloc jemalloc.c)
berth_add_allocator_plugin(mimalloc mimalloc.c)

include(CheckIncludeFiles)
check_include_files("linux/dma-buf.h;linux/dma-heap.h;linux/udmabuf.h" BERTH_HAVE_DMABUF_HEADERS)
if(BERTH_HAVE_DMABUF_HEADERS)
    berth_add_allocator_plugin(dmabuf backend.c memory.c)
else()
    berth_leave_out("dmabuf" "the headers of Linux 5.6 or later were not found (linux-libc-dev)")
endif()

berth_find_dependency(OPENCL CL/cl.h OpenCL)
if(BERTH_HAVE_OPENCL)
    berth_add_allocator_plugin(opencl backend.c device.c layers.c plugin.c selection.c svm.c)
    target_link_libraries(berth_plugin_opencl PRIVATE berth_dependency::OPENCL)
    # A driver's threads outlive its contexts, so the ICD loader must stay.
    target_link_options(berth_plugin_opencl PRIVATE LINKER:-z,nodelete)
else()
    berth_leave_out("the OpenCL allocators and backend"
        "the ICD loader was not found (ocl-icd-opencl-dev)")
endif()

add_subdirectory(onnxruntime)
add_subdirectory(tests)
