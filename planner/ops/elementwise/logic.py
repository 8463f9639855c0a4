"""Comparisons, logical operators and selection."""

from dataclasses import dataclass
from enum import IntFlag
from functools import partial

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node
from planner.ops.elementwise.arithmetic import Operation, on_integers
from planner.ops.elementwise.formula import Formula, elementwise
from planner.ops.elementwise.quantized import Addend, addends
from planner.ops.numeric.fixed_point import multiplier
from planner.ops.numeric.stored import BYTES, INTEGERS, check_quantized, common_type

_BOOL = (DType.BOOL,)
_ANY = (*INTEGERS, DType.FLOAT32, DType.BOOL)


class Standing(IntFlag):
    """How two values can stand, as in `ap_compare.h`. A comparison is the set of those that make it true."""

    LESS = 1
    EQUAL = 2
    GREATER = 4
    UNORDERED = 8


@dataclass(frozen=True, eq=False)
class Comparison(Formula):
    accepted: Standing
    scalings: tuple[Addend, Addend] | None


class Selection(Formula):
    """The second input where the first is true, and else the third."""


def _on_one_scale(node: Node) -> tuple[Addend, Addend] | None:
    """How to bring quantised inputs to one scale; None if their stored values compare as they are."""
    first, second = node.reads
    if first.dtype not in (*BYTES, DType.INT16) or not (first.quantization or second.quantization):
        return None
    check_quantized(node, first, second)
    if first.dtype in BYTES and max(first.scale, second.scale) < 1:
        return Addend(first, 8, multiplier(node, first.scale)), Addend(second, 8, multiplier(node, second.scale))
    return None if first.quantization == second.quantization else addends(node, 14)[:2]


def _compare(accepted: Standing, node: Node) -> Formula:
    common_type(node, _ANY, *node.reads)
    common_type(node, _BOOL, node.output)
    scalings = _on_one_scale(node)

    def evaluate(a: Array, b: Array) -> Array:
        if scalings:
            a, b = scalings[0](a), scalings[1](b)
        order = np.select([a < b, a == b, a > b], [Standing.LESS, Standing.EQUAL, Standing.GREATER], Standing.UNORDERED)
        return np.asarray(order & int(accepted) != 0)

    return Comparison(evaluate, accepted, scalings)


def _logical(operation: Operation, node: Node) -> Formula:
    common_type(node, _BOOL, *node.reads, node.output)
    return on_integers(operation, node)


def _logical_not(node: Node) -> Formula:
    common_type(node, _BOOL, node.input(0), node.output)
    return Formula(np.logical_not)


def _select(node: Node) -> Formula:
    common_type(node, _BOOL, node.input(0))
    common_type(node, _ANY, node.input(1), node.input(2), node.output)
    return Selection(np.where)


def _select_alike(node: Node) -> Formula:
    """SELECT lines a vector of conditions up with the first axis, where broadcasting would take the last."""
    if node.input(0).count > 1 and node.input(0).shape != node.output.shape:
        raise InputError(f"{node} needs a condition of its output's shape, not {node.input(0)}; use SELECT_V2")
    return _select(node)


_COMPARISONS = {
    "LESS": Standing.LESS,
    "LESS_EQUAL": Standing.LESS | Standing.EQUAL,
    "EQUAL": Standing.EQUAL,
    "NOT_EQUAL": ~Standing.EQUAL,
    "GREATER_EQUAL": Standing.GREATER | Standing.EQUAL,
    "GREATER": Standing.GREATER,
}

OPS = (
    *(elementwise(name, 2, partial(_compare, accepted), _ANY) for name, accepted in _COMPARISONS.items()),
    elementwise("LOGICAL_AND", 2, partial(_logical, Operation.MINIMUM), _BOOL),
    elementwise("LOGICAL_OR", 2, partial(_logical, Operation.MAXIMUM), _BOOL),
    elementwise("LOGICAL_NOT", 1, _logical_not, _BOOL),
    elementwise("SELECT", 3, _select_alike, _ANY),
    elementwise("SELECT_V2", 3, _select, _ANY),
)
