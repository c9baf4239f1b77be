"""Targets, the choice of cases, and what the runner survives."""

import json
import os
import shutil
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest

ONE_CASE = ("--filter", "planner.basic.two_buffers")


def results(report):
    return [case["result"] for case in report["cases"]]


def processes_with(mark):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [environment.parent.name] * (mark.encode() in environment.read_bytes())
        except OSError:
            continue
    return found


def test_help_and_version(run):
    assert "exec:COMMAND" in run("berth-conform", "--help").stdout
    assert run("berth-conform", "--version").stdout.startswith("berth-conform 1.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such-planner"], "best-fit"),
        (["missing.so"], "missing.so"),
        (["lib:libm.so.6"], "posix_memalign"),
        (["pool+wic"], "needs an allocator"),
        (["wic", "--filter", "nothing.*"], "nothing was tested"),
        (["wic", "--lacks", "validity"], "cannot be withdrawn"),
        (["wic", "--lacks", "alignment:8"], "cannot be withdrawn"),
        (["wic", "--shard", "0/2"], "I/N"),
        (["wic", "--shard", "3/2"], "I/N"),
        (["wic", "--spec", "1.2"], "1.0 and 1.1"),
        (["wic", "--jobs", "0"], "--jobs"),
        (["wic", "--timeout", "0"], "--timeout"),
        (["wic", "--setting", "gpu"], "NAME=VALUE, but 'gpu' has no '='"),
        (["wic", "--setting", "=x"], "NAME=VALUE, but '=x' has no name"),
        (["wic", "--seed", str(2**63)], "seed"),
        (["wic", "--json", "no/folder/report.json"], "no/folder"),
        (["wic", "--json", "report", "--junit", "report"], "different files"),
        (["wic", "--waivers", "absent.txt"], "absent.txt"),
        (["--replay", "saved.replay"], "needs a target"),
        (["--merge"], "reports"),
    ],
)
def test_what_cannot_run_exits_2(run, arguments, message):
    finished = run("berth-conform", *arguments, expect=2)
    assert message in finished.stderr
    assert finished.stdout == ""


def test_a_filter_that_matches_nothing_is_named(run):
    finished = run("berth-conform", "wic", *ONE_CASE, "--filter", "planer.*")
    assert finished.stderr == "berth-conform: no case of these targets matches 'planer.*'\n"


@pytest.mark.parametrize(("text", "withdrawn"), [("", []), ("pinned,", ["pinned"])])
def test_empty_parts_of_a_list_are_ignored(conform, text, withdrawn):
    assert conform("wic", *ONE_CASE, "--lacks", text)["lacks"] == withdrawn


def test_each_form_of_target(conform, unruly, tmp_path):
    shutil.copy(unruly, tmp_path / "a #b's.so")
    targets = ["FirstFit", "pool+host", "malloc", "a #b's.so", f"{unruly}#second", "first-fit"]
    report = conform(*targets, "--filter", "planner.basic.two_buffers,ALLOC-1")
    assert {case["target"]: case["component"] for case in report["cases"]} == {
        "first-fit": "planner first-fit",
        "pool+host": "allocator pool",
        "malloc": "allocator malloc",
        "a #b's.so#first": "planner first",
        "a #b's.so#second": "planner second",
        f"{unruly}#second": "planner second",
    }
    pairs = [(case["target"], case["id"]) for case in report["cases"]]
    assert len(pairs) == len(set(pairs))


def test_an_allocator_alone_goes_through_the_registry_cases(run):
    groups = {line.split(".")[0] for line in run("berth-conform", "host", "--list").stdout.split()}
    assert {"allocator", "registry"} <= groups


@pytest.mark.parametrize("when", ["", "-in-plan"])
@pytest.mark.parametrize("deed", ["print", "fork", "daemon"])
def test_a_rude_plugin_can_pass(conform, unruly, deed, when):
    mark = str(uuid.uuid4())
    report = conform(unruly, *ONE_CASE, env={"UNRULY": deed + when, "MARK": mark})
    assert results(report) == ["pass", "pass"]
    assert "noise" not in report["text"]
    assert processes_with(mark) == []


def test_a_plugin_may_close_every_descriptor(conform, unruly):
    assert results(conform(unruly, *ONE_CASE, env={"UNRULY": "close-in-plan"})) == ["pass"] * 2


@pytest.mark.parametrize("when", ["", "-in-plan"])
@pytest.mark.parametrize(
    ("deed", "result"), [("exit", "crash"), ("crash", "crash"), ("hang", "timeout")]
)
def test_the_run_goes_on_after(conform, unruly, deed, when, result):
    mark = str(uuid.uuid4())
    limit = 0.3 if deed == "hang" else 60
    options = {"env": {"UNRULY": deed + when, "MARK": mark}, "expect": 1}
    report = conform(unruly, "bump", *ONE_CASE, "--timeout", limit, "--shrink-time", 0, **options)
    assert results(report)[:-1] == [result] * (2 if when else 1)
    assert report["cases"][-1]["target"] == "bump"
    assert deed == "hang" or results(report)[-1] == "pass"
    assert deed != "crash" or "last words" in report["text"]
    assert "\x1b" not in report["text"]
    assert processes_with(mark) == []


def test_absent_is_incomplete_and_broken_is_a_failure(conform, run, unruly):
    alone = conform(unruly, env={"UNRULY": "decline"}, expect=2)
    assert (results(alone), alone["verdict"]) == (["skip"], "incomplete")
    beside = conform(unruly, "bump", *ONE_CASE, env={"UNRULY": "decline"}, expect=2)
    assert (results(beside), beside["verdict"]) == (["skip", "pass"], "incomplete")
    assert "this host has no accelerator" in beside["caveats"][0]
    broken = conform(unruly, *ONE_CASE, env={"UNRULY": "fail"}, expect=1)
    assert "the driver is broken" in broken["cases"][0]["message"]
    assert "99" in run("berth-conform", unruly, env={"UNRULY": "future"}, expect=2).stderr
    assert "nothing" in run("berth-conform", unruly, env={"UNRULY": "empty"}, expect=2).stderr


def test_settings_reach_the_target(conform, unruly):
    report = conform(unruly, *ONE_CASE, "--setting", "device=gpu", expect=2)
    assert results(report) == ["pass", "skip"]
    assert "there is no gpu" in report["cases"][1]["message"]


def test_a_crash_is_shrunk(conform, unruly):
    arguments = (f"{unruly}#first", "--filter", "*.random.sizes_*", "--shrink-time", 200)
    [case] = conform(*arguments, env={"UNRULY": "crash-on-large"}, expect=1)["cases"]
    assert case["result"] == "crash"
    assert ["0", "0", "1", "1000"] in [line.split() for line in case["message"].splitlines()]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_only_an_incomplete_report(program, tmp_path, ending):
    mark = str(uuid.uuid4())
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    stuck = "exec:grep -q ^1, {in} || exit; mkdir {out}.d; setsid sleep 99 & touch stuck; sleep 99"
    with subprocess.Popen(
        [program("berth-conform"), "bump", stuck, *ONE_CASE, "--jobs=1", "--json=report.json"],
        cwd=tmp_path,
        env={**os.environ, "MARK": mark, "TMPDIR": str(scratch)},
    ) as runner:
        while not (tmp_path / "stuck").exists():
            assert runner.poll() is None
            time.sleep(0.01)
        runner.send_signal(ending)
    assert runner.returncode == 2
    report = json.loads((tmp_path / "report.json").read_text())
    assert (results(report), report["verdict"]) == (["pass", "skip"], "incomplete")
    assert "interrupted" in report["caveats"][0]
    assert processes_with(mark) == []
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["report.json", "scratch", "stuck"]


def test_a_full_disk_is_reported(run):
    finished = run("berth-conform", "bump", *ONE_CASE, "--junit", "/dev/full", expect=2)
    assert "No space left" in finished.stderr
    with Path("/dev/full").open("w") as full:
        finished = run("berth-conform", "bump", *ONE_CASE, stdout=full, expect=2)
    assert "standard output" in finished.stderr


def test_a_closed_pipe_ends_quietly_after_the_files_are_written(run, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ("bump", *ONE_CASE, "--json", "report.json")
    finished = run("berth-conform", *arguments, stdout=writer, expect=-signal.SIGPIPE)
    os.close(writer)
    assert finished.stderr == ""
    assert (tmp_path / "report.json").exists()
