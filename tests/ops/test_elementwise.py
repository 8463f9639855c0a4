"""Elementwise operators against TFLite Micro, or LiteRT for what it lacks. One model holds many cases."""

from dataclasses import replace

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from planner.ops import definitions
from tests.support import Builder, InvokeError, assert_matches, assert_same, random_inputs, run_plan, run_tflm

IMAGE = (1, 5, 7, 9)
BROADCASTS = [
    (IMAGE, IMAGE),
    (IMAGE, (9,)),
    ((1, 1, 1, 9), IMAGE),
    (IMAGE, (1, 5, 7, 1)),
    ((), IMAGE),
    ((2, 3, 4, 5), (2, 1, 1, 5)),
    ((2, 1, 4, 1), (1, 3, 1, 5)),
    ((6, 3, 4), (3, 1)),
]
COMPARISONS = ["LESS", "LESS_EQUAL", "EQUAL", "NOT_EQUAL", "GREATER_EQUAL", "GREATER"]
DEVICES = ["cortex-m4", "cortex-m55", "cortex-m0", "cortex-m0plus"]


def kernels(plan):
    return [step.task.kernel for step in plan.executables[0].program.steps]


def noise(b, shape, dtype, low=-100, high=100, **fields):
    """A constant, quantised if its type usually is."""
    values = b.rng.uniform(low, high, shape) + 128 * (dtype == "uint8")
    fields = {"scale": b.random_scale(dtype), "zero_point": b.random_zero_point(dtype)} | fields
    return b.constant(values.astype(dtype), **fields)


def requantized(b, x, shape=None):
    return b.like(x, shape, scale=b.random_scale(x.dtype), zero_point=b.random_zero_point(x.dtype))


def arithmetic(dtype, broadcasts=BROADCASTS):
    b = Builder()
    for op in ("ADD", "SUB", "MUL"):
        for first, second in broadcasts:
            b.add(b.input(first, dtype), b.input(second, dtype), op=op)
        b.add(b.input((1, 3, 12, 3), dtype), noise(b, (3,), dtype), op=op)
        for activation in ("RELU", "RELU6", "RELU_N1_TO_1"):
            b.add(b.input(IMAGE, dtype), b.input(IMAGE, dtype), activation, op)
        same = b.input(IMAGE, dtype)
        b.add(same, same, op=op)
    return b.build()


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_arithmetic_broadcasts(dtype):
    assert_matches(arithmetic(dtype), tolerance=0)


@pytest.mark.parametrize("board", DEVICES)
def test_int8_arithmetic_and_tables_on_devices(board):
    b = Builder()
    for op in ("ADD", "SUB", "MUL"):
        for first, second in [*BROADCASTS[:5], ((1, 3), (1, 3))]:
            b.add(b.input(first), b.input(second), op=op)
    for count in (1, 16, 43):
        b.op("HARD_SWISH", [b.input((2, count))])
    assert {"add_int8", "mul_int8", "lookup"} <= set(kernels(assert_matches(b.build(), board=board)))


@pytest.mark.parametrize("board", ["host", "cortex-m4", "cortex-m55"])
def test_every_pair_of_int8_values(board):
    """Equal scales and powers of two make exact ties, which a fast kernel is the likeliest to round wrongly."""
    b = Builder()
    x, y = b.input((256, 1), scale=0.5, zero_point=3), b.input((1, 256), scale=0.5, zero_point=-128)
    for op, scale in [("ADD", 1.0), ("ADD", 0.5), ("ADD", 0.617), ("SUB", 2.0), ("ADD", 0.01), ("MUL", 8.0)]:
        b.add(x, y, op=op, scale=scale)
    b.add(x, y, op="MUL", scale=0.1)
    b.add(x, y, "RELU", scale=0.71, zero_point=-30)
    for scale in (0.7, 90.0):
        b.op("SQUARED_DIFFERENCE", [x, y], b.like(x, (256, 256), scale=scale))
    values = np.arange(-128, 128, dtype=np.int8)
    plan = assert_matches(b.build(), board=board, inputs=[[values.reshape(256, 1), values.reshape(1, 256)]])
    assert {"add_int8", "add_tabled", "add_scaled", "mul_int8", "mul_scaled"} == set(kernels(plan))


@pytest.mark.parametrize("scale", [1e-7, 1e-12, 1e-30])
def test_a_product_with_a_huge_multiplier_saturates(scale):
    """Converters give such scales to a tensor that was always zero. TFLite Micro's shift overflows there."""
    b = Builder()
    x, y = b.input((4, 64), scale=0.5, zero_point=0), b.input((4, 64), scale=0.5, zero_point=0)
    b.add(x, y, op="MUL", scale=scale, zero_point=0)
    assert_matches(b.build(), lambda p, q: [np.clip(p * 128.0 * q, -128, 127).astype(np.int8)])


def test_legacy_uint8():
    b = Builder()
    for op in ("ADD", "SUB", "MUL"):
        for first, second in BROADCASTS[:3]:
            b.add(b.input(first, "uint8"), b.input(second, "uint8"), "RELU" if op == "ADD" else "NONE", op)
    x, y = b.input(IMAGE, "uint8"), b.input((9,), "uint8")
    for op in ("RELU", "RELU6", "RELU_N1_TO_1", "HARD_SWISH"):
        b.op(op, [x], requantized(b, x))
    b.op("LOGISTIC", [x], b.like(x, scale=1 / 256, zero_point=0))
    b.op("TANH", [x], b.like(x, scale=1 / 128, zero_point=128))
    b.op("LEAKY_RELU", [x], requantized(b, x), alpha=0.2)
    b.op("MAXIMUM", [x, b.input((9,), "uint8", x.scale, x.zero_point)])
    b.op("LESS", [x, y], b.tensor(IMAGE, "bool"))
    b.op("DEQUANTIZE", [x], b.tensor(IMAGE, "float32"))
    b.op("QUANTIZE", [b.input(IMAGE, "float32")], b.like(x, scale=0.006))
    assert_matches(b.build(), "litert")


@pytest.mark.parametrize("board", ["host", "cortex-m4"])
def test_int8_prelu(board):
    b = Builder(3)
    for zero_point in (-128, 5, 127):
        x = b.input(IMAGE, zero_point=zero_point)
        for shape in ((9,), (7, 1), IMAGE):
            b.op("PRELU", [x, b.input(shape, scale=0.005)], requantized(b, x))
    b.op("PRELU", [b.input((7, 1)), b.input((9,), scale=0.005)], (7, 9))
    assert set(kernels(assert_matches(b.build(), board=board))) == {"prelu_int8", "prelu_scaled"}


def test_other_arithmetic():
    b = Builder()
    for dtype in ("int8", "int16", "int32", "float32"):
        x, y = b.input(IMAGE, dtype), b.input((7, 1), dtype)
        b.op("SQUARED_DIFFERENCE", [x, y], b.like(x, scale=x.scale and x.scale * 9))
        for op in ("MAXIMUM", "MINIMUM"):
            b.op(op, [x, b.input((9,), dtype, x.scale, x.zero_point)])
        if dtype != "int32":
            b.op("PRELU", [x, noise(b, (1, 1, 9), "float32" if dtype == "float32" else "int8")], requantized(b, x))
        if dtype != "int16":
            divisors = b.rng.integers(1, 100, (7, 9)) * b.rng.choice([-1, 1], (7, 9))
            b.op("DIV", [x, b.constant(divisors, dtype, scale=x.scale and 0.013)], requantized(b, x))
    x = b.input(IMAGE, "int32")
    for op in ("ADD", "MUL"):
        b.op(op, [x, b.input((9,), "int32")], fused_activation_function="RELU6")
    x = b.input(IMAGE, "float32")
    for op in ("FLOOR_DIV", "FLOOR_MOD"):
        b.op(op, [x, np.float32([0.3, -0.11, 0.07] * 3)])
    assert_matches(b.build(), tolerance=0)


def test_what_only_litert_computes():
    b = Builder()
    for dtype in ("int32", "int64"):
        x = b.input(IMAGE, dtype)
        for op in ("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "FLOOR_MOD", *["FLOOR_DIV"] * (dtype == "int32")):
            b.op(op, [x, np.array([7, -7, 1, -1, 50, -3, 2, 9, -60], dtype)])
        b.op("NEG", [x])
    b.op("ABS", [b.input(IMAGE, "int32")])
    x = b.input(IMAGE, "float32")
    b.op("POW", [b.op("ABS", [x]), x])
    for op in ("RELU_N1_TO_1", "RELU_0_TO_1", "GELU"):
        b.op(op, [b.op("MUL", [x, 3.0])])
    b.op("GELU", [x], approximate=True)
    b.op("SELECT", [b.input(IMAGE, "bool"), x, b.input(IMAGE, "float32")], b.like(x))
    x = b.input(IMAGE)
    for op in ("GELU", "EXP", "RELU_N1_TO_1", "RELU_0_TO_1"):
        b.op(op, [x], requantized(b, x))
    assert_matches(b.build(), "litert")


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_activations_on_every_stored_value(dtype):
    b, limits = Builder(), np.iinfo(dtype)
    values = np.arange(limits.min, limits.max + 1, dtype=dtype).reshape(4, -1)
    steps = limits.max + 1
    for scale in (8 / steps, 3.3 / steps, 21 / steps):
        x = b.input(values.shape, dtype, scale)
        b.op("LOGISTIC", [x], b.like(x, scale=1 / 256, zero_point=-128) if dtype == "int8" else b.like(x, scale=2**-15))
        b.op("TANH", [x], b.like(x, scale=1 / steps, zero_point=0))
        b.op("LEAKY_RELU", [x], requantized(b, x), alpha=0.3)
        b.op("RELU6", [x])
        for op in ("RELU", "ABS", *["HARD_SWISH", "ELU"] * (dtype == "int8")):
            b.op(op, [x], requantized(b, x))
        for target in ("int8", "int16", "int32"):
            b.op("QUANTIZE", [x], b.like(x, dtype=target, scale=b.random_scale(target) or 1e-3, zero_point=0))
        b.op("DEQUANTIZE", [x], b.tensor(x.shape, "float32"))
    assert_matches(b.build(), inputs=[[values] * 3], tolerance=0)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_quantised_inverse_root(dtype):
    b, limits = Builder(), np.iinfo(dtype)
    zero_point = -128 if dtype == "int8" else 0
    values = np.arange(zero_point, limits.max + 1, dtype=dtype)
    x = b.input(values.shape, dtype, 4 / limits.max, zero_point)
    b.op("RSQRT", [x], b.like(x, scale=3.1 / limits.max))
    assert_matches(b.build(), inputs=[[values]])


def test_float_functions():
    b = Builder()
    x = b.op("MUL", [b.input(IMAGE, "float32"), 12.0])
    for op in ("RELU", "RELU6", "HARD_SWISH", "LOGISTIC", "TANH", "ELU", "SQUARE", "NEG", "FLOOR", "CEIL", "ROUND"):
        b.op(op, [x])
    b.op("LEAKY_RELU", [x], alpha=0.1)
    for op in ("SQRT", "RSQRT", "LOG", "EXP", "SIN", "COS"):
        b.op(op, [b.op("ABS", [x])])
    assert_matches(b.build(), tolerance=1e-6)


@pytest.mark.parametrize("board", ["host", "cortex-m55"])
def test_quantize_rounds_halves_away_from_zero(board):
    b = Builder()
    values = np.float32([0.5, -0.5, 1.5, -1.5, 2.5, 0.49999997, -0.49999997, 126.5, -300, 1e6, -1e6, 0]) / 4
    x = b.input(values.shape, "float32")
    for dtype in ("int8", "int16"):
        b.op("QUANTIZE", [x], b.tensor(x.shape, dtype, 0.25, b.random_zero_point(dtype)))
    assert_matches(b.build(), board=board, inputs=[[values]])


def test_comparisons_logic_and_selection():
    b = Builder()
    for dtype in ("int8", "int32", "int64", "float32"):
        x, y = b.input(IMAGE, dtype), b.input((7, 1), dtype)
        for op in COMPARISONS:
            b.op(op, [x, y], b.tensor(IMAGE, "bool"))
    p, q = b.input(IMAGE, "bool"), b.input((9,), "bool")
    for op in ("LOGICAL_AND", "LOGICAL_OR", "EQUAL", "NOT_EQUAL"):
        b.op(op, [p, q])
    b.op("LOGICAL_NOT", [p])
    for dtype in ("int8", "int16", "float32"):
        x = b.input(IMAGE, dtype)
        b.op("SELECT_V2", [p, x, b.input((5, 1, 1), dtype, x.scale, x.zero_point)], b.like(x))
        b.op("SELECT_V2", [q, b.input((), dtype, x.scale, x.zero_point), x], b.like(x))
    assert_matches(b.build(), tolerance=0)


def test_casts():
    b = Builder()
    types = ("int8", "uint8", "int16", "uint32", "int32", "int64", "float32", "bool")
    for source in types:
        x = b.input((3, 5), source, scale=None)
        if source == "float32":
            x = b.op("MUL", [b.op("ABS", [x]), 100.0])
        for target in types:
            b.op("CAST", [x], b.tensor(x.shape, target))
    assert_matches(b.build(), "litert", tolerance=0)


def test_sums_of_many_terms():
    b = Builder()
    for dtype in ("int8", "float32"):
        x = b.input((2, 3, 37), dtype)
        out = {"scale": x.scale and x.scale * 3}
        b.op("ADD_N", [x, *(b.input(x.shape, dtype, x.scale, x.zero_point) for _ in range(3)), x], b.like(x, **out))
        for axis, exclusive, reverse in [(0, False, False), (1, True, False), (-1, False, True), (1, True, True)]:
            b.op("CUMSUM", [x, axis], b.like(x, **out), exclusive=exclusive, reverse=reverse)
    assert_matches(b.build(), tolerance=0)


def test_division_by_zero_ends_the_inference():
    b = Builder()
    b.op("DIV", [b.input((2,), "int32"), b.input((2,), "int32")])
    plan, lowest = planner.plan(b.build()), np.int32([-(2**31), 7])
    assert run_plan(plan, [[lowest, np.int32([-1, -2])]]).outputs[0][0].tolist() == [-(2**31), -3]
    with pytest.raises(InvokeError, match="-2"):
        run_plan(plan, [[lowest, np.int32([1, 0])]])


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_folding_gives_what_tflm_computes(dtype):
    model = arithmetic(dtype, BROADCASTS[:4])
    graph, inputs = load_bytes(model).graph, random_inputs(model, 1)
    known = {tensor: replace(tensor, data=values) for tensor, values in zip(graph.inputs, inputs[0], strict=True)}
    folded = [definitions()[node.op].fold(node.substitute(known))[0] for node in graph.nodes]
    assert_same([folded], run_tflm(model, inputs), tolerance=0)


def test_float16_and_per_channel_weights_fold():
    b = Builder()
    halves, stored = b.rng.normal(size=6).astype(np.float16), b.rng.integers(-9, 9, (2, 6)).astype(np.int8)
    x = b.op("ADD", [b.input((2, 6), "float32"), b.op("DEQUANTIZE", [halves], b.tensor((6,), "float32"))])
    b.op("MUL", [x, b.op("DEQUANTIZE", [b.constant(stored, scale=[0.5, 0.125])], b.like(x))])
    plan = assert_matches(b.build(), lambda values: [(values + halves) * (stored * np.float32([[0.5], [0.125]]))])
    assert kernels(plan) == ["binary_float"] * 2


def test_a_chain_from_byte_to_byte_is_one_table():
    b = Builder()
    x = b.input(IMAGE)
    y = b.op("HARD_SWISH", [b.add(x, noise(b, (), "int8"), op="MUL")], requantized(b, x))
    real = b.op("SQRT", [b.op("ABS", [b.op("DEQUANTIZE", [b.reshape(y, (5, 63))], b.tensor((5, 63), "float32"))])])
    b.op("QUANTIZE", [real], b.tensor((5, 63), "int8", 0.01, -128))
    plan = assert_matches(b.build())
    assert (kernels(plan), plan.arena_bytes) == (["lookup"], 315)


@pytest.mark.parametrize("op", ["ELU", "LOGISTIC", "TANH", "GELU", "POW"])
def test_a_function_that_the_converter_left_in_float_is_one_table(op):
    b = Builder()
    for scale in b.rng.uniform(0.005, 0.2, 12):
        real = b.op("DEQUANTIZE", [b.input((256,), scale=scale, zero_point=-5)], b.tensor((256,), "float32"))
        result = b.op(op, [real, np.float32([3])] if op == "POW" else [real])
        b.op("QUANTIZE", [result], b.tensor((256,), "int8", b.rng.uniform(0.004, 0.03), -70))
    every_value = [np.arange(-128, 128, dtype=np.int8)] * 12
    judge = "litert" if op in ("GELU", "POW") else "tflm"
    assert set(kernels(assert_matches(b.build(), judge, inputs=[every_value]))) == {"lookup"}


def test_swish_is_one_table():
    b = Builder()
    x = b.op("RELU", [b.input(IMAGE)], b.tensor(IMAGE, scale=0.05, zero_point=-20))
    b.add(x, b.op("LOGISTIC", [x], b.like(x, scale=1 / 256, zero_point=-128)), op="MUL")
    assert kernels(assert_matches(b.build())) == ["lookup"]


def test_a_chain_keeps_the_values_that_others_read():
    b = Builder()
    x = b.input(IMAGE)
    middle = b.op("HARD_SWISH", [x], requantized(b, x))
    last = b.op("LEAKY_RELU", [middle], requantized(b, x), alpha=0.5)
    total = b.add(b.op("ABS", [last], requantized(b, x)), b.input(IMAGE))
    assert kernels(assert_matches(b.build(middle, total))).count("lookup") == 2


def test_a_gate_leaves_the_large_operand_streaming_in_place():
    b = Builder()
    b.add(b.input((1, 32, 32, 8)), b.input((1, 1, 1, 8)), op="MUL")
    plan = assert_matches(b.build())
    assert (plan.executables[0].program.steps[0].task.units, plan.arena_bytes) == (32, 32 * 32 * 8 + 8)


def test_thousands_of_short_rows_are_joined():
    b = Builder()
    x = b.input((1, 6000, 4))
    scores = b.op("LOGISTIC", [b.add(x, b.input((4,)))], b.like(x, scale=1 / 256, zero_point=-128))
    b.op("SOFTMAX", [scores], beta=1.0)
    steps = assert_matches(b.build(), runs=1).executables[0].program.steps
    assert [step.task.units for step in steps] == [6000 * 4 // 64] * 3


@pytest.mark.parametrize("board", ["host", "cortex-m4"])
def test_int16_sums_and_products_round_ties_and_saturate(board):
    b = Builder(31)
    x, y = (b.input((1, 8, 8, 8), "int16", scale=2.0**-10) for _ in range(2))
    others = [y, *(b.input((8,), "int16", scale=scale) for scale in (2.0**-13, 0.0007, 0.03))]
    for other in others:
        for op, scale in (("ADD", 2.0**-9), ("SUB", 0.0011), ("MUL", 2.0**-8)):
            b.op(op, [x, other], b.like(x, scale=scale))
            b.op(op, [other, x], b.like(x, scale=scale), fused_activation_function="RELU6")
    model = b.build()
    inputs = random_inputs(model, 2)
    for first, second in ((-32768, -32768), (32767, -32768), (-32768, 32767)):
        inputs.append([np.full(each.shape, second if slot else first, np.int16) for slot, each in enumerate(inputs[0])])
    steps = assert_matches(model, board=board, inputs=inputs).executables[0].program.steps
    assert {step.task.kernel for step in steps} == {"add_int16", "mul_int16"}
