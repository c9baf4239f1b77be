"""What the suite takes from the machine, and what it says when the machine gives too little."""

import json
import resource
import shlex
import shutil

import pytest

MIB = 1 << 20


def test_no_more_threads_makes_the_run_incomplete(conform):
    def limit():
        # A thread's stack is as large as this limit says, and then fits nowhere.
        resource.setrlimit(resource.RLIMIT_STACK, (1024 * MIB, resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_AS, (900 * MIB, resource.RLIM_INFINITY))

    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the limit on stacks cannot be raised here")
    report = conform("malloc", "--filter", "ALLOC-1,ALLOC-13,ALLOC-15", preexec_fn=limit, expect=2)
    assert (report["verdict"], report["summary"]["passed"]) == ("incomplete", 1)
    assert "would not start another thread" in report["caveats"][0]


@pytest.mark.parametrize("stack", [64 << 10, 256 << 10])
def test_a_driver_may_start_threads_with_small_stacks(conform, moody, stack):
    conform(moody, "--setting", f"stack={stack}", "--filter", "ALLOC-1")


def test_a_library_gets_the_static_tls_that_it_needs(run, conform, tmp_path):
    (tmp_path / "big.c").write_text("""
        #include <stdlib.h>
        __attribute__((tls_model("initial-exec"))) __thread char big[900 << 10];
        int big_posix_memalign(void **out, size_t alignment, size_t size) {
            return big[size % 7] + posix_memalign(out, alignment, size);
        }
        void big_free(void *pointer) { free(pointer); }
    """)
    run("cc", "-shared", "-fPIC", "big.c", "-o", "big.so")
    report = conform("lib:./big.so:big_", "--filter", "ALLOC-1")
    assert "1024 KiB of every thread's stack" in report["text"]


def test_a_device_is_asked_for_only_a_share_of_the_available_memory(run, program, moody, tmp_path):
    available = 900 * MIB
    (tmp_path / "meminfo").write_text(f"MemAvailable: {available // 1024} kB\n")
    alone = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    shrink = "mount --bind meminfo /proc/meminfo"
    if not shutil.which("unshare") or run(*alone, shrink, expect=None).returncode != 0:
        pytest.skip("this host gives no mount namespace in which to show less memory")
    command = [str(program("berth-conform")), str(moody), "--setting=peak=peaks", "--json=r.json"]
    run(*alone, f"{shrink} && exec {shlex.join(command)} --filter 'allocator.*'")
    peak = max(map(int, (tmp_path / "peaks").read_text().split()))
    assert 200 * MIB <= peak <= available / 3
    assert any(
        "largest blocks" in line
        for line in json.loads((tmp_path / "r.json").read_text())["caveats"]
    )


def test_an_eager_allocator_gets_fewer_large_blocks_and_the_report_says_so(conform, build_dir):
    report = conform(build_dir / "defects" / "sound-eager.so", "--filter", "ALLOC-10")
    assert any("commits each as it is allocated" in line for line in report["caveats"])
    assert not any(case.get("unreached") for case in report["cases"])
