"""Small valid models, about one for each kind of kernel, for the fuzzer to damage."""

import numpy as np

from tests.support import Builder

IMAGE = (1, 5, 6, 4)


def _on_image(layer, dtype="int8"):
    b = Builder()
    return b.build(layer(b, b.input(IMAGE, dtype)))


def _op(name, *constants, out=None, dtype="int8", **options):
    return _on_image(lambda b, x: b.op(name, [x, *constants], out, **options), dtype)


def _probabilities(b, x):
    return b.like(x, scale=1 / 256, zero_point=-128)


def _loop():
    b = Builder()
    condition, body = b.subgraph(), b.subgraph()
    condition.outputs(condition.op("LESS", [condition.input((), "int32"), 3], condition.tensor((), "bool")))
    body.outputs(body.op("ADD", [body.input((), "int32"), 1]))
    return b.build(b.op("WHILE", [b.input((), "int32")], cond_subgraph_index=1, body_subgraph_index=2))


def _lstm():
    b = Builder()
    x, hidden, cell = b.input((1, 3, 4), "float32"), b.variable((1, 2), "float32"), b.variable((1, 2), "float32")
    weights = [b.constant(b.rng.normal(size=(2, size)), "float32") for size in (4,) * 4 + (2,) * 4]
    biases = [b.constant(b.rng.normal(size=2), "float32") for _ in range(4)]
    operands = [x, *weights, *[None] * 3, *biases, None, None, hidden, cell, *[None] * 4]
    return b.build(b.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, (1, 3, 2), fused_activation_function="TANH"))


def specimens() -> dict[str, bytes]:
    margins = np.array([[0, 0], [1, 2], [2, 0], [0, 0]], np.int32)
    return {
        "conv": _on_image(lambda b, x: b.conv(x, 3, 3, stride=2, activation="RELU")),
        "conv16": _on_image(lambda b, x: b.conv(x, 3, 2, dilation=2), "int16"),
        "depthwise": _on_image(lambda b, x: b.depthwise(x, multiplier=2)),
        "dense": _on_image(lambda b, x: b.dense(x, 3)),
        "average": _on_image(lambda b, x: b.pool(x, "AVERAGE", 3, 2, "SAME")),
        "maximum": _on_image(lambda b, x: b.pool(x, "MAX")),
        "add": _on_image(lambda b, x: b.add(x, b.input(IMAGE))),
        "mul": _on_image(lambda b, x: b.add(x, b.input((1, 4)), op="MUL")),
        "logistic": _on_image(lambda b, x: b.op("LOGISTIC", [x], _probabilities(b, x))),
        "softmax": _on_image(lambda b, x: b.op("SOFTMAX", [x], _probabilities(b, x), beta=1.0)),
        "quantize": _on_image(lambda b, x: b.op("QUANTIZE", [x], b.like(x, dtype="int8", scale=0.1)), "float32"),
        "concatenation": _on_image(lambda b, x: b.op("CONCATENATION", [x, x], (1, 5, 12, 4), axis=2)),
        "gather": _on_image(lambda b, x: b.op("GATHER", [x, b.input((2,), "int32")], (1, 2, 6, 4), axis=1)),
        "mean": _op("MEAN", [1, 2], out=(1, 4)),
        "sum": _op("SUM", [-1], out=(1, 5, 6), dtype="float32"),
        "reshape": _op("RESHAPE", [-1, 8], out=(15, 8)),
        "transpose": _op("TRANSPOSE", [0, 3, 1, 2], out=(1, 4, 5, 6)),
        "pad": _op("PAD", margins, out=(1, 8, 8, 4)),
        "mirror": _op("MIRROR_PAD", margins, out=(1, 8, 8, 4), mode="REFLECT"),
        "slice": _op("STRIDED_SLICE", [0, 1, 5, 0], [1, 4, 0, 4], [1, 1, -2, 1], out=(1, 3, 3, 4)),
        "resize": _op("RESIZE_BILINEAR", [7, 4], out=(1, 7, 4, 4), half_pixel_centers=True),
        "loop": _loop(),
        "lstm": _lstm(),
    }
