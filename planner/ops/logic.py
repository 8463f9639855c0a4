"""Comparisons, logical operators and selection."""

from enum import IntFlag
from functools import partial

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node
from planner.ops.arithmetic import Operation, on_integers
from planner.ops.elements import BYTES, INTEGERS, Params, check_quantized, common_type, multiplier, type_code
from planner.ops.elementwise import Formula, Kernel, elementwise
from planner.ops.scaled import Addend, addends

_BOOL = (DType.BOOL,)
_ANY = (*INTEGERS, DType.FLOAT32, DType.BOOL)


class _Order(IntFlag):
    """How two values can stand, as in `ap_compare.h`. A comparison is the set of those that make it true."""

    LESS = 1
    EQUAL = 2
    GREATER = 4
    UNORDERED = 8


def _on_one_scale(node: Node) -> tuple[Addend, Addend] | None:
    """How to bring quantised inputs to one scale; None if their stored values compare as they are."""
    first, second = node.reads
    if first.dtype not in (*BYTES, DType.INT16) or not (first.quantization or second.quantization):
        return None
    check_quantized(node, first, second)
    if first.dtype in BYTES and max(first.scale, second.scale) < 1:
        return Addend(first, 8, multiplier(node, first.scale)), Addend(second, 8, multiplier(node, second.scale))
    return None if first.quantization == second.quantization else addends(node, 14)[:2]


def _compare(accepted: _Order, node: Node) -> Formula:
    common_type(node, _ANY, *node.reads)
    common_type(node, _BOOL, node.output)
    scalings = _on_one_scale(node)

    def evaluate(a: Array, b: Array) -> Array:
        if scalings:
            a, b = scalings[0](a), scalings[1](b)
        order = np.select([a < b, a == b, a > b], [_Order.LESS, _Order.EQUAL, _Order.GREATER], _Order.UNORDERED)
        return np.asarray(order & int(accepted) != 0)

    if scalings:
        params: Params = {"addend": [scaling.params() for scaling in scalings], "accepted": int(accepted)}
        return Formula(evaluate, Kernel("compare_scaled", params))
    params = {"type": type_code(node.input(0)), "accepted": int(accepted)}
    return Formula(evaluate, Kernel("compare", params, "float" if node.input(0).dtype == DType.FLOAT32 else ""))


def _logical(operation: Operation, node: Node) -> Formula:
    common_type(node, _BOOL, *node.reads, node.output)
    return on_integers(operation, node)


def _logical_not(node: Node) -> Formula:
    common_type(node, _BOOL, node.input(0), node.output)
    return Formula(np.logical_not)


def _select(node: Node) -> Formula:
    common_type(node, _BOOL, node.input(0))
    dtype = common_type(node, _ANY, node.input(1), node.input(2), node.output)
    return Formula(np.where, Kernel("select", {"item_bytes": dtype.item_bytes}, str(dtype.item_bytes)))


def _select_alike(node: Node) -> Formula:
    """SELECT lines a vector of conditions up with the first axis, where broadcasting would take the last."""
    if node.input(0).count > 1 and node.input(0).shape != node.output.shape:
        raise InputError(f"{node} needs a condition of its output's shape, not {node.input(0)}; use SELECT_V2")
    return _select(node)


_COMPARISONS = {
    "LESS": _Order.LESS,
    "LESS_EQUAL": _Order.LESS | _Order.EQUAL,
    "EQUAL": _Order.EQUAL,
    "NOT_EQUAL": ~_Order.EQUAL,
    "GREATER_EQUAL": _Order.GREATER | _Order.EQUAL,
    "GREATER": _Order.GREATER,
}

OPS = (
    *(elementwise(name, 2, partial(_compare, accepted), _ANY) for name, accepted in _COMPARISONS.items()),
    elementwise("LOGICAL_AND", 2, partial(_logical, Operation.MINIMUM), _BOOL),
    elementwise("LOGICAL_OR", 2, partial(_logical, Operation.MAXIMUM), _BOOL),
    elementwise("LOGICAL_NOT", 1, _logical_not, _BOOL),
    elementwise("SELECT", 3, _select_alike, _ANY),
    elementwise("SELECT_V2", 3, _select, _ANY),
)
