"""The `berth` module, on rows and on files."""

import doctest
import json
import pickle
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import berth
from berth import Row

ROWS = [(0, 2, 100), (1, 3, 50), (2, 4, 100)]


def random_rows(count, seed=0, span=20):
    draw = random.Random(seed)
    lowers = [draw.randrange(max(count // 4, 1)) for _ in range(count)]
    return [(lower, lower + draw.randint(1, span), draw.randint(1, 10**6)) for lower in lowers]


def write_table(path, rows):
    lines = [f"b{i},{lower},{upper},{size}\n" for i, (lower, upper, size) in enumerate(rows)]
    path.write_text("id,lower,upper,size\n" + "".join(lines))
    return path


def test_the_examples_in_the_docs_run(source_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (source_dir / "docs/python.md").read_text()
    examples = "\n".join(re.findall(r"^```pycon\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    test = doctest.DocTestParser().get_doctest(f"{berth.__doc__}\n{examples}", {}, "docs", None, 0)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted > 5
    assert outcome.failed == 0


def test_rows_are_placed_without_a_clash():
    rows = random_rows(60)
    plan = berth.plan(rows)
    spans = [(*row[:2], at, at + row[2]) for row, at in zip(rows, plan.offsets, strict=True)]
    assert max(span[3] for span in spans) == plan.arena_bytes >= plan.proved_bound
    for i, a in enumerate(spans):
        for b in spans[:i]:
            assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2]


@pytest.mark.parametrize(
    "settings",
    [{}, {"planner": "First_Fit"}, {"alignment": 48}, {"seed": 7, "threads": 2}],
    ids=str,
)
def test_rows_and_a_file_give_the_same_plan(tmp_path, settings):
    rows = random_rows(40)
    ours = berth.plan(rows, **settings)
    theirs = berth.plan(write_table(tmp_path / "t.csv", rows), **settings)
    for name in ["arena_bytes", "optimal", "lower_bound", "proved_bound"]:
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.offsets == theirs.offsets or "threads" in settings
    assert [row[:3] for row in theirs.rows] == rows
    assert theirs.ids[:2] == ["b0", "b1"]


def test_rows_come_in_any_iterable():
    expected = berth.plan(ROWS)
    assert berth.plan(list(row) for row in ROWS) == expected
    assert berth.plan(tuple(Row(*row) for row in ROWS)) == expected
    assert berth.plan([]).arena_bytes == 0
    assert berth.plan([(-(2**63), 2**63 - 1, 2**63 + 1)]).arena_bytes == 2**63 + 1
    numpy = pytest.importorskip("numpy")
    assert berth.plan(numpy.array(ROWS, dtype=numpy.int32)) == expected
    assert berth.plan(list(numpy.array(ROWS))) == expected
    assert berth.check(ROWS, numpy.array(expected.offsets), capacity=numpy.int64(150))


def test_alignments_pins_and_aliases():
    rows = [Row(0, 2, 10, offset=3), (0, 2, 64, 64), Row(1, 5, 8, alias_of=1, alias_distance=16)]
    assert berth.plan(rows).offsets == [3, 64, 80]
    assert berth.check(rows, [0, 65, 64]).fault_count >= 3


def test_a_million_rows_go_in_one_call():
    rows = [(i, i + 2, 64 + i % 7) for i in range(1_000_000)]
    plan = berth.plan(rows, planner="skyline")
    assert len(plan.offsets) == len(rows)
    assert berth.check(rows, plan.offsets).arena_bytes == plan.arena_bytes < 3 * 70


@pytest.mark.parametrize("as_file", [False, True])
def test_not_fitting_is_an_exception(tmp_path, as_file):
    rows = [(0, 1, 10), (0, 3, 10), (1, 3, 20)]
    source = write_table(tmp_path / "t.csv", rows) if as_file else rows
    assert berth.plan(source, capacity=30).arena_bytes == 30
    with pytest.raises(berth.DoesNotFit, match="29") as impossible:
        berth.plan(source, capacity=29)
    assert pickle.loads(pickle.dumps(impossible.value)).proved
    with pytest.raises(berth.DoesNotFit) as missed:
        berth.plan(source, capacity=30, planner="bump")
    assert (missed.value.proved, missed.value.arena_bytes) == (False, 40)


def test_a_tiny_time_limit_does_not_become_no_limit(tmp_path, monkeypatch):
    given = []
    monkeypatch.setattr(berth._files, "plan", lambda _path, arguments, _: given.extend(arguments))
    berth.plan(tmp_path / "t.csv", time_limit=1e-10)
    assert "--time-limit=1e-10" in given


def test_checking_rows():
    verdict = berth.check(ROWS, [0, 100, 0])
    assert (verdict.valid, verdict.arena_bytes, verdict.lower_bound) == (True, 150, 150)
    assert not berth.check(ROWS, [0, 100, 0], capacity=149)
    assert not berth.check(ROWS, [0, 101, 0], alignment=4)
    clashes = berth.check([(0, 1, 8)] * 30, [0] * 30)
    assert (bool(clashes), clashes.fault_count, len(clashes.faults)) == (False, 29, 10)


def test_checking_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    berth.plan(write_table(Path("-t.csv"), ROWS), output="-plan.csv")
    assert berth.check("-plan.csv").arena_bytes == 150
    assert "149" in berth.check("-plan.csv", capacity=149).faults[0]
    with pytest.raises(berth.Error, match="no offsets"):
        berth.check("-t.csv")


def test_a_model_comes_with_its_notes(source_dir, tmp_path):
    model = source_dir / "common/formats/fuzz/samples/weights.tflite"
    plan = berth.plan(model, output=tmp_path / "plan.json", options=["--ignore-pins"])
    assert plan.notes == json.loads((tmp_path / "plan.json").read_text())["notes"] != []
    assert berth.check(plan.rows, plan.offsets, alignment=plan.summary["alignment"])


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ([(0, 1, 1), (0, 1)], {}, r"row 1: expected \(lower, upper, size\), not \(0, 1\)"),
        ([(0, 1, 1), 5], {}, "row 1: expected"),
        ([{"lower": 0, "upper": 1, "size": 1}], {}, "row 0: expected"),
        ([(0, 1, 1), (0, 1, -1)], {}, "row 1: size must be an integer of 64 bits, from 0 up"),
        ([(0, 1, 2**64)], {}, "row 0: size"),
        ([(0, 1.5, 1)], {}, "row 0: upper must be an integer"),
        ([(0, 1, 1), (2, 1, 1)], {}, "buffer '1'"),
        ([Row(0, 1, 1, alias_of=0)], {}, "an earlier row"),
        ([Row(0, 1, 1, offset=2**64 - 1)], {}, "row 0: an offset"),
        ([(0, 1, 2**63)] * 2, {}, "64 bits"),
        (ROWS, {"planner": "best"}, "skyline"),
        (ROWS, {"capacity": -1}, "capacity must be"),
        (ROWS, {"capacity": 2**64}, "capacity must be"),
        (ROWS, {"alignment": 0}, "alignment must be"),
        (ROWS, {"threads": 0}, "threads must be"),
        (ROWS, {"time_limit": float("nan")}, "time_limit must be"),
        (ROWS, {"dims": {"batch": 1}}, "only for a file"),
        ("absent.csv", {}, "^cannot read absent.csv: No such file"),
        ("absent.csv", {"options": "--align 4"}, "a list of arguments"),
    ],
)
def test_errors_name_the_cause(source, settings, message):
    with pytest.raises(berth.Error, match=message):
        berth.plan(source, **settings)


@pytest.mark.parametrize("function", [berth.plan, berth.check])
@pytest.mark.parametrize("option", ["--help", "--version"])
def test_an_option_that_prints_no_summary_is_an_error(tmp_path, function, option):
    with pytest.raises(berth.Error, match="printed no summary"):
        function(tmp_path / "unread.csv", options=[option])


def test_check_needs_an_offset_for_each_row():
    for offsets, message in [(None, "give the offsets"), ([0], "3 rows"), ([0, 1, -1], "row 2")]:
        with pytest.raises(berth.Error, match=message):
            berth.check(ROWS, offsets)


INTERRUPTED = """
import os, sys, threading, berth

rows = [(i, i + 5 + i * 7 % 40, 1000 + i * i * 7919 % 9973, 1 + i * 31 % 97) for i in range(3000)]
with open("hard.csv", "w") as file:
    print("id,lower,upper,size,alignment", file=file)
    file.writelines(f"{i},{a},{b},{c},{d}\\n" for i, (a, b, c, d) in enumerate(rows))
try:
    print("planning", flush=True)
    berth.plan("hard.csv" if sys.argv[1] == "file" else rows, planner="exact", time_limit=0)
except KeyboardInterrupt:
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    try:
        os.wait()
    except ChildProcessError:
        print("nothing runs on;", berth.plan([(0, 1, 8)]).arena_bytes)
"""


@pytest.mark.parametrize("source", ["rows", "file"])
def test_ctrl_c_ends_a_search_that_has_no_limit(tmp_path, source):
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED, source],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "planning\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "nothing runs on; 8\n"
        finally:
            process.kill()


def test_a_program_does_not_inherit_the_signals_that_python_ignores(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cat").symlink_to(shutil.which("cat"))
    script = f"""import pathlib, berth._bundle as bundle
bundle.FOLDER = pathlib.Path({str(tmp_path)!r})
bundle.become("cat")"""
    status = subprocess.check_output([sys.executable, "-c", script, "/proc/self/status"], text=True)
    ignored = int(re.search(r"^SigIgn:\s*(\w+)", status, re.MULTILINE)[1], 16)
    assert not any(ignored >> (number - 1) & 1 for number in (signal.SIGPIPE, signal.SIGXFSZ))
