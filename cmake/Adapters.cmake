# How an adapter to another project's runtime is found, built and tested. docs/runtimes.md has the
# layout of its folder.

# Sets `out` to the version of `package` that pip or micromamba put in one of the prefixes, or to "".
function(berth_installed_version out package)
    set(${out} "" PARENT_SCOPE)
    string(REPLACE "-" "_" wheel "${package}")
    foreach(prefix IN LISTS ARGN)
        file(GLOB records "${prefix}/${wheel}-[0-9]*.dist-info"
            "${prefix}/conda-meta/${package}-[0-9]*.json")
        if(records MATCHES "(${wheel}|${package})-([0-9][^-/]*)(\\.dist-info|-[^/]*\\.json)$")
            set(${out} "${CMAKE_MATCH_2}" PARENT_SCOPE)
            return()
        endif()
    endforeach()
endfunction()

# Sets `out` to the folder of each header, or the path of each library, and `out_missing` to those
# that were not found. Nothing is cached, so that a changed prefix takes effect.
function(berth_find_adapted kind out out_missing)
    cmake_parse_arguments(search "" "" "NAMES;PREFIXES;FOLDERS;OPTIONS" ${ARGN})
    set(paths "")
    set(missing "")
    foreach(name IN LISTS search_NAMES)
        set(path path-NOTFOUND)
        cmake_language(CALL find_${kind} path NAMES ${name} HINTS ${search_PREFIXES}
            PATH_SUFFIXES ${search_FOLDERS} NO_CACHE ${search_OPTIONS})
        if(path)
            list(APPEND paths "${path}")
        else()
            list(APPEND missing ${name})
        endif()
    endforeach()
    set(${out} "${paths}" PARENT_SCOPE)
    set(${out_missing} "${missing}" PARENT_SCOPE)
endfunction()

# berth_add_adapter(NAME [SOURCES file...] [HEADERS header...] [LIBRARIES library...]
#                   [FOLDERS folder...] [PACKAGE name] [ONLY_VERSION version] [HEADER_HAS text])
#
# Builds third-party/NAME.so from the sources, and a program from each file in reproducers/, if the
# runtime's headers and libraries are found. Otherwise the sources are only made known to the linter.
#
#   LIBRARIES     names, such as umf, or file names, such as _runtime.so
#   FOLDERS       where else than include/ and lib/ they lie under a prefix
#   PACKAGE       whose installed version becomes the string BERTH_ADAPTED_VERSION
#   ONLY_VERSION  refuses any other version of PACKAGE: for an adapter that declares what it calls
#   HEADER_HAS    refuses a release whose first header lacks this text, as too old
#
# The target berth_adapted_NAME always exists, and holds what the adapter, the reproducers and any
# other test need in order to use the runtime. berth_plugin_NAME exists if the adapter is built.
function(berth_add_adapter name)
    cmake_parse_arguments(adapter "" "PACKAGE;ONLY_VERSION;HEADER_HAS"
        "SOURCES;HEADERS;LIBRARIES;FOLDERS" ${ARGN})
    set(adapted berth_adapted_${name})
    add_library(${adapted} INTERFACE)
    add_custom_target(berth_runtime_${name})
    # For scripts/test-runtime, which must not take an earlier configuration's plugin for this one's.
    set(found "${PROJECT_BINARY_DIR}/adapters-found/${name}.txt")
    file(REMOVE "${found}")
    if(NOT BERTH_HAVE_CXX)
        set_property(GLOBAL APPEND PROPERTY berth_adapters_left_out
            "${name}: optional parts are off, or there is no C++ compiler")
        return()
    endif()

    # A prefix that was asked for is the only place to look, so that no other copy is tested.
    set(prefixes "${BERTH_${name}_PREFIX}")
    if(NOT prefixes AND BERTH_RUNTIMES_DIR)
        berth_prefixes_in(prefixes "${BERTH_RUNTIMES_DIR}/${name}")
    endif()
    if(prefixes)
        set(options NO_DEFAULT_PATH)
    endif()
    set(folders ${adapter_FOLDERS} include lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE})
    berth_find_adapted(path includes no_headers NAMES ${adapter_HEADERS}
        PREFIXES ${prefixes} FOLDERS ${folders} OPTIONS ${options})
    berth_find_adapted(library libraries no_libraries NAMES ${adapter_LIBRARIES}
        PREFIXES ${prefixes} FOLDERS ${folders} OPTIONS ${options})

    set(version "${BERTH_${name}_VERSION}")
    if(NOT version AND adapter_PACKAGE)
        berth_installed_version(version ${adapter_PACKAGE} ${prefixes} ${CMAKE_PREFIX_PATH})
    endif()
    set(shown_version "${version}")
    if(NOT version)
        set(shown_version "of unknown version")
    endif()

    set(obstacle "")
    if(no_headers OR no_libraries)
        list(JOIN no_headers ", " obstacle)
        if(NOT no_headers)
            list(JOIN no_libraries ", " obstacle)
        endif()
        string(APPEND obstacle " was not found")
    elseif(adapter_ONLY_VERSION AND NOT version STREQUAL adapter_ONLY_VERSION)
        string(CONCAT obstacle "it declares the functions of ${adapter_PACKAGE} "
            "${adapter_ONLY_VERSION}, and this is ${adapter_PACKAGE} ${shown_version}")
    endif()
    if(adapter_HEADER_HAS AND NOT no_headers)
        list(GET includes 0 folder)
        list(GET adapter_HEADERS 0 header)
        file(STRINGS "${folder}/${header}" lines REGEX "${adapter_HEADER_HAS}")
        if(NOT lines)
            set(no_headers "${header}")
            set(obstacle "${folder}/${header} is too old, since it lacks ${adapter_HEADER_HAS}")
        endif()
    endif()
    # The linter can do with a copy of the headers alone.
    if(no_headers)
        berth_prefixes_in(for_lint "${PROJECT_SOURCE_DIR}/.runtimes/headers/${name}")
        berth_find_adapted(path includes no_headers NAMES ${adapter_HEADERS}
            PREFIXES ${for_lint} FOLDERS ${folders} OPTIONS NO_DEFAULT_PATH)
    endif()

    target_include_directories(${adapted} SYSTEM INTERFACE ${includes})
    target_compile_definitions(${adapted} INTERFACE "BERTH_ADAPTED_VERSION=\"${shown_version}\"")
    target_link_libraries(${adapted} INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
    # So that an adapter in C++ can fill a table by naming its entries, as one in C does.
    target_compile_features(${adapted} INTERFACE cxx_std_20)
    target_compile_options(${adapted} INTERFACE -Wno-missing-field-initializers)
    file(GLOB reproducers CONFIGURE_DEPENDS reproducers/*.c reproducers/*.cc)
    if(obstacle)
        set_property(GLOBAL APPEND PROPERTY berth_adapters_left_out "${name}: ${obstacle}")
        if(NOT no_headers)
            add_library(berth_lint_${name} OBJECT EXCLUDE_FROM_ALL ${adapter_SOURCES} ${reproducers})
            target_link_libraries(berth_lint_${name} PRIVATE ${adapted} Berth::headers)
        endif()
        return()
    endif()

    foreach(library IN LISTS libraries)
        cmake_path(GET library FILENAME file)
        if(NOT file MATCHES "^lib")
            # CMake would take a module such as _runtime.so for lib_runtime.so.
            cmake_path(GET library PARENT_PATH folder)
            target_link_directories(${adapted} INTERFACE "${folder}")
            set(library "-l:${file}")
        endif()
        target_link_libraries(${adapted} INTERFACE "${library}")
    endforeach()
    # The older kind of search path also serves the libraries that these libraries need.
    target_link_options(${adapted} INTERFACE LINKER:--disable-new-dtags)
    # A reproducer that opens a library itself must not find it loaded.
    target_link_options(${adapted} INTERFACE LINKER:--as-needed)
    list(JOIN libraries "\n" lines)
    file(WRITE "${found}" "${lines}\n")
    if(adapter_SOURCES)
        # It is named by its path. Among the bundled plugins, its runtime's faults would fail every run.
        berth_add_module(berth_plugin_${name} ${name} "${BERTH_BUNDLE_DIR}/third-party"
            ${adapter_SOURCES})
        target_link_libraries(berth_plugin_${name} PRIVATE ${adapted})
        set_target_properties(berth_plugin_${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS berth_plugin_${name}
            LIBRARY DESTINATION ${BERTH_BUNDLE_DESTINATION}/third-party)
        add_dependencies(berth_runtime_${name} berth_plugin_${name})
    endif()
    foreach(source IN LISTS reproducers)
        cmake_path(GET source STEM finding)
        set(program reproduce_${name}_${finding})
        add_executable(${program} ${source})
        target_link_libraries(${program} PRIVATE ${adapted})
        set_target_properties(${program} PROPERTIES OUTPUT_NAME ${finding}
            RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/reproducers/${name}")
        if(NOT BERTH_RUNTIMES_DIR)
            set_target_properties(${program} PROPERTIES EXCLUDE_FROM_ALL ON)
        endif()
        add_dependencies(berth_runtime_${name} ${program})
    endforeach()
endfunction()

# Where scripts/setup puts a runtime's packages from conda-forge, PyPI and Debian.
function(berth_prefixes_in out folder)
    set(${out} "${folder}/conda" "${folder}/pypi" "${folder}/debian/usr" PARENT_SCOPE)
endfunction()
