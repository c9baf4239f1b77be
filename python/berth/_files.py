"""Plans and checks files by running berth-plan, which has the readers and the passes."""

import json
import os
import subprocess
import tempfile
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from berth._bundle import FOLDER, environment
from berth._results import Check, DoesNotFit, Error, Plan, Row

YES, NO = 0, 1  # the exit statuses that come with an answer


def run(path: str, arguments: list[str]) -> tuple[dict[str, Any], str]:
    """Returns the summary, and what was printed on standard error."""
    file = f"./{path}" if path.startswith("-") else path
    with subprocess.Popen(
        [str(FOLDER / "bin/berth-plan"), file, "--json", *arguments],
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            printed, complaints = process.communicate()
        except BaseException:
            process.terminate()
            process.wait()
            raise
    complaints = complaints.strip().removeprefix("berth-plan: ")
    if process.returncode not in (YES, NO):
        raise Error(complaints or f"berth-plan ended with status {process.returncode}")
    try:
        return json.loads(printed), complaints
    except json.JSONDecodeError:
        raise Error(
            complaints
            or "berth-plan printed no summary; `options` cannot have one that prints something "
            "else, such as --help"
        ) from None


def save_samples(samples: Mapping[str, Any], folder: Path) -> Path:
    import numpy

    path = folder / "inputs.npz"
    # numpy.savez would take an input named `file` for its own parameter.
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in samples.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                numpy.save(member, numpy.asarray(value), allow_pickle=False)
    return path


def read_rows(placements: list[dict[str, Any]]) -> list[Row]:
    numbers = {buffer["id"]: number for number, buffer in enumerate(placements)}
    # Counts of bytes from 2^63 up are strings.
    return [
        Row(
            buffer["lower"],
            buffer["upper"],
            int(buffer["size"]),
            alignment=int(buffer.get("alignment", 1)),
            alias_of=numbers.get(buffer.get("alias_of")),
            alias_distance=int(buffer.get("alias_distance", 0)),
        )
        for buffer in placements
    ]


def plan(
    path: str, arguments: list[str], inputs: Mapping[str, Any] | str | os.PathLike[str] | None
) -> Plan:
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        if inputs is not None:
            file = save_samples(inputs, Path(folder)) if isinstance(inputs, Mapping) else inputs
            arguments = [*arguments, "--inputs", os.fspath(file)]
        written = Path(folder) / "plan.json"
        summary, complaints = run(path, [*arguments, "--output", str(written)])
        if summary["status"] != "ok":
            reason = summary.get("reason", complaints)
            raise DoesNotFit(reason, summary["status"] == "infeasible", summary["arena_bytes"])
        placements = json.loads(written.read_bytes())["placements"]
    if complaints:
        warnings.warn(complaints, stacklevel=3)
    return Plan(
        arena_bytes=summary["arena_bytes"],
        optimal=summary["optimal"],
        lower_bound=summary["lower_bound"],
        proved_bound=summary["proved_bound"],
        offsets=[int(buffer["offset"]) for buffer in placements],
        notes=summary.get("notes", []),
        ids=[buffer["id"] for buffer in placements],
        rows=read_rows(placements),
        summary=summary,
    )


def check(path: str, arguments: list[str]) -> Check:
    summary, complaints = run(path, ["--check", *arguments])
    if complaints:
        warnings.warn(complaints, stacklevel=3)
    return Check(
        arena_bytes=summary["arena_bytes"],
        lower_bound=summary["lower_bound"],
        fault_count=summary["fault_count"],
        faults=summary["faults"],
        notes=summary.get("notes", []),
        summary=summary,
    )
