"""SOFTMAX, LOG_SOFTMAX and the normalisations. Each works along the last axis, a line at a time, even in place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node
from planner.ir.task import Access, Task, Work
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import Params, stored_params, unsigning_bits
from planner.kernels.rows import in_step, rows_of, split_rows
from planner.ops.numeric.fixed_point import multiplier, quantize_multiplier, rescale
from planner.ops.numeric.interpolation import interpolation_table
from planner.ops.numeric.stored import BYTES, REAL, check_quantized, common_type, stored_limits
from planner.ops.numeric.transcendental import exp_of_negative, input_radius
from planner.ops.reducing.normalising import BYTES_OR_FLOAT, LAYER_NORM_TYPES

f32 = np.float32


@dataclass(frozen=True)
class _LineKernel:
    """Its parameters start with an `ap_lines` named `lines`."""

    name: str
    params: Params


def _lower(choose: Callable[[Node], _LineKernel], node: Node, lowering: Lowering) -> list[Work]:
    source, output, kernel = node.input(0), node.output, choose(node)
    depth = source.shape[-1]
    (units,) = split_rows(rows_of(source, lowering), (source.count // depth,))
    count = source.count // depth // units
    lines = {"count": count, "depth": depth, "in_bytes": source.dtype.item_bytes, "out_bytes": output.dtype.item_bytes}
    widens = " widening" * (output.dtype.item_bytes > source.dtype.item_bytes)
    cost = unit_cost(kernel.name + widens, lines=count, elements=count * depth)
    read = Access.by_rows(source, units, in_step(source, output, count * depth))
    params = {"lines": lines, **kernel.params}
    return [Task(node, kernel.name, params, (read,), (Access.by_rows(output, units),), cost)]


def _require_output(node: Node, scale: float, zero_point: int) -> None:
    output = node.output
    check_quantized(node, node.input(0), output)
    if abs(output.scale - scale) > scale / 1000 or output.zero_point != zero_point:
        raise InputError(
            f"{node} needs scale {scale:g} and zero point {zero_point} on {output}, "
            f"not {output.scale:g} and {output.zero_point}"
        )


def _difference_scaling(node: Node, beta: float) -> tuple[int, int]:
    """The multiplier that takes a stored difference to Q26."""
    real = min(beta * node.input(0).scale * 2**26, 2**31 - 1)
    if not real > 1:
        raise InputError(f"{node}: beta {beta:g} times its input's scale must be over 2^-26")
    return quantize_multiplier(real)


def _exponentials(node: Node, beta: float) -> Params:
    """An `ap_exponentials`: exp(-d) for each stored distance d from a line's maximum."""
    factor, shift = _difference_scaling(node, beta)
    distances = np.arange(min(input_radius(5, shift), 255) + 1)
    table = np.zeros(256, np.uint32)
    table[distances] = exp_of_negative(rescale(-distances, factor, shift), 5)
    return {"table": table, "flip": unsigning_bits(node.input(0))}


@cache
def _softmax16_tables() -> tuple[Array, Array]:
    exponential = interpolation_table(lambda x: np.exp(x.astype(np.float64)).astype(f32), f32(10) / f32(65535), 32767)
    return exponential, interpolation_table(lambda x: 1 / (1 + x), f32(1) / f32(65535), -32768)


def _softmax(node: Node) -> _LineKernel:
    source, output, beta = node.input(0), node.output, float(node.options.get("beta", 0.0))
    widens = source.dtype in BYTES and output.dtype == DType.INT16
    dtype = common_type(node, REAL, source, source if widens else output)
    if dtype == DType.FLOAT32:
        return _LineKernel("softmax_float", {"beta": beta})
    if dtype in BYTES:
        _require_output(node, 2.0 ** (-8 * output.dtype.item_bytes), stored_limits(output)[0])
        return _LineKernel("softmax", {"exp": _exponentials(node, beta), "low": output.zero_point})
    _require_output(node, 2.0**-15, 0)
    factor, shift = multiplier(node, source.scale * beta / (10 / 65535))
    exponential, reciprocal = _softmax16_tables()
    params: Params = {"multiplier": factor, "shift": shift, "exponential": exponential, "reciprocal": reciprocal}
    return _LineKernel("softmax16", params)


def _log_softmax(node: Node) -> _LineKernel:
    if common_type(node, BYTES_OR_FLOAT, node.input(0), node.output) == DType.FLOAT32:
        return _LineKernel("log_softmax_float", {})
    _require_output(node, 1 / 16, stored_limits(node.output)[1])
    factor, shift = _difference_scaling(node, 1.0)
    reverse_factor, reverse_shift = quantize_multiplier(2 ** (31 - shift) / factor)
    params: Params = {"exp": _exponentials(node, 1.0), "multiplier": factor, "shift": shift}
    params |= {"reverse_multiplier": reverse_factor, "reverse_shift": reverse_shift, "radius": input_radius(5, shift)}
    return _LineKernel("log_softmax", params)


def _l2_normalization(node: Node) -> _LineKernel:
    source, output = node.input(0), node.output
    if node.options.get("fused_activation_function", "NONE") != "NONE":
        raise InputError(f"{node} cannot have a fused activation")
    if common_type(node, BYTES_OR_FLOAT, source, output) == DType.FLOAT32:
        return _LineKernel("l2_normalize_float", {})
    check_quantized(node, source)
    return _LineKernel("l2_normalize", {"input": stored_params(source)})


def _layer_norm(node: Node) -> _LineKernel:
    source, output, epsilon = node.input(0), node.output, float(node.options["epsilon"])
    terms = np.stack([node.constant(1), node.constant(2)], axis=1)
    if common_type(node, LAYER_NORM_TYPES, source, output) == DType.FLOAT32:
        return _LineKernel("layer_norm_float", {"terms": terms, "epsilon": epsilon})
    in_steps = (terms / output.scale + (0, output.zero_point)).astype(f32)
    return _LineKernel("layer_norm_int8", {"terms": in_steps, "epsilon": epsilon / source.scale**2})


LOWERINGS = {
    "LAYER_NORM": partial(_lower, _layer_norm),
    "SOFTMAX": partial(_lower, _softmax),
    "LOG_SOFTMAX": partial(_lower, _log_softmax),
    "L2_NORMALIZATION": partial(_lower, _l2_normalization),
}
