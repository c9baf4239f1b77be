"""No planner's arena may grow beyond results/arena-baseline.json."""


def test_no_arena_has_grown(bench, source_dir):
    bench("run", "--quick", "--filter", "^plan/", "--timeout", "200", "--output", "now.json")
    # After a change that is meant: bench/make-results BUILD_DIR --only baseline
    bench("compare", source_dir / "results" / "arena-baseline.json", "now.json")
