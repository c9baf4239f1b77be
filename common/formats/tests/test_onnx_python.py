"""berth-plan and onnx-shapes as users run them, with a Python that has onnx and onnxruntime."""

import json
import os
import subprocess
import sys

import onnx_readers
import pytest
from onnx_readers import parse

numpy = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

SPEECH = """g (float[n,?] x, int64[1] length, float[1] gain, bool loud) => (y) {
    cut = Constant<value_ints=[1]>()  both = Concat<axis=0>(cut, length)  long = Tile(x, both)
    y = If(loud) <then_branch = a () => (o) { o = Mul(long, gain) },
                  else_branch = b () => (o) { o = NonZero(x) }> }"""


@pytest.fixture
def speech(tmp_path):
    model = parse(SPEECH.replace("o = NonZero(x)", "p = NonZero(x)  o = Cast<to=1>(p)"))
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    return tmp_path / "m.onnx"


def test_python3_on_the_path_is_found(run, speech, tmp_path, monkeypatch):
    monkeypatch.delenv("BERTH_PYTHON", raising=False)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "bin/python3").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    # A module in the user's folder must not stand in for the real one.
    (tmp_path / "onnx.py").write_text("raise SystemExit('imported from the current folder')")
    numpy.savez(tmp_path / "-in.npz", length=[50])
    options = ["--shape", "x=2,3", "--inputs=-in.npz", "--fill", "loud=1"]
    summary = json.loads(run("berth-plan", speech, *options, "--json").stdout)
    assert summary["arena_bytes"] == 3 * 1200 + 4 + 1
    assert any("the values of 'length', 'loud'" in note for note in summary["notes"])


@pytest.fixture
def read_text(program, tmp_path):
    def read(text, *options):
        model = tmp_path / "m.onnx"
        model.write_bytes(parse(text).SerializeToString())
        return onnx_readers.read_with_python(program("berth-plan"), tmp_path, model, *options)

    return read


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--shape=x=4"], "--shape gives 'x' the shape [4], but --inputs gives it [3]"),
        (["--fill=x=1"], "both --inputs and --fill give the values of 'x'"),
    ],
)
def test_no_option_overrides_another(read_text, tmp_path, options, complaint):
    numpy.savez(tmp_path / "in.npz", x=[1.0, 2.0, 3.0])
    given = ["g (float[n] x) => (y) { y = Neg(x) }", "--inputs", tmp_path / "in.npz"]
    assert complaint in read_text(*given, *options).error
    assert read_text(*given, "--shape=x=3").sizes["y"] == 12


REUSED_NAME = ["--shape=a=2", "--shape=b=3"]
AMBIGUITY = "the dimension 'n' is 2 in 'a' and 3 in 'b'"


@pytest.mark.parametrize("extent", ["n", '"n + 1"'])
def test_a_name_with_two_extents_binds_no_other_input(read_text, extent):
    text = f"g (float[n] a, float[n] b, float[{extent}] c) => (y) {{ y = Concat<axis=0>(a, b, c) }}"
    assert f"{AMBIGUITY}, so 'c' needs --shape c=" in read_text(text, *REUSED_NAME).error
    assert read_text(text, *REUSED_NAME, "--shape=c=5").sizes["y"] == 40


def test_a_name_with_two_extents_binds_no_recorded_shape(read_text):
    text = "g (float[n] a, float[n] b) => (float[n] y) { y = vendor.Mix(a, b) }"
    assert AMBIGUITY in read_text(text, *REUSED_NAME).error
    assert read_text(text, "--shape=a=3", "--shape=b=3").sizes["y"] == 12


def test_weights_are_found_beside_a_link_to_the_model(program, tmp_path):
    model = parse("g (float[3] x) => (y) <int64[1] times = {4}> { y = Tile(x, times) }")
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(numpy.int64([4]), "times"))
    (tmp_path / "hub").mkdir()
    onnx.save(model, tmp_path / "hub/m.onnx", save_as_external_data=True, size_threshold=0)
    for number, file in enumerate(list((tmp_path / "hub").iterdir())):
        file.symlink_to(file.rename(tmp_path / f"blob{number}"))
    reading = onnx_readers.read(
        program("berth-plan"), tmp_path, "hub/m.onnx", python=sys.executable
    )
    assert reading.sizes["y"] == 48


@pytest.mark.usefixtures("needs_onnx")
def test_packages_that_are_too_old_are_passed_over(run, speech, tmp_path):
    (tmp_path / "onnx.py").write_text("__version__ = '1.12.0'")
    settings = {"BERTH_PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}
    finished = run("berth-plan", speech, "--dim=n=1", expect=2, env=settings)
    assert "onnx 1.12.0 is older than" in finished.stderr


@pytest.mark.usefixtures("needs_onnx")
def test_a_copy_with_observed_shapes(run, program, speech, tmp_path, build_dir, source_dir):
    def read_copy():
        arguments = (program("berth-plan"), tmp_path, tmp_path / "copy.onnx")
        reading = onnx_readers.read_with_library(*arguments)
        assert reading.sizes == onnx_readers.read_with_python(*arguments).sizes
        return reading

    installed = [sys.executable, build_dir / "lib/berth/onnx-shapes", speech, "copy.onnx"]
    assert "needs --shape x=N,N" in run(*installed, expect=2).stderr
    assert not (tmp_path / "copy.onnx").exists()

    warning = "depend on the values of 'length', 'loud', which onnx-shapes filled with ones"
    assert warning in run(*installed, "--shape", "x=2,3").stderr
    assert warning in read_copy().notes
    if (build_dir / "bin/berth-bench").exists():
        measured = run("berth-bench", "run", "copy.onnx", "--quick", "--filter=^plan/bump/")
        assert warning in measured.stderr

    in_source = [sys.executable, source_dir / "scripts/onnx-shapes", speech, "copy.onnx"]
    assert run(*in_source, "--shape=x=2,3", "--fill=length=50", "--fill=loud=1").stderr == ""
    reading = read_copy()
    assert (reading.sizes["o"], "p" in reading.sizes) == (1200, False)
    assert "one sample only" in reading.notes
    assert "filled with ones" not in reading.notes


@pytest.mark.parametrize("read", [onnx_readers.read_with_python, onnx_readers.read_with_library])
def test_a_copy_that_version_1_0_made(program, tmp_path, read, needs_onnx):
    model = parse("""g (float[2,3] x) => (int64[2,6] y) <int64[2,6] where> {
        where = NonZero(x)  y = Neg(where) }""")
    model.metadata_props.add(key="berth.observed_shapes", value="1")
    (tmp_path / "copy.onnx").write_bytes(model.SerializeToString())
    reading = read(program("berth-plan"), tmp_path, tmp_path / "copy.onnx")
    assert reading.sizes == {"x": 24, "where": 96, "y": 96}


def test_observing_holds_only_the_tensors_that_are_alive(tmp_path, build_dir):
    """A hundred tensors of 8 MB, of which two are alive at once."""
    chain = " ".join(f"t{i + 1} = Neg(t{i})  m{i} = ReduceMax(t{i})" for i in range(100))
    model = parse(f"g (float[n] t0) => (y) {{ {chain}  y = NonZero(t100) }}")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    script = [sys.executable, build_dir / "lib/berth/onnx-shapes", "m.onnx", "copy.onnx"]
    command = [*script, "--dim=n=2000000", "--fill=t0=0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    assert usage.ru_maxrss < 400 << 10


OPTIONS = {
    "loop_scan_outputs": "--fill M=5 --fill cond=1",
    "silero_vad_16k_op15": "--dim batch=1 --dim sequence=576",
    "stale_shapes": "--dim batch=8",
    "tiny_random_gpt2_past": (
        "--dim batch_size=1 --dim seq_len=8 --dim total_seq_len=8 --dim past_seq_len=0"
    ),
}


def test_every_public_model_is_planned_and_the_helpers_agree(program, shared_dir, tmp_path):
    models = sorted(shared_dir.rglob("*.onnx"))
    assert models
    for model in models:
        arguments = (program("berth-plan"), tmp_path, model, *OPTIONS.get(model.stem, "").split())
        reading = onnx_readers.read_with_python(*arguments)
        assert reading.sizes, model.name
        other = onnx_readers.read_with_library(*arguments)
        assert other.error or other.rows == reading.rows, model.name
