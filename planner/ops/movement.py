"""Operators that only move items. Each is described once, as pieces: a numpy view of an input, assigned to a view of
an output. Folding makes those assignments. Lowering reads the views' strides: an output made of contiguous runs
becomes `Copy`s, and any other one task of the kernel `ap_move`, in rows that match those of its inputs.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ir.task import Access, Copy, Indices, Param, Task, Work
from planner.ops.arguments import require_same_type
from planner.ops.definition import Lowering, Op
from planner.ops.strides import Loop, Nest, RowNest, View
from planner.ops.window import Window

BLOCK_BYTES = 16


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
        if all(nest.is_one_run and piece.lookup is None for piece, nest in parts):
            work += [_copy(node, piece, nest) for piece, nest in parts]
        else:
            work.append(_task(node, target, parts, lowering))
    return work


def _copy(node: Node, piece: Piece, nest: Nest) -> Copy:
    item = piece.target.dtype.item_bytes
    return Copy(node, piece.source, piece.target, nest.run * item, nest.source * item, nest.target * item)


def _task(node: Node, target: Tensor, parts: Sequence[tuple[Piece, Nest]], lowering: Lowering) -> Task:
    given_rows = {
        p.source: p.source.count // (1 if p.source.is_constant else lowering.rows(p.source)) for p, _ in parts
    }
    row, nests = _target_rows(target, parts, given_rows)
    units = target.count // row
    by_source: dict[Tensor, list[tuple[Piece, RowNest]]] = defaultdict(list)
    for (piece, _), nest in zip(parts, nests, strict=True):
        by_source[piece.source].append((piece, nest))
    reads, records = [], []
    for operand, (source, uses) in enumerate(by_source.items()):
        fills = source.is_constant and source.count == 1 and all(piece.lookup is None for piece, _ in uses)
        if fills:
            reads.append(Access.whole(_block_of(source), units))
        else:
            reads.append(_read(source, given_rows[source], [nest for _, nest in uses], units))
        records += [_Record.of(operand, reads[-1], piece, nest, fills) for piece, nest in uses]
    words = np.array([word for record in records for word in record.words()], np.int32)
    per_unit = 24 + sum(record.instructions(units) for record in records) / units
    params: dict[str, Param] = {"pieces": words, "piece_count": len(records), "target": len(reads)}
    return Task(node, "move", params, tuple(reads), (Access.by_rows(target, units),), lambda n: 20 + n * per_unit)


def _target_rows(
    target: Tensor, parts: Sequence[tuple[Piece, Nest]], source_rows: dict[Tensor, int]
) -> tuple[int, list[RowNest]]:
    """The best size of row that the pieces allow: what one input row fills, but no more than a row of an image."""
    matching = max(nest.matching_row(source_rows[piece.source]) or 0 for piece, nest in parts)
    image = math.prod(target.shape[2:]) if len(target.shape) == 4 and target.shape[1] > 1 else 0
    for row in (*([image, matching] if image <= matching else [matching, image]), target.count):
        if row and target.count % row == 0:
            nests = [fitted for _, nest in parts if (fitted := nest.in_rows(row))]
            if len(nests) == len(parts):
                return row, nests
    raise AssertionError("every piece fits the whole tensor")


def _read(source: Tensor, given_row: int, nests: Sequence[RowNest], units: int) -> Access:
    """In the smallest rows, from those that the source comes in, such that a piece reads one row for each unit."""
    readers, lowest, highest = (np.concatenate(column) for column in zip(*(n.reads() for n in nests), strict=True))
    larger = (math.prod(source.shape[axis:]) for axis in reversed(range(len(source.shape))))
    sizes = (row for row in (given_row, *larger) if row % given_row == 0)
    row = next(row for row in sizes if np.array_equal(lowest // row, highest // row))
    first, end = np.full(units, source.count // row), np.zeros(units, np.int64)
    np.minimum.at(first, readers, lowest // row)
    np.maximum.at(end, readers, lowest // row + 1)
    return rising_access(source, row, first, end)


def rising_access(source: Tensor, row_items: int, first: Indices, end: Indices) -> Access:
    """A read of at least those rows whose bounds never fall: a row that a later unit wants stays in the range."""
    first, end = np.minimum.accumulate(first[::-1])[::-1], np.maximum.accumulate(end)
    return Access(source, row_items * source.dtype.item_bytes, np.minimum(first, end), end)


def _block_of(scalar: Tensor) -> Tensor:
    values = np.resize(np.asarray(scalar.data), BLOCK_BYTES // scalar.dtype.item_bytes)
    return Tensor(scalar.name, scalar.dtype, values.shape, data=values)


def run_instructions(run_bytes: int) -> float:
    """What `ap_copy_runs` spends on each run."""
    if run_bytes > BLOCK_BYTES:
        return 18 + 13 * ((run_bytes - 1) // BLOCK_BYTES)
    return 14 if run_bytes > 8 else 6 if run_bytes in (1, 2, 4) else 9


class _Method(IntEnum):
    COPY = 0
    FILL = 1
    LOOK_UP = 2


@dataclass(frozen=True)
class _Record:
    """A piece as the kernel reads it: `ap_piece` and what follows it."""

    operand: int
    row_bytes: int
    item_bytes: int
    method: _Method
    nest: RowNest
    run: int
    loops: tuple[Loop, ...]
    """Within a row. There is at least one, and the longest comes first since it is run innermost."""
    table: tuple[int, ...]

    @staticmethod
    def of(operand: int, read: Access, piece: Piece, nest: RowNest, fills: bool) -> _Record:
        loops = nest.within.loops
        run = loops[-1].times if fills and loops and loops[-1].target == 1 else nest.within.run
        loops = tuple(sorted(loops[:-1] if run > 1 else loops, reverse=True)) or (Loop(1, 0, 0),)
        method = _Method.FILL if fills else _Method.COPY if piece.lookup is None else _Method.LOOK_UP
        table = () if piece.lookup is None else tuple(piece.lookup.view("<i4").tolist())
        return _Record(operand, read.row_bytes, piece.target.dtype.item_bytes, method, nest, run, loops, table)

    def words(self) -> list[int]:
        item, across = self.item_bytes, self.nest.across
        tail = [word for loop in across.loops for word in (loop.times, loop.source * item, loop.target)]
        tail += [word for loop in self.loops for word in (loop.times, loop.source * item, loop.target * item)]
        tail += self.table
        source = [self.operand, self.row_bytes, across.source * item]
        target = [across.target, self.nest.within.target * item]
        return [*source, *target, self.run * item, self.method, len(across.loops), len(self.loops), len(tail), *tail]

    def instructions(self, units: int) -> float:
        """For all units of the task."""
        run_bytes = self.run * self.item_bytes
        per_run = 8 + 6 * run_bytes if self.table else run_instructions(run_bytes)
        per_line = 40 + 12 * (len(self.loops) - 1) + self.loops[0].times * per_run
        per_row = 30 + math.prod(loop.times for loop in self.loops[1:]) * per_line
        across = self.nest.across.loops
        return units * (14 + 10 * len(across)) + math.prod(loop.times for loop in across) * per_row
