"""Transcendental functions in 32-bit fixed point, rounding at each step as TensorFlow Lite's kernels do.

A Qn value is an integer with n fraction bits. These run only when planning, to fill tables.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from planner.ir.graph import Array
from planner.ops.numeric.fixed_point import doubling_high_mul as times
from planner.ops.numeric.fixed_point import rounding_shift

ONE = (1 << 31) - 1
"""The nearest that Q31 comes to 1."""


def _fixed(real: float, fraction_bits: int = 31) -> int:
    return round(math.ldexp(real, fraction_bits))


def saturating_shift(value: ArrayLike, bits: ArrayLike) -> Array:
    return np.asarray(np.clip(np.asarray(value, np.int64) << np.asarray(bits), -ONE - 1, ONE))


def bit_length(value: Array) -> Array:
    return np.asarray(np.frexp(value.astype(np.float64))[1], np.int64)


def exp_of_negative(value: Array, integer_bits: int) -> Array:
    """exp(x) in Q31, for x <= 0: a Taylor series about -1/8, times a factor for each set bit from 1/4 upwards."""
    fraction_bits = 31 - integer_bits
    quarter = 1 << (fraction_bits - 2)
    fraction = (value & (quarter - 1)) - quarter
    x = (fraction << integer_bits) + (1 << 28)
    square = times(x, x)
    tail = times(rounding_shift(times(square, square), 2) + times(square, x), _fixed(1 / 3))
    centre = _fixed(math.exp(-1 / 8))
    result = centre + times(centre, x + rounding_shift(tail + square, 1))
    for power in range(-2, min(integer_bits, 5)):
        is_set = (fraction - value) >> (fraction_bits + power) & 1
        result = np.where(is_set, times(result, _fixed(math.exp(-(2.0**power)))), result)
    return np.where(value == 0, ONE, result)


def _two_over_one_plus(x: Array) -> Array:
    """2 / (1 + x) in Q29, for x in Q31 from 0 to 1, by three Newton steps."""
    half_sum = (x + ONE + 1) >> 1
    estimate = _fixed(48 / 17, 29) + times(half_sum, _fixed(-32 / 17, 29))
    for _ in range(3):
        estimate = estimate + saturating_shift(times(estimate, (1 << 29) - times(half_sum, estimate)), 2)
    return estimate


def one_over_one_plus(x: Array) -> Array:
    return saturating_shift(_two_over_one_plus(x), 1)


def logistic(x: Array) -> Array:
    """From Q27 to Q31."""
    upper = one_over_one_plus(exp_of_negative(-np.abs(x), 4))
    return np.select([x > 0, x < 0], [upper, ONE - upper], 1 << 30)


def tanh(x: Array) -> Array:
    """From Q27 to Q31."""
    magnitude = saturating_shift(_two_over_one_plus(exp_of_negative(-np.abs(x), 5)) - (1 << 29), 2)
    return np.asarray(np.sign(x) * magnitude)


def inverse_sqrt(value: Array) -> tuple[Array, Array]:
    """1 / sqrt(value) as multipliers and shifts, for integers below 2**29, by five Newton steps in Q28."""
    pairs = (31 - bit_length(np.maximum(value, 2))) // 2 - 1
    half = rounding_shift(np.maximum(value, 2) << 2 * pairs >> 1, 1)
    estimate = np.full_like(value, 1 << 28)
    for _ in range(5):
        cube = saturating_shift(times(times(estimate, estimate), estimate), 6)
        estimate = saturating_shift(times(3 << 27, estimate) - times(half, cube), 3)
    multipliers = times(estimate, _fixed(math.sqrt(0.5))) << np.maximum(pairs - 11, 0)
    return np.where(value > 1, multipliers, ONE), np.where(value > 1, np.minimum(pairs - 11, 0), 0)


def input_radius(integer_bits: int, shift: int) -> int:
    """The largest stored difference that still fits a fixed-point value with that many integer bits."""
    return math.floor(((1 << integer_bits) - 1) * 2.0 ** (31 - integer_bits - shift))
