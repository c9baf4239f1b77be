"""berth_add_conformance_test, in a project of its own."""

import re

PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(User LANGUAGES NONE)
add_executable(Berth::berth-conform IMPORTED)
set_target_properties(Berth::berth-conform PROPERTIES IMPORTED_LOCATION "{runner}")
add_library(faulty MODULE IMPORTED)
set_target_properties(faulty PROPERTIES IMPORTED_LOCATION "{plugin}")
include("{source}/cmake/BerthConformance.cmake")
enable_testing()
"""
TESTS = """
berth_add_conformance_test(plain faulty FILTER PLAN-1 PLAN-9 ARGUMENTS --shrink-time 0)
berth_add_conformance_test(lacking faulty FILTER PLAN-1 PLAN-9 LACKS threads pinned)
berth_add_conformance_test(waived faulty FILTER PLAN-1 PLAN-9 WAIVERS "known faults.txt")
berth_add_conformance_test(sharded wic FILTER PLAN-1 SHARDS 2)
berth_add_conformance_test(command "exec:true; exit 1" FILTER PLAN-1 ARGUMENTS --shrink-time 0)
"""


def configure(run, program, source_dir, build_dir, tmp_path, tests, expect):
    plugin = build_dir / "defects" / "pinned-offset-ignored.so"
    head = PROJECT.format(runner=program("berth-conform"), plugin=plugin, source=source_dir)
    (tmp_path / "CMakeLists.txt").write_text(head + tests)
    return run("cmake", "-S", ".", "-B", "build", expect=expect)


def test_tests_pass_and_fail_with_the_verdict(run, program, source_dir, build_dir, tmp_path):
    (tmp_path / "known faults.txt").write_text("berth-waivers 1\nPLAN-9 * not yet written\n")
    configure(run, program, source_dir, build_dir, tmp_path, TESTS, expect=0)
    log = run("ctest", "--test-dir", "build", "-L", "conformance", expect=8).stdout
    assert dict(re.findall(r"Test +#\d+: (\S+) \.+[ *]+(\w+)", log)) == {
        "plain": "Failed",
        "lacking": "Passed",
        "waived": "Passed",
        "sharded.1": "Passed",
        "sharded.2": "Passed",
        "command": "Failed",
    }
    assert 'name="exec:true; exit 1"' in (tmp_path / "build" / "command.xml").read_text()


def test_a_misspelt_option_stops_the_configuration(run, program, source_dir, build_dir, tmp_path):
    tests = "berth_add_conformance_test(plain wic LAKCS pinned)"
    finished = configure(run, program, source_dir, build_dir, tmp_path, tests, expect=1)
    assert "LAKCS" in finished.stderr
