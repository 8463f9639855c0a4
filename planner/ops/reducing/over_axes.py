"""MEAN, SUM, the other reducers, ARG_MAX and ARG_MIN."""

from collections.abc import Callable
from functools import partial

import numpy as np

from planner.ir.graph import Array, DType, Node, Shape
from planner.ops.arguments import axis_within, check_arity, integers
from planner.ops.definition import Op
from planner.ops.freedoms import Freedom, fewer_axes, with_listed_axes
from planner.ops.numeric.stored import REAL, show_types
from planner.ops.window import Window

NUMBERS = (*REAL, DType.INT32)
INDEX_TYPES = (DType.INT32, DType.INT64)


def reduced_axes(node: Node) -> list[int]:
    rank = len(node.input(0).shape)
    listed = integers(node, 1, 1 if node.op.startswith("ARG_") else None)
    return sorted({axis_within(node, axis, rank) for axis in listed}) if rank else []


def _infer(node: Node) -> list[Shape]:
    check_arity(node, 2)
    axes, shape = reduced_axes(node), node.input(0).shape
    if node.options.get("keep_dims"):
        return [tuple(1 if axis in axes else size for axis, size in enumerate(shape))]
    return [tuple(size for axis, size in enumerate(shape) if axis not in axes)]


def _window(node: Node, axis: int) -> Window | None:
    axes = reduced_axes(node)
    keeps_place = node.options.get("keep_dims") or all(axis < reduced for reduced in axes)
    return Window() if keeps_place and axis not in axes else None


def _freedoms(node: Node) -> list[Freedom]:
    dropped = [] if node.options.get("keep_dims") else reduced_axes(node)
    return [fewer_axes(node, dropped, partial(with_listed_axes, node, 1))]


def _fold(function: Callable[..., Array] | None, node: Node) -> list[Array] | None:
    """Plain integers and booleans, which come out the same in any order."""
    source = node.input(0)
    is_plain = source.dtype in (*INDEX_TYPES, DType.BOOL) and source.dtype == node.output.dtype
    if function is None or not (is_plain and source.is_constant and source.count):
        return None
    values = function(node.constant(0), axis=tuple(reduced_axes(node)))
    return [np.asarray(values).astype(source.dtype.numpy).reshape(node.output.shape)]


def _reducer(name: str, types: tuple[DType, ...], function: Callable[..., Array] | None = None) -> Op:
    return Op(name, _infer, partial(_fold, function), _window, show_types(types), freedoms=_freedoms)


_COMBINING: dict[str, tuple[tuple[DType, ...], Callable[..., Array]]] = {
    "REDUCE_MAX": (NUMBERS, np.max),
    "REDUCE_MIN": (NUMBERS, np.min),
    "REDUCE_PROD": ((DType.INT32, DType.FLOAT32), np.prod),
    "REDUCE_ANY": ((DType.BOOL,), np.any),
    "REDUCE_ALL": ((DType.BOOL,), np.all),
}
COMBINED_TYPES = {name: types for name, (types, _) in _COMBINING.items()}

OPS = (
    _reducer("MEAN", NUMBERS),
    _reducer("SUM", NUMBERS, np.sum),
    _reducer("ARG_MAX", (*NUMBERS, DType.BOOL)),
    _reducer("ARG_MIN", (*NUMBERS, DType.BOOL)),
    *(_reducer(name, types, function) for name, (types, function) in _COMBINING.items()),
)
