"""Kernels for quantised arithmetic on two inputs.

Each formula has one that takes every type. int8 ADD, SUB, MUL and PRELU, which are common, have fast ones too, as do
int16 ADD, SUB and MUL.
"""

from itertools import product

import numpy as np

from planner.ir.graph import DType, Node, Tensor
from planner.kernels.elementwise.kernel import ElementKernel
from planner.kernels.lowering import Lowering
from planner.kernels.params import Params, result_params, stored_params
from planner.ops.elementwise.formula import Formula
from planner.ops.elementwise.quantized import Addend, Prelu, Product, Quotient, Rescaling, Terms
from planner.ops.numeric.stored import every_byte

_TERMS_BYTES = 4 * 256
_PLANE_BITS = 22
"""The right shift of `ap_add_int8`."""


def quantized_kernel(node: Node, formula: Formula, lowering: Lowering) -> ElementKernel | None:
    match formula:
        case Terms():
            return (
                _add_on_plane(node, formula)
                or _add_tabled(node, formula, lowering)
                or _add_int16(formula)
                or _add_scaled(formula)
            )
        case Product(result=result):
            fast = _multiply_int8(node, result) or _multiply_int16(node, result)
            return fast or _on_any_type("mul_scaled", node, result=result)
        case Quotient(result=result):
            return _on_any_type("div_scaled", node, result=result)
        case Prelu(above=above, below=below):
            return _prelu_int8(node, above, below) or _on_any_type("prelu_scaled", node, above=above, below=below)
    return None


def addend_params(addend: Addend) -> Params:
    """An `ap_addend`."""
    factor, shift = addend.factor
    return stored_params(addend.tensor) | {"left_shift": addend.left_shift, "multiplier": factor, "shift": shift}


def _result_params(result: Rescaling) -> Params:
    return result_params(result.output, result.factor, result.limits)


def _fills_int8(result: Rescaling) -> bool:
    return result.output.dtype == DType.INT8 and result.limits == (-128, 127)


def _narrowing(result: Rescaling) -> Params | None:
    """The same step as an `ap_narrowing`, if one can make it."""
    factor, shift = result.factor
    if not _fills_int8(result) or not 1 <= -shift <= 22:
        return None
    return {"multiplier": factor, "offset": (2 * result.output.zero_point + 1) << (-shift - 1), "right_shift": -shift}


def _narrowing16(result: Rescaling, *inputs: Tensor) -> Params | None:
    """An `ap_narrowing16`, if all operands are int16 and the step shrinks."""
    (factor, shift), (low, high) = result.factor, result.limits
    if any(tensor.dtype != DType.INT16 for tensor in (result.output, *inputs)) or shift >= 0 or factor <= 0:
        return None
    return {"multiplier": factor, "right_shift": -shift - 1, "low": low, "range": high - low}


def _finer_first(terms: Terms) -> tuple[int, tuple[Addend, int], tuple[Addend, int]]:
    """Which input has the smaller scale; then that one and the other, each with its sign."""
    slot = int(terms.first.tensor.scale >= terms.second.tensor.scale)
    signed = (terms.first, 1), (terms.second, terms.sign)
    return slot, signed[slot], signed[1 - slot]


def _add_int16(terms: Terms) -> ElementKernel | None:
    narrowing = _narrowing16(terms.result, terms.first.tensor, terms.second.tensor)
    if narrowing is None or terms.squares:
        return None
    slot, (rescaled, sign), (exact, exact_sign) = _finer_first(terms)
    factor, shift = rescaled.factor
    params: Params = {"rescaled": slot, "multiplier": factor, "right_shift": -shift, "sign": 2 * sign}
    return ElementKernel("add_int16", params | {"slope": exact_sign << exact.left_shift, "narrowing": narrowing})


def _multiply_int16(node: Node, result: Rescaling) -> ElementKernel | None:
    narrowing = _narrowing16(result, *node.reads)
    return ElementKernel("mul_int16", {"narrowing": narrowing}) if narrowing else None


def _on_any_type(name: str, node: Node, **results: Rescaling) -> ElementKernel:
    params: Params = {"input": [stored_params(tensor) for tensor in node.reads]}
    return ElementKernel(name, params | {field: _result_params(result) for field, result in results.items()})


def _add_scaled(terms: Terms) -> ElementKernel:
    params: Params = {"addend": [addend_params(terms.first), addend_params(terms.second)], "sign": terms.sign}
    return ElementKernel("add_scaled", params | {"squares": int(terms.squares), "result": _result_params(terms.result)})


def _add_tabled(node: Node, terms: Terms, lowering: Lowering) -> ElementKernel | None:
    """The input with the larger scale is rescaled exactly by a shift, and the other is looked up."""
    narrowing = _narrowing(terms.result)
    if narrowing is None or not lowering.affords_table(node, _TERMS_BYTES):
        return None
    slot, (tabled, tabled_sign), (linear, linear_sign) = _finer_first(terms)
    slope = linear_sign << (linear.left_shift - 1)
    table = tabled_sign * tabled(every_byte(DType.INT8)) - slope * linear.tensor.zero_point
    params: Params = {"tabled": slot, "terms": table.astype(np.int32), "slope": slope}
    return ElementKernel("add_tabled", params | {"squares": int(terms.squares), "narrowing": narrowing})


def _add_on_plane(node: Node, terms: Terms) -> ElementKernel | None:
    """An int8 sum as (a * A + b * B + C) >> 22, saturated, if some A, B and C give all 65,536 results exactly.

    The roundings that this skips are so fine that they nearly always do. Exact ties are the usual obstacle.
    """
    (first, second), output = node.reads, node.output
    if terms.squares or not _fills_int8(terms.result):
        return None
    slope_a, slope_b = (round(tensor.scale / output.scale * 2**_PLANE_BITS) for tensor in (first, second))
    if slope_a + slope_b >= 1 << 24:
        return None
    a, b = np.arange(-128, 128)[:, None], np.arange(-128, 128)
    wanted = terms.result(terms.first(a) + terms.sign * terms.second(b))
    floors, has_floor, has_ceiling = wanted << _PLANE_BITS, wanted > -128, wanted < 127
    if not (has_floor.any() and has_ceiling.any()):
        return None
    for nudge_a, nudge_b in product((0, 1, -1), repeat=2):
        slopes = slope_a + nudge_a, terms.sign * slope_b + nudge_b
        plane = a * slopes[0] + b * slopes[1]
        gaps = floors - plane
        offset = int(gaps[has_floor].max())
        fits = offset + plane.min() >= -(2**31) and offset + plane.max() < 2**31
        if fits and offset < gaps[has_ceiling].min() + (1 << _PLANE_BITS):
            return ElementKernel("add_int8", {"slope": slopes, "offset": offset})
    return None


def _multiply_int8(node: Node, result: Rescaling) -> ElementKernel | None:
    narrowing = _narrowing(result)
    if narrowing is None:
        return None
    return ElementKernel(
        "mul_int8", {"zero_point": [tensor.zero_point for tensor in node.reads], "narrowing": narrowing}
    )


def _prelu_int8(node: Node, above: Rescaling, below: Rescaling) -> ElementKernel | None:
    (source, slope), narrowing = node.reads, _narrowing(below)
    if narrowing is None or source.count != node.output.count or not source.dtype == slope.dtype == DType.INT8:
        return None
    table = above(np.arange(128 - source.zero_point)).astype(np.int8)
    return ElementKernel(
        "prelu_int8", {"zero_point": [source.zero_point, slope.zero_point], "above": table, "below": narrowing}
    )
