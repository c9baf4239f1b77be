"""The verdicts do not depend on the seed, nor on how busy the machine is."""

import contextlib
import os
import subprocess
import sys

import proof
import pytest

SEEDS = range(1, 51)
# One of each design: a heap, per-thread caches, a pool, device memory, and a planner.
SOUND_TARGETS = ["malloc", "jemalloc", "pool", "sim-device", "wic"]
OTHER_LIBRARIES = ["libtcmalloc_minimal.so.4:tc_", "libtbbmalloc.so.2:scalable_"]


@contextlib.contextmanager
def busy_machine():
    # A spinner ends with its parent, even if that is killed.
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    spinners = [subprocess.Popen([sys.executable, "-c", spin]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def expect_pass(build_dir, target, seed):
    cases = proof.conform(build_dir, target, "--seed", str(seed))
    assert [case for case in cases if case.failed] == [], f"seed {seed}"
    if not any(case.result == "pass" for case in cases):
        pytest.skip(cases[0].message)


def test_defect_is_caught_on_other_seeds(build_dir, defect):
    likely = proof.recorded_catchers().get(defect.name)
    assert [seed for seed in (2, 3, 4) if not proof.catch(build_dir, defect, seed, likely)] == []


def test_results_list_every_defect(build_dir):
    names = {each.name for each in proof.read_index(build_dir) if each.breaks}
    assert set(proof.recorded_catchers()) == names


def test_control_passes_every_case(build_dir, control):
    expect_pass(build_dir, control.target(build_dir), 1)


@pytest.mark.parametrize("target", SOUND_TARGETS)
def test_sound_target_passes_fifty_seeds(build_dir, target):
    """Every fifth seed runs beside a spinning process on each core."""
    for seed in SEEDS:
        with busy_machine() if seed % 5 == 0 else contextlib.nullcontext():
            expect_pass(build_dir, target, seed)


@pytest.mark.parametrize("library", OTHER_LIBRARIES)
def test_other_library_passes_on_a_busy_machine(build_dir, run, library):
    if run("berth-conform", f"lib:{library}", "--list", expect=None).returncode != 0:
        pytest.skip(f"{library} is not installed")
    with busy_machine():
        for seed in SEEDS[:3]:
            expect_pass(build_dir, f"lib:{library}", seed)
