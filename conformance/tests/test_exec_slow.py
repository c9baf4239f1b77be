"""Whole runs on planners that the suite sees only from outside, and thorough ones on ours."""

import subprocess
import sys
from pathlib import Path

import pytest

LISTING = [sys.executable, Path(__file__).with_name("planner.py"), "list", "-", "-", "-"]
FAULTS = subprocess.run(LISTING, capture_output=True, text=True, check=True).stdout.split()
METHODS = ["by-size", "by-time", "by-row"]


@pytest.mark.parametrize("method", [*METHODS, "wasteful", "from-the-top", "cubic", "slow-start"])
def test_sound_planner_passes(conform, script, method):
    assert conform(script(method))["summary"]["passed"] >= 70


def test_without_64_bit_every_number_fits_in_31_bits(conform, script, tmp_path):
    spy = "exec:echo {capacity} >> numbers; tail -n +2 {in} | cut -d, -f2- >> numbers; "
    conform(script().replace("exec:", spy), "--lacks", "64-bit", "--jobs", 1)
    numbers = (tmp_path / "numbers").read_text().replace(",", " ").split()
    assert 2**29 < max(map(int, numbers)) < 2**31


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_caught(conform, script, fault):
    number = FAULTS.index(fault)
    target = script(METHODS[number % len(METHODS)], fault)
    report = conform(target, "--seed", number, "--fail-fast", "--shrink-time", 0, expect=1)
    failure = next(case for case in report["cases"] if case["result"] not in ("pass", "skip"))
    assert failure["result"] == "fail"
    assert ("Error" in failure["message"]) == (fault in ("size-divides", "needs-a-row"))


def test_built_in_planners_pass_a_thorough_run(conform):
    assert conform("--filter", "planner.*", "--thorough", timeout=3000)["summary"]["passed"] > 900
