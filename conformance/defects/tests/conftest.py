"""Makes proof.py importable, and gives a test one run for each defect or each control."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import proof  # noqa: E402 (it is found only after the line above)


def pytest_generate_tests(metafunc):
    for name, faulty in (("defect", True), ("control", False)):
        if name in metafunc.fixturenames:
            default = proof.HERE.parents[1] / "build" / "release"
            index = proof.read_index(Path(os.environ.get("BERTH_BUILD_DIR", default)))
            chosen = [each for each in index if bool(each.breaks) == faulty]
            metafunc.parametrize(name, chosen, ids=[each.name for each in chosen])
