"""Fixtures for every pytest file. CTest sets the environment; see cmake/Testing.cmake."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

SOURCE_DIR = Path(__file__).resolve().parent
WITHOUT_SHARED = "the public models and workloads are not in"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """The tier that installs the runtimes must not pass because one of them is missing."""
    report = (yield).get_result()
    may_skip = "BERTH_RUNTIMES_DIR" not in os.environ or WITHOUT_SHARED in str(report.longrepr)
    if report.skipped and not may_skip and not hasattr(report, "wasxfail"):
        report.outcome = "failed"


@pytest.fixture(scope="session", autouse=True)
def programs_hear_ctrl_c():
    """A background job ignores SIGINT. Its children inherit that, but not a handler."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)


@pytest.fixture(scope="session")
def source_dir():
    return SOURCE_DIR


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("BERTH_BUILD_DIR", SOURCE_DIR / "build" / "release"))


@pytest.fixture(scope="session")
def shared_dir():
    """The optional folder of public models and workloads."""
    folder = Path(os.environ.get("BERTH_SHARED_DIR", SOURCE_DIR.parent / "shared"))
    if not (folder / "workloads").is_dir():
        pytest.skip(f"{WITHOUT_SHARED} {folder}")
    return folder


@pytest.fixture(scope="session")
def sanitized():
    return bool(os.environ.get("BERTH_SANITIZE"))


@pytest.fixture(scope="session")
def program(build_dir):
    """program("berth-plan") is that program's path; the test skips if it was not built."""

    def find(name):
        path = build_dir / "bin" / name
        if not path.exists():
            pytest.skip(f"{name} was left out of this build")
        return path

    return find


@pytest.fixture
def run(program, tmp_path):
    """run("berth-plan", ARGUMENT..., expect=0) runs a program in the test's own folder.

    It asserts the exit status, unless `expect` is None, and returns the finished process.
    """

    def run_program(name, *arguments, expect=0, env=None, timeout=240, **options):
        command = [program(name) if str(name).startswith("berth-") else name, *arguments]
        options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        finished = subprocess.run(
            [str(word) for word in command],
            env={**os.environ, **(env or {})},
            timeout=timeout,
            encoding="utf-8",
            errors="replace",
            check=False,
            **options,
        )
        if expect is not None:
            assert finished.returncode == expect, f"{finished.stdout}\n{finished.stderr}"
        return finished

    return run_program
