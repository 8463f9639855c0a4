"""What a script can do with a folder for the host."""

import runpy
import subprocess

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from tests.support import Builder, random_inputs, run_tflm
from tests.support.project import EXAMPLES
from tests.targets.python.scripts import (
    INTERPRETERS,
    as_bytes,
    command,
    on_both,
    run,
    running_total,
    small_network,
    write,
)

NAME = "a \"\\n'\n\t{0} é \U0001f600 ap_x"
NETWORK = small_network(name=NAME)
INPUTS = random_inputs(NETWORK)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole") / "a b'é"
    write(NETWORK, folder, keep_inputs=True)
    return folder


@pytest.fixture(scope="module")
def fed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fed")
    write(NETWORK, folder, feed_rows=True)
    return folder


@on_both
def test_the_outputs_are_tflite_micros_in_the_c_targets_arena(whole, interpreter):
    script = """
        model = net.Model()
        outputs = [infer(model, values) for values in inputs]
        result = outputs, bytes(model.inputs[0]), type(model.arena).__name__, len(model.arena), net.ARENA_SIZE
    """
    size_bytes = planner.plan(NETWORK, cpu="host", keep_inputs=True).arena_bytes
    expected = as_bytes(run_tflm(NETWORK, INPUTS)), INPUTS[-1][0].tobytes(), "bytearray", size_bytes, size_bytes
    assert run(interpreter, whole, script, inputs=as_bytes(INPUTS)) == expected


@on_both
def test_tensors_describe_themselves(whole, interpreter):
    script = """
        import struct
        model = net.Model()
        tensors = model.input_tensors + model.output_tensors
        result = [(t.name.encode(), t.shape, t.dtype, struct.pack("d", t.scale), t.zero_point) for t in tensors]
    """
    graph = load_bytes(NETWORK).graph
    assert graph.inputs[0].name == NAME
    assert run(interpreter, whole, script) == [
        (t.name.encode(), t.shape, "int8", np.float64(t.scale).tobytes(), t.zero_point)
        for t in (*graph.inputs, *graph.outputs)
    ]


def test_numpy_arrays_are_views_and_may_be_the_arena(whole):
    net = runpy.run_path(str(whole / "net.py"))
    arena = np.full(net["ARENA_SIZE"], -1, np.int32)
    model = net["Model"](arena=arena)
    frame, scores = model.input_tensors[0].array(), model.output_tensors[0].array()
    frame[...] = INPUTS[0][0]
    model.invoke()
    assert model.arena is arena
    assert np.shares_memory(scores, arena)
    np.testing.assert_array_equal(scores, run_tflm(NETWORK, INPUTS[:1])[0][0], strict=True)


@on_both
def test_the_folder_is_found_after_a_change_of_directory(whole, interpreter):
    assert run(interpreter, whole, "import os\nos.chdir('..')\nresult = len(net.Model().outputs)") == 1


@on_both
def test_rows_are_read_once_and_in_order_and_an_exception_ends_the_inference(fed, interpreter):
    script = """
        model, rows = net.Model(), []
        def read_row(row, destination):
            rows.append(row)
            destination[:] = frame[21 * row : 21 * row + 21]
            return 21
        def stop(row, destination):
            rows.append(row)
            if row == 2:
                raise KeyboardInterrupt("enough")
        faults = [fault(model.invoke_rows, stop), fault(model.invoke)]
        faults += [fault(model.invoke_rows, lambda *_: model.invoke_rows(read_row))]
        faults += [fault(model.invoke_rows, lambda *_: model.reset()), fault(model.input_tensors[0].array)]
        model.invoke_rows(read_row)
        result = faults, rows, model.inputs, bytes(model.outputs[0])
    """
    faults, rows, inputs, output = run(interpreter, fed, script, frame=INPUTS[0][0].tobytes())
    assert faults == [
        "KeyboardInterrupt: enough",
        "TypeError: the model was planned with --feed-rows; call invoke_rows(read_row)",
        *["RuntimeError: the model is already running"] * 2,
        "ValueError: this input is fed by rows, and is never whole in the arena",
    ]
    assert (rows, inputs) == ([0, 1, 2, *range(9)], (None,))
    assert output == run_tflm(NETWORK, INPUTS[:1])[0][0].tobytes()


def test_a_signal_that_arrives_in_the_kernels_is_never_lost(fed):
    script = """
        import signal
        model, result = net.Model(), 0
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        for _ in range(40):
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
                for _ in range(100_000):
                    model.invoke_rows(lambda *_: None)
            except KeyboardInterrupt:
                result += 1
    """
    assert run("cpython", fed, script) == 40


def test_nothing_is_allocated_on_micropythons_heap(whole, fed):
    script = """
        from micropython import mem_total
        def allocated(function):
            before = mem_total()
            function()
            return mem_total() - before
        model = net.Model()
        read_row = lambda row, destination: None
        invoke = model.invoke if model.inputs[0] else lambda: model.invoke_rows(read_row)
        result = allocated(invoke), allocated(model.reset), allocated(lambda: [model]) > 0
    """
    assert [run("micropython", folder, script) for folder in (whole, fed)] == [(0, 0, True)] * 2


def test_micropython_frees_a_model_that_has_run(whole):
    script = """
        import gc
        for _ in range(200):
            net.Model(bytearray(100_000)).invoke()
        gc.collect()
        result = gc.mem_alloc()
    """
    assert run("micropython", whole, script) < 500_000


def test_models_share_an_arena_and_keep_their_state(tmp_path):
    models = {"total": running_total(), "2 nd": NETWORK}
    for name, data in models.items():
        (tmp_path / f"{name}.tflite").write_bytes(data)
    write([tmp_path / f"{name}.tflite" for name in models], tmp_path)
    script = """
        total = net.Model(bytearray(b"\\xa5" * net.ARENA_SIZE), "total")
        sums = [infer(total, values[0])]
        other = infer(net.Model(total.arena, "model_2_nd"), frame)
        sums += [infer(total, each) for each in values[1:]]
        total.reset()
        result = sums, other, infer(total, values[0]), fault(net.Model)
    """
    values = random_inputs(models["total"])
    sums, (other,) = as_bytes(run_tflm(models["total"], values)), as_bytes(run_tflm(NETWORK, INPUTS[:1]))
    expected = sums, other, sums[0], "ValueError: name must be one of: total, model_2_nd"
    for interpreter in INTERPRETERS:
        assert run(interpreter, tmp_path, script, values=as_bytes(values), frame=as_bytes(INPUTS)[0]) == expected


@pytest.mark.parametrize("arena", [None, {"near": 16, "far": "4k"}], ids=["one", "named"])
def test_custom_operators_are_python_functions_that_see_their_own_shapes(tmp_path, arena):
    b = Builder()
    x, condition = b.input((6,), "int32"), b.input((1,), "bool")
    for count in (5, 4, 3, 2):
        x = b.custom("Shift 'em", [x, None, [100]], b.like(x, (count,)), b"\1")
    branches = [b.subgraph(), b.subgraph()]
    for step, g in enumerate(branches):
        g.outputs(
            g.custom("Shift 'em", [g.input((2,), "int32"), None, [7]], g.tensor((1,), "int32"), bytes([step + 2]))
        )
    b.op("IF", [condition, x], b.like(x, (1,)), then_subgraph_index=1, else_subgraph_index=2)
    write(b.build(), tmp_path, arena=arena)
    script = """
        import struct
        def shift(inputs, outputs, options):
            (x, absent, step), (y,) = inputs, outputs
            seen.append((x.shape, absent, y.shape, fault(struct.pack_into, "i", step.data, 0, 0) is not None))
            add = options[0] * struct.unpack("i", step.data)[0]
            y.data[:] = struct.pack("%di" % y.shape, *[v + add for v in struct.unpack("%di" % x.shape, x.data)[1:]])
        model, seen, x = net.Model(operators={"Shift 'em": shift}), [], struct.pack("6i", *range(6))
        outputs = [struct.unpack("i", infer(model, [x, condition])[0]) for condition in (b"\\1", b"\\0")]
        failing = net.Model(operators={"Shift 'em": lambda *_: [][0]})
        result = outputs, seen[:5], fault(net.Model), fault(failing.invoke)
    """
    for interpreter in INTERPRETERS:
        assert run(interpreter, tmp_path, script) == (
            [(419,), (426,)],
            [((count + 1,), None, (count,), True) for count in (5, 4, 3, 2, 1)],
            'ValueError: give a function for the custom operator "Shift \'em" in operators=',
            "IndexError: list index out of range",
        )


def test_an_index_outside_its_tensor_raises(tmp_path):
    b = Builder()
    b.op("GATHER", [[1.0, 2.0, 3.0], b.input((1,), "int32")], b.tensor((1,), "float32"))
    write(b.build(), tmp_path)
    script = "model = net.Model()\nresult = fault(infer, model, [b'\\3\\0\\0\\0']), infer(model, [b'\\2\\0\\0\\0'])"
    expected = "IndexError: the model computed an index that lies outside its tensor", [np.float32(3).tobytes()]
    assert [run(interpreter, tmp_path, script) for interpreter in INTERPRETERS] == [expected] * 2


def test_a_division_by_zero_raises(tmp_path):
    b = Builder()
    b.op("FLOOR_DIV", [[6], b.input((1,), "int32")])
    write(b.build(), tmp_path)
    script = "model = net.Model()\nresult = fault(infer, model, [bytes(4)]), infer(model, [b'\\2\\0\\0\\0'])"
    expected = "ZeroDivisionError: the model divided an integer or a quantised value by zero", [np.int32(3).tobytes()]
    assert [run(interpreter, tmp_path, script) for interpreter in INTERPRETERS] == [expected] * 2


def test_a_model_without_kernels_runs_and_a_rewritten_folder_loads_anew(tmp_path):
    b = Builder()
    b.reshape(b.input((2, 3)), (6,))
    outputs = []
    for data in (b.build(), running_total()):
        write(data, tmp_path)
        model = runpy.run_path(str(tmp_path / "net.py"))["Model"]()
        model.input_tensors[0].array()[...] = 3
        model.invoke()
        outputs.append(model.output_tensors[0].array().tolist())
    assert outputs == [[3] * 6, [3.0] * 4]


def test_the_example_reads_its_digits(tmp_path):
    write(EXAMPLES / "digits.tflite", tmp_path, feed_rows=True)
    samples = [f"digit_{label}.raw" for label in (2, 4, 7)]
    for interpreter in INTERPRETERS:
        text = subprocess.check_output([*command(interpreter), "read_digits.py", tmp_path, *samples], cwd=EXAMPLES)
        assert [line.split()[1] for line in text.splitlines()[1:]] == [b"2", b"4", b"7"]
