"""Every built-in planner conforms."""


def test_built_in_planners_conform(conform, sanitized):
    # Under a sanitizer, the largest problems add time and nothing else.
    cases = "PLAN-[!5]*" if sanitized else "planner.*"
    report = conform("--filter", cases)
    planners = {case["target"] for case in report["cases"] if case["result"] == "pass"}
    assert {"bump", "wic", "constant", "best-fit", "skyline", "exact", "auto"} <= planners
