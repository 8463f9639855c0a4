"""TensorFlow Lite's fixed-point arithmetic, to the bit. `ap_fixed_point.h` is its counterpart on the device."""

import math

import numpy as np
from numpy.typing import ArrayLike

from planner.ir.errors import InputError
from planner.ir.graph import Array, Node


def round_away(value: float) -> int:
    """The nearest integer, with halves away from zero."""
    whole = math.floor(abs(value))
    return int(math.copysign(whole + (abs(value) - whole >= 0.5), value))


def quantize_multiplier(real: float) -> tuple[int, int]:
    """(multiplier, shift) such that `real` is about `multiplier * 2 ** (shift - 31)`."""
    if not math.isfinite(real):
        raise InputError(f"the model's quantisation scales give a multiplier of {real}")
    multiplier, shift = quantize_multipliers(np.array(real, np.float64))
    return int(multiplier), int(shift)


def quantize_multipliers(reals: Array) -> tuple[Array, Array]:
    """The same for each of many finite numbers."""
    fractions, shifts = np.frexp(reals)
    multipliers = np.copysign(np.floor(np.abs(fractions) * (1 << 31) + 0.5), fractions).astype(np.int64)
    overflows = multipliers == 1 << 31
    multipliers, shifts = multipliers >> overflows, shifts.astype(np.int64) + overflows
    return multipliers * (shifts >= -31), shifts * (shifts >= -31)


def doubling_high_mul(a: ArrayLike, b: ArrayLike) -> Array:
    """a * b / 2**31, with halves rounded up."""
    product = np.asarray(a, np.int64) * np.asarray(b, np.int64)
    return np.asarray(np.minimum((product + (1 << 30)) >> 31, (1 << 31) - 1))


def rounding_shift(value: ArrayLike, bits: ArrayLike) -> Array:
    """value / 2**bits, with halves rounded away from zero."""
    values, shifts = np.asarray(value, np.int64), np.asarray(bits, np.int64)
    return np.asarray(np.sign(values) * ((np.abs(values) + ((1 << shifts) >> 1)) >> shifts))


def rescale(value: ArrayLike, multiplier: ArrayLike, shift: ArrayLike) -> Array:
    """Multiplies by a quantised multiplier, rounding twice as TFLite Micro does."""
    shifts = np.asarray(shift, np.int64)
    widened = (np.asarray(value, np.int64) << np.maximum(shifts, 0)).astype(np.int32)
    return rounding_shift(doubling_high_mul(widened, multiplier), np.maximum(-shifts, 0))


def multiplier(node: Node, real: float | np.floating) -> tuple[int, int]:
    """A quantised multiplier whose shift a 32-bit kernel can make."""
    if not abs(float(real)) < 2.0**30:
        raise InputError(f"{node}: its quantisation scales give a multiplier of {real:g}, which is past 2^30")
    return quantize_multiplier(float(real))


def round_half_away(values: ArrayLike) -> Array:
    """C's `roundf`, on float32 values."""
    wide = np.asarray(values, np.float64)
    return np.asarray(np.trunc(wide + np.copysign(0.5, wide)), np.float32)
