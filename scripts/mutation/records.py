"""A sample's outcomes, and the labels of its survivors, as results/mutation/NAME.tsv."""

import csv
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from .trial import DOES_NOT_COMPILE, NO_CASE_FAILED, SAME_CODE, SURVIVED

# What a survivor's `label` may be. It is empty until the mutant has been judged. A mutant that was
# only too slow for the script's limits gets one too, and then does not count as caught.
HARMLESS = "harmless"  # it breaks no requirement
HARMFUL = "harmful"
ELSEWHERE = "not run here"  # harmful, on a path that only another machine or a setting takes


@dataclass
class Record:
    id: str
    subject: str
    place: str
    before: str
    after: str
    outcome: str
    label: str = ""
    reason: str = ""

    @property
    def counts(self) -> bool:
        return self.outcome not in (DOES_NOT_COMPILE, SAME_CODE)

    @property
    def survived(self) -> bool:
        """A run that could not start or finish caught nothing."""
        return self.outcome == SURVIVED or self.outcome.startswith(NO_CASE_FAILED)


def read(path: Path) -> list[Record]:
    if not path.exists():
        return []
    with path.open(newline="") as file:
        return [Record(**row) for row in csv.DictReader(file, delimiter="\t")]


def write(path: Path, records: list[Record]) -> None:
    path.parent.mkdir(exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("w", newline="") as file:
        names = [field.name for field in fields(Record)]
        writer = csv.DictWriter(file, names, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(asdict(record) for record in records)
    partial.replace(path)
