"""The example programs print what the manual says that they print."""

import pytest

EXIT_NO_DEVICE = 77


def test_adam_fits_the_line_in_a_shared_arena(run, build_dir):
    no_settings = {"BERTH_PLANNER": "", "CPU_MEMORY_PLANNER": ""}
    finished = run(build_dir / "examples" / "adam_step", env=no_settings)
    assert finished.stdout == "a step needs 96 bytes\ny = 3.00 x + 1.00\n"


def test_adam_follows_the_planner_setting(run, build_dir):
    finished = run(build_dir / "examples" / "adam_step", env={"BERTH_PLANNER": "bump"})
    assert finished.stdout == "a step needs 112 bytes\ny = 3.00 x + 1.00\n"


def test_opencl_copies_nothing(run, build_dir):
    plugin = build_dir / "lib" / "berth" / "plugins" / "opencl.so"
    if not plugin.exists():
        pytest.skip("the OpenCL plugin was left out of this build")
    finished = run(build_dir / "examples" / "opencl_zero_copy", plugin, expect=None)
    if finished.returncode == EXIT_NO_DEVICE:
        pytest.skip(finished.stderr)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.splitlines()[1:] == [
        "copied 0 bytes, imported 8192; the checksum is right",
        "0 bytes are still in use",
    ]
