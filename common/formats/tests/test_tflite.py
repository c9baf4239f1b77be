"""Reading TFLite and Circle models, and embedding plans in them."""

import json
import shutil

import pytest
import tflite_files as tf
from tflite_files import Number, chain, flatbuffer, model, operator, subgraph, tensor


def one_tensor(described, **options):
    return flatbuffer(model(subgraph([described], [], [0], [0]), **options))


def test_samples_are_what_the_builders_make(source_dir):
    samples = source_dir / "common" / "formats" / "fuzz" / "samples"
    assert (samples / "calls.tflite").read_bytes() == flatbuffer(tf.calling_model())
    assert (samples / "vela.tflite").read_bytes() == flatbuffer(tf.vela_model())
    assert (samples / "weights.tflite").read_bytes() == tf.weighted_model()


def test_lifetimes_run_from_producer_to_last_reader(plan):
    tensors = [tensor(size, name=f"t{size}") for size in (1, 2, 3, 4, 5, 6, 7)]
    tensors += [tensor(), tensor(3, 0)]
    operators = [operator([0], [1, 2]), operator([0, 4], [3, 7]), operator([3, 7], [5, 8])]
    result = plan(flatbuffer(model(subgraph(tensors, operators, [0], [1, 5]))))
    assert result.spans == {
        "0": (0, 2, 1),  # an input ends at its last reader
        "1": (0, 3, 2),  # an output lasts to the end
        "2": (0, 1, 3),  # nothing reads it
        "3": (1, 3, 4),
        "4": (0, 2, 5),  # nothing produces it; and nothing at all refers to tensor 6
        "5": (2, 3, 6),
        "7": (1, 3, 1),  # rank 0
        "8": (2, 3, 0),
    }
    assert result.rows[1]["tensor_name"] == "t2"
    assert result.summary["arena_bytes"] == 5 * 16
    assert all(offset % 16 == 0 for offset in result.offsets.values())


def test_every_type_of_fixed_size(plan):
    widths = {0: 4, 1: 2, 2: 4, 3: 1, 4: 8, 6: 1, 7: 2, 8: 8, 9: 1, 10: 8, 11: 16, 12: 8, 13: 4}
    widths |= {15: 4, 16: 2, 17: 1, 18: 2, 19: 1, 20: 1, 21: 1, 22: 1}
    tensors = [tensor(2, 3, kind=kind) for kind in widths]
    result = plan(flatbuffer(model(subgraph(tensors, [], range(len(tensors)), []))))
    assert [size for _, _, size in result.spans.values()] == [6 * w for w in widths.values()]


def test_constants_and_variables_stay_out_of_the_arena(plan, run):
    result = plan(tf.weighted_model())
    assert result.spans == {"0": (0, 1, 6), "4": (0, 1, 40)}
    assert result.summary["variable_bytes"] == 12
    summary = run("berth-plan", "input").stdout
    assert "12 bytes of persistent memory in 1 tensor," in summary
    assert "scratch memory is not recorded" in summary
    assert "may be resized (1)" in summary


def test_circle_differs_in_a_type_a_field_and_its_planner(plan, run, refusal):
    root = model(subgraph([tensor(8, more={10: Number("I", 1)})], [], [0], [0]))
    assert plan(flatbuffer(root)).spans == {}  # in TFLite, field 10 means external data
    assert plan(flatbuffer(root, b"CIR0")).spans == {"0": (0, 1, 8)}
    assert "of wic, onert's default" in run("berth-plan", "input").stdout
    root = model(subgraph([tensor(8, kind=-1)], [], [0], [0]))
    assert plan(flatbuffer(root, b"CIR0")).spans == {"0": (0, 1, 8)}
    assert "only a TFLite model" in refusal(flatbuffer(root, b"CIR0"), "--output", "m.tflite")


def test_subgraphs_run_within_their_caller(plan, run):
    assert plan(flatbuffer(tf.calling_model())).spans == {
        "0": (0, 12, 10),  # WHILE runs from step 3 to step 11
        "1": (3, 13, 20),
        "2": (12, 13, 30),
        "3": (2, 3, 40),  # CALL_ONCE
        "4": (4, 6, 10),  # the condition
        "5": (5, 6, 1),
        "6": (6, 12, 50),  # the body, whose IF calls one subgraph twice
        "7": (7, 12, 60),
        "8": (8, 12, 70),
        "9": (9, 12, 80),
    }
    assert "reaches (1) are not in the figure" in run("berth-plan", "input").stdout


def test_the_summary_gives_the_saving_over_the_runtime(run, tmp_path):
    (tmp_path / "m.tflite").write_bytes(flatbuffer(model(chain(48, 32, 32, 64))))
    summary = run("berth-plan", "m.tflite").stdout
    assert "96 bytes, proved optimal" in summary
    assert "32 bytes (25.0%) against the 128 of tflm-greedy" in summary
    assert "at time 2, 96 bytes in 2 buffers" in summary
    assert summary.index("layer/3") < summary.index("layer/2")
    assert "-48 bytes (-37.5%)" in run("berth-plan", "m.tflite", "--planner", "bump").stdout


def test_embedded_offsets_are_pins(plan, run):
    data = flatbuffer(model(chain(16, 16, 16), offsets=[160, -1, 64]))
    assert plan(data).offsets.items() >= {"0": 160, "2": 64}.items()
    assert (
        "1 of the tensors, which the model leaves" in run("berth-plan", "input", "--check").stdout
    )
    assert plan(data, "--ignore-pins").summary["arena_bytes"] == 32


def test_a_checked_plan_with_holes_is_only_drawn(run, refusal, tmp_path):
    data = flatbuffer(model(chain(16, 16, 16), offsets=[160, -1, 64]))
    assert "only pictures" in refusal(data, "--check", "--output", "plan.h")
    assert not (tmp_path / "plan.h").exists()
    run("berth-plan", "input", "--check", "--output", "plan.svg")
    assert (tmp_path / "plan.svg").exists()


def test_a_pinned_variable_holds_its_place_throughout(plan):
    graph = chain(16, 16, 16)
    graph[0].append(tensor(32, variable=True))
    data = flatbuffer(model(graph, offsets=[-1, -1, -1, 0]))
    result = plan(data)
    assert (result.spans["3"], result.summary["variable_bytes"]) == ((0, 2, 32), 0)
    assert plan(data, "--ignore-pins").summary["variable_bytes"] == 32


def test_overlapping_offsets_are_a_fault_unless_vela_made_them(run, tmp_path):
    (tmp_path / "m.tflite").write_bytes(flatbuffer(model(chain(32, 32), offsets=[0, 16])))
    assert json.loads(run("berth-plan", "m.tflite", "--json", expect=1).stdout)["status"] == (
        "infeasible"
    )
    assert "'0'" in run("berth-plan", "m.tflite", "--check", expect=1).stdout


def test_velas_overlaps_become_aliases(plan, run, refusal, tmp_path):
    data = flatbuffer(tf.vela_model())
    result = plan(data, "--output", "planned.tflite")
    aliases = {row["id"]: (row["alias_of"], row["alias_distance"]) for row in result.rows}
    assert aliases == {
        "1": ("", ""),
        "5": ("", ""),
        "region-6": ("", ""),
        "0": ("1", "0"),
        "2": ("1", "32"),
        "3": ("region-6", "0"),
        "4": ("region-6", "16"),
    }
    assert result.summary["arena_bytes"] == 112
    assert tf.embedded_words((tmp_path / "planned.tflite").read_bytes())[3:8] == [0, 0, 32, 64, 80]
    run("berth-plan", "planned.tflite", "--check")
    run("berth-plan", "rows.csv", "--check")
    assert "Vela" in refusal(data, "--ignore-pins")


def test_embedding_keeps_everything_else(plan, run, tmp_path):
    before = tf.weighted_model()
    result = plan(before, "--output", "planned.tflite")
    after = (tmp_path / "planned.tflite").read_bytes()
    assert tf.embedded_words(after) == [
        0,
        1,
        5,
        result.offsets["0"],
        -1,
        -1,
        -1,
        result.offsets["4"],
    ]
    assert tf.metadata(after)[:-1] == tf.metadata(before)
    root = tf.Table(after)
    assert (root.number(0), root.bytes(3)) == (3, b"a test")
    assert root.tables(7)[0].bytes(2) == b"serving"
    buffers = root.tables(4)
    assert buffers[1].bytes(0) == b"WGHT"
    assert buffers[1].span(0)[0] % 16 == buffers[-1].span(0)[0] % 16 == 0
    assert after[buffers[2].number(1, "Q") :][:4] == b"FAR!"
    assert after[root.tables(2)[0].tables(3)[0].number(9, "Q") :][:4] == b"OPTS"
    assert plan(after).spans == result.spans
    run("berth-plan", "planned.tflite", "--check")


def test_embedding_again_replaces_the_plan_in_place(plan, run, tmp_path):
    path = tmp_path / "m.tflite"
    plan(flatbuffer(tf.calling_model()), "--planner", "bump", "--output", path)
    first = path.read_bytes()
    assert tf.embedded_words(first)[:3] == [0, 6, 12]
    run("berth-plan", path, "--ignore-pins", "--output", path)
    second = path.read_bytes()
    assert len(second) == len(first)
    assert max(tf.embedded_words(second)) < max(tf.embedded_words(first))


def awkward_models():
    shared = chain(16, 16)
    shared[0].append(tensor(24, buffer=1))
    yield "a plan that is also a constant", model(shared, offsets=[0, 16, -1])
    yield "a plan of the wrong length", model(chain(16, 16), offsets=[0])
    twice = model(chain(16, 16), offsets=[0, 16])
    twice[6].append({0: tf.PLAN_NAME, 1: Number("I", 99)})
    yield "two plans", twice
    yield "no buffers", model(chain(16, 16), more={4: []})


@pytest.mark.parametrize("root", [pytest.param(root, id=name) for name, root in awkward_models()])
def test_embedding_in_awkward_models(plan, tmp_path, root):
    before = flatbuffer(root)
    result = plan(before, "--ignore-pins", "--align", "64", "--output", "m.tflite")
    after = (tmp_path / "m.tflite").read_bytes()
    assert after.endswith(before)
    assert tf.embedded_words(after)[3:5] == list(result.offsets.values())
    assert plan(after).offsets == result.offsets


def test_what_cannot_be_embedded_is_refused(refusal, tmp_path):
    output = ("--output", "m.tflite")
    assert "multiple of 16" in refusal(one_tensor(tensor(8)), "--align", "4", *output)
    assert "beyond 2 GiB" in refusal(one_tensor(tensor(2**16, 2**15)), *output)
    assert "field, number 11" in refusal(one_tensor(tensor(8), more={11: "new"}), *output)
    assert not (tmp_path / "m.tflite").exists()


def calling(*callees):
    return subgraph([], [operator([], [], tf.IF, callees)], [], [])


def refused_models():
    def case(message, root):
        return pytest.param(root, message, id=message)

    def alone(*tensors, operators=(), **options):
        return model(subgraph(list(tensors), list(operators), [0], [0]), **options)

    huge = tensor(2**31 - 1, 2**31 - 1, 3, variable=True)
    yield case("tensor 0 'words': it is a STRING", alone(tensor(1, name="words", kind=tf.STRING)))
    yield case("it is a VARIANT", alone(tensor(1, kind=14)))
    yield case("number 99, has no known size", alone(tensor(1, kind=99)))
    yield case("tensor 0 'x': dimension 1 is -1", alone(tensor(1, -1, name="x")))
    yield case("its size overflows", alone(tensor(*[2**30] * 3)))
    yield case("variables' sizes overflow", alone(huge, huge))
    yield case("has buffer 7, of 1", alone(tensor(1, buffer=7)))
    yield case("refers to tensor -2", alone(tensor(1), operators=[operator([-2], [0])]))
    yield case("code number 9", alone(tensor(1), operators=[{0: Number("I", 9)}]))
    yield case("WHILE does not name", alone(tensor(1), operators=[operator([], [], tf.WHILE)]))
    yield case("one offset for each", alone(tensor(1), offsets=[0, 0]))
    yield case("the offset -16", alone(tensor(1), offsets=[-16]))
    yield case("has 0 subgraphs", model())
    yield case("calls subgraph 5, of 1", model(calling(5, 5)))
    yield case("subgraph 0 calls itself", model(calling(1, 1), calling(0, 0)))
    yield case("nest deeper", model(*(calling(i + 1, i + 1) for i in range(70)), chain(1)))
    wide = subgraph([tensor(1)], [], [0] * 10000, [])
    yield case("20000000 operands", model(*(calling(i + 1, i + 1) for i in range(40)), wide))
    yield case("above the limit of 128 MiB", alone(*[tensor(1, name="n" * 100000)] * 2000))
    yield case("1001000 tensors", model(*[subgraph([{}] * 1000, [], [], [])] * 1001))


@pytest.mark.parametrize(("root", "message"), refused_models())
def test_refusals_name_the_cause(refusal, root, message):
    assert message in refusal(flatbuffer(root))


def test_damaged_files_say_so(refusal):
    data = flatbuffer(model(chain(16, 16)))
    assert "damaged or cut short" in refusal(data[:-9])
    assert "identifier TFL3 or CIR0 is missing" in refusal(bytes(8) + data[8:], name="m.tflite")
    assert "not a CSV or JSON table" in refusal(bytes(8) + data[8:])
    assert "save a workbook as CSV" in refusal(b"PK\3\4" + bytes(40), name="book.xlsx")
    for name in ("m.tflite", "m.circle", "m.onnx"):
        assert "this is text, not a model" in refusal(b"<!DOCTYPE html>", name=name)
    assert "git lfs pull" in refusal(b"version https://git-lfs.github.com/spec/v1\n")


def as_xxd_writes_it(data):
    lines = [", ".join(f"0x{x:02x}" for x in data[at : at + 12]) for at in range(0, len(data), 12)]
    listed = ",\n  ".join(lines)
    return f"unsigned char m[] = {{\n  {listed}\n}};\nunsigned int m_len = {len(data)};\n"


def test_a_model_as_a_c_array_is_named_as_one(refusal):
    data = flatbuffer(model(chain(16, 16)))
    for content in [
        as_xxd_writes_it(data).encode(),
        as_xxd_writes_it(data).encode("utf-16"),
        as_xxd_writes_it(data.replace(b"TFL3", b"CIR0")).encode(),
        ("// A licence.\r\n" * 50 + as_xxd_writes_it(data).upper()).encode(),
        ",\n".join(map(hex, data)).encode(),
    ]:
        assert "this is a model as a C array" in refusal(content, name="model.cc")
    assert "C array" not in refusal(b"id,lower,upper,size\n0x1,0x2,0x3,big\n")


@pytest.mark.skipif(not shutil.which("xxd"), reason="xxd is not installed")
def test_the_advice_on_a_c_array_gives_the_model_back(refusal, run, tmp_path):
    data = flatbuffer(model(chain(16, 16)))
    without_padding = f"alignas(16) const unsigned char m[] = {{{','.join(map(hex, data))}}};"
    for text in (as_xxd_writes_it(data), without_padding):
        run("sh", "-c", refusal(text.encode(), name="FILE").split("`")[1])
        assert (tmp_path / "model.tflite").read_bytes() == data
