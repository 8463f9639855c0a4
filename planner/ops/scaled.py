"""Quantised arithmetic on two inputs, with each multiplier derived in the precision that TFLite Micro uses for it.

Any of these can run on a kernel that takes every type. int8 ADD, SUB and MUL, which are common, have fast ones too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node, Tensor
from planner.ops.elements import (
    BYTES,
    QUANTIZED,
    Params,
    centred,
    check_quantized,
    common_type,
    multiplier,
    result_params,
    stored_params,
    stored_range,
)
from planner.ops.elementwise import Formula, Kernel, every_byte
from planner.ops.fixed_functions import bit_length, one_over_one_plus
from planner.ops.fixed_point import doubling_high_mul, rescale, rounding_shift

f32 = np.float32
_PLANE_BITS = 22
"""The right shift of `ap_add_int8`."""


@dataclass(frozen=True)
class Addend:
    """An input on its way to a scale that it shares with the other (`ap_addend`)."""

    tensor: Tensor
    left_shift: int
    factor: tuple[int, int]

    def __call__(self, values: Array) -> Array:
        return rescale(centred(self.tensor, values) << self.left_shift, *self.factor)

    def params(self) -> Params:
        scaling = {"left_shift": self.left_shift, "multiplier": self.factor[0], "shift": self.factor[1]}
        return {**stored_params(self.tensor), **scaling}


@dataclass(frozen=True)
class Result:
    """The last step, from a 32-bit value to the output (`ap_result`)."""

    node: Node
    factor: tuple[int, int]

    @staticmethod
    def of(node: Node, real: float) -> "Result":
        """A larger multiplier than 2^29 could only saturate the same values."""
        return Result(node, multiplier(node, min(real, 2.0**29)))

    def __call__(self, values: Array) -> Array:
        limit = 1 << (30 - self.factor[1] if self.factor[1] > 0 else 31)
        return self.clamp(rescale(np.clip(values, -limit, limit), *self.factor))

    def narrowing(self) -> Params | None:
        """The same step as an `ap_narrowing`, if one can make it."""
        output, (factor, shift) = self.node.output, self.factor
        if output.dtype != DType.INT8 or stored_range(self.node) != (-128, 127) or not 1 <= -shift <= 22:
            return None
        return {"multiplier": factor, "offset": (2 * output.zero_point + 1) << (-shift - 1), "right_shift": -shift}

    def clamp(self, scaled: Array) -> Array:
        return np.asarray(np.clip((scaled + self.node.output.zero_point).astype(np.int32), *stored_range(self.node)))

    def params(self) -> Params:
        return result_params(self.node.output, self.factor, stored_range(self.node))


@dataclass(frozen=True)
class _Terms:
    """first + sign * second, or its square."""

    first: Addend
    second: Addend
    sign: int
    squares: bool
    result: Result

    def kernel(self) -> Kernel:
        params: Params = {"addend": [self.first.params(), self.second.params()], "sign": self.sign}
        return Kernel("add_scaled", params | {"squares": int(self.squares), "result": self.result.params()})

    def tabled(self) -> Kernel | None:
        narrowing = self.result.narrowing()
        if narrowing is None:
            return None
        slot = int(self.first.tensor.scale >= self.second.tensor.scale)
        (tabled, tabled_sign), (linear, linear_sign) = [(self.first, 1), (self.second, self.sign)][:: -1 if slot else 1]
        slope = linear_sign << (linear.left_shift - 1)
        terms = tabled_sign * tabled(every_byte(DType.INT8)) - slope * linear.tensor.zero_point
        params: Params = {"tabled": slot, "terms": terms.astype(np.int32), "slope": slope}
        return Kernel("add_tabled", params | {"squares": int(self.squares), "narrowing": narrowing})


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
    result = Result.of(node, shared / (2**left_shift * output.scale))

    def evaluate(a: Array, b: Array) -> Array:
        return result(first(a) + sign * second(b))

    terms = _Terms(first, second, sign, False, result)
    return Formula(evaluate, terms.kernel(), lambda: _add_on_plane(node, sign, evaluate) or terms.tabled())


def _add_on_plane(node: Node, sign: int, evaluate: Callable[[Array, Array], Array]) -> Kernel | None:
    """An int8 sum as (a * A + b * B + C) >> 22, saturated, if some A, B and C give all 65,536 results exactly.

    The roundings that this skips are so fine that they nearly always do. Exact ties are the usual obstacle.
    """
    first, second, output = _operands(node)
    if output.dtype != DType.INT8 or stored_range(node) != (-128, 127):
        return None
    slope_a, slope_b = (round(tensor.scale / output.scale * 2**_PLANE_BITS) for tensor in (first, second))
    if slope_a + slope_b >= 1 << 24:
        return None
    a, b = np.arange(-128, 128)[:, None], np.arange(-128, 128)
    wanted = evaluate(a, b)
    floors, has_floor, has_ceiling = wanted << _PLANE_BITS, wanted > -128, wanted < 127
    if not (has_floor.any() and has_ceiling.any()):
        return None
    for nudge_a, nudge_b in product((0, 1, -1), repeat=2):
        slopes = slope_a + nudge_a, sign * slope_b + nudge_b
        plane = a * slopes[0] + b * slopes[1]
        gaps = floors - plane
        offset = int(gaps[has_floor].max())
        fits = offset + plane.min() >= -(2**31) and offset + plane.max() < 2**31
        if fits and offset < gaps[has_ceiling].min() + (1 << _PLANE_BITS):
            return Kernel("add_int8", {"slope": slopes, "offset": offset})
    return None


def squared_difference(node: Node) -> Formula:
    *_, output = _operands(node)
    left_shift = 0 if output.dtype == DType.INT16 else 7
    first, second, shared = addends(node, left_shift)
    result = Result.of(node, shared * shared / (4**left_shift * output.scale))
    terms = _Terms(first, second, -1, True, result)
    return Formula(lambda a, b: result(np.square(first(a) - second(b))), terms.kernel(), terms.tabled)


def multiply(node: Node) -> Formula:
    first, second, output = _operands(node)
    ratio = first.scale * second.scale / output.scale
    if output.dtype == DType.UINT8:
        ratio = float(f32(first.scale) * f32(second.scale) / f32(output.scale))
    result = Result.of(node, ratio)
    params: Params = {"input": [stored_params(first), stored_params(second)], "result": result.params()}
    return Formula(
        lambda a, b: result(centred(first, a) * centred(second, b)),
        Kernel("mul_scaled", params),
        lambda: _multiply_int8(node, result),
    )


def _multiply_int8(node: Node, result: Result) -> Kernel | None:
    narrowing = result.narrowing()
    if narrowing is None:
        return None
    return Kernel("mul_int8", {"zero_point": [tensor.zero_point for tensor in node.reads], "narrowing": narrowing})


def prelu(node: Node) -> Formula:
    source, slope, output = _operands(node)
    above = Result.of(node, source.scale / output.scale)
    below = Result.of(node, source.scale * slope.scale / output.scale)

    def evaluate(a: Array, b: Array) -> Array:
        x = centred(source, a)
        return np.where(x >= 0, above(x), below(x * centred(slope, b)))

    params: Params = {
        "input": [stored_params(source), stored_params(slope)],
        "above": above.params(),
        "below": below.params(),
    }
    return Formula(evaluate, Kernel("prelu_scaled", params), lambda: _prelu_int8(node, above, below))


def _prelu_int8(node: Node, above: Result, below: Result) -> Kernel | None:
    (source, slope), narrowing = node.reads, below.narrowing()
    if narrowing is None or source.count != node.output.count or not source.dtype == slope.dtype == DType.INT8:
        return None
    table = above(np.arange(128 - source.zero_point)).astype(np.int8)
    return Kernel(
        "prelu_int8", {"zero_point": [source.zero_point, slope.zero_point], "above": table, "below": narrowing}
    )


def divide(node: Node) -> Formula:
    """A quotient so small that TFLite Micro shifts it by over 31 bits, which C leaves undefined, is 0 here."""
    first, second, output = _operands(node)
    common_type(node, BYTES, output)
    result = Result(node, multiplier(node, first.scale / (second.scale * output.scale)))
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

    params: Params = {"input": [stored_params(first), stored_params(second)], "result": result.params()}
    return Formula(evaluate, Kernel("div_scaled", params))
