"""Reads runtime.toml: what a runtime is, how to run it, and what is known to be wrong with it."""

import re
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import tomllib

from . import CannotRun

DEFECT = "defect"
NOT_PROMISED = "not promised"


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    text: str
    shows: str = ""
    known: str = ""
    by_chance: bool = False
    arguments: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    name: str = ""
    target: str = "{plugin}"
    arguments: list[str] = field(default_factory=list)
    avoids: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Runtime:
    folder: Path
    title: str
    version: str
    tested: str
    notes: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=lambda: [Run()])
    findings: dict[str, Finding] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def verdict_path(self) -> Path:
        return self.folder / "verdict.txt"

    def reproducer(self, finding: str) -> Path | None:
        sources = (self.folder / "reproducers" / f"{finding}{suffix}" for suffix in (".c", ".cc"))
        return next((source for source in sources if source.exists()), None)


Record = TypeVar("Record", Finding, Run, Runtime)


def checked(kind: type[Record], table: Any, place: str) -> Record:
    """A misspelt key would otherwise switch a check off in silence."""
    if not isinstance(table, dict):
        raise CannotRun(f"{place} must be a table")
    known = {each.name: each for each in fields(kind)}
    for key, value in table.items():
        if key not in known:
            raise CannotRun(f"{place} has the unknown key '{key}'")
        expected: Any = get_origin(known[key].type) or known[key].type
        if not isinstance(value, expected):
            raise CannotRun(f"{place}: '{key}' must be a {expected.__name__}")
        holds_texts = get_args(known[key].type)[-1:] == (str,)
        items = value.values() if isinstance(value, dict) else value
        if holds_texts and not all(isinstance(item, str) for item in items):
            raise CannotRun(f"{place}: '{key}' must hold only strings")
    for key, each in known.items():
        if key not in table and each.default is MISSING and each.default_factory is MISSING:
            raise CannotRun(f"{place} lacks '{key}'")
    return kind(**table)


def check_finding(runtime: Runtime, name: str, place: str) -> None:
    finding = runtime.findings[name]
    if not re.fullmatch(r"\w[\w-]*", name) or name in ("pass", "skip", "spared", "fail"):
        raise CannotRun(f"{place}: an id is one word, and not pass, skip, spared or fail")
    if finding.kind not in (DEFECT, NOT_PROMISED):
        raise CannotRun(f"{place}: 'kind' is '{DEFECT}' or '{NOT_PROMISED}'")
    if (finding.kind == DEFECT or finding.shows) and not runtime.reproducer(name):
        raise CannotRun(f"{place} needs reproducers/{name}.c or .cc")
    if runtime.reproducer(name) and not finding.shows:
        raise CannotRun(f"{place} needs 'shows', for what its reproducer prints")
    try:
        re.compile(finding.shows)
    except re.error as problem:
        raise CannotRun(f"{place}: 'shows' is no regular expression: {problem}") from None


def read(folder: Path) -> Runtime:
    path = folder / "runtime.toml"
    try:
        table = tomllib.loads(path.read_text())
    except (OSError, ValueError) as problem:
        raise CannotRun(f"{path}: {problem}") from None
    checked(Runtime, {"folder": folder, **table}, str(path))
    if "runs" in table:
        table["runs"] = [checked(Run, run, f"{path}: a run") for run in table["runs"]]
    table["findings"] = {
        name: checked(Finding, finding, f"{path}: findings.{name}")
        for name, finding in table.get("findings", {}).items()
    }
    runtime = Runtime(folder, **table)
    for name in runtime.findings:
        check_finding(runtime, name, f"{path}: findings.{name}")
    for name in (name for run in runtime.runs for name in run.avoids):
        if name not in runtime.findings:
            raise CannotRun(f"{path}: a run avoids '{name}', which is no finding")
    for source in sorted(folder.glob("reproducers/*.c*")):
        if source.stem not in runtime.findings:
            raise CannotRun(f"{path} has no finding for {source}")
    return runtime
