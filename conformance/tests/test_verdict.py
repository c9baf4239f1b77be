"""A pass is about the target's own code, and each report says what was really tested."""

import fcntl
from xml.etree import ElementTree

import pytest

QUICK = ("--shrink-time", 0)


@pytest.fixture
def inert(build_dir):
    return build_dir / "test-plugins" / "inert.so"


def passed(report):
    return [case for case in report["cases"] if case["result"] == "pass"]


def junit_properties(tmp_path):
    found = ElementTree.parse(tmp_path / "report.xml").findall(".//property")
    return {each.get("name"): each.get("value") for each in found}


def test_components_that_always_abort_pass_only_what_reads_declarations(conform, inert, sanitized):
    if sanitized:
        pytest.skip("it checks the choice of cases, which a sanitizer does not change")
    report = conform(inert, *QUICK, expect=1)
    assert {case["id"] for case in passed(report)} == {"runtime.declaration.can_be_met"}
    crashed = {case["component"] for case in report["cases"] if case["result"] == "crash"}
    assert {case["component"] for case in report["cases"]} - crashed == {"backend hollow"}


def test_a_backend_without_code_is_not_tested(conform, inert):
    alone = conform(f"{inert}#hollow", expect=2)
    assert (alone["verdict"], passed(alone)) == ("nothing tested", [])
    beside = conform(f"{inert}#hollow", "bump", "--filter", "MGR-4", expect=2)
    assert beside["verdict"] == "incomplete"
    assert f"nothing of {inert}#hollow was tested" in beside["text"]


@pytest.mark.parametrize("backend", ["cpu", "sim-device", "dmabuf"])
def test_every_backend_is_deregistered_and_registered_again(conform, backend):
    report = conform(backend, "--filter", "registry.backend.*")
    assert {case["requirement"] for case in passed(report)} == {"REG-4", "REG-7", "REG-8", "REG-9"}


def test_the_template_lets_every_size_reach_its_driver(run, conform, source_dir, tmp_path):
    template = (source_dir / "examples/template-backend/my_backend.c").read_text()
    guard = "size > PTRDIFF_MAX - alignment"
    assert guard in template
    (tmp_path / "wraps.c").write_text(template.replace(guard, f"{guard} && size != SIZE_MAX"))
    run("cc", "-shared", "-fPIC", f"-I{source_dir}/reference/include", "wraps.c", "-o", "wraps.so")
    assert (
        "size=18446744073709551615" in conform("wraps.so", "--filter", "ALLOC-8", expect=1)["text"]
    )


def test_a_device_for_one_process_is_tested_one_case_at_a_time(conform, moody, tmp_path):
    (tmp_path / "lock").touch()
    arguments = (
        moody,
        "--setting",
        "lock=lock",
        "--jobs",
        4,
        "--filter",
        "ALLOC-6,ALLOC-7,ALLOC-22,MGR-3",
    )
    report = conform(*arguments)
    assert not any("busy" in case["message"] for case in report["cases"])
    assert "allocator.instances.open_after_close" in {case["id"] for case in passed(report)}
    assert conform(*arguments, "--setting", "sloppy=1", expect=1)["summary"]["failed"] == 1


def test_a_device_that_another_program_holds_makes_the_run_incomplete(conform, moody, tmp_path):
    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        arguments = ("--setting", "lock=lock", "--filter", "ALLOC-1", "--junit", "report.xml")
        report = conform(moody, "host", *arguments, expect=2)
    assert report["verdict"] == junit_properties(tmp_path)["verdict"] == "incomplete"
    assert [case.get("incomplete") for case in report["cases"]] == [True, None]
    root = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert root.get("errors") == "1"
    assert "busy" in root.find(".//error[@type='incomplete']").get("message")


def test_an_absent_bundled_target_is_a_skip_unless_it_is_named(conform):
    arguments = ("--filter", "ALLOC-1", "--setting", "heap=no-such-heap")
    everything = conform(*arguments)
    assert any(line.startswith("dmabuf is not on this host") for line in everything["caveats"])
    assert conform("dmabuf", "host", *arguments, expect=2)["verdict"] == "incomplete"


def test_every_report_names_the_device_and_what_the_adapter_supplies(conform, moody, tmp_path):
    report = conform(moody, "--filter", "ALLOC-1,ALLOC-7", "--junit", "report.xml")
    [device] = report["devices"]
    assert device == {
        "target": f"{moody}#moody",
        "name": "moody <&> one",
        "type": "simulated",
        "provider": "Moody 2.1",
        "other_devices": "moody two",
        "adapter_supplies": "the check of the alignment",
    }
    in_junit = junit_properties(tmp_path).values()
    assert all(value in report["text"] for value in device.values())
    assert all(value in in_junit for key, value in device.items() if key != "target")
    assert {case["requirement"] for case in passed(report)} == {"ALLOC-1"}


def test_opencl_names_the_devices_that_it_did_not_test(conform, run):
    two = {"POCL_DEVICES": "basic pthread", "BERTH_OPENCL_DEVICE": "pocl"}
    listed = run(
        "berth-conform",
        "opencl-svm",
        "--setting=device=none",
        "--filter=ALLOC-1",
        env=two,
        expect=2,
    )
    if listed.stdout.count("Portable Computing Language") < 2:
        pytest.skip("PoCL does not offer two devices here")
    [device] = conform("opencl", "--filter", "RUN-1", env=two)["devices"]
    assert (device["type"], "Portable" in device["provider"]) == ("cpu", True)
    assert "Portable Computing Language" in device["other_devices"]
    assert device["name"] not in device["other_devices"]


def test_an_assertion_is_shown_above_its_backtrace(conform, moody):
    report = conform(moody, "--setting", "assert=1", "--filter", "ALLOC-1", expect=1)
    assert "Assertion `ring->head' failed" in report["text"]
    assert "backtrace: frame 299" in report["text"]
    assert len(report["cases"][0]["output"].splitlines()) < 40


def test_an_earlier_spec_is_named_and_repeated(conform, build_dir):
    target = build_dir / "defects" / "backends-only-takes-anything.so"
    report = conform(target, "--spec", "1.0")
    assert "only the requirements of spec 1.0" in report["caveats"]
    assert conform(target, "--filter", "REG-17", expect=1)["spec_version"] == "1.1"
    faulty = build_dir / "defects" / "id-cut-short.so"
    failed = conform(faulty, "--spec", "1.0", "--filter", "*.may_be_long", expect=1)["cases"]
    assert "--spec 1.0" in failed[0]["again"]


def test_a_lender_that_a_case_does_not_suit_leaves_the_other(conform, build_dir, monkeypatch):
    dmabuf = build_dir / "lib/berth/plugins/dmabuf.so"
    if not dmabuf.exists():
        pytest.skip("it starts from dmabuf, which was not built")
    monkeypatch.setenv("DMABUF_PLUGIN", str(dmabuf))
    report = conform(build_dir / "test-plugins/one_way.so", "--filter", "import.zero_copy.outputs")
    assert [case["result"] for case in report["cases"]] == ["pass"]
