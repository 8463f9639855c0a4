"""Lowers every operator that is described as pieces, by reading the strides of their views.

An output made of contiguous runs becomes `Copy`s, and any other one task of the kernel `ap_move`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from planner.ir.errors import UnsupportedError
from planner.ir.graph import DType, Node, Tensor
from planner.ir.task import Copy, Work
from planner.kernels.lowering import Lowering, for_each
from planner.kernels.movement.strided_copy import StridedPart, move_task
from planner.kernels.movement.strides import Loop, Nest
from planner.ops.movement.pieces import Mover, Piece, checked_pieces


def lower_pieces(node: Node, pieces: Iterable[Piece], lowering: Lowering) -> list[Work]:
    nests: dict[Tensor, list[tuple[Piece, Nest]]] = defaultdict(list)
    for piece in checked_pieces(node, pieces):
        if piece.target.dtype in (DType.INT4, DType.RESOURCE):
            raise UnsupportedError(f"{node} on {piece.target.dtype}")
        if nest := Nest.between(piece.source.shape, piece.take, piece.target.shape, piece.put):
            nests[piece.target].append((piece, nest))
    work: list[Work] = []
    for target, parts in nests.items():
        if all(nest.is_one_run for _, nest in parts):
            work += [item for piece, nest in parts for item in _one_run(node, piece, nest, lowering)]
        else:
            sources = [StridedPart(piece.source, nest, piece.lookup) for piece, nest in parts]
            work.append(move_task(node, target, sources, lowering))
    return work


def _one_run(node: Node, piece: Piece, nest: Nest, lowering: Lowering) -> Iterator[Work]:
    """Items that change on the way do so first, in their own rows, and the copy is then a view like any other."""
    source, item = piece.source, piece.target.dtype.item_bytes
    if piece.lookup is not None:
        source = Tensor(source.name, source.dtype, source.shape, piece.target.quantization)
        whole = Nest(0, 0, (Loop(source.count, 1, 1),))
        yield move_task(node, source, [StridedPart(piece.source, whole, piece.lookup)], lowering)
    yield Copy(node, source, piece.target, nest.run * item, nest.source * item, nest.target * item)


LOWERINGS = for_each(Mover, lambda op, node, lowering: lower_pieces(node, op.pieces(node), lowering))
