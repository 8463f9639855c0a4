"""Operators that take or replace a box of fixed size, whose corner may be known only at run time.

SLICE then ends the inference with AP_BAD_INDEX if the box lies outside. DYNAMIC_UPDATE_SLICE moves it inside.
"""

from collections.abc import Callable, Sequence

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ops.arguments import index_constant, index_tensor, integers, require_same_type
from planner.ops.definition import Op
from planner.ops.freedoms import Freedom, Freedoms, Order, permuted, same_axes, with_integers
from planner.ops.movement.padding import around
from planner.ops.movement.pieces import Piece, at, fold_pieces


def slice_node(source: Tensor, corner: Sequence[int], target: Tensor) -> Node:
    return Node("SLICE", (source, index_constant("begin", corner), index_constant("size", target.shape)), (target,))


def update_node(source: Tensor, update: Tensor, corner: Tensor, target: Tensor, index: int | None) -> Node:
    return Node("DYNAMIC_UPDATE_SLICE", (source, update, corner), (target,), index=index)


def _corner(node: Node, slot: int) -> Tensor:
    corner, rank = index_tensor(node, slot), len(node.input(0).shape)
    if corner.count != rank:
        raise InputError(f"{node} needs {rank} start indices, not {corner}")
    return corner


def _slice_box(node: Node) -> list[slice]:
    """At the origin if its place is not known."""
    source = node.input(0)
    sizes = integers(node, 2, len(source.shape))
    begins = integers(node, 1) if _corner(node, 1).is_constant or -1 in sizes else (0,) * len(sizes)
    box = []
    for begin, size, length in zip(begins, sizes, source.shape, strict=True):
        end = length if size == -1 else begin + size
        if not 0 <= begin <= end <= length:
            raise InputError(f"{node}: a slice of size {list(sizes)} at {list(begins)} lies outside {source}")
        box.append(slice(begin, end))
    return box


def _sliced(node: Node) -> list[Shape]:
    require_same_type(node, node.input(0), node.output)
    return [tuple(side.stop - side.start for side in _slice_box(node))]


def slice_pieces(node: Node) -> list[Piece] | None:
    known = node.input(1).is_constant or not node.input(1).count
    return [Piece(node.input(0), node.output, at(*_slice_box(node)))] if known else None


def _updated(node: Node) -> list[Shape]:
    source, update = node.input(0), node.input(1)
    pairs = zip(update.shape, source.shape, strict=False)
    if len(update.shape) != _corner(node, 2).count or any(part > whole for part, whole in pairs):
        raise InputError(f"{node}: the update, {update}, does not fit in {source}")
    require_same_type(node, source, node.output)
    require_same_type(node, update, node.output)
    return [source.shape]


def update_pieces(node: Node) -> list[Piece] | None:
    source, update, output = node.input(0), node.input(1), node.output
    if update.count in (0, source.count):
        return [Piece(update if update.count else source, output)]
    if not node.input(2).is_constant:
        return None
    inside = []
    for asked, part, whole in zip(integers(node, 2), update.shape, source.shape, strict=True):
        start = min(max(asked, 0), whole - part)
        inside.append(slice(start, start + part))
    kept = [Piece(source, output, box, box) for box in around(inside, source.shape)]
    return [Piece(update, output, put=at(*inside)), *kept]


def _slice_freedoms(node: Node) -> list[Freedom]:
    def steer(order: Order) -> Node:
        return with_integers(node, {slot: permuted(integers(node, slot), order) for slot in (1, 2)})

    return [same_axes(node, [0], steer)] if node.input(1).is_constant else []


def _update_freedoms(node: Node) -> list[Freedom]:
    def steer(order: Order) -> Node:
        return with_integers(node, {2: permuted(integers(node, 2), order)})

    return [same_axes(node, [0, 1], steer)] if node.input(2).is_constant else []


def _box_op(
    name: str,
    infer: Callable[[Node], list[Shape]],
    known_pieces: Callable[[Node], list[Piece] | None],
    freedoms: Freedoms,
) -> Op:
    return Op(name, infer, lambda node: fold_pieces(node, known_pieces(node) or ()), types="any", freedoms=freedoms)


OPS = (
    _box_op("SLICE", _sliced, slice_pieces, _slice_freedoms),
    _box_op("DYNAMIC_UPDATE_SLICE", _updated, update_pieces, _update_freedoms),
)
