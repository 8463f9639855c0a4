"""Operators that take parts of one tensor."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ops.arguments import axis_within, index_constant, integers
from planner.ops.definition import Op
from planner.ops.freedoms import (
    Freedom,
    Freedoms,
    Order,
    fewer_axes,
    permuted,
    same_axes,
    with_listed_axes,
    with_options,
)
from planner.ops.movement.boxes import slice_pieces
from planner.ops.movement.pieces import Piece, View, along, at, mover

_Parts = tuple[Tensor, list[View]]
"""The tensor that is taken apart, and the view of it that each output holds."""
_MAX_INDEX = np.iinfo(np.int32).max
"""It lies past the end of every axis, as a larger int64 does."""


def every_nth_node(source: Tensor, steps: Sequence[int], target: Tensor, index: int | None) -> Node:
    """Takes the first index of each axis, and those that many further on."""
    bounds = map(index_constant, ("begin", "end", "strides"), ([0] * len(steps), source.shape, steps))
    return Node("STRIDED_SLICE", (source, *bounds), (target,), index=index)


def _strided_slice(node: Node) -> _Parts:
    source, count = node.input(0), node.input(1).count
    ellipses = [entry for entry in range(count) if _masked(node, "ellipsis", entry)]
    new_axes = [entry for entry in range(count) if _masked(node, "new_axis", entry) and entry not in ellipses]
    spare = len(source.shape) - (count - len(ellipses) - len(new_axes))
    if spare < 0 or len(ellipses) > 1 or len(new_axes) > len(source.shape) + 8:
        raise InputError(f"{node}: its {count} indices and their masks do not suit {source}")
    index: list[int | slice | None] = []
    axis = 0
    for entry, bounds in enumerate(zip(*(integers(node, slot, count) for slot in (1, 2, 3)), strict=True)):
        if entry in ellipses:
            index += [slice(None)] * spare
            axis += spare
        elif entry in new_axes:
            index.append(None)
        else:
            index.append(_strided_axis(node, entry, source.shape[axis], *bounds))
            axis += 1
    return source, [at(*index)]


def _strided_axis(node: Node, entry: int, length: int, begin: int, end: int, stride: int) -> int | slice:
    if stride == 0:
        raise InputError(f"{node}: stride {entry} is 0")
    start = None if _masked(node, "begin", entry) else begin
    first = slice(start, None, stride).indices(length)[0]
    if _masked(node, "shrink_axis", entry):
        if not 0 <= first < length:
            raise InputError(f"{node}: index {begin} lies outside an axis of size {length} in {node.input(0)}")
        return first
    if node.options.get("offset"):
        end += first
    return slice(start, None if _masked(node, "end", entry) else end, stride)


def taken_box(node: Node) -> tuple[range, ...] | None:
    """For a slice that takes a known box of an activation, in order: its indices along each axis."""
    if node.op not in ("SLICE", "STRIDED_SLICE") or node.input(0).data is not None or not node.output.count:
        return None
    source, pieces = node.input(0), slice_pieces(node) if node.op == "SLICE" else None
    if node.op == "SLICE" and not pieces:
        return None
    view = pieces[0].take if pieces else _strided_slice(node)[1][0]
    sides = []
    for places in np.indices(source.shape, sparse=True):
        taken = view(np.broadcast_to(places, source.shape))
        sides.append(range(taken.flat[0], taken.flat[-1] + 1))
    return tuple(sides) if sides and math.prod(map(len, sides)) == node.output.count else None


def _masked(node: Node, mask: str, entry: int) -> bool:
    return entry < 32 and bool(node.options.get(f"{mask}_mask", 0) >> entry & 1)


def _strided_freedoms(node: Node) -> list[Freedom]:
    """Axes past its last index are taken whole."""
    rank, count = len(node.input(0).shape), node.input(1).count
    if any(_masked(node, mask, entry) for mask in ("ellipsis", "new_axis") for entry in range(count)):
        return []

    def mask(name: str, order: Order) -> int:
        is_set = (_masked(node, name, axis) if axis < count else name != "shrink_axis" for axis in order)
        return sum(bit << place for place, bit in enumerate(is_set))

    def steer(order: Order) -> Node:
        bounds = ((*integers(node, slot), *[1] * (rank - count)) for slot in (1, 2, 3))
        limited = (np.clip(permuted(values, order), -_MAX_INDEX, _MAX_INDEX).tolist() for values in bounds)
        steered = replace(node, inputs=(node.input(0), *map(index_constant, ("begin", "end", "strides"), limited)))
        return with_options(steered, **{f"{name}_mask": mask(name, order) for name in ("begin", "end", "shrink_axis")})

    return [fewer_axes(node, [axis for axis in range(count) if _masked(node, "shrink_axis", axis)], steer)]


def _listing_axes(data_slot: int, axes_slot: int, node: Node) -> list[Freedom]:
    """For an operator with an input that lists the axes along which it works."""
    return [same_axes(node, [data_slot], partial(with_listed_axes, node, axes_slot))]


def _split(node: Node) -> _Parts:
    source, count = node.input(1), len(node.outputs)
    axis = axis_within(node, integers(node, 0, 1)[0], len(source.shape))
    if source.shape[axis] % count:
        raise InputError(f"{node} cannot split axis {axis} of {source} into {count} equal parts")
    return source, _consecutive(axis, [source.shape[axis] // count] * count)


def _split_v(node: Node) -> _Parts:
    source, asked = node.input(0), integers(node, 1, len(node.outputs))
    axis = axis_within(node, integers(node, 2, 1)[0], len(source.shape))
    rest = source.shape[axis] - sum(size for size in asked if size != -1)
    sizes = [rest if size == -1 else size for size in asked]
    if asked.count(-1) > 1 or min(sizes) < 0 or sum(sizes) != source.shape[axis]:
        raise InputError(f"{node} cannot split axis {axis} of {source} into sizes {list(asked)}")
    return source, _consecutive(axis, sizes)


def _consecutive(axis: int, sizes: list[int]) -> list[View]:
    return [along(axis, slice(*bounds)) for bounds in pairwise(accumulate(sizes, initial=0))]


def _unpacked_axis(node: Node) -> int:
    return axis_within(node, node.options.get("axis", 0), len(node.input(0).shape))


def _unpack(node: Node) -> _Parts:
    source, axis = node.input(0), _unpacked_axis(node)
    if source.shape[axis] != len(node.outputs):
        raise InputError(f"{node} has {len(node.outputs)} outputs, not one for each index on axis {axis} of {source}")
    return source, [along(axis, index) for index in range(len(node.outputs))]


def _unpack_freedoms(node: Node) -> list[Freedom]:
    axis = _unpacked_axis(node)
    return [fewer_axes(node, [axis], lambda order: with_options(node, axis=order.index(axis)))]


def _reverse(node: Node) -> _Parts:
    source = node.input(0)
    axes = {axis_within(node, axis, len(source.shape)) for axis in integers(node, 1)}
    return source, [at(*(slice(None, None, -1 if axis in axes else 1) for axis in range(len(source.shape))))]


def transpose_node(source: Tensor, order: Sequence[int], target: Tensor, index: int | None) -> Node:
    return Node("TRANSPOSE", (source, index_constant("permutation", order)), (target,), index=index)


def transpose_order(node: Node) -> Order:
    source = node.input(0)
    rank = len(source.shape)
    order = [axis_within(node, axis, rank) for axis in integers(node, 1, rank)]
    if len(set(order)) != rank:
        raise InputError(f"{node}: {order} is no permutation of the axes of {source}")
    return tuple(order)


def _transpose(node: Node) -> _Parts:
    order = transpose_order(node)
    return node.input(0), [lambda items: items.transpose(order)]


def _viewer(name: str, parts_of: Callable[[Node], _Parts], freedoms: Freedoms | None = None) -> Op:
    def infer(node: Node) -> list[Shape]:
        source, views = parts_of(node)
        stand_in = np.broadcast_to(np.uint8(0), source.shape)
        return [view(stand_in).shape for view in views]

    def describe(node: Node) -> list[Piece]:
        source, views = parts_of(node)
        return [Piece(source, output, take=view) for output, view in zip(node.outputs, views, strict=True)]

    return mover(name, infer, describe, freedoms=freedoms)


OPS = (
    _viewer("STRIDED_SLICE", _strided_slice, _strided_freedoms),
    _viewer("SPLIT", _split, partial(_listing_axes, 1, 0)),
    _viewer("SPLIT_V", _split_v, partial(_listing_axes, 0, 2)),
    _viewer("UNPACK", _unpack, _unpack_freedoms),
    _viewer("REVERSE_V2", _reverse, partial(_listing_axes, 0, 1)),
    _viewer("TRANSPOSE", _transpose),
)
