# Adds a conformance run to your own CTest. It comes with find_package(Berth) and with FetchContent.
#
#   berth_add_conformance_test(<name> <target>
#       [LACKS <feature>...] [FILTER <glob>...] [WAIVERS <file>] [SHARDS <count>]
#       [ARGUMENTS <argument>...])
#
# <target> is the CMake target of a plugin, or any TARGET of berth-conform, which may use generator
# expressions: "lib:$<TARGET_FILE:my_malloc>:my_". The test has the label `conformance`, and writes
# <name>.json and <name>.xml (JUnit) in the current build folder. With SHARDS there are that many
# tests, <name>.1 and so on.
include_guard(GLOBAL)

function(berth_add_conformance_test name target)
    cmake_parse_arguments(PARSE_ARGV 2 test "" "WAIVERS;SHARDS" "LACKS;FILTER;ARGUMENTS")
    if(DEFINED test_UNPARSED_ARGUMENTS OR DEFINED test_KEYWORDS_MISSING_VALUES)
        message(FATAL_ERROR "berth_add_conformance_test(${name}): cannot make sense of "
            "${test_UNPARSED_ARGUMENTS} ${test_KEYWORDS_MISSING_VALUES}")
    endif()
    if(NOT DEFINED test_SHARDS)
        set(test_SHARDS 1)
    elseif(NOT test_SHARDS MATCHES "^[1-9][0-9]*$")
        message(FATAL_ERROR "berth_add_conformance_test(${name}): SHARDS must be 1 or more")
    endif()

    if(TARGET "${target}")
        set(target "$<TARGET_FILE:${target}>")
    endif()
    set(options ${test_ARGUMENTS})
    foreach(feature IN LISTS test_LACKS)
        list(APPEND options --lacks "${feature}")
    endforeach()
    foreach(glob IN LISTS test_FILTER)
        list(APPEND options --filter "${glob}")
    endforeach()
    if(DEFINED test_WAIVERS)
        get_filename_component(waivers "${test_WAIVERS}" ABSOLUTE)
        list(APPEND options --waivers "${waivers}")
    endif()

    # Under FetchContent nothing of Berth is built unless something needs it.
    get_target_property(installed Berth::berth-conform IMPORTED)
    if(NOT installed AND NOT TARGET berth_conformance_runner)
        add_custom_target(berth_conformance_runner ALL)
        add_dependencies(berth_conformance_runner berth-conform)
    endif()

    foreach(shard RANGE 1 ${test_SHARDS})
        set(test_name "${name}")
        if(test_SHARDS GREATER 1)
            string(APPEND test_name ".${shard}")
        endif()
        add_test(NAME "${test_name}"
            COMMAND Berth::berth-conform "${target}" ${options} --shard ${shard}/${test_SHARDS}
                --json "${test_name}.json" --junit "${test_name}.xml")
        set_tests_properties("${test_name}" PROPERTIES LABELS conformance)
    endforeach()
endfunction()
