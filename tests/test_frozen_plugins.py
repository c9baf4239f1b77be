"""Plugins that use every entry that a release gave its tables still work, and still compile."""

import json
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RELEASES = sorted(folder.name for folder in (HERE / "frozen").iterdir())


def entries_of(headers):
    """TABLE.ENTRY for all that follows the name in each table of operations."""
    text = re.sub(r"//.*", "", "".join(path.read_text() for path in headers.glob("berth/*.h")))
    for table, body in re.findall(r"struct (berth_\w+_ops) \{(.*?)\}", text, re.DOTALL):
        for member in body.split(";")[2:-1]:
            entry = re.search(r"\(\*(\w+)\)|(\w+)$", member)
            yield f"{table}.{entry[1] or entry[2]}"


def plugins_of(release):
    sources = sorted((HERE / "frozen-plugins" / release).glob("*.c"))
    assert sources
    return sources


@pytest.mark.parametrize("release", RELEASES)
def test_they_conform_and_every_entry_is_called(run, tmp_path, release):
    headers = HERE / "frozen" / release / "include"
    for source in plugins_of(release):
        run("cc", "-O1", "-shared", "-fPIC", f"-I{headers}", source, "-o", f"{source.stem}.so")
    calls = tmp_path / "calls.txt"
    plugins = sorted(tmp_path.glob("*.so"))
    run("berth-conform", *plugins, "--json", "report.json", env={"FROZEN_CALLS": str(calls)})

    expected = set(entries_of(headers))
    assert len({entry.partition(".")[0] for entry in expected}) >= 4
    for earlier in RELEASES[: RELEASES.index(release)]:
        expected -= set(entries_of(HERE / "frozen" / earlier / "include"))
    assert set(calls.read_text().split()) == expected
    cases = json.loads((tmp_path / "report.json").read_text())["cases"]
    passing = {case["target"] for case in cases if case["result"] == "pass"}
    assert passing == {case["target"] for case in cases}


@pytest.mark.parametrize("release", RELEASES)
def test_they_compile_with_todays_headers(run, source_dir, release):
    include = f"-I{source_dir / 'reference/include'}"
    run("cc", "-Wall", "-Werror", "-fsyntax-only", include, *plugins_of(release))
