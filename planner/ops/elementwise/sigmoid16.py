"""LOGISTIC and TANH on int16: both interpolate one table of the logistic function (`ap_sigmoid16.h`)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, Node
from planner.ops.elementwise.formula import Formula


@dataclass(frozen=True, eq=False)
class Sigmoid16(Formula):
    multiplier: int
    shift: int
    is_tanh: bool


@cache
def sigmoid_table() -> Array:
    """65536 * logistic(i / 24), raised by half the error that interpolating makes midway to the next entry."""
    here, midway, following = (65536 / (1 + np.exp(-(np.arange(256) + ahead) / 24)) for ahead in (0, 0.5, 1))
    table = np.rint(here + (midway - (here + following) / 2) / 2).astype(np.uint16)
    table[-1] = 65535
    return np.asarray(table)


def sigmoid16(node: Node, is_tanh: bool) -> Formula:
    source, output = node.input(0), node.output
    if source.zero_point or output.zero_point or _power_of_two(output.scale) != -15:
        raise InputError(f"{node} on int16 needs zero points of 0 and an output scale of 2^-15, not {output.scale:g}")
    factor, shift = _input_scaling(source.scale, is_tanh)
    if factor >= 1 << 15:
        raise InputError(f"{node}: the scale {source.scale:g} of {source} is too coarse for its 16-bit kernel")
    return Sigmoid16(None, factor, shift, is_tanh)


def _power_of_two(scale: float) -> int | None:
    exponent = math.log2(scale)
    return round(exponent) if abs(exponent - round(exponent)) < 1e-3 else None


def _input_scaling(scale: float, is_tanh: bool) -> tuple[int, int]:
    """A multiplier and right shift that bring inputs to steps of 1 / (3 * 4096)."""
    exponent = _power_of_two(scale)
    if exponent == -12 or (is_tanh and exponent == -11):
        return 3 << (exponent + 12), 0
    factor, shift = scale * 4096 * 3, 0
    while factor <= 32767 / 2 and shift <= 30:
        factor, shift = factor * 2, shift + 1
    return int(factor), shift
