"""scripts/check-abi finds planted breaks, and lets the interface grow.

Here the breaks are planted together, which is quick. The slow tier plants each alone.
"""

import shutil
import sys

import pytest
from abi_plants import HARMLESS, HEADER_BREAKS, LIBRARY_BREAKS, Plant, copy_source


@pytest.fixture
def check_with(run, tmp_path):
    for program in ("clang", "abidiff"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    def check(plants, expect, **options):
        tree = copy_source(tmp_path)
        for plant in plants:
            plant.apply(tree)
        return run(sys.executable, tree / "scripts/check-abi", expect=expect, **options)

    return check


def test_growth_passes(check_with):
    assert "keep all that was released in 1.0" in check_with(HARMLESS, expect=0).stdout


@pytest.mark.parametrize("breaks", [HEADER_BREAKS, LIBRARY_BREAKS], ids=["headers", "library"])
def test_every_break_is_named(check_with, breaks):
    report = check_with(breaks.values(), expect=1).stdout
    assert [name for name, plant in breaks.items() if plant.said not in report] == []


def test_a_header_that_does_not_compile_is_a_break(check_with):
    spoilt = Plant("reference/include/berth/plan.h", "berth_plan_options;", "berth_plan_options")
    assert "do not compile" in check_with([spoilt], expect=1).stdout


def test_without_its_tools_it_gives_no_answer(check_with):
    assert "clang is not installed" in check_with([], expect=2, env={"PATH": ""}).stderr


def test_a_released_function_is_never_left_out_of_the_stand_in(source_dir, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(source_dir / "scripts")
    from abi_check import library, tools

    versions = dict.fromkeys(["berth_plan_create", "berth_unread"], "BERTH_1.0")
    with pytest.raises(tools.CannotCheck, match="no BERTH_API prototype of berth_unread in"):
        library.make_stand_in(source_dir / "tests/frozen/1.0", versions, tmp_path)
