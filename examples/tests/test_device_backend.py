"""The guide's device is tested for its handles and queues, and not merely skipped.

tests/test_docs.py follows the guide's commands, in a build without sanitizers.
"""

import json
import re
import shutil


def test_its_handles_and_queues_are_tested(run, build_dir):
    plugin = build_dir / "test-plugins/my_device.so"
    report = run("berth-conform", plugin, "--filter", "HANDLE-*,QUEUE-*", "--json", "-").stdout
    cases = json.loads(report)["cases"]
    # Whether its threads are still at work when a case needs them to be is a matter of chance.
    reached = {
        case["requirement"]
        for case in cases
        if case["result"] == "pass" or "had always finished" in case["message"]
    }
    assert reached >= {f"QUEUE-{number}" for number in range(1, 14)}
    assert reached >= {f"HANDLE-{number}" for number in range(1, 6)}


def test_a_missing_flush_is_reported_as_one_cause(run, source_dir, tmp_path):
    folder = shutil.copytree(source_dir / "examples/device-backend", tmp_path / "device")
    mapping = folder / "mapping.c"
    mapping.write_text(mapping.read_text().replace("driver_flush(atoms_of(block));", ""))
    headers = f"-I{source_dir / 'reference/include'}"
    run("cc", "-shared", "-fPIC", "-pthread", headers, *folder.glob("*.c"), "-o", "faulty.so")

    def report(globs, *options):
        arguments = "./faulty.so", "--filter", globs, "--shrink-time", 0, *options
        text = run("berth-conform", *arguments, expect=1).stdout
        return text, int(re.search(r"passed, (\d+) failed", text)[1])

    many = "ALLOC-5,ALLOC-18,HANDLE-*,MGR-1,RUN-3"
    text, failed = report(many)
    summary, _, cause, *_ = text.splitlines()
    assert f"failed {failed} cases" in summary
    assert re.search(r"a flush or a copy is missing.* `unmap`.*\(ALLOC-18\)$", cause)
    counted = sum(map(int, re.findall(r"(\d+) more (?:like it|failed in other ways)", text)))
    assert (text.count("FAIL  "), counted) == (3, failed - 3)

    for text, failed in (report(many, "--verbose"), report("MGR-1")):
        assert text.count("FAIL  ") == failed > 3
