"""What scripts/mutate counts as caught, with a stand-in for berth-conform."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from mutation import records, summary, trial

FAILED = {"verdict": "fail", "cases": [{"id": "a.b.c", "result": "fail", "message": ""}]}
INCOMPLETE = {"verdict": "incomplete", "cases": [{"id": "a.b.c", "result": "skip"}]}
NO_REPORT = None


def record_after(folder, *reports):
    """A mutant's record, if none of its runs passes and they leave these reports."""
    program = folder / "bin/berth-conform"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\ncp "$1" report.json\nexit 2\n')
    program.chmod(0o755)
    runs = [f"run{number}" for number in range(len(reports))]
    for run, report in zip(runs, reports, strict=True):
        if report is not NO_REPORT:
            (folder / run).write_text(json.dumps(report))
    workshop = object.__new__(trial.Workshop)  # its constructor would build the project
    workshop.build, workshop.exporters = folder, folder / "unused.so"
    outcome = workshop.conform(SimpleNamespace(runs=runs))
    return records.Record("1", "pool", "pool.c:1", "<", "<=", outcome)


@pytest.mark.parametrize("report", [NO_REPORT, INCOMPLETE])
def test_a_run_in_which_no_case_failed_needs_a_label(tmp_path, report):
    record = record_after(tmp_path, report)
    with pytest.raises(ValueError, match="mutant 1 needs a label"):
        summary.table([record])
    record.label, record.reason = records.HARMFUL, "it does not load"
    assert "| all | 1 | 0 | 0 | 1 | 0 | 0.0% |" in summary.table([record])


def test_a_later_run_may_still_catch_it(tmp_path):
    record = record_after(tmp_path, INCOMPLETE, FAILED)
    assert record.outcome == "caught: a.b.c"
    assert "| all | 1 | 1 | 0 | 0 | 0 | 100.0% |" in summary.table([record])
