"""Whole runs on planners that the suite sees only from outside."""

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


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_caught(conform, script, fault):
    number = FAULTS.index(fault)
    target = script(METHODS[number % len(METHODS)], fault)
    report = conform(target, "--seed", number, "--fail-fast", "--shrink-time", 0, expect=1)
    failure = next(case for case in report["cases"] if case["result"] not in ("pass", "skip"))
    assert failure["result"] == "fail"
    assert ("Error" in failure["message"]) == (fault in ("size-divides", "needs-a-row"))
