"""The ONNX Runtime plugin. The runtime's own faults vary by release, and are not asserted here."""

import pytest


@pytest.fixture
def component(build_dir):
    return lambda name: f"{build_dir}/lib/berth/third-party/onnxruntime.so#onnxruntime-{name}"


@pytest.mark.parametrize("name", ["default", "arena"])
def test_allocators_serve_ordinary_requests(run, component, name):
    run("berth-conform", component(name), *(f"--filter=ALLOC-{n}" for n in (2, 3, 6, 7, 23)))


def test_the_report_says_what_the_adapter_supplies(run, component):
    text = run("berth-conform", component("registry"), "--filter=REG-1,REG-9").stdout
    assert "provider ONNX Runtime 1." in text
    assert "the counting of references" in text


def test_the_runtime_decides_what_a_duplicate_does(run, component):
    """It either replaces or refuses, so exactly one of the two declarations holds."""
    statuses = [
        run("berth-conform", component("registry"), *setting, expect=None).returncode
        for setting in ([], ["--setting", "duplicates=refused"])
    ]
    assert sorted(statuses) == [0, 1]


def test_a_misspelt_setting_is_named(run, component):
    done = run("berth-conform", component("registry"), "--setting=duplicates=refuse", expect=2)
    assert "can only be 'refused'" in done.stdout + done.stderr
