"""Every built-in planner conforms."""

import os


def test_built_in_planners_conform(conform):
    # Only these two requirements involve threads.
    cases = "PLAN-18,PLAN-21" if os.environ.get("BERTH_SANITIZE") == "thread" else "planner.*"
    report = conform("--filter", cases)
    planners = {case["target"] for case in report["cases"] if case["result"] == "pass"}
    assert {"bump", "wic", "constant", "best-fit", "skyline", "exact", "auto"} <= planners
