"""berth-bench advise."""

import json


def test_the_smallest_arena_wins_and_a_slow_allocator_loses(advise, subject):
    advice = json.loads(advise("malloc", "--json", "--plugin", subject("sleepy-allocator")))
    chosen = advice["recommended"]
    assert (chosen["allocator"], chosen["arena_bytes"]) == ("pool", 6144)
    assert f"BERTH_PLANNER={chosen['planner']}" in chosen["settings"]
    allocators = {entry["name"]: entry for entry in advice["allocators"]}
    assert allocators["malloc"]["conformance"] == "fail"
    assert allocators["malloc"]["run_seconds"] > 0
    assert allocators["subject"]["run_seconds"] > allocators["pool"]["run_seconds"]


def test_only_what_conforms_is_recommended(advise):
    text = advise("wic|*-fit|*-greedy|*-axis|skyline|exact|auto|constant|pool")
    assert "Recommended: planner bump with allocator malloc" in text
    assert "fails conformance" in text


def test_nothing_is_recommended_if_nothing_conforms(advise):
    assert json.loads(advise("*", "--json", expect=1))["recommended"] is None


def reporting(tmp_path, verdict, caveat, status):
    """What the stand-in for berth-conform does to write this report."""
    (tmp_path / "report").write_text(json.dumps({"verdict": verdict, "caveats": [caveat]}))
    return f'cat "{tmp_path}/report" > "${{1#--json=}}"; exit {status}'


def test_an_incomplete_verdict_is_no_pass_and_gives_its_reason(advise, tmp_path):
    busy = "incomplete: the device is busy"
    advice = json.loads(
        advise("malloc", "--json", refusal=reporting(tmp_path, "incomplete", busy, 2))
    )
    [malloc] = [entry for entry in advice["allocators"] if entry["name"] == "malloc"]
    assert (malloc["conformance"], malloc["caveats"]) == ("incomplete", [busy])
    assert busy in malloc["objection"]
    assert advice["recommended"]["allocator"] == "pool"


def test_the_caveats_of_a_pass_come_with_the_advice(advise, tmp_path):
    passing = reporting(tmp_path, "conformant", "not tested: unloading", 0)
    assert "with these caveats:\n    not tested: unloading\n\n" in advise("*", refusal=passing)
    advice = json.loads(advise("*", "--json", refusal=passing))
    assert advice["recommended"]["caveats"] == ["not tested: unloading"]


def test_a_slow_command_is_not_planned_again_for_each_run(advise, tmp_path):
    (tmp_path / "plan.sh").write_text(
        """sleep 0.15
awk -F, 'NR == 1 { print $0 ",offset"; next } { print $0 "," NR * 4096 }' "$1" > "$2"
"""
    )
    advice = json.loads(advise("none", "--json", "--plugin", "exec:sh plan.sh {in} {out}"))
    command = advice["planners"][-1]
    assert command["planning_seconds"] >= 0.15
    assert (command["objection"], command["run_seconds"]) == (None, None)


def test_each_value_of_a_setting_is_checked_and_measured(advise, subject, tmp_path):
    (tmp_path / "waivers.txt").write_text("berth-waivers 1\n")
    options = ["--only", subject("allocator"), "--only", "wic", "--setting", "sleepy=yes,no"]
    options += ["--lacks", "threads", "--waivers", "waivers.txt"]
    advice = json.loads(advise("none", "--json", *options))
    assert [entry["name"] for entry in advice["planners"]] == ["wic"]
    assert len(advice["allocators"]) == 2
    assert advice["recommended"]["allocator"] == "subject,sleepy=no"
    assert '{"sleepy=no", NULL}' in advice["recommended"]["settings"]
    checks = (tmp_path / "checks").read_text()
    assert (
        "--setting=sleepy=no --setting=sleepy=yes --lacks=threads --waivers=waivers.txt" in checks
    )


def test_a_sweep_needs_something_to_sweep(bench, tiny):
    assert "name what to sweep" in bench("advise", tiny, "--setting", "a=1,2", expect=2).stderr
    assert "'=1,2' has no name" in bench("advise", tiny, "--setting", "=1,2", expect=2).stderr


def test_devices_are_not_answered_with_the_host(advise, build_dir):
    device = build_dir / "lib" / "berth" / "plugins" / "sim-device.so"
    advice = json.loads(advise("none", "--json", "--only", "wic", "--plugin", device))
    assert {entry["name"] for entry in advice["allocators"]} == {
        "sim-device",
        "sim-device-handles",
        "sim-device-protected",
    }
    # Which of the two that the host can reach is faster is a matter of timing.
    assert advice["recommended"]["allocator"] in ("sim-device", "sim-device-handles")
