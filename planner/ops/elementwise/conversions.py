"""QUANTIZE, DEQUANTIZE and CAST, and the two-sloped line that integer activations share with requantising."""

from dataclasses import dataclass

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node
from planner.ops.elementwise.formula import Formula, Unchanged, elementwise
from planner.ops.numeric.fixed_point import multiplier, rescale, round_half_away
from planner.ops.numeric.stored import INTEGERS, QUANTIZED, centred, check_quantized, common_type, stored_limits

_SCALED = (*QUANTIZED, DType.INT32)
_CASTS = (*INTEGERS, DType.FLOAT32, DType.BOOL)
_UNIT = (1 << 30, 1)


@dataclass(frozen=True, eq=False)
class Slopes(Formula):
    above: tuple[int, int]
    below: tuple[int, int]
    limits: tuple[int, int]
    below_sign: int


@dataclass(frozen=True, eq=False)
class Quantizing(Formula):
    """From floats to steps of the output's scale, from `low` to `high` about its zero point."""

    low: int
    high: int


class Dequantizing(Formula):
    """From stored values with one scale to floats."""


class Casting(Formula):
    """The same number in another type."""


def slopes(
    node: Node, above: tuple[int, int], below: tuple[int, int], limits: tuple[int, int], below_sign: int = 1
) -> Formula:
    """Rescales by one multiplier from the input's zero point upwards and by another below it, then clamps."""
    source, output = node.input(0), node.output

    def evaluate(values: Array) -> Array:
        x = centred(source, values).astype(np.int32)
        scaled = np.where(x >= 0, rescale(x, *above), below_sign * rescale(x, *below))
        return np.asarray(np.clip((scaled + output.zero_point).astype(np.int32), *limits))

    keeps_values = above == below == _UNIT and below_sign == 1 and source.zero_point == output.zero_point
    if keeps_values and source.dtype == output.dtype and limits == stored_limits(output):
        return Unchanged(lambda values: values)
    return Slopes(evaluate, above, below, limits, below_sign)


def _quantize(node: Node) -> Formula:
    source, output = node.input(0), node.output
    if source.dtype == DType.FLOAT32:
        return _quantize_float(node)
    for tensor in (source, output):
        common_type(node, _SCALED, tensor)
        check_quantized(node, tensor)
    ratio = multiplier(node, source.scale / output.scale)
    return slopes(node, ratio, ratio, stored_limits(output))


def _quantize_float(node: Node) -> Formula:
    output = node.output
    common_type(node, QUANTIZED, output)
    check_quantized(node, output)
    low, high = (limit - output.zero_point for limit in stored_limits(output))

    def evaluate(values: Array) -> Array:
        steps = np.fmin(np.fmax(values / np.float32(output.scale), low), high)
        return np.asarray(round_half_away(steps) + output.zero_point)

    return Quantizing(evaluate, low, high)


def _dequantize(node: Node) -> Formula:
    source = node.input(0)
    common_type(node, (DType.FLOAT32,), node.output)
    if source.is_constant:
        return Formula(lambda values: _real_values(node, values))
    common_type(node, QUANTIZED, source)
    check_quantized(node, source)
    return Dequantizing(lambda values: _real_values(node, values))


def _real_values(node: Node, values: Array) -> Array:
    """Weights may be float16, or have a scale for each channel."""
    source, quantization = node.input(0), node.input(0).quantization
    if source.dtype.numpy.kind == "f":
        return values
    if quantization is None or len(quantization.scales) == 1 or not source.is_constant:
        check_quantized(node, source)
        return np.asarray(centred(source, values) * source.scale)
    channels, axis = len(quantization.scales), quantization.axis
    if source.shape[axis : axis + 1] != (channels,):
        raise InputError(f"{node}: {source} has {channels} scales for its axis {axis}")
    along = (-1, *[1] * (len(source.shape) - axis - 1))
    return np.asarray((values - np.reshape(quantization.zero_points, along)) * np.reshape(quantization.scales, along))


def _cast(node: Node) -> Formula:
    source, output = node.input(0), node.output

    def evaluate(values: Array) -> Array:
        if values.dtype.kind == "f" and output.dtype in INTEGERS:
            return np.asarray(np.where(np.abs(values) < 2.0**63, values, 0), np.int64)
        return values

    if source.is_constant:
        return Formula(evaluate)
    for tensor in (source, output):
        common_type(node, _CASTS, tensor)
    are_integers = source.dtype in INTEGERS and output.dtype in INTEGERS
    if source.dtype == output.dtype or (are_integers and source.dtype.item_bytes == output.dtype.item_bytes):
        return Unchanged(evaluate)
    return Casting(evaluate)


OPS = (
    elementwise("QUANTIZE", 1, _quantize, (*_SCALED, DType.FLOAT32)),
    elementwise("DEQUANTIZE", 1, _dequantize, QUANTIZED),
    elementwise("CAST", 1, _cast, _CASTS),
)
