"""Operators that only move items. Each is described once, as pieces: a numpy view of an input, assigned to a view of
an output. Folding makes those assignments. Lowering reads the views' strides: an output made of contiguous runs
becomes `Copy`s, and any other one task of the kernel `ap_move`, in rows that match those of its inputs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ir.task import Copy, Work
from planner.ops.arguments import require_same_type
from planner.ops.definition import Lowering, Op
from planner.ops.move_kernel import Part, move_task
from planner.ops.strides import Loop, Nest, View
from planner.ops.window import Window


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


def mover(
    name: str,
    infer: Callable[[Node], Sequence[Shape]],
    describe: Callable[[Node], Iterable[Piece]],
    window: Callable[[Node, int], Window | None] | None = None,
) -> Op:
    """The operator whose outputs are made of the pieces that `describe` gives, which cover each item once."""
    return Op(
        name,
        infer,
        lower=lambda node, lowering: lower_pieces(node, describe(node), lowering),
        fold=lambda node: fold_pieces(node, describe(node)),
        window=window,
        types="any",
    )


def _checked(node: Node, pieces: Iterable[Piece]) -> list[Piece]:
    found = [piece for piece in pieces if piece.source.count and piece.target.count]
    for piece in found:
        require_same_type(node, piece.source, piece.target)
    return found


def fold_pieces(node: Node, described: Iterable[Piece]) -> list[Array] | None:
    pieces = _checked(node, described)
    if not pieces or not all(piece.source.is_constant for piece in pieces):
        return None
    results = {tensor: np.empty(tensor.shape, tensor.dtype.numpy) for tensor in node.outputs}
    for piece in pieces:
        values = piece.take(np.asarray(piece.source.data).reshape(piece.source.shape))
        piece.put(results[piece.target])[...] = values if piece.lookup is None else piece.lookup[values.view(np.uint8)]
    return list(results.values())


def lower_pieces(node: Node, pieces: Iterable[Piece], lowering: Lowering) -> list[Work]:
    nests: dict[Tensor, list[tuple[Piece, Nest]]] = defaultdict(list)
    for piece in _checked(node, pieces):
        if piece.target.dtype in (DType.INT4, DType.RESOURCE):
            raise UnsupportedError(f"{node} on {piece.target.dtype}")
        if nest := Nest.between(piece.source.shape, piece.take, piece.target.shape, piece.put):
            nests[piece.target].append((piece, nest))
    work: list[Work] = []
    for target, parts in nests.items():
        if all(nest.is_one_run for _, nest in parts):
            work += [item for piece, nest in parts for item in _one_run(node, piece, nest, lowering)]
        else:
            sources = [Part(piece.source, nest, piece.lookup) for piece, nest in parts]
            work.append(move_task(node, target, sources, lowering))
    return work


def _one_run(node: Node, piece: Piece, nest: Nest, lowering: Lowering) -> Iterator[Work]:
    """Items that change on the way do so first, in their own rows, and the copy is then a view like any other."""
    source, item = piece.source, piece.target.dtype.item_bytes
    if piece.lookup is not None:
        source = Tensor(source.name, source.dtype, source.shape, piece.target.quantization)
        whole = Nest(0, 0, (Loop(source.count, 1, 1),))
        yield move_task(node, source, [Part(piece.source, whole, piece.lookup)], lowering)
    yield Copy(node, source, piece.target, nest.run * item, nest.source * item, nest.target * item)
