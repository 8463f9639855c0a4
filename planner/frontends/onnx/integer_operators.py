"""The int8 form of each float operator that has one. Each rounds once, at its result, as the model does.

So a pool requantises its sum, not its rounded mean, and a function of one value is a table made from real numbers.
Only for stock TFLite Micro, which has no table operator, do LOGISTIC and TANH round twice.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from planner.frontends.onnx.builder import Builder, constant, values_of
from planner.frontends.onnx.fusion import ACTIVATION, LAYERS, layer_slots
from planner.frontends.onnx.grids import INT8_MAX, INT8_MIN, as_int8, rounded_to_int8
from planner.frontends.onnx.integer_layers import depthwise, integer_layer
from planner.ir.graph import Array, DType, Node, Quantization, Tensor

EVERY_CODE = np.arange(256, dtype=np.uint8).view(np.int8)
"""The int8 values, in the order of their bytes."""
Stored = Mapping[Tensor, Tensor]
"""The int8 twins of float tensors."""
Form = Callable[[Builder, Node, Stored, Tensor], Tensor | None]


def _fixed(dtype: DType, scale: float, zero_point: int) -> Tensor:
    return Tensor("", dtype, (), Quantization((scale,), (zero_point,)))


_FIXED_RESULTS = {
    "SOFTMAX": _fixed(DType.INT16, 2.0**-16, -(1 << 15)),
    "LOGISTIC": _fixed(DType.INT8, 2.0**-8, INT8_MIN),
    "TANH": _fixed(DType.INT8, 2.0**-7, 0),
}
"""Their kernels prescribe the result's quantisation."""
_BYTE_SOFTMAX = _FIXED_RESULTS["LOGISTIC"]
_MAX_BANDS = 8
_RESIZE_POSITION_STEPS = 1024
_MAX_RESIZE_DRIFT = 1 / 256
"""In pixels. TFLite's int8 interpolation rounds the distance between samples, and the error adds up along a side."""


@dataclass(frozen=True)
class Line:
    """gain * x + offset, for the real values x of an int8 tensor. Both broadcast over it."""

    source: Tensor
    gain: Array
    offset: Array


def real_values(codes: Array, like: Tensor) -> Array:
    return np.asarray((codes.astype(np.float32) - like.zero_point) * np.float32(like.scale))


def quantize(values: Array, like: Tensor) -> Array:
    """As QuantizeLinear does: halves go to the even side."""
    steps = np.rint(values.astype(np.float32) / np.float32(like.scale)) + like.zero_point
    return np.asarray(np.fmin(np.fmax(steps, INT8_MIN), INT8_MAX), np.int8)


def table(b: Builder, x: Tensor, values: Array, like: Tensor) -> Tensor:
    """`values` are the real results for `EVERY_CODE`."""
    return b.emit("TABLE", x, result=like, table=tuple(quantize(values, like).tolist()))


def requantized(b: Builder, x: Tensor, like: Tensor) -> Tensor:
    if (x.dtype, x.quantization) == (like.dtype, like.quantization):
        return x
    if b.shared.builtins_only or x.dtype is not DType.INT8:
        return b.emit("QUANTIZE", x, result=like)
    return table(b, x, real_values(EVERY_CODE, x), like)


def integer_form(b: Builder, node: Node, stored: Stored, like: Tensor) -> Tensor | None:
    """The node's result in that quantisation. None if an operand is not int8, or the operator has no such form."""
    if node.op not in _FORMS or node.output.dtype is not DType.FLOAT32:
        return None
    activations = [tensor for tensor in node.reads if tensor.dtype is DType.FLOAT32 and not tensor.is_constant]
    return _FORMS[node.op](b, node, stored, like) if activations and all(x in stored for x in activations) else None


def _layer(b: Builder, node: Node, stored: Stored, like: Tensor) -> Tensor | None:
    x = stored.get(node.input(layer_slots(node)[0]))
    return x and integer_layer(b, node, x, like)


def _alike(b: Builder, node: Node, stored: Stored, like: Tensor) -> Tensor | None:
    """The same operator, on any scales. A constant operand must have been quantised."""
    twins = {x: stored.get(x) or as_int8(x) for x in node.reads if x.dtype is DType.FLOAT32}
    known = {x: twin for x, twin in twins.items() if twin}
    return b.add(replace(node.substitute(known), outputs=(b.like(like),)))[0] if len(known) == len(twins) else None


def _prelu(b: Builder, node: Node, stored: Stored, like: Tensor) -> Tensor | None:
    """Quantisers leave its slopes in float. They are rounded, if that moves no result by over half a step."""
    x, slopes = node.reads
    if result := _alike(b, node, stored, like):
        return result
    if x.is_constant or not np.isfinite(values_of(slopes)).all():
        return None
    rounded, lowest = rounded_to_int8(slopes), (stored[x].zero_point - INT8_MIN) * stored[x].scale
    return _alike(b, node, {x: stored[x], slopes: rounded}, like) if lowest * rounded.scale <= like.scale else None


def _layer_norm(b: Builder, node: Node, stored: Stored, like: Tensor) -> Tensor:
    """Its gains and offsets stay floats."""
    return b.emit(node.op, stored[node.input(0)], *node.inputs[1:], result=like, **node.options)


def _rescaled(b: Builder, node: Node, stored: Stored, like: Tensor) -> Tensor | None:
    """Softmax goes by way of 16 bits, so that its first rounding does not show."""
    is_usual = node.op == "SOFTMAX" and like.quantization == _BYTE_SOFTMAX.quantization
    result = _alike(b, node, stored, like if is_usual else _FIXED_RESULTS[node.op])
    return result and requantized(b, result, like)


def _average_pool(b: Builder, node: Node, stored: Stored, like: Tensor) -> Tensor | None:
    """Onto another scale it is a depthwise layer, unless its windows differ in how many pixels they hold."""
    x, options = stored[node.input(0)], node.options
    if x.quantization == like.quantization:
        return _alike(b, node, stored, like)
    if options["padding"] != "VALID":
        return None
    size = options["filter_height"], options["filter_width"]
    filters = np.full((*size, x.shape[3]), 1 / math.prod(size))
    layer = depthwise(x, filters, None, stride_h=options["stride_h"], stride_w=options["stride_w"])
    return integer_layer(b, layer, x, like)


def _bilinear(b: Builder, node: Node, stored: Stored, like: Tensor) -> Tensor | None:
    """Where int8's positions would drift, uint8's kernel has exact ones."""
    x = stored[node.input(0)]
    if x.quantization != like.quantization:
        return None
    if all(_drift(node, axis) <= _MAX_RESIZE_DRIFT for axis in (1, 2)):
        return _alike(b, node, stored, like)
    if b.shared.builtins_only:
        return None
    unsigned = b.emit("QUANTIZE", x, result=_fixed(DType.UINT8, x.scale, x.zero_point - INT8_MIN))
    result = _alike(b, node, {node.input(0): unsigned}, unsigned)
    return result and requantized(b, result, like)


def _drift(resize: Node, axis: int) -> float:
    ends = resize.options["align_corners"] and resize.output.shape[axis] > 1
    inputs, outputs = (tensor.shape[axis] - ends for tensor in (resize.input(0), resize.output))
    step = _RESIZE_POSITION_STEPS * inputs / outputs
    return float(abs(step - round(step)) * outputs / _RESIZE_POSITION_STEPS)


def line_form(b: Builder, node: Node, line: Line, like: Tensor) -> Tensor | None:
    """A line for each index of one axis is a 1x1 depthwise layer. `node` is its last step."""
    x, activation = line.source, {ACTIVATION: node.options.get(ACTIVATION, "NONE")}
    shape = np.broadcast_shapes(line.gain.shape, line.offset.shape, (1,) * len(x.shape))
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if not axes:
        return _one_line(b, x, line.gain.item(), line.offset.item(), like, activation)
    if len(axes) > 1:
        return _line_by_bands(b, node, line, like, axes[-1]) if len(axes) == 2 else None
    gain, offset = (np.broadcast_to(term, shape).ravel() for term in (line.gain, line.offset))
    moved = b.move_axis(x, axes[0], -1)
    image = moved if len(x.shape) == 4 else b.reshape(moved, (1, x.count // len(gain), 1, len(gain)))
    result = integer_layer(b, depthwise(image, gain[None, None], offset, **activation), image, like)
    return result and b.move_axis(b.reshape(result, moved.shape), -1, axes[0])


def _line_by_bands(b: Builder, node: Node, line: Line, like: Tensor, axis: int) -> Tensor | None:
    """A layer for each run of indices along that axis that have the same line, if there are few."""
    x = line.source
    terms = np.broadcast_arrays(line.gain, line.offset, np.empty((1,) * len(x.shape)))[:2]
    by_index = np.moveaxis(np.stack(terms), 1 + axis, 0).reshape(x.shape[axis], -1)
    starts = [0, *(np.flatnonzero((by_index[1:] != by_index[:-1]).any(axis=1)) + 1).tolist()]
    if len(starts) > _MAX_BANDS:
        return None
    results = []
    for start, end in pairwise([*starts, x.shape[axis]]):
        band = Line(b.part(x, axis, start, end - start), *(term.take([start], axis) for term in terms))
        results.append(line_form(b, node, band, like))
    return b.concatenate(list(filter(None, results)), axis) if all(results) else None


def _one_line(
    b: Builder, x: Tensor, gain: float, offset: float, like: Tensor, options: dict[str, str]
) -> Tensor | None:
    """The product keeps the stored values, on a scale of its own, so only the sum rounds."""
    factor, term = (as_int8(constant(value, DType.FLOAT32)) for value in (abs(gain), offset))
    if not (gain and factor and term):
        return None
    product = b.emit("MUL", x, factor, result=_fixed(DType.INT8, float(np.float32(x.scale * abs(gain))), x.zero_point))
    return b.emit("ADD" if gain > 0 else "SUB", term, product, result=like, **options)


_FORMS: dict[str, Form] = {
    **dict.fromkeys(LAYERS, _layer),
    **dict.fromkeys(("ADD", "SUB", "MUL", "BATCH_MATMUL", "MEAN", "SUM"), _alike),
    **dict.fromkeys(("LEAKY_RELU", "HARD_SWISH", "ELU"), _alike),
    **dict.fromkeys(_FIXED_RESULTS, _rescaled),
    "AVERAGE_POOL_2D": _average_pool,
    "PRELU": _prelu,
    "LAYER_NORM": _layer_norm,
    "RESIZE_BILINEAR": _bilinear,
}
