"""Dependencies point one way. docs/architecture.md explains the layers."""

import re

import pytest

BASE = {"core"}
PLANNING = BASE | {"component", "plan"}
PROGRAM = BASE | {"support", "formats", "targets"}

# The first folder of an #include that each part may name, besides its own and berth/.
MAY_INCLUDE = {
    "reference/include": set(),
    "reference/core": set(),
    "reference/component": BASE,
    "reference/registry": BASE | {"component"},
    "reference/plan": PLANNING,
    "reference/memory": PLANNING,
    "reference/runtime": PLANNING | {"registry", "memory"},
    "reference/formats": BASE | {"support"},
    "reference/tool": BASE | {"support", "formats"},
    "support": BASE,
    "targets": PROGRAM,
    "conformance": PROGRAM,
    "bench": PROGRAM,
    "allocators": set(),
    "examples": set(),
}
OUR_FOLDERS = {part.rpartition("/")[2] for part in MAY_INCLUDE} | {"reference", ".."}


@pytest.mark.parametrize("part", MAY_INCLUDE)
def test_a_part_includes_only_what_lies_below_it(source_dir, part):
    forbidden = OUR_FOLDERS - MAY_INCLUDE[part] - {part.rpartition("/")[2]}
    sources = [
        path
        for path in (source_dir / part).rglob("*")
        if path.suffix in {".c", ".h", ".cc"} and "tests" not in path.relative_to(source_dir).parts
    ]
    assert sources
    for path in sources:
        folders = set(re.findall(r'^#include "([^/"]+)/', path.read_text(), re.MULTILINE))
        assert not folders & forbidden, path
