"""Operators that repeat a tensor or a value."""

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor, show_shape
from planner.ops.arguments import integers
from planner.ops.freedoms import Freedom, permuted, same_axes, with_integers
from planner.ops.movement.pieces import Piece, as_scalar, mover, zero_of


def _sizes(node: Node, slot: int, count: int | None = None) -> Shape:
    sizes = integers(node, slot, count)
    if min(sizes, default=0) < 0:
        raise InputError(f"{node}: the sizes {show_shape(sizes)} must not be negative")
    return sizes


def _tiling(node: Node) -> list[tuple[int, int]]:
    """(copies, size of each) for each axis."""
    shape = node.input(0).shape
    return list(zip(_sizes(node, 1, len(shape)), shape, strict=True))


def repeated(node: Node, once: Shape, spread: Shape) -> list[Piece]:
    """The input in the shape `once`, broadcast to the output in the shape `spread`."""
    return [Piece(node.input(0), node.output, lambda items: items.reshape(once), lambda items: items.reshape(spread))]


def _tile(node: Node) -> list[Piece]:
    once = tuple(length for _, size in _tiling(node) for length in (1, size))
    return repeated(node, once, tuple(length for pair in _tiling(node) for length in pair))


def _broadcast(node: Node) -> list[Shape]:
    source, shape = node.input(0), _sizes(node, 1)
    pairs = zip(reversed(source.shape), reversed(shape), strict=False)
    if len(source.shape) > len(shape) or any(size not in (1, wanted) for size, wanted in pairs):
        raise InputError(f"{node} cannot broadcast {source} to {show_shape(shape)}")
    return [shape]


def _fill(node: Node) -> list[Piece]:
    if node.input(1).count != 1:
        raise InputError(f"{node} needs one value to fill with, not {node.input(1)}")
    return [Piece(node.input(1), node.output, as_scalar)]


def _zeros(node: Node) -> list[Piece]:
    """Zero bytes whatever the zero point, as in TensorFlow Lite."""
    return [Piece(zero_of(Tensor("", node.output.dtype, ())), node.output)]


def _freedoms(node: Node) -> list[Freedom]:
    """Input 1 has a number for each axis."""
    return [same_axes(node, [0], lambda order: with_integers(node, {1: permuted(integers(node, 1), order)}))]


OPS = (
    mover("TILE", lambda node: [tuple(copies * size for copies, size in _tiling(node))], _tile, freedoms=_freedoms),
    mover("BROADCAST_TO", _broadcast, lambda node: [Piece(node.input(0), node.output)], freedoms=_freedoms),
    mover("FILL", lambda node: [_sizes(node, 0)], _fill),
    mover("ZEROS_LIKE", lambda node: [node.input(0).shape], _zeros),
)
