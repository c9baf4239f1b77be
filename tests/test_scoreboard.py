"""scripts/test-runtime on a made-up runtime, whose adapter is a sound or a faulty plugin."""

import json
import shutil
import sys

import pytest

CASE = "allocator.bad_alignment.above_the_largest"
SOUND = "lib/berth/plugins/malloc.so"
FAULTY = "defects/excess-alignment-accepted.so"
DESCRIPTION = f"""
title = "Made-up"
version = ""
tested = "one case"

[[runs]]
name = "only"
target = "PLUGIN"
arguments = ["--filter", "{CASE}"]

[findings.lax]
kind = "defect"
title = "It is lax"
text = "It takes any alignment."
shows = "it took one"
known = "https://example.org/7"
"""

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="the script needs Python 3.11")


class MadeUp:
    """A copy of the scripts with one runtime, and what a build would have left for it."""

    def __init__(self, root, build_dir, run):
        self.root, self.build_dir, self.run = root, build_dir, run
        self.folder = root / "allocators/runtimes/made-up"

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def adapt(self, plugin):
        path = self.build_dir / plugin
        self.describe(DESCRIPTION.replace("PLUGIN", f"{path}#{path.stem}"))

    def describe(self, text):
        self.write(self.folder / "runtime.toml", text)

    def reproducer_prints(self, text):
        self.write("built/reproducers/made-up/lax", f"#!/bin/sh\necho {text}\n").chmod(0o755)

    def test(self, *arguments, expect):
        script = self.root / "scripts/test-runtime"
        return self.run(sys.executable, script, "--built=built", *arguments, expect=expect).stdout


@pytest.fixture
def made_up(tmp_path, source_dir, build_dir, run):
    """It has one known defect, and its verdict is recorded."""
    shutil.copytree(source_dir / "scripts/scoreboard", tmp_path / "scripts/scoreboard")
    shutil.copy(source_dir / "scripts/test-runtime", tmp_path / "scripts")
    runtime = MadeUp(tmp_path, build_dir, run)
    runtime.write("built/adapters-found/made-up.txt", "\n")
    runtime.write(runtime.folder / "reproducers/lax.c", "")
    runtime.write(runtime.folder / "waivers.txt", f"berth-waivers 1\n{CASE} * lax: it takes any\n")
    (tmp_path / "built/bin").symlink_to(build_dir / "bin")
    (tmp_path / "results").mkdir()
    runtime.reproducer_prints("it took one")
    runtime.adapt(FAULTY)
    runtime.test("--record", expect=0)
    return runtime


def test_the_same_verdict_passes_and_is_on_the_page(made_up):
    assert "made-up: as recorded" in made_up.test(expect=0)
    page = (made_up.root / "results/third-party.md").read_text()
    assert "| `only` | **0/1** | 0 | lax |" in page
    assert "| It is lax | reproduces <https://example.org/7> |" in page


def test_the_page_claims_no_deeper_run_of_a_new_runtime(made_up):
    page = (made_up.root / "results/third-party.md").read_text()
    deeper_runs = page.partition("## Deeper runs")[2].partition("\n## ")[0]
    assert "VMA 3.3.0" in deeper_runs
    assert "Made-up" not in deeper_runs
    assert "Every runtime" not in deeper_runs


@pytest.mark.parametrize(
    ("skip", "status"),
    [
        ({"message": "it has more room than the case may take"}, 0),
        ({"message": "its largest block might take too much", "caveats": ["not tested"]}, 0),
        ({"message": "a device might commit all of it; --thorough runs this case"}, 1),
        ({"message": "it refuses a base with handles: this machine cannot commit"}, 1),
    ],
)
def test_a_pass_may_become_only_a_skip_that_depends_on_the_machine(made_up, skip, status):
    made_up.adapt(SOUND)
    made_up.test("--record", expect=0)
    report = json.loads((made_up.root / "built/runtime-reports/made-up/only.json").read_text())
    report["cases"][0] |= {"result": "skip", **skip}
    made_up.write("report.json", json.dumps(report))
    (made_up.root / "built/bin").unlink()
    replayer = '#!/bin/sh\nwhile [ "$1" != --json ]; do shift; done\ncp report.json "$2"\n'
    made_up.write("built/bin/berth-conform", replayer).chmod(0o755)
    assert ("was a pass, and is now a skip" in made_up.test(expect=status)) == bool(status)


def test_each_sparing_message_is_that_of_a_real_skip(source_dir, monkeypatch):
    monkeypatch.syspath_prepend(source_dir / "scripts")
    from scoreboard.trial import SPARING

    cases = "".join(path.read_text() for path in source_dir.glob("conformance/cases/*/*.c"))
    assert [message for message in SPARING if f'case_skip("{message}")' not in cases] == []


def test_a_mended_defect_differs(made_up):
    made_up.adapt(SOUND)
    assert f"{CASE} was a failure (lax), and is now a pass" in made_up.test(expect=1)


def test_a_new_failure_differs_although_it_has_a_waiver(made_up):
    verdict = made_up.folder / "verdict.txt"
    verdict.write_text(verdict.read_text().replace(f"{CASE} lax", f"{CASE} pass"))
    assert f"{CASE} was a pass, and is now a failure (lax)" in made_up.test(expect=1)


def test_a_reproducer_that_no_longer_shows_differs(made_up):
    made_up.reproducer_prints("all is well")
    assert "reproducers/lax no longer prints 'it took one'" in made_up.test(expect=1)


def test_a_missing_runtime_is_not_a_pass(made_up):
    (made_up.root / "built/adapters-found/made-up.txt").unlink()
    made_up.write("built/adapters-left-out.txt", "made-up: up.h was not found\n")
    assert "NOT TESTED: the runtime is missing: up.h was not found" in made_up.test(expect=2)


def test_a_filter_that_leaves_no_run_is_not_a_pass(made_up):
    assert "NOT TESTED: no case ran" in made_up.test("--", "--filter=ALLOC-1", expect=2)


def test_a_failure_is_not_recorded_in_a_run_that_avoids_its_finding(made_up):
    recorded = (made_up.folder / "verdict.txt").read_text()
    text = (made_up.folder / "runtime.toml").read_text()
    made_up.describe(text.replace('name = "only"', 'name = "only"\navoids = ["lax"]'))
    assert f"{CASE} fails, and no waiver explains it" in made_up.test("--record", expect=1)
    assert (made_up.folder / "verdict.txt").read_text() == recorded


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("shows =", "show =", "findings.lax has the unknown key 'show'"),
        ('"it took one"', '"it (took one"', "'shows' is no regular expression"),
        ("[findings.lax]", "[findings.other]", "needs reproducers/other.c"),
        ('["--filter",', '["--seed", 2, "--filter",', "'arguments' must hold only strings"),
        ('"defect"', "defect", "runtime.toml: Invalid value (at line"),
    ],
)
def test_a_faulty_description_is_refused(made_up, old, new, complaint):
    made_up.describe((made_up.folder / "runtime.toml").read_text().replace(old, new))
    assert complaint in made_up.test(expect=2)


def test_the_published_page_is_that_of_the_recorded_verdicts(tmp_path, source_dir, run):
    for part in ("scripts", "allocators/runtimes"):
        shutil.copytree(source_dir / part, tmp_path / part)
    (tmp_path / "results").mkdir()
    run(sys.executable, "scripts/test-runtime", "--page")
    page = "results/third-party.md"
    assert (tmp_path / page).read_text() == (source_dir / page).read_text()


def test_a_verdict_names_no_folder_of_the_machine_that_recorded_it(source_dir):
    verdicts = list(source_dir.glob("allocators/runtimes/*/verdict.txt"))
    assert verdicts
    assert [path for path in verdicts if " /" in path.read_text()] == []
