"""Runs berth-conform and the reproducers on one runtime, from a finished build."""

import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path
from typing import Any

from . import CannotRun
from .description import Run, Runtime
from .verdict import FAIL, PASS, SKIP, SPARED, Target, Verdict

REPRODUCER_SECONDS = 300
# The skips that depend on how much memory the machine has, and on how fast it commits a block.
# The other skips of that kind come with a caveat. These are whole messages, since a skip may quote
# the target's own words.
SPARING = (
    "filling it would be slow, and the other cases can watch its memory",
    "it has more room than the case may take",
    "it takes thousands of calls, and each might reach a driver or commit its block",
)


def shortest(path: Path) -> str:
    """Every line of a report begins with its target."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def has_filter(arguments: list[str]) -> bool:
    return any(word.partition("=")[0] == "--filter" for word in arguments)


class Trial:
    def __init__(self, runtime: Runtime, build: Path, packages: Path) -> None:
        self.packages = packages
        self.runtime = runtime
        self.build = build
        self.reports = build / "runtime-reports" / runtime.name
        found = build / "adapters-found" / f"{runtime.name}.txt"
        if not found.exists():
            raise CannotRun(f"the runtime is missing: {self.why_left_out()}")
        self.places = {
            "{plugin}": shortest(build / "lib" / "berth" / "third-party" / f"{runtime.name}.so"),
            "{library}": found.read_text().partition("\n")[0],
            "{packages}": str(packages / runtime.name),
        }
        self.environment = os.environ | {
            name: self.expand(value) for name, value in runtime.environment.items()
        }

    def why_left_out(self) -> str:
        path = self.build / "adapters-left-out.txt"
        for line in path.read_text().splitlines() if path.exists() else []:
            name, _, reason = line.partition(": ")
            if name == self.runtime.name:
                return reason
        return f"{self.build} was not configured with it"

    def expand(self, text: str) -> str:
        """Other braces stay, such as those of an exec: target."""
        return re.sub(r"\{\w+\}", lambda word: self.places.get(word[0], word[0]), text)

    def conform(self, more_arguments: list[str]) -> Verdict:
        verdict: Verdict = {}
        for run in self.runtime.runs:
            # Filters add up, so a second one would take a run beyond the cases that it is for.
            if has_filter(run.arguments) and has_filter(more_arguments):
                continue
            targets = self.targets_in(run, self.report_of(run, more_arguments))
            if repeated := sorted(targets.keys() & verdict.keys()):
                raise CannotRun(f"two runs test {repeated[0]}; give one of them a name")
            verdict |= targets
        if not verdict:
            raise CannotRun("no case ran; a run that has its own --filter takes no other")
        return verdict

    def report_of(self, run: Run, more_arguments: list[str]) -> Any:
        self.reports.mkdir(parents=True, exist_ok=True)
        path = self.reports / f"{run.name or run.target.partition('#')[2] or 'report'}.json"
        path.unlink(missing_ok=True)
        command = [str(self.build / "bin" / "berth-conform"), self.expand(run.target)]
        command += [*map(self.expand, run.arguments), *more_arguments]
        command += ["--json", str(path), "--failures", str(self.reports / "failures")]
        if (self.runtime.folder / "waivers.txt").exists():
            command += ["--waivers", str(self.runtime.folder / "waivers.txt")]
        try:
            status = subprocess.run(command, env=self.environment, check=False).returncode
        except OSError as problem:
            raise CannotRun(f"{command[0]}: {problem.strerror}") from None
        if status not in (0, 1) or not path.exists():
            raise CannotRun(f"berth-conform could not test {command[1]}, or not all of it")
        report = json.loads(path.read_text())
        # A failure outranks an incomplete run in berth-conform's status.
        if prevented := [case for case in report["cases"] if case.get("incomplete")]:
            raise CannotRun(f"{prevented[0]['id']} could not run: {prevented[0]['message']}")
        return report

    def targets_in(self, run: Run, report: Any) -> Verdict:
        def short(target_name: str) -> str:
            component = "" if target_name.startswith("exec:") else target_name.partition(".so#")[2]
            if run.name and (not component or "#" in run.target):
                return run.name
            return f"{run.name}/{component}" if run.name else component or self.runtime.name

        targets: Verdict = {}
        for case in report["cases"]:
            self.take(run, case, targets.setdefault(short(case["target"]), Target()))
        for device in report["devices"]:
            target = targets[short(device["target"])]
            # A `lib:` target's provider is its path, whose start is only this machine's.
            provider = device["provider"].removeprefix(f"{self.packages}/")
            target.provider = "" if provider == "not declared" else provider
            target.supplies = device.get("adapter_supplies", "")
        return targets

    def take(self, run: Run, case: Any, target: Target) -> None:
        finding = case.get("waiver", "").partition(":")[0]
        if finding and finding not in self.runtime.findings:
            raise CannotRun(f"waivers.txt: '{finding}' is no finding of runtime.toml")
        if finding in run.avoids:
            finding = ""
        outcome = {"pass": PASS, "skip": SKIP, "waived": finding or FAIL}.get(case["result"], FAIL)
        spared = outcome == SKIP and ("caveats" in case or case["message"] in SPARING)
        target.outcomes[case["id"]] = SPARED if spared else outcome
        if finding and outcome != SKIP and self.runtime.findings[finding].by_chance:
            target.unsteady.add(case["id"])

    def reproduce(self, name: str) -> tuple[bool, str]:
        """Whether the reproducer showed its finding, and what it printed."""
        finding = self.runtime.findings[name]
        program = self.build / "reproducers" / self.runtime.name / name
        try:
            finished = subprocess.run(
                [str(program), *map(self.expand, finding.arguments)],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=REPRODUCER_SECONDS,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as problem:
            raise CannotRun(f"the reproducer of {name}: {problem}") from None
        output = finished.stdout
        if finished.returncode < 0:
            output += f"killed by {signal.Signals(-finished.returncode).name}\n"
        return re.search(finding.shows, output) is not None, output
