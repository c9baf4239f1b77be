"""The searching planners on public and generated problems, and the scripts that measure them."""

import csv
import json
import sys

import pytest


def plan(run, problem, *options):
    return json.loads(run("berth-plan", problem, "--json", *options).stdout)


def problems(folder):
    found = sorted(folder.glob("*.csv"))
    assert found
    return found


@pytest.fixture
def generate(run, source_dir, tmp_path):
    def write(name, *arguments):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        script = source_dir / "scripts" / "generate-problem"
        path.write_text(run(sys.executable, script, *arguments).stdout)
        return path

    return write


@pytest.mark.parametrize("planner", ["exact", "auto"])
def test_the_hard_problems_fit(run, shared_dir, planner):
    for problem in problems(shared_dir / "workloads" / "hard"):
        summary = plan(run, problem, "--planner", planner, "--capacity", "1MiB")
        assert summary["arena_bytes"] <= 1 << 20, problem.name


@pytest.mark.parametrize("folder", ["workloads/large", "workloads/armnn", "models/expected"])
def test_real_problems_are_planned_at_their_bounds(run, shared_dir, folder):
    for problem in problems(shared_dir / folder):
        summary = plan(run, problem)
        assert summary["arena_bytes"] == summary["lower_bound"], problem.name


@pytest.mark.parametrize("seed", range(3))
def test_a_generated_tiling_has_no_room_to_spare_and_is_found(run, generate, seed):
    problem = generate("tiled.csv", "tiled", 250, "--seed", seed)
    with problem.open() as file:
        rows = list(csv.DictReader(file))
    area = sum((int(row["upper"]) - int(row["lower"])) * int(row["size"]) for row in rows)
    assert 250 <= len(rows) <= 252
    assert plan(run, problem)["arena_bytes"] * 1000 == area


def test_a_long_problem_is_solved_from_its_peaks(run, generate):
    assert plan(run, generate("network.csv", "network", 10_000, "--seed", 1))["optimal"]


def test_the_comparison_gives_no_credit_for_a_missing_plan(
    run, generate, program, source_dir, tmp_path
):
    generate("problems/workloads/hard/small.csv", "tiled", 20)
    peer = tmp_path / "peer"
    peer.write_text("#!/bin/sh\nexit 0\n")
    peer.chmod(0o755)
    command = [source_dir / "scripts" / "compare-planners", "problems"]
    command += ["--program", program("berth-plan"), "--minimalloc", peer]
    page = run(sys.executable, *command, "--only", "hard").stdout
    (row,) = [line.split(" | ") for line in page.splitlines() if line.startswith("| small")]
    assert row[1].endswith("s") and row[2:4] == ["-", "-"]
    failed = run(sys.executable, *command, "--only", "large", expect=2)
    assert "there are no CSV problems in" in failed.stderr
