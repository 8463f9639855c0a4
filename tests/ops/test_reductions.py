"""Pools, reductions and operators along the last axis, against TFLite Micro or, for what it lacks, LiteRT."""

import numpy as np
import pytest

from tests.support import Builder, assert_matches, random_inputs

WINDOWS = [
    ((1, 7, 9, 19), 2, 2, "VALID", "NONE"),
    ((2, 7, 6, 8), 3, 2, "SAME", "RELU6"),
    ((1, 5, 5, 3), (2, 4), 1, "SAME", "RELU_N1_TO_1"),
    ((1, 9, 8, 70), 2, 3, "VALID", "NONE"),
    ((1, 1, 11, 5), (1, 3), (1, 2), "SAME", "NONE"),
    ((1, 20, 17, 2), (18, 16), 1, "VALID", "NONE"),
    ((1, 19, 3, 1), (17, 2), 1, "SAME", "NONE"),
    ((2, 6, 5, 70), (6, 5), 1, "VALID", "RELU"),
    ((1, 4, 4, 3), 5, 4, "SAME", "NONE"),
    ((1, 18, 17, 9), (18, 17), 1, "VALID", "NONE"),
]
AXES = [
    ((1, 5, 6, 19), [1, 2], True),
    ((2, 4, 3, 70), [2, 1], False),
    ((1, 6, 5, 7), [-1], True),
    ((3, 4, 5), [0], False),
    ((3, 4, 5), [0, 2], True),
    ((1, 9, 4), [1, 1], False),
    ((2, 300, 3), [1], False),
    ((1, 20, 15, 35), [1, 2], False),
    ((5, 37), [1], False),
    ((2, 600), [1], False),
    ((3, 1, 4), [1], False),
    ((4, 5), [0, 1], False),
]
BOARDS = ["host", "cortex-m4", "cortex-m55", "cortex-m0", "cortex-m0plus"]
CASES = [*(("int8", board) for board in BOARDS), ("int16", "host"), ("float32", "host")]


def reduce(b, op, x, axes, keep_dims, **changes):
    shape = np.zeros(x.shape).sum(tuple({axis % len(x.shape) for axis in axes}), keepdims=keep_dims).shape
    return b.op(op, [x, axes], b.like(x, shape, **changes), keep_dims=keep_dims)


def add_pools(b, dtype):
    for shape, *window in WINDOWS:
        for kind in ("AVERAGE", "MAX", *["L2"] * (dtype == "float32")):
            b.pool(b.input(shape, dtype), kind, *window)


def with_extremes(model):
    """Noise, and then every input at each end of its range, which fills the accumulators."""
    runs = random_inputs(model, 2)
    if runs[0][0].dtype.kind == "f":
        return runs
    limits = np.iinfo(runs[0][0].dtype)
    return runs + [[np.full_like(values, limit) for values in runs[0]] for limit in (limits.min, limits.max)]


@pytest.mark.parametrize(("dtype", "board"), CASES)
def test_pools(dtype, board):
    b = Builder()
    add_pools(b, dtype)
    model = b.build()
    assert_matches(model, board=board, inputs=with_extremes(model), tolerance=0)


@pytest.mark.parametrize(("dtype", "board"), CASES)
def test_means_and_sums(dtype, board):
    b = Builder()
    for shape, axes, keep_dims in AXES:
        for op, gain in (("MEAN", 0.3), ("SUM", 4.1)):
            x = b.input(shape, dtype)
            reduce(b, op, x, axes, keep_dims, scale=x.scale and x.scale * gain, zero_point=b.random_zero_point(dtype))
        reduce(b, "MEAN", b.input(shape, dtype), axes, keep_dims)
    model = b.build()
    assert_matches(model, board=board, inputs=with_extremes(model), tolerance=0)


@pytest.mark.parametrize(("dtype", "board"), [*CASES[:3], CASES[-1]])
def test_extremes(dtype, board):
    b = Builder()
    for shape, axes, keep_dims in AXES:
        x = b.input(shape, dtype)
        for op in ("REDUCE_MAX", "REDUCE_MIN"):
            reduce(b, op, x, axes, keep_dims)
        for op in ("ARG_MAX", "ARG_MIN"):
            b.op(op, [x, axes[0]], b.tensor(np.delete(shape, axes[0]), "int32"), output_type="INT32")
    assert_matches(b.build(), board=board, tolerance=0)


def test_what_only_litert_computes():
    b = Builder()
    add_pools(b, "uint8")
    for shape, axes, keep_dims in AXES[:5]:
        for op, dtype in [("REDUCE_ANY", "bool"), ("REDUCE_ALL", "bool"), ("REDUCE_PROD", "float32")]:
            reduce(b, op, b.input(shape, dtype), axes, keep_dims)
        for op, dtype in [("SUM", "int32"), ("MEAN", "int32"), ("REDUCE_MAX", "int16"), ("REDUCE_MIN", "uint8")]:
            reduce(b, op, b.input(shape, dtype), axes, keep_dims)
        x = b.input(shape, "uint8")
        reduce(b, "MEAN", x, axes, keep_dims, scale=x.scale / 3)
        b.op("ARG_MAX", [x, axes[0]], b.tensor(np.delete(shape, axes[0]), "int64"), output_type="INT64")
    x = b.input((3, 20), "uint8")
    b.op("L2_NORMALIZATION", [x], b.like(x, scale=1 / 128, zero_point=128))
    b.op("SOFTMAX", [x], b.like(x, scale=1 / 256, zero_point=0), beta=1.0)
    b.op("LOG_SOFTMAX", [x], b.like(x, scale=1 / 16, zero_point=255))
    assert_matches(b.build(), "litert")


@pytest.mark.parametrize(("dtype", "board"), CASES)
def test_along_the_last_axis(dtype, board):
    b = Builder()
    outputs = {
        "int8": [
            ("SOFTMAX", "int8", 1 / 256, -128),
            ("SOFTMAX", "int16", 2**-16, -32768),
            ("LOG_SOFTMAX", "int8", 1 / 16, 127),
            ("L2_NORMALIZATION", "int8", 1 / 128, 0),
        ],
        "int16": [("SOFTMAX", "int16", 2**-15, 0)],
        "float32": [(op, "float32", None, 0) for op in ("SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION")],
    }[dtype]
    for shape, gain in [((40, 1), 1), ((1, 9, 8, 2), 0.1), ((30, 12), 4), ((9, 37), 30), ((2, 300), 1)]:
        for op, *quantization in outputs:
            scale = b.random_scale(dtype)
            x = b.input(shape, dtype, scale and scale * gain)
            b.op(op, [x], b.tensor(shape, *quantization), **({"beta": 0.8} if op == "SOFTMAX" else {}))
    model = b.build()
    assert_matches(model, board=board, inputs=with_extremes(model), tolerance=1e-6 if dtype == "float32" else 0)


def test_a_softmax_too_flat_for_tflm_gives_zeros():
    """TFLite Micro shifts by more than 31 bits once the exponentials add up to 512, and overflows at 4,096."""
    b = Builder()
    x = b.input((1, 5000), scale=0.001)
    b.op("SOFTMAX", [x], b.like(x, scale=1 / 256, zero_point=-128), beta=1.0)
    assert_matches(b.build(), lambda values: [np.full_like(values, -128)])


@pytest.mark.parametrize(("op", "accumulator_bytes"), [("MEAN", 2), ("REDUCE_MAX", 1)])
def test_a_global_reduction_holds_one_row_and_its_accumulators(op, accumulator_bytes):
    b = Builder()
    reduce(b, op, b.input((1, 16, 16, 32)), [1, 2], False)
    assert assert_matches(b.build(), feed_rows=True).arena_bytes == 16 * 32 + 32 * accumulator_bytes


def test_small_maximum_pools_take_four_channels_at_a_time():
    b = Builder(21)
    for channels in (4, 12):
        x = b.input((2, 7, 6, channels))
        for size, stride, padding in [(2, 2, "SAME"), (2, 1, "VALID"), ((2, 1), 3, "VALID"), ((1, 2), (1, 2), "SAME")]:
            b.pool(x, "MAX", size, stride, padding)
        b.pool(b.input((1, 1, 9, channels)), "MAX", (1, 2), (1, 2), "SAME")
    steps = assert_matches(b.build(), board="cortex-m4").executables[0].program.steps
    assert {step.task.kernel for step in steps} == {"max_pool_2x2"}
