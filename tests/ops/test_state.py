"""Resource variables, delay lines, control flow and custom operators."""

import numpy as np
import pytest

import planner
from passes.graph.variables import resolve_variables
from planner.frontends import load_bytes
from planner.ir.errors import InputError
from planner.ops.control.variables import appends
from tests.support import Builder, InvokeError, assert_matches, audio, check_plan, random_inputs, run_plan
from tests.support.stateful import assign, call_once, choose, handle, read, repeat


def accumulate(b, name, x):
    variable = handle(b, name)
    total = b.op("ADD", [read(b, variable, x), x])
    assign(b, variable, total)
    return total


def test_variables_start_from_their_initial_values_and_persist():
    b = Builder(1)
    call_once(b, lambda init: assign(init, handle(init, "set"), np.arange(4, dtype=np.float32)))
    x = b.input((4,), "float32")
    accumulate(b, "set", x)
    accumulate(b, "unset", x)
    accumulate(b, "zero point", b.input((5,), zero_point=-30))
    old = read(b, handle(b, "set"), x)
    assign(b, handle(b, "set"), b.op("MUL", [x, x]))
    b.op("SUB", [old, read(b, handle(b, "set"), x)])
    b.graph.outputs = [op.outputs[0] for op in b.graph.operators if len(op.inputs) == 2 and op.outputs]
    assert_matches(b.build(), runs=4)


def test_an_initialiser_that_computes_runs_once():
    b = Builder(2)
    call_once(b, lambda init: accumulate(init, "total", init.constant([1.0, 2.0])))
    plan = assert_matches(b.build(accumulate(b, "total", b.input((2,), "float32"))), runs=4)
    assert "call_once" in [step.task.kernel for step in plan.executables[0].program.steps]


def rows(b, x, first, end):
    bounds = [[0, first, 0, 0], [1, end, *x.shape[2:]], [1, 1, 1, 1]]
    return b.op("STRIDED_SLICE", [x, *bounds], (1, end - first, *x.shape[2:]))


def joined(b, x, y, axis=1):
    shape = list(x.shape)
    shape[axis] += y.shape[axis]
    return b.op("CONCATENATION", [x, y], tuple(shape), axis=axis)


def keeps_history(b, variable, x, kept=(2, 8), swap=False):
    history = read(b, variable, x, (1, 6, 1, 8))
    window = joined(b, x, history) if swap else joined(b, history, x)
    assign(b, variable, rows(b, window, *kept))
    return window


def keeps_window(b, variable, x):
    window = joined(b, rows(b, read(b, variable, x, (1, 6, 1, 8)), 2, 6), x)
    assign(b, variable, window)
    return window


def reads_history_too(b, variable, x):
    history = read(b, variable, x, (1, 6, 1, 8))
    assign(b, variable, rows(b, joined(b, history, x), 2, 8))
    return history


def streaming(*lines):
    b = Builder(3)
    x = b.input((1, 2, 1, 8))
    start = b.rng.integers(-99, 99, (1, 6, 1, 8))
    quantization = {"scale": x.scale, "zero_point": x.zero_point}
    call_once(b, lambda init: assign(init, handle(init, "0"), init.constant(start, "int8", **quantization)))
    windows = [line(b, handle(b, str(number)), x) for number, line in enumerate(lines)]
    return b.build(b.dense(b.reshape(windows[0], (1, -1)), 5), *(b.depthwise(w, (3, 1)) for w in windows[1:]))


def chained(b, variable, x):
    """One line's window feeds another."""
    return keeps_history(b, variable, rows(b, keeps_window(b, handle(b, "inner"), x), 0, 2))


@pytest.mark.parametrize(
    ("lines", "in_place"),
    [
        ((keeps_history, keeps_window, chained), 4),
        ((keeps_window, keeps_history), 2),
        ((lambda *a: keeps_history(*a, kept=(1, 7)), lambda *a: keeps_history(*a, swap=True), reads_history_too), 0),
    ],
)
def test_only_true_delay_lines_shift_in_place(lines, in_place):
    model = streaming(*lines)
    graph = resolve_variables(load_bytes(model, "model").graph)
    assert sum(appends(node) for node in graph.nodes) == in_place
    assert_matches(model, runs=8)


def test_a_window_may_be_read_before_it_is_assigned():
    def reads_first(b, variable, x):
        window = joined(b, read(b, variable, x, (1, 6, 1, 8)), x)
        result = b.depthwise(window, (3, 1))
        assign(b, variable, rows(b, window, 2, 8))
        return result

    plan = assert_matches(streaming(reads_first), runs=6)
    assert "append" in [step.task.kernel for step in plan.executables[0].program.steps]


def test_a_delay_line_is_in_memory_once():
    assert planner.plan(streaming(keeps_window)).to_json()["arena_bytes"] < 2 * 6 * 8


@pytest.mark.parametrize("board", ["host", "cortex-m4"])
def test_branches_and_loops(board):
    b = Builder(4)
    x, y, condition = b.input((1, 4, 4, 2), "float32"), b.input((1, 4, 4, 2), "float32"), b.input((1,), "bool")
    image = b.input((1, 4, 4, 2), "float32")
    results = choose(b, condition, [x, y], lambda g, p, q: [g.conv(g.conv(p, 9, 3), 2), q], lambda g, p, q: [q, q])
    results += repeat(b, 3, [x, y], lambda g, p, q: [q, g.op("ADD", [p, q])])
    results += repeat(b, 0, [image], lambda g, p: [g.op("NEG", [p])])
    results += repeat(b, 2, [y], lambda g, p: repeat(g, 2, [p], lambda inner, q: [inner.conv(q, 2, 3)]))
    results += choose(b, condition, [x], lambda g, p: [accumulate(g, "seen", p)], lambda g, p: [p])
    model = b.build(*results, read(b, handle(b, "seen"), x), b.op("ADD", [x, y]))
    inputs = random_inputs(model, 4)
    for run, values in enumerate(inputs):
        values[2][:] = run != 1
    assert_matches(model, board=board, inputs=inputs)


def test_nesting_takes_no_stack():
    def nest(depth):
        return lambda g, p: repeat(g, 2, [p], nest(depth - 1)) if depth else [g.conv(p, 2, 3)]

    stacks = []
    for depth in (0, 6):
        b = Builder(6)
        model = b.build(*nest(depth)(b, b.input((1, 4, 4, 2), "float32")))
        stacks.append(check_plan(planner.plan(model), model, board="cortex-m4", runs=1).stack_bytes)
    assert stacks[0] == stacks[1]


def test_branches_share_their_memory():
    def wide(g, p):
        return [g.dense(g.dense(p, 1000), 4)]

    b = Builder(5)
    choose(b, b.input((1,), "bool"), [b.input((1, 4), "float32")], wide, wide)
    assert planner.plan(b.build()).to_json()["arena_bytes"] < 4200


SCALE_C = """
#include "net.h"
int net_custom_Scale(const void *const *inputs, void *const *outputs, const uint8_t *options, size_t option_bytes) {
  const int32_t *x = inputs[0], *offsets = inputs[2];
  if (inputs[1] || option_bytes != 2) return 99;
  for (int i = 0; i < 3; i++) {
    ((int32_t *)outputs[0])[i] = x[i] * options[0] + offsets[i];
    ((int8_t *)outputs[1])[i] = (int8_t)x[2 - i];
  }
  return options[1];
}
"""


def scale(b, x, status):
    return b.custom("Scale", [x, None, [5, 6, 7]], [b.like(x), b.tensor((3,))], bytes([3, status]))


def test_a_custom_operator_calls_the_supplied_function():
    def judge(x):
        return [(x * 3 + [5, 6, 7]).astype(np.int32), x[::-1].astype(np.int8)]

    b = Builder()
    scale(b, b.input((3,), "int32"), 0)
    assert_matches(b.build(), judge, extra_c=SCALE_C)


@pytest.mark.parametrize("in_loop", [False, True])
def test_the_status_of_a_custom_operator_ends_the_inference(in_loop):
    b = Builder()
    x = b.input((3,), "int32")
    model = b.build(*repeat(b, 2, [x], lambda g, p: scale(g, p, 7)[:1]) if in_loop else scale(b, x, 7))
    with pytest.raises(InvokeError, match="returned 7"):
        run_plan(planner.plan(model), random_inputs(model, 1), extra_c=SCALE_C)


def detection(b, options):
    outputs = [b.tensor((), "float32") for _ in range(4)]
    b.custom("TFLite_Detection_PostProcess", [b.input((1, 9, 4)), b.input((1, 9, 3))], outputs, bytes(options))


def test_detection_outputs_take_their_shapes_from_the_options():
    b = Builder()
    for output in audio.detection(b, 9, 2, max_detections=5, max_classes_per_detection=2):
        output.table.shape = []
    shapes = [list(port["shape"]) for port in planner.plan(b.build()).to_json()["outputs"]]
    assert shapes == [[1, 10, 4], [1, 10], [1, 10], [1]]


def growing_loop(b):
    repeat(b, 2, [b.input((1, 2), "float32")], lambda g, p: [joined(g, p, p)])


def growing_variable(b):
    x, variable = b.input((1, 2), "float32"), handle(b, "v")
    assign(b, variable, x)
    assign(b, variable, joined(b, x, x))
    read(b, variable, x)


def unsized_custom(b):
    b.custom("Find", [b.input((1, 4))], (1, 1)).table.shapeSignature = [1, -1]


def negate(g, p):
    return [g.op("NEG", [p])]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (growing_loop, "WHILE is dynamic.*tensor"),
        (growing_variable, "ASSIGN_VARIABLE is dynamic"),
        (unsized_custom, "'Find' is dynamic.*tensor"),
        (lambda b: detection(b, b"\x01"), "max_detections"),
        (lambda b: handle(b, "v"), "handle among its outputs"),
        (lambda b: read(b, b.input((1,), "int32"), b.input((1,))), "VAR_HANDLE"),
        (
            lambda b: choose(b, b.input((2,), "bool"), [b.input((1,), "float32")], negate, negate),
            "one bool",
        ),
    ],
)
def test_refusals(build, message):
    b = Builder()
    build(b)
    with pytest.raises(InputError, match=message):
        planner.plan(b.build())
