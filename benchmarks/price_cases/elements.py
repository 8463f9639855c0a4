"""Functions of elements, reductions, and the layers that are not int8 with constant weights."""

import math

import numpy as np

from benchmarks.price_cases.drawing import picker
from tests.support.weighted import lstm, product, svdf, transposed

_FLOAT_FUNCTIONS = "RELU LEAKY_RELU HARD_SWISH ABS NEG SQUARE LOGISTIC TANH ELU GELU FLOOR CEIL ROUND EXP SIN COS"


def _shape(b):
    channels = b.rng.choice([1, 3, 8, 16, 24, 40, 72, 136])
    return 1, int(b.rng.integers(2, 7)), int(b.rng.integers(2, 9 if channels < 70 else 4)), int(channels)


def add_maps(b):
    def apply(op, dtype, out=None, **options):
        x = b.input(_shape(b), dtype)
        return b.op(op, [x], b.like(x, **out or {"scale": b.random_scale(dtype)}), **options)

    for op in _FLOAT_FUNCTIONS.split():
        apply(op, "float32")
    for op in ("SQRT", "RSQRT", "LOG"):
        b.op(op, [apply("ABS", "float32")])
    apply("GELU", "float32", approximate=True)
    positive = b.input(_shape(b), "int16")
    b.op("RSQRT", [b.op("ABS", [positive])], b.like(positive, scale=0.001))
    for op, dtype in [("HARD_SWISH", "int8"), ("RELU", "int16"), ("NEG", "int32")]:
        apply(op, dtype)
    apply("TANH", "int16", {"scale": 2**-15})
    apply("QUANTIZE", "float32", {"dtype": "int8", "scale": 0.01})
    apply("QUANTIZE", "float32", {"dtype": "int16", "scale": 0.0001})
    apply("DEQUANTIZE", "int8", {"dtype": "float32", "scale": None})
    apply("CAST", "int32", {"dtype": "float32"})
    for op, scale, zero_point in [
        ("SOFTMAX", 2**-8, -128),
        ("LOG_SOFTMAX", 2**-4, 127),
        ("L2_NORMALIZATION", 2**-7, 0),
    ]:
        options = {"beta": 1.0} if op == "SOFTMAX" else {}
        apply(op, "int8", {"scale": scale, "zero_point": zero_point}, **options)
        apply(op, "float32", **options)
    apply("SOFTMAX", "int16", {"scale": 2**-15}, beta=1.0)
    apply("SOFTMAX", "int8", {"dtype": "int16", "scale": 2**-16, "zero_point": -32768}, beta=1.0)


def add_pairs(b):
    _add_pairs(b, lambda shape: [shape, shape, shape[3:], (shape[1], 1, shape[3])])
    _add_pairs(b, lambda shape: [(*shape[:3], 1), (*shape[:3], 1), (1,), (shape[1], 1, 1)])


def _add_pairs(b, other_shapes):
    def pair(dtype):
        shape = _shape(b)
        other = other_shapes(shape)[b.rng.integers(4)]
        return b.input(shape, dtype), b.input(other, dtype)

    for dtype in ("int8", "int16", "int32", "float32"):
        for op in ("ADD", "MUL"):
            b.add(*pair(dtype), op=op)
    for op in ("ADD", "MUL"):
        b.add(*pair("uint8"), op=op)
    for op, dtype in [("SQUARED_DIFFERENCE", "int8"), ("MAXIMUM", "int8"), ("MAXIMUM", "float32")]:
        b.op(op, pair(dtype))
    for scale in (0.004, 0.6):
        x, slopes = pair("int8")
        slopes.table.quantization.scale[:] = scale
        b.op("PRELU", [x, slopes])
    for op in ("FLOOR_DIV", "FLOOR_MOD", "POW"):
        x, y = pair("float32")
        b.op(op, [b.op("ABS", [x]), y])
    for dtype in ("int8", "int32"):
        x, y = pair(dtype)
        b.op("DIV", [x, b.constant(b.rng.integers(1, 99, y.shape), dtype, scale=y.scale)])
    for dtype in ("int8", "int32", "float32"):
        x, y = pair(dtype)
        b.op("LESS", [x, y], b.tensor(x.shape, "bool"))
        b.op("ADD_N", [x] * int(b.rng.integers(2, 6)))
        b.op("CUMSUM", [x, int(b.rng.integers(1, 4))])
    for dtype in ("int8", "int16", "float32", "int64"):
        x, y = pair(dtype)
        b.op("SELECT_V2", [b.input(x.shape, "bool"), x, y], b.like(x))


def add_reductions(b):
    def reduce(op, dtype, shape=None):
        x = b.input(shape or _shape(b), dtype)
        axes = (1, 2) if shape else [(1, 2), (1, 2), (2,), (3,)][b.rng.integers(4)]
        b.op(op, [x, list(axes)], tuple(np.delete(x.shape, axes)))

    for dtype in ("int8", "int16", "float32"):
        for op in ("MEAN", "MEAN", "REDUCE_MAX"):
            reduce(op, dtype)
        for kind in ("AVERAGE", "MAX", *["L2"] * (dtype == "float32")):
            b.pool(b.input(_shape(b), dtype), kind, tuple(b.rng.integers(2, 5, 2)), int(b.rng.integers(1, 3)), "SAME")
    reduce("MEAN", "int8", (1, int(b.rng.integers(12, 20)), int(b.rng.integers(22, 50)), int(b.rng.choice([3, 8, 40]))))
    x = b.input(_shape(b))
    b.pool(x, "AVERAGE", x.shape[1:3])
    b.pool(b.input((1, *map(int, b.rng.integers(4, 12, 2)), int(b.rng.choice([4, 8, 24, 64])))), "MAX", 2, 2, "VALID")
    x = b.input(_shape(b))
    b.op("REDUCE_MAX", [x, [3]], x.shape[:3])
    x, axis = b.input(_shape(b)), int(b.rng.integers(1, 4))
    b.op("ARG_MAX", [x, axis], b.tensor(np.delete(x.shape, axis), "int32"), output_type="INT32")


def add_layers(b):
    pick = picker(b)

    def image(dtype, channels=None):
        return b.input((1, pick(1, 3, 5), pick(2, 4, 7), channels or pick(1, 3, 8, 16, 22, 40, 64)), dtype)

    def filters():
        return pick(1, 2, 8, 16, 23, 48, 70)

    for dtype in ("uint8", "int16", "float32"):
        b.conv(image(dtype, pick(8, 21, 64, 200)), filters())
        b.conv(image(dtype), filters(), (pick(2, 3), pick(1, 3)), stride=2)
        b.conv(image(dtype), filters(), 2, dilation=2)
        b.dense(image(dtype), filters())
        for _ in range(2):
            b.depthwise(image(dtype, pick(3, 8, 22, 64, 100)), (pick(1, 3, 5), pick(2, 3)))
    for size in (1, 3):
        b.conv(b.input((1, pick(1, 3), pick(4, 5, 8, 9), pick(1, 3, 8, 22)), "float32"), pick(4, 10, 16, 40), size)
        b.conv(b.input((1, pick(1, 3), pick(2, 5, 8), pick(4, 8, 20, 64)), "int16"), pick(4, 16, 40), size)
    b.conv(image("int16", pick(1, 3, 6)), pick(8, 24), (pick(2, 6), 2))
    b.depthwise(image("int16", pick(4, 16, 48)), (pick(1, 3, 5), pick(2, 3)))
    for _ in range(2):
        b.conv(image("int16"), filters(), (pick(1, 2), pick(1, 3)), dilation=pick(1, 2), weight_scale=1.0)
        b.depthwise(image("int16", pick(3, 8, 22, 64)), (pick(1, 3, 5), pick(2, 3)), weight_scale=1.0)
    for dtype in ("int8", "int8", "int16"):
        depth = pick(4, 16, 31, 64)
        product(b, b.input((2, pick(1, 5, 9), depth), dtype), b.input((2, filters(), depth), dtype), adj_y=True)
    transposed(b, image("int8", pick(3, 8, 24)), filters(), (3, 3), (2, 2))
    x, size = image("int8", pick(3, 8, 22, 64)), (pick(1, 3, 5), pick(2, 3))
    kernel = b.input((1, *size, x.shape[3]), zero_point=0)
    b.op("DEPTHWISE_CONV_2D", [x, kernel], b.like(x, scale=1.0), stride_h=1, stride_w=1, depth_multiplier=1)
    for dtype in ("int8", "int16"):
        x, count = image(dtype, pick(2, 3, 8, 22)), pick(2, 8, 13)
        kernel = b.input((count, pick(2, 3), pick(1, 3), x.shape[3]), zero_point=0)
        b.op("CONV_2D", [x, kernel], b.like(x, (*x.shape[:3], count), scale=1.0), stride_h=1, stride_w=1)
    x = b.op("RELU", [b.input((1, pick(6, 9), pick(2, 4), pick(8, 22)))])
    b.op("FULLY_CONNECTED", [x, b.input((count, math.prod(x.shape)), zero_point=0)], b.like(x, (1, count), scale=1.0))
    for dtype in ("int8", "int16", "float32"):
        lstm(b, b.input((1, 2, pick(3, 16, 41, 128)), dtype), pick(2, 8, 19, 48))
    lstm(b, b.input((1, 2, pick(3, 4))), pick(2, 8, 19, 48))
    lstm(b, b.input((1, 2, pick(8, 41, 128))), pick(5, 16, 40))
    for dtype, scale in (("uint8", None), ("int16", None), ("int16", 1.0), ("float32", None)):
        arriving = b.conv(b.input((1, pick(6, 9), pick(2, 4), 1), dtype), pick(8, 22))
        b.dense(arriving, pick(2, 8, 13), weight_scale=scale)
    for dtype, state_type in [("int8", "int8"), ("int8", "int16"), ("float32", "float32")]:
        svdf(b, b.input((1, pick(8, 21, 96)), dtype), filters(), pick(1, 2), pick(2, 8, 10, 32), state_type)
        svdf(b, b.input((1, pick(3, 4)), dtype), filters(), pick(1, 2), pick(2, 8, 11, 32), state_type)
