"""Operators of one input: activations, rounding and elementary functions. On 8-bit values each is a table."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node
from planner.ops.definition import Op
from planner.ops.elementwise.conversions import slopes
from planner.ops.elementwise.formula import FloatFunction, Formula, elementwise
from planner.ops.elementwise.sigmoid16 import sigmoid16
from planner.ops.numeric import transcendental
from planner.ops.numeric.fixed_point import multiplier, rescale, round_half_away, rounding_shift
from planner.ops.numeric.interpolation import interpolate, interpolation_table
from planner.ops.numeric.stored import (
    BYTES,
    QUANTIZED,
    centred,
    check_quantized,
    common_type,
    require_symmetric_int16,
    stored_limits,
)

Builder = Callable[[Node], Formula]
Curve = Callable[[Array], Array]
f32 = np.float32


class FloatOperation(IntEnum):
    """Those that need no C library, numbered as in `ap_unary_float`."""

    CLAMP = 0
    LEAKY_RELU = 1
    HARD_SWISH = 2
    ABS = 3
    NEG = 4
    SQUARE = 5


@dataclass(frozen=True, eq=False)
class SimpleFloat(Formula):
    operation: FloatOperation
    low: float = 0.0
    """Or the slope of LEAKY_RELU."""
    high: float = 0.0


@dataclass(frozen=True, eq=False)
class InverseRoot(Formula):
    factor: tuple[int, int]


@dataclass(frozen=True, eq=False)
class IntegerSign(Formula):
    """NEG, or ABS if it keeps positive values."""

    keeps_positive: bool


@dataclass(frozen=True, eq=False)
class Interpolated(Formula):
    table: Array


class Root16(Formula):
    """SQRT on int16, which is too steep near 0 for a table."""


def _simple(operation: FloatOperation, evaluate: Curve, low: float = 0.0, high: float = 0.0) -> Formula:
    return SimpleFloat(evaluate, operation, low, high)


def _clamp_float(low: float, high: float, node: Node) -> Formula:
    return _simple(
        FloatOperation.CLAMP, lambda x: np.where(x > high, f32(high), np.where(x < low, f32(low), x)), low, high
    )


def _leaky_float(node: Node) -> Formula:
    alpha = float(node.options.get("alpha", 0.0))
    return _simple(FloatOperation.LEAKY_RELU, lambda x: np.where(x > 0, x, x * f32(alpha)), alpha)


def _library(name: str, curve: Curve) -> Builder:
    """It needs a function of <math.h>, which `curve` rounds correctly. A C library may miss that in the last bit."""
    return lambda node: FloatFunction(curve, name)


def _logistic_float(x: Array) -> Array:
    """TensorFlow Lite takes the limit at each end."""
    exp = _precise(np.exp)
    return np.select([x > f32(16.619047), x < -9], [f32(1), exp(x)], 1 / (1 + exp(-x)))


def _elu_float(x: Array) -> Array:
    return np.where(x < 0, _precise(np.expm1)(x), x)


def _gelu_float(node: Node) -> Formula:
    name = "gelu_tanh" if node.options.get("approximate") else "gelu"
    return FloatFunction(_precise(partial(_real_gelu, node)), name)


def _sampled(curve: Curve, node: Node) -> Formula:
    """A table made by way of real values, as TensorFlow Lite makes it."""
    source, output = node.input(0), node.output
    if source.dtype == DType.INT16:
        require_symmetric_int16(node, source, output)
        table = interpolation_table(curve, f32(source.scale), 0, f32(output.scale))
        return Interpolated(partial(interpolate, table), table)
    low, high = stored_limits(output)

    def evaluate(values: Array) -> Array:
        real = f32(source.scale) * centred(source, values).astype(f32)
        steps = round_half_away(curve(real).astype(f32) * (1 / f32(output.scale)))
        return np.asarray(np.fmin(np.fmax(steps + output.zero_point, low), high))

    return Formula(evaluate)


def _precise(function: Curve) -> Curve:
    """Rounded once from float64, which gives the same bits on every machine."""
    return lambda x: function(x.astype(np.float64)).astype(f32)


def _real_gelu(node: Node, x: Array) -> Array:
    if node.options.get("approximate"):
        return np.asarray(x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))))
    return np.asarray(x / 2 * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2)))


def _gelu(node: Node) -> Formula:
    return _sampled(_precise(partial(_real_gelu, node)), node)


def _log(node: Node) -> Formula:
    """Inputs that are not positive give the least value."""
    least = f32(stored_limits(node.output)[0] - node.output.zero_point) * f32(node.output.scale)
    return _sampled(lambda x: np.where(x > 0, _precise(np.log)(x), least), node)


def _sqrt(node: Node) -> Formula:
    """On int16 it rounds down, as LiteRT does. A negative input gives 0."""
    source, output = node.input(0), node.output
    if source.dtype != DType.INT16:
        return _sampled(_precise(np.sqrt), node)
    require_symmetric_int16(node, source, output)

    def evaluate(values: Array) -> Array:
        roots = np.sqrt(f32(source.scale) * np.maximum(values, 0).astype(f32))
        return np.asarray(np.minimum(roots / f32(output.scale), stored_limits(output)[1]))

    return Root16(evaluate)


def _neg(node: Node) -> Formula:
    if node.output.dtype != DType.INT16:
        return _sampled(np.negative, node)
    factor, shift = _scale_ratio(node)
    return slopes(node, (-factor, shift), (-factor, shift), stored_limits(node.output))


def _stored(node: Node, real: float) -> int:
    low, high = stored_limits(node.output)
    return int(np.clip(round_half_away(f32(real) / f32(node.output.scale)) + node.output.zero_point, low, high))


def _scale_ratio(node: Node, factor: float = 1.0) -> tuple[int, int]:
    return multiplier(node, node.input(0).scale * factor / node.output.scale)


def _clamp(low: float, high: float, node: Node) -> Formula:
    ratio = _scale_ratio(node)
    return slopes(node, ratio, ratio, (_stored(node, low), _stored(node, high)))


def _relu6(node: Node) -> Formula:
    """TFLite Micro clamps the stored values, whatever the output's scale."""
    source = node.input(0)
    if source.dtype == DType.UINT8:
        return _clamp(0, 6, node)
    return _clamp(0, 6, node.substitute({node.output: source}))


def _leaky_relu(node: Node) -> Formula:
    alpha = node.options.get("alpha", 0.0)
    below = _scale_ratio(node, abs(alpha))
    return slopes(node, _scale_ratio(node), below, stored_limits(node.output), -1 if alpha < 0 else 1)


def _abs(node: Node) -> Formula:
    factor, shift = _scale_ratio(node)
    return slopes(node, (factor, shift), (-factor, shift), stored_limits(node.output))


def _hard_swish(node: Node) -> Formula:
    """x * relu6(x + 3) / 6, in 16-bit fixed point."""
    source, output = node.input(0), node.output
    fine_scale = f32(source.scale) / 128
    out_factor, out_shift = multiplier(node, fine_scale / f32(output.scale))
    gate_factor, gate_shift = multiplier(node, fine_scale / f32(3 / 32768))
    if out_shift > 0:
        raise InputError(f"{node}: its input's scale is over 128 times its output's")

    def times(value: Array, factor: int) -> Array:
        return np.asarray((value * min((factor + (1 << 15)) >> 16, 32767) + (1 << 14)) >> 15)

    def widen(value: Array, bits: int) -> Array:
        return np.asarray(np.clip(value << bits, -32768, 32767))

    def evaluate(values: Array) -> Array:
        fine = centred(source, values) << 7
        if gate_shift > 0:
            gate = widen(times(widen(fine, gate_shift - 1), gate_factor), 1)
        else:
            gate = rounding_shift(times(fine, gate_factor), -gate_shift)
        product = ((gate + (1 << 15)) >> 1) * times(fine, out_factor)
        truncated = np.sign(product) * (np.abs(product) >> 15)
        return np.asarray(np.clip(rounding_shift(truncated, -out_shift) + output.zero_point, *stored_limits(output)))

    return Formula(evaluate)


def _squash(is_tanh: bool, node: Node) -> Formula:
    """LOGISTIC or TANH. TFLite Micro takes the output's scale to be the usual one, whatever the file says."""
    source = node.input(0)
    if source.dtype == DType.INT16:
        return sigmoid16(node, is_tanh)
    if source.dtype == DType.UINT8:
        return _sampled(_precise(np.tanh) if is_tanh else lambda x: 1 / (1 + _precise(np.exp)(-x)), node)
    factor, shift = multiplier(node, min(source.scale, 7.5) * 2**27)
    radius = transcendental.input_radius(4, shift) if source.scale < 8 else 0

    def evaluate(values: Array) -> Array:
        x = centred(source, values)
        fixed = rescale(x, factor, shift)
        if is_tanh:
            inside = rounding_shift(transcendental.tanh(fixed), 24)
        else:
            inside = rounding_shift(transcendental.logistic(fixed), 23) - 128
        return np.select([x <= -radius, x >= radius], [-128, 127], np.clip(inside, -128, 127))

    return Formula(evaluate)


def _rsqrt(node: Node) -> Formula:
    """Inputs that are not positive give the largest value."""
    source, output = node.input(0), node.output
    factor, shift = multiplier(node, 1 / (math.sqrt(source.scale) * output.scale))
    low, high = stored_limits(output)
    if shift < -11:
        factor, shift = 0, 0

    def evaluate(values: Array) -> Array:
        x = centred(source, values)
        inverses, shifts = transcendental.inverse_sqrt(x)
        scaled = rescale(rescale(1, inverses, shifts + 20), factor, shift - 20)
        return np.where(x > 0, np.clip(scaled + output.zero_point, low, high), high)

    return InverseRoot(evaluate, (factor, shift - 20))


def _unary(name: str, on_float: Builder, on_stored: Builder | None = None, stored: tuple[DType, ...] = BYTES) -> Op:
    types = (*(stored if on_stored else ()), DType.FLOAT32)

    def formula(node: Node) -> Formula:
        if common_type(node, types, node.input(0), node.output) == DType.FLOAT32 or on_stored is None:
            return on_float(node)
        check_quantized(node, node.input(0), node.output)
        return on_stored(node)

    return elementwise(name, 1, formula, types)


def _signed(name: str, operation: FloatOperation, function: Curve, on_stored: Builder, stored: tuple[DType, ...]) -> Op:
    """ABS or NEG, which plain integers have too."""
    types = (*stored, DType.INT32, DType.INT64, DType.FLOAT32)

    def formula(node: Node) -> Formula:
        source = node.input(0)
        plain = (DType.INT16,) if source.quantization is None else ()
        dtype = common_type(node, (*types, *plain), source, node.output)
        if dtype == DType.FLOAT32:
            return _simple(operation, function)
        if dtype in (*plain, DType.INT32, DType.INT64):
            return IntegerSign(function, keeps_positive=operation == FloatOperation.ABS)
        check_quantized(node, source, node.output)
        return on_stored(node)

    return elementwise(name, 1, formula, types)


def _elementary(name: str, function: Curve, on_stored: Builder | None = None) -> Op:
    """One with its own `on_stored` has int16 too."""
    on_float = _library(name.lower(), _precise(function))
    if on_stored:
        return _unary(name, on_float, on_stored, QUANTIZED)
    return _unary(name, on_float, partial(_sampled, _precise(function)))


def _clamping(name: str, low: float, high: float, on_stored: Builder | None = None) -> Op:
    return _unary(name, partial(_clamp_float, low, high), on_stored or partial(_clamp, low, high), QUANTIZED)


def _elu(x: Array) -> Array:
    return np.where(x < 0, _precise(np.exp)(x) - 1, x)


OPS = (
    _clamping("RELU", 0.0, math.inf),
    _clamping("RELU6", 0.0, 6.0, _relu6),
    _clamping("RELU_N1_TO_1", -1.0, 1.0),
    _clamping("RELU_0_TO_1", 0.0, 1.0),
    _unary("LEAKY_RELU", _leaky_float, _leaky_relu, QUANTIZED),
    _unary(
        "HARD_SWISH", lambda _: _simple(FloatOperation.HARD_SWISH, lambda x: x * np.clip(x + 3, 0, 6) / 6), _hard_swish
    ),
    _unary("LOGISTIC", _library("logistic", _logistic_float), partial(_squash, False), QUANTIZED),
    _unary("TANH", _library("tanh", _precise(np.tanh)), partial(_squash, True), QUANTIZED),
    _unary("ELU", _library("elu", _elu_float), partial(_sampled, _elu)),
    _unary("GELU", _gelu_float, _gelu, QUANTIZED),
    _unary("RSQRT", _library("rsqrt", lambda x: 1 / np.sqrt(x)), _rsqrt, QUANTIZED),
    _unary("SQUARE", lambda _: _simple(FloatOperation.SQUARE, np.square), partial(_sampled, np.square)),
    _signed("ABS", FloatOperation.ABS, np.abs, _abs, QUANTIZED),
    _signed("NEG", FloatOperation.NEG, np.negative, _neg, QUANTIZED),
    _elementary("SQRT", np.sqrt, _sqrt),
    _elementary("FLOOR", np.floor),
    _elementary("CEIL", np.ceil),
    _elementary("ROUND", np.rint),
    _elementary("EXP", np.exp, partial(_sampled, _precise(np.exp))),
    _elementary("LOG", np.log, _log),
    _elementary("SIN", np.sin),
    _elementary("COS", np.cos),
)
