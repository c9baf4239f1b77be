"""The sizes of an ONNX model's tensors, from both helpers: right, or refused with the cause."""

import onnx_readers
import pytest
from onnx_readers import parse, sizes_in_a_real_run

numpy = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")


@pytest.fixture
def reader(program, tmp_path):
    def make(read):
        def read_model(model, *options, opset=17):
            model = parse(model, opset) if isinstance(model, str) else model
            (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
            return read(program("berth-plan"), tmp_path, tmp_path / "m.onnx", *options)

        return read_model

    return make


@pytest.fixture
def python(reader):
    return reader(onnx_readers.read_with_python)


@pytest.fixture
def library(reader, needs_onnx):
    return reader(onnx_readers.read_with_library)


@pytest.fixture(params=["python", "library"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def matches_a_real_run(python, tmp_path):
    def compare(text, *options, opset=17, give_values=False, **inputs):
        model = parse(text, opset) if isinstance(text, str) else text
        inputs = {name: numpy.asarray(value) for name, value in inputs.items()}
        numpy.savez(tmp_path / "inputs.npz", **inputs)
        samples = ["--inputs", tmp_path / "inputs.npz"] if give_values else []
        reading = python(model, *options, *samples)
        real = sizes_in_a_real_run(model, inputs)
        shared = reading.sizes.keys() & real.keys()
        assert shared >= {*inputs, *(output.name for output in model.graph.output)}
        assert {name: reading.sizes[name] for name in shared} == {x: real[x] for x in shared}
        return reading

    return compare


def ones(*shape):
    return numpy.ones(shape, numpy.float32)


# Opsets and types.


@pytest.mark.parametrize("opset", [13, 18, 23, 28])
def test_common_operators_at_any_opset(either, opset):
    text = """g (float[2,8] x) => (y) <int64[1] axes = {1}> {
        a = Relu(x)  b = ReduceSum(a, axes)  y = Add(a, b) }"""
    assert either(text, opset=opset).sizes == {"x": 64, "a": 64, "b": 8, "y": 64}


def test_axes_as_an_input_of_a_reduction(either):
    text = "g (float[2,8] x) => (y) <int64[1] axes = {0}> { y = ReduceMean(x, axes) }"
    assert either(text, opset=18).sizes["y"] == 32


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("(int8[10] x) => (y) <float16 s = {15360}> { y = DequantizeLinear(x, s) }", 20),
        ("(float[1,1,9] x) => (y) { y = AveragePool<kernel_shape=[2], dilations=[4]>(x) }", 20),
        ("(float[5] x) => (y) <float s = {1}> { y = QuantizeLinear<output_dtype=22>(x, s) }", 3),
    ],
)
def test_a_rule_that_changed_is_not_taken_from_an_old_library(python, library, text, size):
    assert python(f"g {text}", opset=21).sizes["y"] == size
    reading = library(f"g {text}", opset=21)
    assert "no sound rule" in reading.error or reading.sizes["y"] == size


def test_a_pools_last_window_is_dropped_as_in_the_runtime(matches_a_real_run, library):
    text = (
        "g (float[1,1,4] x) => (y) { y = MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x) }"
    )
    assert matches_a_real_run(text, opset=13, x=ones(1, 1, 4)).sizes["y"] == 8
    assert "no sound rule for MaxPool" in library(text, opset=13).error


@pytest.mark.parametrize(
    ("constants", "nodes"),
    [
        ("float[3] s = {1, 1.3, 1}", "y = Resize(x, , s)"),
        (
            "float a = {0.2}, float b = {2.7}, float d = {0.1}",
            "r = Range(a, b, d)  y = Add(x, r)",
        ),
        (
            "int64[1] a = {-1}, int64[1] b = {2147483647}, int64[1] axis = {1}",
            "y = Slice(x, a, b, axis, a)",
        ),
        (
            f"float[10,1,3] w = {{{'1,' * 29}1}}",
            'y = ConvTranspose<auto_pad="SAME_UPPER", strides=[2], output_padding=[1]>(x, w)',
        ),
        ("int64 step = {1}, int64 length = {6}", "y = STFT<onesided=1>(x, step, , length)"),
    ],
)
def test_where_inference_differs_from_a_run(matches_a_real_run, library, constants, nodes):
    text = f"g (float[1,10,1] x) => (y) <{constants}> {{ {nodes} }}"
    real = matches_a_real_run(text, x=ones(1, 10, 1)).sizes
    reading = library(text)
    assert "no sound rule" in reading.error or reading.sizes == real


def test_a_shape_that_passes_through_a_narrow_type(python, library):
    text = """g (float[7,4] x) => (y) {
        s = Shape(x)  b = Cast<to=9>(s)  ones = Cast<to=7>(b)  y = ConstantOfShape(ones) }"""
    assert python(text).sizes["y"] == 4
    assert "1 of 5 tensors have no static shape ('y')" in library(text).error


@pytest.mark.parametrize(("element", "size"), [(16, 14), (17, 7), (21, 4), (23, 4), (26, 2)])
def test_narrow_types_are_packed(python, element, size):
    text = f"g (float[7] x) => (y) {{ q = Cast<to={element}>(x)  y = Cast<to=1>(q) }}"
    assert python(text, opset=25).sizes["q"] == size


@pytest.mark.parametrize("element", [16, 22])
def test_values_pass_through_narrow_types(python, element):
    text = f"""g (float[5] x) => (y) {{
        q = Cast<to={element}>(x)  back = Cast<to=1>(q)  y = NonZero(back) }}"""
    assert python(text, "--fill", "x=0,2,0,3,1", opset=25).sizes["y"] == 24


# Shapes from other shapes.

WITH_A_CACHE = """
    g (float[batch,past,4] cache, float[batch,1,4] token, int64[batch,total] mask) => (y)
    <int64 zero = {0}, int64 one = {1}, int64[1] rest = {-1}, int64[1] first = {0}> {
    all = Concat<axis=1>(cache, token)
    shape = Shape(all)  length = Gather(shape, one)  twice = Add(length, length)
    positions = Range(zero, twice, one)
    row = Unsqueeze(twice, first)  wanted = Concat<axis=0>(rest, row)
    y = Reshape(all, wanted) }"""


def with_a_cache(total):
    model = parse(WITH_A_CACHE)
    model.graph.input[2].type.tensor_type.shape.dim[1].dim_param = total
    return model


@pytest.mark.parametrize(
    ("formula", "extent"),
    [("past + 1", 7), ("2*past - batch", 9), ("Max(1, floor(past/4))", 1), ("(past + 1)//2", 3)],
)
def test_shapes_and_dimensions_that_are_computed(matches_a_real_run, formula, extent):
    inputs = {"cache": ones(3, 6, 4), "token": ones(3, 1, 4), "mask": numpy.ones((3, extent), int)}
    reading = matches_a_real_run(with_a_cache(formula), "--dim=batch=3", "--dim=past=6", **inputs)
    assert "sample" not in reading.notes


def test_formulas_are_checked(python):
    model = with_a_cache("past + extra")
    assert "with --dim batch=N --dim extra=N\n" in python(model, "--dim=past=6").error
    both = ["--dim=batch=1", "--dim=past=6", "--dim=past + extra=9"]
    assert python(model, *both).sizes["mask"] == 72
    assert "the others make it 7" in python(model, *both, "--dim=extra=1").error
    for formula in ["past - 7", "past/4", "past//0", "9**9**9**past"]:
        assert "no whole number" in python(with_a_cache(formula), *both[:2]).error
    assert "--dim exit(1)=N" in python(with_a_cache("exit(1)"), *both[:2]).error


def test_a_dimension_named_minus_one_asks_for_the_shape(python):
    model = parse("g (float[n,3] x, float[n,3] z) => (y) { y = Concat<axis=0>(x, z) }")
    for value in model.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = "-1"
    assert "--shape x=N,N" in python(model).error
    assert "--shape z=N,N" in python(model, "--shape=x=2,3").error
    assert python(model, "--shape=x=2,3", "--shape=z=5,3").sizes["y"] == 84


def test_sequences_are_as_large_as_their_items(matches_a_real_run):
    text = """g (float[n,6] x) => (y, last) <int64 four = {4}, int64 back = {-1}> {
        parts = SplitToSequence<axis=1>(x, four)  last = SequenceAt(parts, back)
        more = SequenceInsert(parts, last)  fewer = SequenceErase(more, back)
        count = SequenceLength(fewer)  y = ConcatFromSequence<axis=1>(more) }"""
    assert matches_a_real_run(text, "--dim=n=5", x=ones(5, 6)).sizes["more"] == 160


def test_a_fixed_reshape_that_cannot_take_the_batch(either):
    text = "g (float[n,2,3] x) => (y) <int64[2] flat = {1,6}> { y = Reshape(x, flat) }"
    assert either(text, "--dim=n=1").sizes["y"] == 24
    assert "cannot" in either(text, "--dim=n=8").error


def test_operands_that_do_not_fit_are_not_excused_by_the_file(python):
    text = "g (float[n] x, float[3] w) => (float[n] y) { y = Add(x, w) }"
    assert "Add 'y' cannot take its operands" in python(text, "--dim=n=5").error


# ONNX Runtime's own operators.


def test_a_fused_attention_with_a_cache(matches_a_real_run):
    text = """g (float[1,n,32] q, float[1,n,16] k, float[1,2,past,8] old, int64[1,total] mask)
        => (y, keys, values) <int64[1] axis = {1}, int64 one = {1}> {
        used = ReduceSum<keepdims=0>(mask, axis)  last = Sub(used, one)  lengths = Cast<to=6>(last)
        shape = Shape(mask)  width = Gather(shape, one)  all = Cast<to=6>(width)
        a, keys, values = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>
            (q, k, k, old, old, lengths, all)
        y = com.microsoft.Gelu(a) }"""
    for count, past in [(1, 9), (5, 0), (3, 4), (1, 0)]:
        inputs = {"q": ones(1, count, 32), "k": ones(1, count, 16), "old": ones(1, 2, past, 8)}
        inputs["mask"] = numpy.ones((1, past + count), int)
        options = [f"--dim=n={count}", f"--dim=past={past}", f"--dim=total={past + count}"]
        assert "made-up values" in matches_a_real_run(text, *options, **inputs).notes


def test_a_runtime_operator_whose_size_follows_its_values(python, matches_a_real_run):
    text = "g (float[6] x) => (y) { y, places, counts = com.microsoft.Unique(x) }"
    assert "the sizes of 'y', 'places', 'counts' depend on the values of 'x'" in python(text).error
    reading = matches_a_real_run(text, give_values=True, x=numpy.float32([1, 2, 1, 2, 3, 3]))
    assert "one sample only" in reading.notes


def test_a_runtime_operator_whose_size_is_a_difference(python):
    text = "g (int64 a, int64 b) => (y) { y = com.microsoft.Range(a, b) }"
    assert "depend on the values of 'a', 'b'" in python(text).error
    assert python(text, "--fill=a=2", "--fill=b=7").sizes["y"] == 40


def test_operands_that_only_the_runtime_accepts(matches_a_real_run):
    text = """g (float[1,40] x) => (y) <int64 step = {5}, int64 length = {10}> {
        y = STFT(x, step, , length) }"""
    matches_a_real_run(text, x=ones(1, 40))


# Local functions.

FUNCTIONS = """
    <domain: "local", opset_import: ["": 17, "local": 1]>
    Outer <times: ints = [50, 1]> (a) => (b) {
        t = local.Inner<counts: ints = @times>(a)  b = ReduceMean<axes=[0]>(t) }
    <domain: "local", opset_import: ["": 17]>
    Inner <counts> (a) => (b) {
        r = Constant<value_ints: ints = @counts>()  t = Tile(a, r)  b = Relu(t) }"""


def test_local_functions_count_as_if_inlined(either):
    text = "g (float[1,4] x) => (y) { t = local.Outer<times=[1000,1]>(x)  y = local.Outer(t) }"
    reading = either(text + FUNCTIONS)
    assert sorted(reading.sizes.values()) == [16, 16, 16, 800, 800, 16000, 16000]
    assert reading.summary["arena_bytes"] == 32000


def test_a_function_inside_a_body_and_overloads(either):
    text = """g (float[1,4] x, bool c) => (y) {
        y = If(c) <then_branch = a () => (u) { u = local.Outer(x) },
                   else_branch = b () => (v) { v = local.Outer:small(x) }> }
        <domain: "local", overload: "small", opset_import: ["": 17]> Outer (a) => (b) { b = Neg(a) }
    """
    assert sorted(either(text + FUNCTIONS).sizes.values()) == [1, 16, 16, 16, 16, 800, 800]


def test_a_function_that_calls_itself(either):
    text = """g (float[1] x) => (y) { y = local.Again(x) }
        <domain: "local", opset_import: ["": 17, "local": 1]>
        Again (a) => (b) { b = local.Again(a) }"""
    assert "cannot be inlined" in either(text).error


# Bodies.


def branches(first, second, inputs="float[n,4] x, bool c", before=""):
    return f"""g ({inputs}) => (y) {{ {before}
        y = If(c) <then_branch = a () => (o) {{ {first} }},
                   else_branch = b () => (o) {{ {second} }}> }}"""


def widened(times):
    return f"r = Constant<value_ints=[1,{times}]>()  t = Tile(x, r)  o = ReduceMax<axes=[1]>(t)"


def test_both_branches_count_and_share_their_room(either):
    reading = either(branches(widened(100), widened(300)), "--dim=n=2")
    assert reading.sizes == {"x": 32, "c": 1, "t": 3200, "o": 8, "t#2": 9600, "o#2": 8, "y": 8}
    assert reading.summary["arena_bytes"] == 32 + 1 + 9600 + 8 + 8


def test_branches_of_different_shapes_need_the_condition(python, either):
    text = branches("o = Concat<axis=0>(x, x)", "o = Neg(x)")
    assert "sizes of 'y' depend on the values of 'c'." in either(text, "--dim=n=1").error
    for value, size in [("true", 32), ("0", 16)]:
        reading = python(text, "--dim=n=1", f"--fill=c={value}")
        assert (reading.sizes["y"], len(reading.sizes)) == (size, 4)
        assert "depend on the values of 'c'." in reading.notes


def test_a_recorded_shape_that_a_branch_refutes_is_not_used(either):
    text = branches("o = Concat<axis=0>(x, x)", "o = Neg(x)").replace("(y)", "(float[n,4] y)")
    assert "sizes of 'y' depend on the values of 'c'." in either(text, "--dim=n=3").error


def test_a_condition_on_shapes_chooses_its_branch(python):
    test = "s = Size(x)  four = Constant<value_int=4>()  c = Equal(s, four)"
    text = branches(
        "z = Constant<value_ints=[0]>()  o = Squeeze(x, z)", widened(9), "float[n,4] x", test
    )
    assert "t" not in python(text, "--dim=n=1").sizes
    assert python(text, "--dim=n=2").sizes["t"] == 288


def loop(body, results="y", count="n", inputs="float[2] x, int64 n", outputs="more, next"):
    return f"""g ({inputs}) => ({results}) <int64 five = {{5}}, bool yes = {{1}}> {{
        {results} = Loop({count}, yes, x) <body = b (int64 i, bool on, float[2] v) => ({outputs}) {{
            {body} }}> }}"""


STEADY = (
    "more = Identity(on)  wide = Concat<axis=0>(v, x, v)  m = ReduceMax(wide)  next = Add(v, m)"
)
GROWING = "more = Identity(on)  next = Concat<axis=0>(v, x)"


def test_a_loop_that_keeps_its_shapes_needs_no_count(either):
    reading = either(loop(STEADY))
    assert (reading.sizes["wide"], reading.sizes["y"]) == (24, 8)
    assert reading.rows["x"]["upper"] == reading.rows["next"]["upper"]
    assert "sample" not in reading.notes


def test_a_loop_that_grows_is_not_taken_at_its_word(python, library, matches_a_real_run):
    assert "depend on the values of 'n'." in python(loop(GROWING)).error
    assert "changes the shape" in library(loop(GROWING, count="five", inputs="float[2] x")).error
    reading = python(loop(GROWING, count="five", inputs="float[2] x"))
    assert [reading.sizes[name] for name in ("v", "next", "y")] == [40, 48, 48]
    assert python(loop(GROWING), "--fill=n=3").sizes["y"] == 32


def test_a_loop_that_shrinks_has_room_for_what_it_hands_on(python):
    body = """more = Identity(on)  one = Constant<value_ints=[1]>()
        end = Constant<value_ints=[99]>()  next = Slice(v, one, end)"""
    model = parse(loop(body, count="five", inputs="float[9] x"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(numpy.int64([2, 2]), "square"))
    model.graph.node.append(onnx.helper.make_node("Reshape", ["y", "square"], ["z"]))
    assert [python(model).sizes[name] for name in "yz"] == [36, 16]


def test_a_fixed_count_overrides_what_the_file_says_a_loop_stacks(either):
    text = loop(STEADY, "y, all", "five", "float[2] x", "more, next, wide")
    assert either(text.replace("(y, all)", "(y, float[1,6] all)")).sizes["all"] == 120


def test_what_a_loop_stacks_follows_its_count(python, matches_a_real_run):
    stacking = {"results": "y, all", "outputs": "more, next, wide"}
    fixed = loop(STEADY, count="five", inputs="float[2] x", **stacking)
    assert matches_a_real_run(fixed, x=ones(2)).sizes["all"] == 120
    assert (
        "the sizes of 'all' depend on the values of 'n'." in python(loop(STEADY, **stacking)).error
    )
    assert python(loop(STEADY, **stacking), "--fill=n=0").sizes["all"] == 0
    assert "sizes of 'all', and" in python(loop(STEADY, **stacking), "--fill=n=2").notes


def test_a_loop_that_ends_by_its_values(python, matches_a_real_run):
    body = """next = Add(v, v)  top = ReduceMax<keepdims=0>(next)
        limit = Constant<value_float=100.0>()  more = Less(top, limit)  item = Neg(next)"""
    text = loop(body, "y, all", "", "float[2] x", "more, next, item")
    assert "depend on the values of 'x'." in python(text).error
    assert matches_a_real_run(text, give_values=True, x=ones(2)).sizes["all"] == 56


def test_a_body_whose_sizes_follow_the_counter(python):
    body = """more = Identity(on)  zero = Constant<value_int=0>()  one = Constant<value_int=1>()
        steps = Range(zero, i, one)  next = Neg(v)"""
    assert python(loop(body, count="five", inputs="float[2] x")).sizes["steps"] == 32
    assert "'steps'" in python(loop(body)).error
    assert "depend on the values of 'n'" in python(loop(body), "--fill=n=9").notes


def test_running_a_body_comes_before_what_it_records(python):
    model = parse(loop("more = Identity(on)  found = NonZero(v)  next = Neg(v)"))
    body = model.graph.node[0].attribute[0].g
    body.value_info.append(onnx.helper.make_tensor_value_info("found", 7, [1, 1]))
    assert "file's own, unchecked" in python(model).notes
    assert python(model, "--fill=n=2", "--fill=x=1").sizes["found"] == 16


SCAN = """g (float[3] start, float[3,n] x) => (last, all) {
    last, all = Scan<num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1],
        body = b (s, item) => (next, shown) { next = Add(s, item)  %s }>(start, x) }"""


def test_a_scans_body_counts(either):
    reading = either(SCAN % "shown = Concat<axis=0>(next, s)", "--dim=n=7")
    assert [reading.sizes[name] for name in ("item", "shown", "all")] == [12, 24, 168]


def test_a_scan_with_sizes_that_follow_values(python, matches_a_real_run):
    text = SCAN % "found = NonZero(item)  shown = Size(found)"
    assert "depend on the values of" in python(text, "--dim=n=3").error
    inputs = {"start": ones(3), "x": numpy.float32([[1, 0, 0], [0, 1, 0], [0, 1, 0]])}
    assert matches_a_real_run(text, give_values=True, **inputs).sizes["found"] == 16


def test_randomness_in_a_body_is_no_constant(either):
    draw = "o = RandomNormal<shape=[50]>()"
    text = branches(draw, draw, "float x", "c = Constant<value = bool {1}>()")
    assert either(text).sizes["y"] == 200


# What the file records.


def test_stale_shapes_are_worked_out_afresh(either):
    text = "g (float[n,10] x) => (float[n,10] y) <float[1,10] a> { a = Relu(x)  y = Neg(a) }"
    reading = either(text, "--dim=n=8", opset=18)
    assert reading.sizes == {"x": 320, "a": 320, "y": 320}
    assert "wrong at these dimensions (1: 'a')" in reading.notes
    assert "with --dim n=N" in either(text).error


def with_vendor(records, output="float[n,m] y"):
    return f"""g (float[n,m] x) => ({output}) <{records}> {{
        a = Relu(x)  b = vendor.Secret(a)  y = Neg(b) }}"""


def test_an_unknown_operators_recorded_shape_is_used_with_a_note(either):
    reading = either(with_vendor("float[n,m,2] b", "y"), "--dim=n=3", "--dim=m=5")
    assert reading.sizes["y"] == 120
    assert "(1: 'b') are the file's own, unchecked" in reading.notes


def test_the_shape_of_an_unknown_operators_result(either):
    text = """g (float[n] x) => (y) <float[n] a> {
        a = vendor.Secret(x)  b = Neg(a)  s = Shape(b)  y = ConstantOfShape(s) }"""
    assert either(text, "--dim=n=3").sizes["y"] == 12


@pytest.mark.parametrize(
    "records",
    ["float[1,5] b", "float[1,m] b", "float[n,m] a, float[1,5] b", "float[1,5] a, float[n,m] b"],
)
def test_recorded_shapes_that_may_be_stale_give_no_figure(either, records):
    assert "cannot be trusted" in either(with_vendor(records), "--dim=n=3", "--dim=m=5").error


def test_fixed_records_hold_where_the_operands_agree_with_theirs(either):
    text = with_vendor("float[1,5] a, float[1,5] b")
    assert either(text, "--dim=n=1", "--dim=m=5").sizes["b"] == 20


def test_a_recorded_size_that_depends_on_values_says_so(either):
    reading = either("g (float[9] x) => (int64[1,4] y) { y = NonZero(x) }")
    assert (
        "sizes of 'y', and of what is made from them, depend on the values of 'x'" in reading.notes
    )


# Values.

BY_LENGTH = """g (float[1,n] audio, int64[1] length, float[2] gain) => (y)
    <int64[1] zero = {0}, int64[1] one = {1}> {
    loud = Mul(audio, audio)  doubled = Add(length, length)
    y = Slice(loud, zero, doubled, one)  other = Neg(gain) }"""


def test_only_the_inputs_that_matter_are_named_and_needed(either, python):
    message = either(BY_LENGTH, "--dim=n=100").error
    assert "the sizes of 'y' depend on the values of 'length'. Give" in message
    reading = python(BY_LENGTH, "--dim=n=100", "--fill=length=20")
    assert reading.sizes["y"] == 160
    assert "depend on the values of 'length'. Other values may need more" in reading.notes


def test_a_long_list_of_tensors_is_counted(either):
    nodes = " ".join(f"y{i} = NonZero(x)" for i in range(9))
    assert "'y5' and 3 more depend on" in either(f"g (float[4] x) => (y8) {{ {nodes} }}").error


def test_a_constant_selection_needs_no_values(python):
    text = "g (float[3] x) => (y) <bool[3] keep = {1,0,1}> { y = Compress(x, keep) }"
    assert python(text).sizes["y"] == 8


def test_a_selection_needs_only_its_condition(python):
    text = "g (float[5000] x, bool[5000] keep) => (y) { a = Relu(x)  y = Compress(a, keep) }"
    assert "depend on the values of 'keep'. Give" in python(text).error
    reading = python(text, "--fill=keep=" + "1,0," * 2499 + "0,0")
    assert reading.sizes["y"] == 2499 * 4
    assert "depend on the values of 'keep'. Other" in reading.notes


def test_sizes_that_depend_on_chance(python):
    text = """g (float[99] x) => (y) <float zero = {0}> {
        noise = RandomNormalLike(x)  above = Greater(noise, zero)  y = NonZero(above) }"""
    assert "depend on random numbers" in python(text).notes


def test_a_constant_that_is_cast_like_an_input_stays_a_constant(python):
    text = """g (int64[3] x) => (y) <float[1] two = {2}> { n = CastLike(two, x)  y = Tile(x, n) }"""
    assert python(text).sizes["y"] == 48


def test_samples_bind_dimensions(matches_a_real_run):
    inputs = {"audio": ones(1, 30), "length": [4], "gain": ones(2)}
    matches_a_real_run(BY_LENGTH, give_values=True, **inputs)


def test_dimensions_without_names(python):
    text = "g (float[?,3] x) => (y) { y = Neg(x) }"
    assert "with --shape x=N,N,..." in python(text).error
    assert python(text, "--shape=x=5,3").sizes["y"] == 60


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--fill=size=1", "no input 'size'; it has audio, gain, length"),
        ("--fill=length", "--fill takes NAME=VALUE"),
        ("--fill=length=long", "'long' is not a number"),
        ("--fill=length=1.5", "not of its type, int64"),
        ("--fill=gain=1,2,3", "give 1 value or all 2, not 3"),
        ("--shape=audio=1,7", "'audio' is given the shape [1, 7], but it must have [1, 100]"),
        ("--shape=audio=1,x", "a whole number, not 'x'"),
        ("--inputs=absent.npz", "absent.npz: No such file"),
        (f"--inputs={__file__}", "not a .npz file"),
        ("--dim=k=1", "no symbolic dimension 'k'; it has n"),
    ],
)
def test_wrong_options_name_the_cause(python, option, message):
    assert message in python(BY_LENGTH, "--dim=n=100", option).error


def test_a_sample_that_the_model_cannot_take(python):
    text = """g (int64[2] ids) => (y) <float[3] table = {1,0,1}> {
        picked = Gather(table, ids)  y = NonZero(picked) }"""
    assert (
        "Gather 'picked' cannot run: indices element out of" in python(text, "--fill=ids=7").error
    )


# Weights.


def test_external_weights_are_read_only_if_a_shape_needs_them(python, tmp_path):
    def model(location):
        built = parse("g (float[12] x) => (y) <int64[1] times = {3}> { y = Tile(x, times) }")
        (tensor,) = built.graph.initializer
        tensor.ClearField("int64_data")
        tensor.data_location = tensor.EXTERNAL
        for key, text in {"location": location, "offset": "8", "length": "8"}.items():
            tensor.external_data.add(key=key, value=text)
        return built

    assert "weights cannot be read" in python(model("w.bin")).error
    (tmp_path / "w.bin").write_bytes(numpy.int64([9, 3, 9]).tobytes())
    assert python(model("w.bin")).sizes["y"] == 144
    assert "outside the model's folder" in python(model(str(tmp_path / "w.bin"))).error


def test_dequantized_weights_are_noted(either):
    text = """g (float[1,2] x) => (y) <int8[2,3] w = {1,2,3,4,5,6}, float s = {0.5}> {
        real = DequantizeLinear(w, s)  y = MatMul(x, real) }"""
    assert "Dequantized weights (1, of 24 bytes in all) were taken for" in either(text).notes
    assert (
        "Dequantized"
        not in either("g (int8[3] x, float s) => (y) { y = DequantizeLinear(x, s) }").notes
    )
