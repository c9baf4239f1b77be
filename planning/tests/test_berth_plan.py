"""berth-plan's command line: answers, exit statuses and faults."""

import contextlib
import json
import os
import pty
import random
import resource
import signal
import subprocess
import time

import pytest

HEAD = "id,lower,upper,size"
# Largest-first placement needs 8 bytes for this chain; 6 are enough.
CHAIN = f"{HEAD}\na,0,1,3\nb,0,2,2\nc,1,3,2\nd,2,3,4\n"
# With "fixed" in the middle, "wide" fits only above it: 13 bytes, though the load is 9.
PINNED = f"{HEAD},offset\nfixed,0,2,4,4\nwide,0,2,5,\n"


@pytest.fixture
def plan(run, tmp_path):
    def plan_text(text, *arguments, **options):
        (tmp_path / "in.csv").write_text(text)
        return run("berth-plan", "in.csv", *arguments, **options)

    return plan_text


@pytest.fixture
def summary(plan):
    return lambda *arguments, **options: json.loads(plan(*arguments, "--json", **options).stdout)


def tangle(count=1500):
    """A problem that no search proves optimal in the time of a test: its alignments waste room."""
    rng = random.Random(1)
    starts = [rng.randrange(count // 4) for _ in range(count)]
    rows = [
        f"{i},{start},{start + rng.randint(1, 60)},{rng.randint(1, 999)},{rng.choice([7, 64, 99])}"
        for i, start in enumerate(starts)
    ]
    return "\n".join([f"{HEAD},alignment", *rows])


def test_the_default_planner_proves_its_plan(summary):
    found = summary(CHAIN)
    assert found.pop("seconds") >= 0
    assert found == {
        "format": 1,
        "planner": "auto",
        "status": "ok",
        "buffers": 4,
        "arena_bytes": 6,
        "lower_bound": 6,
        "proved_bound": 6,
        "optimal": True,
        "alignment": 1,
        "variable_bytes": 0,
        "notes": [],
    }


def test_the_summary_for_people(plan):
    text = plan(CHAIN, "--planner", "TFLM_greedy", "--capacity", "1K").stdout
    assert "in.csv: CSV table, 4 buffers" in text
    assert "8 bytes, 33.33% above the bound; not proved optimal" in text
    assert "in 1024 bytes (1.00 KiB), with 1016 to spare" in text
    assert "at time 2, 6 bytes in 2 buffers" in text
    assert "\033" not in plan(f"{HEAD}\n\033[31mred,0,1,1\n").stdout


def test_the_output_keeps_the_rows_and_checks(plan, run, tmp_path):
    plan(
        "size,end,start,buffer\n3,0,0,z\n5,1,0,a\n", "--align=4", "--planner=bump", "--output=o.CSV"
    )
    assert (tmp_path / "o.CSV").read_text() == f"{HEAD},offset\nz,0,1,3,0\na,0,2,5,4\n"
    assert "12 bytes, proved optimal" in run("berth-plan", "o.CSV", "--check", "--align=4").stdout
    run("berth-plan", "o.CSV", "--check", "--align=8", expect=1)
    run("berth-plan", "o.CSV", "--check", "--capacity=9", "--output", "plan.h")
    assert "PLAN_OFFSET_A UINT64_C(4)" in (tmp_path / "plan.h").read_text()
    assert "at time 0" in run("berth-plan", "o.CSV", "--check", "--capacity=7", expect=1).stdout


def test_bins_lie_end_to_end(plan, run):
    plan(CHAIN, "--planner", "single-axis", "--output", "o.csv")
    run("berth-plan", "o.csv", "--check")


def test_a_capacity_that_cannot_be_met_is_explained(plan, summary, tmp_path):
    many = HEAD + "".join(f"\nb{i},{i},{20 + i},{i + 1}" for i in range(12))
    finished = plan(many, "--capacity", "77", "--output", "o.csv", expect=1)
    assert "at least 78 are needed" in finished.stdout
    peak = finished.stdout.split("at time 11, 78 bytes in 12 buffers; the largest:")[1]
    assert [line.split()[-1] for line in peak.strip().splitlines()] == [
        f"b{i}" for i in range(11, 3, -1)
    ]
    assert "o.csv was not written" in finished.stderr
    assert not (tmp_path / "o.csv").exists()
    assert "at time 11" in plan(many, "--capacity=0", "--json", expect=1).stderr
    assert summary(many, "--capacity=0", expect=1)["status"] == "infeasible"
    missed = summary(CHAIN, "--capacity=6", "--planner=tflm-greedy", expect=1)
    assert (missed["status"], missed["arena_bytes"]) == ("not-found", 8)


def test_pins(plan, summary):
    found = summary(PINNED)
    assert (found["arena_bytes"], found["lower_bound"], found["optimal"]) == (13, 9, True)
    assert "13 bytes: no plan is smaller" in plan(PINNED).stdout
    assert summary(PINNED, "--ignore-pins")["arena_bytes"] == 9
    clashing = summary(PINNED.replace("5,\n", "5,0\n"), expect=1)
    assert (clashing["status"], clashing["arena_bytes"]) == ("infeasible", None)
    assert "'fixed'" in clashing["reason"]


def test_a_table_of_all_planners(plan, summary, run):
    found = summary(CHAIN, "--planner", "all", "--output", "o.csv")
    sizes = {row["planner"]: row["arena_bytes"] for row in found["planners"]}
    assert len(sizes) >= 10
    described = " ".join(run("berth-plan", "--help").stdout.split())
    assert [name for name in sizes if name not in described] == []
    assert (sizes["bump"], sizes["tflm-greedy"], sizes["exact"]) == (11, 8, 6)
    assert found["arena_bytes"] == 6
    run("berth-plan", "o.csv", "--check", "--capacity", "6")
    rows = [line.split() for line in plan(CHAIN, "--planner", "all").stdout.splitlines()]
    assert ["bump", "11", "83.33%"] in [row[:3] for row in rows]
    overflowing = plan(f"{HEAD}\na,0,1,1e19\nb,1,2,1e19\n", "--planner", "all").stdout
    assert "64 bits" in next(line for line in overflowing.splitlines() if line.startswith("bump"))
    assert summary(PINNED, "--planner=all", "--capacity=12", expect=1)["status"] == "infeasible"


def test_check_names_what_is_wrong(plan, summary):
    clash = f"{HEAD},offset\nleft,0,5,8,0\nright,4,9,8,4\nafter,5,9,4,0\n"
    text = plan(clash, "--check", "--output", "o.csv", expect=1)
    assert "'left'" in text.stdout
    assert "'right'" in text.stdout
    assert "'after'" not in text.stdout
    assert "o.csv was not written" in text.stderr
    found = summary(clash, "--check", expect=1)
    assert (found["status"], found["optimal"], len(found["faults"])) == ("invalid", False, 1)
    heap = f"{HEAD},offset" + "".join(f"\n{i},0,1,1,0" for i in range(15))
    assert "and 4 more" in plan(heap, "--check", expect=1).stdout
    assert "'wide' has no offset" in plan(PINNED, "--check", expect=1).stdout
    assert "no offsets to check" in plan(CHAIN, "--check", expect=2).stderr


def test_nothing_to_plan(summary):
    assert summary(HEAD)["arena_bytes"] == summary(HEAD, "--check")["arena_bytes"] == 0


def test_standard_input(run):
    assert "4 buffers" in run("berth-plan", "-", input=CHAIN).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--planner nonesuch", "tflm-greedy"),
        ("other.csv", "only one FILE"),
        ("--align 0", "at least 1"),
        ("--align 18446744073709551615", "64 bits"),
        ("--threads 0", "from 1 to 256"),
        ("--threads 257", "from 1 to 256"),
        ("--check --ignore-pins", "plans nothing"),
        ("--check --time-limit 1", "plans nothing"),
        ("--output plan.txt", "must end in .csv"),
        ("--output plan", "must end in .csv"),
        ("--output absent/plan.csv", "cannot write absent/plan.csv"),
        ("--output plan.tflite", "only a TFLite model"),
    ],
)
def test_misuse(plan, arguments, message):
    finished = plan(CHAIN, *arguments.split(), expect=2)
    assert message in finished.stderr
    assert finished.stdout == ""


def test_unreadable_input(plan, run):
    assert "give a FILE" in run("berth-plan", expect=2).stderr
    assert "cannot read absent.csv" in run("berth-plan", "absent.csv", expect=2).stderr
    assert "cannot read ." in run("berth-plan", ".", expect=2).stderr
    assert "in.csv: the file is empty" in plan("", expect=2).stderr
    assert "in.csv: line 2, column 4" in plan(f"{HEAD}\na,0,1,-1\n", expect=2).stderr
    assert "examples:" in run("berth-plan", "--help").stdout


def test_a_time_limit_threads_and_a_seed_give_valid_plans(summary, run):
    options = ["--time-limit", "0.1", "--threads", "2", "--seed", "5", "--output", "o.csv"]
    assert not summary(tangle(), *options)["optimal"]
    run("berth-plan", "o.csv", "--check")
    assert summary(CHAIN, "--time-limit", "0")["optimal"]
    assert summary(CHAIN, "--time-limit", "1e-9")["status"] == "ok"


def test_planners_that_the_time_limit_leaves_out_say_so(summary, plan):
    found = summary(CHAIN, "--planner", "all", "--time-limit", "1e-9")
    assert found["planner"] == "auto" and found["status"] == "ok"
    others = [row for row in found["planners"] if row["planner"] != "auto"]
    assert len(others) == 9
    assert all(row["arena_bytes"] is None and "not run" in row["reason"] for row in others)
    assert "for lack of time" in plan(CHAIN, "--planner", "all", "--time-limit", "1e-9").stdout
    found = summary(CHAIN, "--planner", "all", "--time-limit", "1000")
    assert all(row["status"] == "ok" for row in found["planners"])


def test_progress_shows_on_a_terminal_and_ctrl_c_gives_the_best_plan(program, run, tmp_path):
    (tmp_path / "in.csv").write_text(tangle())
    ours, theirs = pty.openpty()
    command = [program("berth-plan"), "in.csv", "--time-limit", "0", "--output", "o.csv"]
    options = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm"}, "text": True}
    with contextlib.ExitStack() as stack:
        planner = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, **options)
        stack.enter_context(planner)
        stack.callback(planner.kill)
        stack.callback(os.close, ours)
        os.close(theirs)
        shown = b""
        while b", bound " not in shown.rpartition(b"none yet, bound")[2]:
            shown += os.read(ours, 4096)
        planner.send_signal(signal.SIGINT)
        text = planner.communicate(timeout=60)[0]
    assert planner.returncode == 0
    assert b"auto: best " in shown
    assert "until it was interrupted" in text
    run("berth-plan", "o.csv", "--check")


def test_a_background_job_is_deaf_to_ctrl_c(program, tmp_path):
    (tmp_path / "in.csv").write_text(tangle())
    with subprocess.Popen(
        [program("berth-plan"), "in.csv", "--time-limit", "0.3"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    ) as planner:
        while planner.poll() is None:
            planner.send_signal(signal.SIGINT)
            time.sleep(0.01)
        assert "interrupted" not in planner.stdout.read()
    assert planner.returncode == 0


def test_a_full_disk_leaves_the_old_file(plan, tmp_path):
    (tmp_path / "full.csv").symlink_to("/dev/full")
    assert "No space left" in plan(CHAIN, "--output", "full.csv", expect=2).stderr
    assert "No space left" in plan(HEAD, "--check", "--output", "full.csv", expect=2).stderr
    with (tmp_path / "full.csv").open("w") as full:
        assert "standard output" in plan(CHAIN, stdout=full, expect=2).stderr

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))

    (tmp_path / "old.svg").write_text("kept")
    options = ["--planner", "bump", "--output", "old.svg"]
    assert "old.svg" in plan(tangle(), *options, preexec_fn=limit_file_size, expect=2).stderr
    assert (tmp_path / "old.svg").read_text() == "kept"
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "full.csv", "old.svg"}


def test_a_closed_pipe_is_quiet_and_costs_no_file(plan, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    finished = plan(CHAIN, "--output", "o.csv", stdout=writer, expect=-signal.SIGPIPE)
    os.close(writer)
    assert finished.stderr == ""
    assert (tmp_path / "o.csv").read_text().count("\n") == 5


def test_a_long_name_is_shortened_visibly_between_characters(run, tmp_path):
    name = "x" + "\u00e9" * 99
    (tmp_path / "long.csv").write_text(f"id,lower,upper,size,tensor_name\na,0,1,4,{name}\n")
    assert run("berth-plan", "long.csv").stdout.endswith(f"a  {name[:30]}...\n")
