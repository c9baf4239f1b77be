"""The threaded allocator and registry cases on Berth's own code, for ThreadSanitizer to watch."""

import proof
import pytest


@pytest.mark.parametrize("target", ["malloc", "pool", "dmabuf", "sim-device"])
def test_threaded_cases_pass(build_dir, target):
    filters = ["--filter=allocator.threads.*", "--filter=registry.threads.*"]
    cases = proof.conform(build_dir, target, *filters)
    assert [case for case in cases if case.failed] == []
    assert {"ALLOC-13", "ALLOC-14", "REG-14"} <= {
        case.requirement for case in cases if case.result == "pass"
    }
