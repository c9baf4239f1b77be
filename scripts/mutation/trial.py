"""Builds one mutant in a copy of the source, and runs berth-conform on it."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

from .mutants import SUBJECTS, Mutant, Subject

# A mutant that spins meets the first limit. The second is long, so that a busy machine does not
# pass for a deadlock.
CASE_PROCESSOR_SECONDS = 8
CASE_SECONDS = 25
JOBS = 3  # the same on every machine, since it sets each case's share of memory
ADDRESS_SPACE = 6 << 30  # a mutant may allocate without end

# The outcomes that are neither caught nor survivors, and so are left out of every count.
DOES_NOT_COMPILE = "does not compile"
SAME_CODE = "same machine code"

SURVIVED = "survived"
NO_CASE_FAILED = "no case failed"  # and yet the run did not pass; the cause follows


def limit_resources() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CASE_PROCESSOR_SECONDS, CASE_PROCESSOR_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Workshop:
    """The copy and its build are kept, so that each mutant costs one file's compilation."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.source = folder / "source"
        self.build = folder / "build"
        self.copy_changes(root)
        options = ["-DBERTH_BUILD_TESTS=OFF", "-DBERTH_BUILD_OPTIONAL=OFF"]
        options += ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O1"]
        configure = ["cmake", "-S", str(self.source), "-B", str(self.build), "-GNinja", *options]
        subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)
        targets = ["berth_plugin_cpu", *(each.build_target for each in SUBJECTS)]
        if not all(self.compile(target) for target in targets):
            raise RuntimeError(f"the sound code does not build in {self.build}")
        self.exporters = self.build / "exporters.so"
        stand_in = Path(__file__).with_name("exporters.c")
        subprocess.run(["cc", "-shared", "-fPIC", stand_in, "-o", self.exporters], check=True)
        self.sound = {each: (self.build / each.binary).read_bytes() for each in SUBJECTS}
        self.checked: set[Subject] = set()

    def copy_changes(self, root: Path) -> None:
        listing = ["git", "-C", str(root), "ls-files", "--cached", "--others", "--exclude-standard"]
        names = subprocess.check_output(listing, text=True).splitlines()
        wanted = {self.source / name: root / name for name in names if (root / name).is_file()}
        for stale in [
            path for path in self.source.rglob("*") if path.is_file() and path not in wanted
        ]:
            stale.unlink()
        for copy, original in wanted.items():
            if not copy.exists() or copy.read_bytes() != original.read_bytes():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(original.read_bytes())

    def compile(self, target: str) -> bool:
        command = ["cmake", "--build", str(self.build), "--target", target]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    def conform(self, subject: Subject) -> str:
        """The id of the first case that fails, or else NO_CASE_FAILED or SURVIVED."""
        uncaught = SURVIVED
        for outcome in map(self.conform_once, subject.runs):
            if outcome.startswith(NO_CASE_FAILED):
                uncaught = outcome
            elif outcome != SURVIVED:
                return outcome
        return uncaught

    def conform_once(self, run: str) -> str:
        exporter, _, arguments = run.rpartition(": ")
        preload = {"LD_PRELOAD": str(self.exporters), "BERTH_EXPORTER": exporter}
        report = self.build / "report.json"
        report.unlink(missing_ok=True)
        command = [str(self.build / "bin/berth-conform"), *arguments.split(), "--fail-fast"]
        command += [f"--jobs={JOBS}"]
        command += ["--shrink-time=0", f"--timeout={CASE_SECONDS}", f"--json={report}"]
        finished = subprocess.run(
            command,
            cwd=self.build,
            env=os.environ | (preload if exporter else {}),
            capture_output=True,
            check=False,
            preexec_fn=limit_resources,
        )
        if finished.returncode == 0:
            return SURVIVED
        if not report.exists():
            return f"{NO_CASE_FAILED}: it could not run"
        result = json.loads(report.read_text())
        failed = [case for case in result["cases"] if case["result"] not in ("pass", "skip")]
        if not failed:
            return f"{NO_CASE_FAILED}: {result['verdict']}"
        # These limits are tighter than a user's, so such a catch needs a second look.
        ran_long = (
            failed[0]["result"] == "timeout"
            or f"signal {signal.SIGXCPU:d} " in failed[0]["message"]
        )
        return f"caught: {failed[0]['id']}{' (timeout)' if ran_long else ''}"

    def require_sound(self, subject: Subject) -> None:
        if subject not in self.checked:
            outcome = self.conform(subject)
            if outcome != SURVIVED:
                raise RuntimeError(f"the sound {subject.name} does not pass ({outcome})")
            self.checked.add(subject)

    def judge(self, mutant: Mutant) -> str:
        subject = mutant.subject
        self.require_sound(subject)
        path = self.source / mutant.path
        sound_text = path.read_text()
        try:
            path.write_text(mutant.apply(sound_text))
            if not self.compile(subject.build_target):
                return DOES_NOT_COMPILE
            if (self.build / subject.binary).read_bytes() == self.sound[subject]:
                return SAME_CODE
            return self.conform(subject)
        finally:
            path.write_text(sound_text)
            # Other subjects' runs use this binary too.
            (self.build / subject.binary).write_bytes(self.sound[subject])
