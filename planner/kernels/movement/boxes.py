"""SLICE and DYNAMIC_UPDATE_SLICE: pieces if the corner is known, and else a kernel that reads it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from planner.ir.cost import Cost, counts
from planner.ir.graph import Node, Tensor
from planner.ir.task import Access, Param, Sweep, Task, Work
from planner.kernels.lowering import Lowering
from planner.kernels.movement.pieces import lower_pieces
from planner.kernels.movement.runs import line_counts, run_alignment
from planner.ops.movement.boxes import slice_pieces, update_pieces
from planner.ops.movement.pieces import Piece


def _slice_task(node: Node) -> Task:
    reads = Access.whole(node.input(0)), Access.whole(node.input(1))
    return _task(node, "take_box", node.output, reads)


def _update_task(node: Node) -> Task:
    source, update, size_bytes = node.input(0), node.input(1), node.output.size_bytes
    in_place = Sweep(1, size_bytes, size_bytes, -size_bytes)
    reads = Access.by_rows(source, 1, in_place), Access.whole(node.input(2)), Access.whole(update)
    return _task(node, "put_box", update, reads)


def _task(node: Node, kernel: str, box: Tensor, reads: tuple[Access, ...]) -> Task:
    """The reads start with the whole tensor and the corner."""
    whole, corner = reads[0].tensor, reads[1].tensor
    rank = len(whole.shape)
    line_axis = max((axis for axis in range(rank) if box.shape[axis] != whole.shape[axis]), default=0)
    item_bytes = math.prod(whole.shape[line_axis + 1 :]) * whole.dtype.item_bytes
    params: dict[str, Param] = {"sizes": whole.shape, "box_sizes": box.shape, "rank": rank, "line_axis": line_axis}
    params |= {"item_bytes": item_bytes, "size_bytes": whole.size_bytes, "index_bytes": corner.dtype.item_bytes}
    lines, alignment = math.prod(box.shape[:line_axis]), run_alignment(item_bytes)
    per_line = counts("box", lines=1, line_axes=line_axis) + line_counts(1, box.size_bytes // lines, alignment)
    copies_whole = box is not node.output and (whole.is_constant or whole.is_variable)  # else it is done in place
    work = counts("box", calls=1, axes=rank, whole_bytes=copies_whole * whole.size_bytes) + per_line * lines
    reads = tuple(read if read is reads[1] else replace(read, alignment=alignment) for read in reads)
    return Task(node, kernel, params, reads, (replace(Access.whole(node.output), alignment=alignment),), Cost(work))


def _lower(
    known_pieces: Callable[[Node], list[Piece] | None], task: Callable[[Node], Task], node: Node, lowering: Lowering
) -> Sequence[Work]:
    pieces = known_pieces(node)
    return lower_pieces(node, pieces, lowering) if pieces else [task(node)]


LOWERINGS = {
    "SLICE": partial(_lower, slice_pieces, _slice_task),
    "DYNAMIC_UPDATE_SLICE": partial(_lower, update_pieces, _update_task),
}
