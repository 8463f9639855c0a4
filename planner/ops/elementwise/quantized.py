"""Quantised arithmetic on two inputs, with each multiplier derived in the precision that TFLite Micro uses for it."""

from dataclasses import dataclass

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node, Tensor
from planner.ops.elementwise.formula import Formula
from planner.ops.numeric.clamping import stored_range
from planner.ops.numeric.fixed_point import doubling_high_mul, multiplier, rescale, rounding_shift
from planner.ops.numeric.stored import BYTES, QUANTIZED, centred, check_quantized, common_type
from planner.ops.numeric.transcendental import bit_length, one_over_one_plus

f32 = np.float32


@dataclass(frozen=True)
class Addend:
    """An input on its way to a scale that it shares with the other (`ap_addend`)."""

    tensor: Tensor
    left_shift: int
    factor: tuple[int, int]

    def __call__(self, values: Array) -> Array:
        return rescale(centred(self.tensor, values) << self.left_shift, *self.factor)


@dataclass(frozen=True)
class Rescaling:
    """The last step, from a 32-bit value to the output (`ap_result`)."""

    output: Tensor
    factor: tuple[int, int]
    limits: tuple[int, int]

    @staticmethod
    def of(node: Node, real: float) -> "Rescaling":
        """A larger multiplier than 2^29 could only saturate the same values."""
        return Rescaling(node.output, multiplier(node, min(real, 2.0**29)), stored_range(node))

    def __call__(self, values: Array) -> Array:
        limit = 1 << (30 - self.factor[1] if self.factor[1] > 0 else 31)
        return self.clamp(rescale(np.clip(values, -limit, limit), *self.factor))

    def clamp(self, scaled: Array) -> Array:
        return np.asarray(np.clip((scaled + self.output.zero_point).astype(np.int32), *self.limits))


@dataclass(frozen=True, eq=False)
class Terms(Formula):
    """first + sign * second, or its square."""

    first: Addend
    second: Addend
    sign: int
    squares: bool
    result: Rescaling


@dataclass(frozen=True, eq=False)
class Product(Formula):
    result: Rescaling


@dataclass(frozen=True, eq=False)
class Quotient(Formula):
    result: Rescaling


@dataclass(frozen=True, eq=False)
class Prelu(Formula):
    above: Rescaling
    below: Rescaling


def _operands(node: Node) -> tuple[Tensor, Tensor, Tensor]:
    operands = node.input(0), node.input(1), node.output
    for tensor in operands:
        common_type(node, QUANTIZED, tensor)
        check_quantized(node, tensor)
        if tensor.dtype == DType.INT16 and tensor.zero_point:
            raise InputError(f"{node} needs a zero point of 0 on {tensor}, not {tensor.zero_point}")
    return operands


def addends(node: Node, left_shift: int) -> tuple[Addend, Addend, float]:
    """Both inputs brought to twice the larger of their scales, and that scale."""
    shared = 2 * max(tensor.scale for tensor in node.reads)
    first, second = (Addend(tensor, left_shift, multiplier(node, tensor.scale / shared)) for tensor in node.reads)
    return first, second, shared


def add(sign: int, node: Node) -> Formula:
    *_, output = _operands(node)
    left_shift = 15 if output.dtype == DType.INT16 else 20
    first, second, shared = addends(node, left_shift)
    result = Rescaling.of(node, shared / (2**left_shift * output.scale))

    def evaluate(a: Array, b: Array) -> Array:
        return result(first(a) + sign * second(b))

    return Terms(evaluate, first, second, sign, False, result)


def squared_difference(node: Node) -> Formula:
    *_, output = _operands(node)
    left_shift = 0 if output.dtype == DType.INT16 else 7
    first, second, shared = addends(node, left_shift)
    result = Rescaling.of(node, shared * shared / (4**left_shift * output.scale))
    return Terms(lambda a, b: result(np.square(first(a) - second(b))), first, second, -1, True, result)


def multiply(node: Node) -> Formula:
    first, second, output = _operands(node)
    ratio = first.scale * second.scale / output.scale
    if output.dtype == DType.UINT8:
        ratio = float(f32(first.scale) * f32(second.scale) / f32(output.scale))
    result = Rescaling.of(node, ratio)
    return Product(lambda a, b: result(centred(first, a) * centred(second, b)), result)


def prelu(node: Node) -> Formula:
    source, slope, output = _operands(node)
    above = Rescaling.of(node, source.scale / output.scale)
    below = Rescaling.of(node, source.scale * slope.scale / output.scale)

    def evaluate(a: Array, b: Array) -> Array:
        x = centred(source, a)
        return np.where(x >= 0, above(x), below(x * centred(slope, b)))

    return Prelu(evaluate, above, below)


def divide(node: Node) -> Formula:
    """A quotient so small that TFLite Micro shifts it by over 31 bits, which C leaves undefined, is 0 here."""
    first, second, output = _operands(node)
    common_type(node, BYTES, output)
    result = Rescaling(output, multiplier(node, first.scale / (second.scale * output.scale)), stored_range(node))
    factor, shift = result.factor

    def evaluate(a: Array, b: Array) -> Array | None:
        divisor = centred(second, b)
        if not divisor.all():
            return None
        dividend, bits = centred(first, a) * np.sign(divisor), bit_length(np.abs(divisor))
        inverse = one_over_one_plus((np.abs(divisor) << (32 - bits)) - (1 << 31))
        headroom = 31 - bit_length(np.where(dividend < 0, ~dividend, dividend))
        quotient = doubling_high_mul(doubling_high_mul(dividend << headroom, inverse), factor)
        right_shift = np.clip(bits - 1 + headroom - shift, 0, 32)
        return result.clamp(np.where(right_shift > 31, 0, rounding_shift(quotient, right_shift)))

    return Quotient(evaluate, result)
