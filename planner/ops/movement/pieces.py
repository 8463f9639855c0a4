"""Operators that only move items. Each is described once, as pieces: a numpy view of an input, assigned to a view of
an output. Folding makes those assignments, and lowering reads the views' strides.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from planner.ir.graph import Array, Node, Shape, Tensor
from planner.ops.arguments import require_same_type
from planner.ops.bands import Banding
from planner.ops.definition import Op
from planner.ops.freedoms import Freedoms
from planner.ops.window import Window

View = Callable[[Array], Array]
"""Picks items of an array without copying them: by slicing, transposing or splitting axes."""


def everything(items: Array) -> Array:
    return items


def as_scalar(items: Array) -> Array:
    return items.reshape(())


def at(*index: int | slice | None) -> View:
    """The view that indexes the leading axes."""
    return lambda items: items[(*index, ...)]


def along(axis: int, index: int | slice) -> View:
    return at(*[slice(None)] * axis, index)


@dataclass(frozen=True)
class Piece:
    """`put(target)[...] = take(source)`, with broadcasting."""

    source: Tensor
    target: Tensor
    take: View = everything
    put: View = everything
    lookup: Array | None = None
    """For 8-bit items: what to write for each value of the byte read."""


def zero_of(tensor: Tensor) -> Tensor:
    """The scalar that stands for a real 0 in this tensor. Only 8-bit types have zero points."""
    value = tensor.zero_point if tensor.dtype.item_bytes == 1 else 0
    return Tensor("zero", tensor.dtype, (), data=np.array(value, tensor.dtype.numpy))


@dataclass(frozen=True, kw_only=True)
class Mover(Op):
    pieces: Callable[[Node], Iterable[Piece]]


def mover(
    name: str,
    infer: Callable[[Node], Sequence[Shape]],
    describe: Callable[[Node], Iterable[Piece]],
    window: Callable[[Node, int], Window | None] | None = None,
    banding: Callable[[Node, int], Banding | None] | None = None,
    freedoms: Freedoms | None = None,
) -> Op:
    """The operator whose outputs are made of the pieces that `describe` gives, which cover each item once."""
    return Mover(
        name,
        infer,
        fold=lambda node: fold_pieces(node, describe(node)),
        window=window,
        types="any",
        banding=banding,
        freedoms=freedoms,
        pieces=describe,
    )


def checked_pieces(node: Node, pieces: Iterable[Piece]) -> list[Piece]:
    found = [piece for piece in pieces if piece.source.count and piece.target.count]
    for piece in found:
        require_same_type(node, piece.source, piece.target)
    return found


def fold_pieces(node: Node, described: Iterable[Piece]) -> list[Array] | None:
    pieces = checked_pieces(node, described)
    if not pieces or not all(piece.source.is_constant for piece in pieces):
        return None
    results = {tensor: np.empty(tensor.shape, tensor.dtype.numpy) for tensor in node.outputs}
    for piece in pieces:
        values = piece.take(np.asarray(piece.source.data).reshape(piece.source.shape))
        piece.put(results[piece.target])[...] = values if piece.lookup is None else piece.lookup[values.view(np.uint8)]
    return list(results.values())
