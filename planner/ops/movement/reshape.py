"""Operators that give the same bytes another shape. Each is one `Copy`, and so usually a view."""

import math
from collections.abc import Callable

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor, show_shape
from planner.ops.arguments import axis_within, integers
from planner.ops.definition import Op
from planner.ops.movement.pieces import Piece, mover


def reshape_node(source: Tensor, target: Tensor, index: int | None) -> Node:
    """For a pass that needs the same bytes as another tensor."""
    return Node("RESHAPE", (source,), (target,), {"new_shape": target.shape}, index=index)


def _requested(node: Node) -> Shape:
    """A 1-D shape tensor wins over the options. With neither, the stored shape is all there is."""
    tensor = node.optional(1)
    if tensor is not None and len(tensor.shape) == 1:
        return integers(node, 1)
    if not node.options.get("new_shape"):
        requested = node.output.shape if tensor is None or not tensor.shape else integers(node, 1)
    else:
        requested = tuple(node.options["new_shape"])
    return () if requested == (0,) and node.input(0).count == 1 else requested  # the old spelling of a scalar


def _reshaped(node: Node) -> Shape:
    source, requested = node.input(0), _requested(node)
    problem = f"{node} cannot reshape {source} to {show_shape(requested)}"
    known = math.prod(size for size in requested if size != -1)
    if requested.count(-1) > 1:
        raise InputError(f"{problem}: only one -1 is allowed")
    if min(requested, default=0) < -1:
        raise InputError(f"{problem}: the only negative size allowed is -1")
    if -1 not in requested:
        if known != source.count:
            raise InputError(f"{problem}: it has {source.count} elements, and the target has {known}")
        return requested
    if known == 0:
        raise InputError(f"{problem}: a -1 is ambiguous beside a 0")
    if source.count % known:
        raise InputError(f"{problem}: its {source.count} elements are no multiple of {known}")
    return tuple(source.count // known if size == -1 else size for size in requested)


def _squeezed(node: Node) -> Shape:
    source = node.input(0)
    named = [axis_within(node, axis, len(source.shape)) for axis in node.options.get("squeeze_dims") or ()]
    for axis in named:
        if source.shape[axis] != 1:
            raise InputError(f"{node} cannot remove axis {axis} of {source}, whose size is not 1")
    return tuple(size for axis, size in enumerate(source.shape) if (axis not in named if named else size != 1))


def _expanded(node: Node) -> Shape:
    shape = node.input(0).shape
    axis = axis_within(node, integers(node, 1, 1)[0], len(shape) + 1)
    return (*shape[:axis], 1, *shape[axis:])


def _same_bytes(name: str, shape_of: Callable[[Node], Shape]) -> Op:
    def describe(node: Node) -> list[Piece]:
        return [Piece(node.input(0), node.output, take=lambda items: items.reshape(node.output.shape))]

    return mover(name, lambda node: [shape_of(node)], describe)


OPS = (
    _same_bytes("RESHAPE", _reshaped),
    _same_bytes("SQUEEZE", _squeezed),
    _same_bytes("EXPAND_DIMS", _expanded),
    _same_bytes("DENSIFY", lambda node: node.input(0).shape),  # sparse constants are expanded as they are read
)
