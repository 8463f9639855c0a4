"""Seeded random networks in NCHW, with the attributes that exporters use, and onnxruntime's quantised forms of them."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from onnxruntime import quantization

from tests.frontends.onnx.models import Net, random_inputs

FORMS = {
    "qdq_s8": {"per_channel": True},
    "qdq_u8": {"activation_type": quantization.QuantType.QUInt8},
    "qdq_symmetric": {"extra_options": {"ActivationSymmetric": True, "AddQDQPairToWeight": True}},
    "qdq_u8_weights": dict.fromkeys(("activation_type", "weight_type"), quantization.QuantType.QUInt8),
    "qoperator": {"quant_format": quantization.QuantFormat.QOperator, "activation_type": quantization.QuantType.QUInt8},
}


def quantized(model: bytes, form: str) -> bytes:
    names = [f"input{slot}" for slot in range(len(random_inputs(model, 1)[0]))]
    feeds = (dict(zip(names, values, strict=True)) for values in random_inputs(model, 8))
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(model)
        quantization.quantize_static(source, result, reader, **FORMS[form])
        return result.read_bytes()


class _Grower:
    """Each method adds a layer to `x`, whose shape it keeps up to date."""

    def __init__(self, seed: int):
        self.net = Net(seed=seed)
        self.rng = self.net.rng
        self.axes = self.pick(1, 2, 2)
        self.shape = [1, self.pick(2, 3, 4), *self.some(8, 13)]
        self.x = self.net.input(self.shape)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def some(self, low, high):
        return self.rng.integers(low, high + 1, self.axes).tolist()

    def by_channel(self, spread=0.3):
        return self.net.random(self.shape[1], spread=spread)

    def window(self, may_dilate: bool) -> dict:
        """Attributes of a window that fits. It sets the new spatial sizes."""
        kernel = [min(side, size) for side, size in zip(self.some(1, 3), self.shape[2:], strict=True)]
        strides = [stride if size > 5 else 1 for stride, size in zip(self.some(1, 2), self.shape[2:], strict=True)]
        attributes = {"kernel_shape": kernel, "strides": strides}
        if self.pick(True, False, False) and min(np.subtract(kernel, strides)) >= 0:
            self.shape[2:] = [-(-size // stride) for size, stride in zip(self.shape[2:], strides, strict=True)]
            return attributes | {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER")}
        dilation = self.pick(1, 2) if may_dilate and min(self.shape[2:]) > 5 else 1
        pads = [int(self.rng.integers(side)) for side in kernel * 2]
        for axis, (side, stride) in enumerate(zip(kernel, strides, strict=True)):
            span = self.shape[2 + axis] + pads[axis] + pads[self.axes + axis] - (side - 1) * dilation - 1
            self.shape[2 + axis] = span // stride + 1
        return attributes | {"pads": pads, "dilations": [dilation] * self.axes}

    def conv(self):
        channels = self.shape[1]
        groups = self.pick(1, 1, channels, 2 - channels % 2)
        attributes, self.shape[1] = self.window(may_dilate=True), groups * self.pick(*[1, 2] if groups > 2 else [2, 4])
        weights = self.net.weights(self.shape[1], channels // groups, *attributes["kernel_shape"])
        return self.net.Conv(self.x, weights, *self.pick([], [self.by_channel()]), group=groups, **attributes)

    def conv_transpose(self):
        channels, kernel, strides = self.shape[1], self.some(2, 3), self.some(1, 2)
        groups, pads = self.pick(1, 1, channels), self.some(0, 1) + [0] * self.axes
        extra = [int(self.rng.integers(stride)) for stride in strides]
        sizes = (np.subtract(self.shape[2:], 1) * strides + kernel + extra - pads[: self.axes]).tolist()
        self.shape[1:] = [4 if groups == 1 else channels, *sizes]
        weights = self.net.weights(channels, self.shape[1] // groups, *kernel)
        attributes = {"group": groups, "strides": strides, "pads": pads, "output_padding": extra}
        return self.net.ConvTranspose(self.x, weights, self.by_channel(), **attributes)

    def pool(self):
        if self.pick(True, False):
            return self.net.MaxPool(self.x, **self.window(may_dilate=False))
        attributes = self.window(may_dilate=False)
        attributes.pop("dilations", None)
        return self.net.AveragePool(self.x, count_include_pad=self.pick(0, 1), **attributes)

    def batch_norm(self):
        terms = self.by_channel(1), self.by_channel(), self.by_channel(), np.abs(self.by_channel()) + 0.5
        return self.net.BatchNormalization(self.x, *terms)

    def activation(self):
        net, x = self.net, self.x
        kind = self.pick(
            "Relu", "Clip", "PRelu", "LeakyRelu", "HardSwish", "Sigmoid", "Tanh", "Gelu", "Softmax", "SiLU"
        )
        if kind == "PRelu":
            return net.PRelu(x, self.by_channel().reshape(-1, *[1] * self.axes))
        if kind == "Clip":
            return net.Clip(x, *self.pick((0.0, 6.0), (-0.5, 0.75)))
        return net.Mul(x, net.Sigmoid(x)) if kind == "SiLU" else net.node(kind, x)

    def branch(self):
        other = self.net.Conv(self.x, self.net.weights(self.shape[1], self.shape[1], *[1] * self.axes))
        kind = self.pick("Add", "Sub", "Mul", "Max", "Concat", "Excite")
        if kind == "Concat":
            axis = self.pick(1, 1, 2)
            self.shape[axis] *= 2
            return self.net.Concat(self.x, other, axis=axis)
        if kind == "Excite":
            return self.net.Mul(self.x, self.net.HardSigmoid(self.net.GlobalAveragePool(other)))
        return self.net.node(kind, self.x, other)

    def resize(self):
        self.shape[2:] = self.some(6, 16)
        mode = self.pick("nearest", "linear")
        grid = self.pick("half_pixel", "asymmetric", "align_corners")
        return self.net.Resize(self.x, "", "", self.shape, mode=mode, coordinate_transformation_mode=grid)

    def pad(self):
        pads = [0, 0, *self.some(0, 1), 0, 0, *self.some(0, 1)]
        mode = self.pick("constant", "edge", *["reflect"] * (min(self.shape[2:]) > 1))
        self.shape = (np.add(self.shape, pads[: 2 + self.axes]) + pads[2 + self.axes :]).tolist()
        return self.net.Pad(self.x, pads, mode=mode)

    def head(self):
        if self.pick(True, False):
            flat, depth = self.net.Flatten(self.x), int(np.prod(self.shape))
        else:
            flat, depth = self.net.ReduceMean(self.x, list(range(2, 2 + self.axes)), keepdims=0), self.shape[1]
        weights, bias = self.net.weights(5, depth), self.net.random(5)
        if self.pick(True, False):
            return self.net.Gemm(flat, weights, bias, transB=1)
        return self.net.Add(self.net.MatMul(flat, weights.T), bias)


def random_model(seed: int, layers: int = 8) -> bytes:
    """Its outputs are a classifier's and the tensor that that reads."""
    grower = _Grower(seed)
    common = (grower.conv, grower.activation, grower.branch, grower.pool) * 2
    for _ in range(layers):
        grower.x = grower.pick(*common, grower.conv_transpose, grower.batch_norm, grower.resize, grower.pad)()
    return grower.net.build(grower.head(), grower.x)
