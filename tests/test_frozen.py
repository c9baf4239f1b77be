"""What was written against a release, or stored with one, works today.

Each folder of frozen/ holds one release's headers, two programs and a sample of each stored
format. None is ever edited: if a test here fails, mend the product.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

RELEASES = sorted((Path(__file__).parent / "frozen").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def releases_with(sample):
    return [folder for folder in RELEASES if (folder / sample).exists()]


def includes_of(release):
    return [f"#include <berth/{path.name}>" for path in sorted(release.glob("include/berth/*.h"))]


def declarations_of(release):
    text = "".join(path.read_text() for path in sorted(release.glob("include/berth/*.h")))
    return re.sub(r"//.*", "", text)


def abi_expressions(declarations):
    """Every constant, every field's place and size, and the size of each struct that is fixed."""
    yield from re.findall(r"\b(BERTH_\w+) =", declarations)
    for name, body in re.findall(r"struct (\w+) \{(.*?)\}", declarations, re.DOTALL):
        if "struct_size" not in body:
            yield f"sizeof(struct {name})"
        for member in body.split(";")[:-1]:
            field = re.search(r"\(\*(\w+)\)|(\w+)(?:\[\w+\])?$", member)
            yield f"offsetof(struct {name}, {field[1] or field[2]})"
            yield f"sizeof(((struct {name} *)0)->{field[1] or field[2]})"


def test_layouts_and_constants_are_unchanged(run, tmp_path, source_dir, release):
    expressions = list(abi_expressions(declarations_of(release)))
    assert len(expressions) > 300
    lines = [f'printf("{text} %lld\\n", (long long){text});' for text in expressions]
    (tmp_path / "abi.c").write_text(
        "\n".join([*includes_of(release), "int main(void) {", *lines, "}"])
    )
    printed = []
    for folder in (release / "include", source_dir / "reference/include"):
        run("cc", f"-I{folder}", "abi.c", "-o", "abi")
        printed.append(run(tmp_path / "abi").stdout.splitlines())
    assert printed[0] == printed[1]


def test_every_function_keeps_its_signature(run, tmp_path, source_dir, release):
    prototypes = re.findall(r"^BERTH_API[^;]*;", declarations_of(release), re.MULTILINE)
    uses = [
        re.sub(r"(?s).*?(\w+)\(.*", r'_Static_assert(sizeof &\1, "");', one) for one in prototypes
    ]
    assert len(prototypes) > 50
    # A use needs today's declaration, and declaring it again needs the same type.
    (tmp_path / "again.c").write_text("\n".join([*includes_of(release), *uses, *prototypes]))
    run("cc", f"-I{source_dir / 'reference/include'}", "-fsyntax-only", "again.c")


def test_the_old_plugin_conforms(run, tmp_path, release):
    include = f"-I{release / 'include'}"
    run("cc", "-shared", "-fPIC", include, release / "my_backend.c", "-o", "old.so")
    # One requirement of each group is enough to show that its tables are understood.
    requirements = "ALLOC-1,REG-1,MGR-1,RUN-1"
    run("berth-conform", "./old.so", "--filter", requirements, "--json", "report.json")
    cases = json.loads((tmp_path / "report.json").read_text())["cases"]
    passed = {case["component"] for case in cases if case["result"] == "pass"}
    assert passed >= {"allocator my-device", "backend my-device"}


def test_the_old_program_runs(run, tmp_path, build_dir, release):
    library = build_dir / "lib"
    run(
        "cc", f"-I{release / 'include'}", release / "main.c", f"-L{library}", "-lberth", "-o", "old"
    )
    assert run(tmp_path / "old", env={"LD_LIBRARY_PATH": str(library)}).stdout == "100\n"


def test_stored_plans_open_whole(run, tmp_path, release):
    stored = json.loads((release / "plan.json").read_text())
    for name in ("plan.csv", "plan.json"):
        run("berth-plan", release / name, "--check", "--output", "again.json")
        again = json.loads((tmp_path / "again.json").read_text())
        assert again["arena_bytes"] == stored["arena_bytes"]
        for old, new in zip(stored["placements"], again["placements"], strict=True):
            assert old.items() <= new.items()


def test_an_embedded_plan_opens(run, release):
    summary = json.loads(run("berth-plan", release / "planned.tflite", "--check", "--json").stdout)
    assert summary["status"] == "ok"
    assert summary["arena_bytes"] > 0


@pytest.mark.parametrize("folder", releases_with("overlapped.tflite"), ids=lambda f: f.name)
def test_a_model_in_bands_with_overlap_opens(run, folder):
    stored = json.loads((folder / "overlapped.json").read_text())
    summary = json.loads(
        run("berth-plan", folder / "overlapped.tflite", "--check", "--json").stdout
    )
    assert (summary["status"], summary["arena_bytes"]) == ("ok", stored["arena_bytes"])
    assert summary["kernels"] == stored["kernels"]


@pytest.mark.parametrize("folder", releases_with("program.trace"), ids=lambda f: f.name)
def test_a_stored_trace_opens_whole(run, folder):
    stored = json.loads((folder / "trace-summary.json").read_text())
    summary = json.loads(run("berth-plan", folder / "program.trace", "--json").stdout)
    for key in ("buffers", "lower_bound", "alignment"):
        assert summary[key] == stored[key]
    only = ["--filter", "^alloc/malloc/program/touched/threads"]
    assert (
        "threads:" in run("berth-bench", "run", folder / "program.trace", "--quick", *only).stdout
    )


def test_the_plan_summary_keeps_its_keys(run, release):
    stored = json.loads((release / "summary.json").read_text())
    summary = json.loads(run("berth-plan", release / "plan.csv", "--json").stdout)
    assert stored.keys() <= summary.keys()


def test_stored_reports_open_whole(run, tmp_path, release):
    shards = sorted(release.glob("report-*.json"))
    run("berth-conform", "--merge", *shards, "--json", "merged.json", expect=1)
    merged = json.loads((tmp_path / "merged.json").read_text())["cases"]
    stored = [case for shard in shards for case in json.loads(shard.read_text())["cases"]]
    assert len(merged) == len(stored) > 0
    assert all(any(old.items() <= new.items() for new in merged) for old in stored)


def test_stored_waivers_and_replays_apply(run, tmp_path, release):
    shutil.copy(release / "overlap.awk", tmp_path)
    faulty = "exec:awk -F, -f overlap.awk {in} > {out}"
    replay = ["--replay", release / "failure.replay", "--shrink-time", "0"]
    run("berth-conform", "wic", *replay)
    run("berth-conform", faulty, *replay, expect=1)
    waived = run(
        "berth-conform", faulty, *replay, "--waivers", release / "waivers.txt", expect=None
    )
    assert "every buffer goes to offset 0" in waived.stdout


@pytest.mark.parametrize("name", ["result.json", "baseline.json"])
def test_stored_measurements_open_whole(run, tmp_path, release, name):
    stored = json.loads((release / name).read_text())
    for row in stored["benchmarks"]:
        row["arena_bytes"] += 1
    (tmp_path / "worse.json").write_text(json.dumps(stored))
    verdict = run("berth-bench", "compare", release / name, "worse.json", "--json", expect=1)
    findings = json.loads(verdict.stdout)["findings"]
    larger = {finding["name"] for finding in findings if finding["verdict"] == "larger"}
    assert larger == {row.get("run_name", row["name"]) for row in stored["benchmarks"]}
