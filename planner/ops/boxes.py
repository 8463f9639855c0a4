"""Operators that take or replace a box of fixed size, whose corner may be known only at run time.

SLICE then ends the inference with AP_BAD_INDEX if the box lies outside. DYNAMIC_UPDATE_SLICE moves it inside.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ir.task import Access, Param, Sweep, Task, Work
from planner.machine.processor import Processor
from planner.ops.arguments import index_tensor, integers, require_same_type
from planner.ops.definition import Lowering, Op
from planner.ops.move_kernel import line_instructions, run_alignment
from planner.ops.movement import Piece, at, fold_pieces, lower_pieces
from planner.ops.padding import around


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


def _slice_pieces(node: Node) -> list[Piece] | None:
    known = node.input(1).is_constant or not node.input(1).count
    return [Piece(node.input(0), node.output, at(*_slice_box(node)))] if known else None


def _slice_task(node: Node, cpu: Processor) -> Task:
    reads = Access.whole(node.input(0)), Access.whole(node.input(1))
    return _task(node, cpu, "take_box", node.output, reads)


def _updated(node: Node) -> list[Shape]:
    source, update = node.input(0), node.input(1)
    pairs = zip(update.shape, source.shape, strict=False)
    if len(update.shape) != _corner(node, 2).count or any(part > whole for part, whole in pairs):
        raise InputError(f"{node}: the update, {update}, does not fit in {source}")
    require_same_type(node, source, node.output)
    require_same_type(node, update, node.output)
    return [source.shape]


def _update_pieces(node: Node) -> list[Piece] | None:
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


def _update_task(node: Node, cpu: Processor) -> Task:
    source, update, size_bytes = node.input(0), node.input(1), node.output.size_bytes
    in_place = Sweep(1, size_bytes, size_bytes, -size_bytes)
    reads = Access.by_rows(source, 1, in_place), Access.whole(node.input(2)), Access.whole(update)
    return _task(node, cpu, "put_box", update, reads)


def _task(node: Node, cpu: Processor, kernel: str, box: Tensor, reads: tuple[Access, ...]) -> Task:
    """The reads start with the whole tensor and the corner."""
    whole, corner = reads[0].tensor, reads[1].tensor
    rank = len(whole.shape)
    line_axis = max((axis for axis in range(rank) if box.shape[axis] != whole.shape[axis]), default=0)
    item_bytes = math.prod(whole.shape[line_axis + 1 :]) * whole.dtype.item_bytes
    params: dict[str, Param] = {"sizes": whole.shape, "box_sizes": box.shape, "rank": rank, "line_axis": line_axis}
    params |= {"item_bytes": item_bytes, "size_bytes": whole.size_bytes, "index_bytes": corner.dtype.item_bytes}
    lines, alignment = math.prod(box.shape[:line_axis]), run_alignment(item_bytes)
    per_line = 25 + 12 * line_axis + line_instructions(cpu, 1, box.size_bytes // lines, alignment)
    copies_whole = box is not node.output and (whole.is_constant or whole.is_variable)  # else it is done in place
    cost = 70 + 24 * rank + lines * per_line + copies_whole * 0.35 * whole.size_bytes
    reads = tuple(read if read is reads[1] else replace(read, alignment=alignment) for read in reads)
    return Task(node, kernel, params, reads, (replace(Access.whole(node.output), alignment=alignment),), lambda _: cost)


def _box_op(
    name: str,
    infer: Callable[[Node], list[Shape]],
    known_pieces: Callable[[Node], list[Piece] | None],
    task: Callable[[Node, Processor], Task],
) -> Op:
    def lower(node: Node, lowering: Lowering) -> Sequence[Work]:
        pieces = known_pieces(node)
        return lower_pieces(node, pieces, lowering) if pieces else [task(node, lowering.cpu)]

    return Op(name, infer, lower, fold=lambda node: fold_pieces(node, known_pieces(node) or ()), types="any")


OPS = (
    _box_op("SLICE", _sliced, _slice_pieces, _slice_task),
    _box_op("DYNAMIC_UPDATE_SLICE", _updated, _update_pieces, _update_task),
)
