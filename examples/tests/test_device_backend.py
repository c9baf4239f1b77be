"""The guide's device is tested for its handles and queues, and not merely skipped.

tests/test_docs.py follows the guide's commands, in a build without sanitizers.
"""

import json
import re

import pytest


def test_its_handles_and_queues_are_tested(run, build_dir):
    plugin = build_dir / "test-plugins/my_device.so"
    report = run("berth-conform", plugin, "--filter", "HANDLE-*,QUEUE-*", "--json", "-").stdout
    cases = json.loads(report)["cases"]
    # Whether its threads are still at work when a case needs them to be is a matter of chance.
    reached = {
        case["requirement"]
        for case in cases
        if case["result"] == "pass" or "had always finished" in case["message"]
    }
    assert reached >= {f"QUEUE-{number}" for number in range(1, 14)}
    assert reached >= {f"HANDLE-{number}" for number in range(1, 6)}


def test_a_missing_flush_is_reported_as_one_cause(run, edited_device):
    edited_device("mapping.c", {"driver_flush(atoms_of(block));": ""})

    def report(globs, *options):
        arguments = "./edited.so", "--filter", globs, "--shrink-time", 0, *options
        text = run("berth-conform", *arguments, expect=1).stdout
        return text, int(re.search(r"passed, (\d+) failed", text)[1])

    many = "ALLOC-5,ALLOC-18,HANDLE-*,MGR-1,RUN-3"
    text, failed = report(many)
    summary, _, cause, *_ = text.splitlines()
    assert f"failed {failed} cases" in summary
    assert re.search(r"a flush or a copy is missing.* `unmap`.*\(ALLOC-18\)$", cause)
    counted = sum(map(int, re.findall(r"(\d+) more (?:like it|failed in other ways)", text)))
    assert (text.count("FAIL  "), counted) == (3, failed - 3)

    for text, failed in (report(many, "--verbose"), report("MGR-1")):
        assert text.count("FAIL  ") == failed > 3


def test_a_wait_for_work_that_is_always_done_is_no_pass(run, edited_device):
    signal = "pthread_cond_signal(&queue->has_work);"
    edited_device("driver.c", {signal: signal + "driver_wait(number, driver_submitted(number));"})
    options = "--filter", "*_after_its_work,*.wait_covers_every_queue", "--json", "-"
    cases = json.loads(run("berth-conform", "./edited.so", *options, expect=2).stdout)["cases"]
    assert ["had always finished" in case["message"] for case in cases] == [True] * 3


def test_a_fence_after_layers_that_run_at_once_is_no_pass(run, edited_device):
    done = "free(operands);"
    edited_device("backend.c", {done: done + "driver_wait(0, driver_submitted(0));"})
    options = "--filter", "*.fence_covers_the_layers", "--json", "-"
    (case,) = json.loads(run("berth-conform", "./edited.so", *options, expect=2).stdout)["cases"]
    assert "had always finished" in case["message"]


def test_a_refusal_below_a_small_largest_size_is_caught(run, edited_device, sanitized):
    if sanitized:
        pytest.skip("the cases of huge blocks do not run under a sanitizer")
    too_large = "size > DRIVER_MAX_ALLOCATION"
    edited_device("allocator.c", {too_large: too_large + " || size == 128 << 20"})
    options = "--filter", "*.refused_only_when_exhausted"
    assert "refused twice" in run("berth-conform", "./edited.so", *options, expect=1).stdout
