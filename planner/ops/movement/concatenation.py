"""Operators that join tensors along an axis."""

from collections.abc import Iterator, Sequence

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ops.arguments import axis_within
from planner.ops.freedoms import Axes, Freedom, with_options
from planner.ops.movement.pieces import Piece, along, mover
from planner.ops.numeric.clamping import fused_activation, has_activation
from planner.ops.window import Window


def concatenation_node(parts: Sequence[Tensor], target: Tensor, axis: int, index: int | None = None) -> Node:
    options = {"axis": axis, "fused_activation_function": "NONE"}
    return Node("CONCATENATION", tuple(parts), (target,), options, index=index)


def joined_axis(node: Node) -> int:
    """As stated: unchecked, and counted from the end if negative."""
    return int(node.options.get("axis", 0))


def _axis(node: Node) -> int:
    return axis_within(node, joined_axis(node), len(node.input(0).shape) + (node.op == "PACK"))


def _concatenated(node: Node) -> list[Shape]:
    axis, first = _axis(node), node.input(0)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for source in node.reads:
        if len(source.shape) != len(first.shape) or (source.shape[:axis], source.shape[axis + 1 :]) != (before, after):
            raise InputError(f"{node} cannot join {first} and {source} along axis {axis}: their other sizes differ")
    return [(*before, sum(source.shape[axis] for source in node.reads), *after)]


def _concatenation(node: Node) -> Iterator[Piece]:
    if has_activation(node):
        raise UnsupportedError(f"{node} with a fused {fused_activation(node)}")
    axis, start = _axis(node), 0
    for source in node.reads:
        end = start + source.shape[axis]
        yield Piece(source, node.output, put=along(axis, slice(start, end)), lookup=_rescaling(source, node.output))
        start = end


def _rescaling(source: Tensor, target: Tensor) -> Array | None:
    """The table from one 8-bit quantisation to another, in TensorFlow Lite's float32 steps; None if they agree."""
    if target.dtype not in (DType.UINT8, DType.INT8) or not (source.quantization and target.quantization):
        return None
    if (source.scale, source.zero_point) == (target.scale, target.zero_point):
        return None
    stored, limits = np.arange(256, dtype=np.uint8).view(target.dtype.numpy), np.iinfo(target.dtype.numpy)
    with np.errstate(all="ignore"):
        ratio = np.float32(source.scale) * (np.float32(1) / np.float32(target.scale))
        steps = np.nan_to_num((stored * ratio + np.float32(-source.zero_point) * ratio).astype(np.float64))
    rounded = np.trunc(steps + np.copysign(0.5, steps))
    table: Array = np.clip(rounded + target.zero_point, limits.min, limits.max).astype(target.dtype.numpy)
    return None if np.array_equal(table, stored) else table


def _packed(node: Node) -> list[Shape]:
    axis, first = _axis(node), node.input(0)
    for source in node.reads:
        if source.shape != first.shape:
            raise InputError(f"{node} cannot stack {first} and {source}: their shapes differ")
    return [(*first.shape[:axis], len(node.reads), *first.shape[axis:])]


def _pack(node: Node) -> list[Piece]:
    axis = _axis(node)
    return [Piece(source, node.output, put=along(axis, index)) for index, source in enumerate(node.reads)]


def _window(node: Node, axis: int) -> Window | None:
    return None if axis == _axis(node) else Window()


def _freedoms(node: Node) -> list[Freedom]:
    every, joined = tuple(range(len(node.output.shape))), _axis(node)
    own = tuple(axis for axis in every if axis != joined or node.op != "PACK")
    inputs = dict.fromkeys(range(len(node.inputs)), own)
    return [Axes(len(every), inputs, every, lambda order: with_options(node, axis=order.index(joined)))]


OPS = (
    mover("CONCATENATION", _concatenated, _concatenation, _window, freedoms=_freedoms),
    mover("PACK", _packed, _pack, freedoms=_freedoms),
)
