"""TensorFlow Lite's fixed-point arithmetic, to the bit. `ap_fixed_point.h` is its counterpart on the device."""

import math

import numpy as np
from numpy.typing import ArrayLike

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Node
from planner.ir.task import Indices

_ACTIVATION_LIMITS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def round_away(value: float) -> int:
    """The nearest integer, with halves away from zero."""
    whole = math.floor(abs(value))
    return int(math.copysign(whole + (abs(value) - whole >= 0.5), value))


def quantize_multiplier(real: float) -> tuple[int, int]:
    """(multiplier, shift) such that `real` is about `multiplier * 2 ** (shift - 31)`."""
    if not math.isfinite(real):
        raise InputError(f"the model's quantisation scales give a multiplier of {real}")
    fraction, shift = math.frexp(real)
    multiplier = round_away(fraction * (1 << 31))
    if multiplier == 1 << 31:
        multiplier, shift = multiplier // 2, shift + 1
    return (multiplier, shift) if shift >= -31 else (0, 0)


def doubling_high_mul(a: ArrayLike, b: ArrayLike) -> Indices:
    """a * b / 2**31, with halves rounded up."""
    product = np.asarray(a, np.int64) * np.asarray(b, np.int64)
    return np.asarray(np.minimum((product + (1 << 30)) >> 31, (1 << 31) - 1))


def rounding_shift(value: ArrayLike, bits: ArrayLike) -> Indices:
    """value / 2**bits, with halves rounded away from zero."""
    values, shifts = np.asarray(value, np.int64), np.asarray(bits, np.int64)
    return np.asarray(np.sign(values) * ((np.abs(values) + ((1 << shifts) >> 1)) >> shifts))


def rescale(value: ArrayLike, multiplier: ArrayLike, shift: ArrayLike) -> Indices:
    """Multiplies by a quantised multiplier, rounding twice as TFLite Micro does."""
    shifts = np.asarray(shift, np.int64)
    widened = (np.asarray(value, np.int64) << np.maximum(shifts, 0)).astype(np.int32)
    return rounding_shift(doubling_high_mul(widened, multiplier), np.maximum(-shifts, 0))


def activation_limits(node: Node) -> tuple[float, float]:
    """The real interval to which the node's fused activation clamps."""
    name = node.options.get("fused_activation_function", "NONE")
    if name not in _ACTIVATION_LIMITS:
        raise UnsupportedError(f"{node} with a fused {name}")
    return _ACTIVATION_LIMITS[name]


def activation_range(node: Node) -> tuple[int, int]:
    """The same interval in stored values of the node's quantised output."""
    output, limits = node.output, np.iinfo(node.output.dtype.numpy)

    def stored(real: float) -> int:
        if math.isinf(real):
            return limits.max if real > 0 else limits.min
        with np.errstate(over="ignore"):
            steps = float(np.float32(real) / np.float32(output.scale))
        return min(max(output.zero_point + round_away(min(max(steps, -1e18), 1e18)), limits.min), limits.max)

    low, high = activation_limits(node)
    return stored(low), stored(high)
