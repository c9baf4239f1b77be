"""What this system keeps a case from observing is said, and not folded into the pass."""

import json
import shlex
import shutil

import pytest

LEAK_CASE = ["--filter", "allocator.steady.small_blocks"]


def caveats_on_leaks(tmp_path):
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["summary"]["passed"] == 1
    return [line for line in report["caveats"] if line.startswith("not watched for leaks")]


def test_only_a_sanitizer_hides_resident_memory_here(run, tmp_path, sanitized):
    run("berth-conform", "malloc", *LEAK_CASE, "--json", "report.json")
    lines = caveats_on_leaks(tmp_path)
    assert ["a sanitizer" in line for line in lines] == ([True] if sanitized else [])


@pytest.fixture
def run_without_proc(run, program, sanitized):
    if sanitized:
        pytest.skip("a sanitizer needs /proc itself")
    alone = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    hide = "mount -t tmpfs none /proc"
    if not shutil.which("unshare") or run(*alone, hide, expect=None).returncode != 0:
        pytest.skip("this host gives no mount namespace in which to hide /proc")

    def run_program(name, *arguments, **options):
        command = shlex.join([str(program(name)), *arguments])
        return run(*alone, f"{hide} && exec {command}", **options)

    return run_program


def test_without_proc_it_says_what_it_could_not_see(run_without_proc, tmp_path):
    text = run_without_proc("berth-conform", "malloc", *LEAK_CASE, "--json", "report.json").stdout
    (line,) = caveats_on_leaks(tmp_path)
    assert "/proc" in line
    assert line in text


def test_without_proc_planning_works_and_measuring_is_refused(run_without_proc):
    problem = "id,lower,upper,size\na,0,1,100\n"
    planned = run_without_proc("berth-plan", "-", "--json", input=problem)
    assert json.loads(planned.stdout)["arena_bytes"] == 100
    assert "needs /proc" in run_without_proc("berth-bench", "run", "--quick", expect=2).stderr


def test_a_shorter_long_run_is_a_caveat(run, sanitized):
    def is_shorter(target):
        text = run("berth-conform", target, "--filter", "*.many_live_blocks").stdout
        return "about 2,000 live blocks" in text

    assert is_shorter("sim-device")
    assert is_shorter("malloc") == bool(sanitized)
