"""Lowers strided copies into one tensor to a task of `ap_move`, in rows that match those of its inputs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.graph import Array, Node, Tensor
from planner.ir.task import Access, Param, Sweep, Task
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.movement.runs import BLOCK_BYTES, line_counts, run_alignment
from planner.kernels.movement.strides import Loop, Nest, RowNest, lead
from planner.kernels.rows import rising_access

MAX_IDLE_PARTS = 16
"""Every unit looks at every part. It may pass over this many for each one that it copies."""


class StridedPart(NamedTuple):
    source: Tensor
    nest: Nest
    lookup: Array | None
    """For 8-bit items: what to write for each value of the byte read."""


def move_task(node: Node, target: Tensor, parts: Sequence[StridedPart], lowering: Lowering) -> Task:
    """The largest source is copied first, so that the output's row may overlap its row."""
    parts = sorted(parts, key=lambda part: 0 if part.source.is_constant else -part.source.count)
    given_rows = {p.source: p.source.count // (1 if p.source.is_constant else lowering.rows(p.source)) for p in parts}
    row, nests = _target_rows(target, parts, given_rows)
    units = target.count // row
    by_source: dict[Tensor, list[tuple[StridedPart, RowNest]]] = defaultdict(list)
    for part, nest in zip(parts, nests, strict=True):
        by_source[part.source].append((part, nest))
    reads, write = [], Access.by_rows(target, units)
    records: list[_PackedPart] = []
    for operand, (source, uses) in enumerate(by_source.items()):
        fills = source.is_constant and source.count == 1 and all(part.lookup is None for part, _ in uses)
        if fills:
            read = Access.whole(_block_of(source), units)
        else:
            read = _read(source, given_rows[source], [nest for _, nest in uses], units)
        own = [_PackedPart.of(operand, read, write, part, nest, fills) for part, nest in uses]
        sweep = own[0].sweep() if operand == 0 and len(own) == 1 and not source.is_constant else None
        reads.append(replace(read, alignment=max(record.alignment for record in own), sweep=sweep))
        records += own
    write = replace(write, alignment=max(record.alignment for record in records))
    words = np.array([word for record in records for word in record.words()], np.int32)
    work = sum((record.work(units) for record in records), Counts())
    cost = unit_cost("move") + Cost(per_unit=work * (1 / units))
    params: dict[str, Param] = {"pieces": words, "piece_count": len(records), "target": len(reads)}
    return Task(node, "move", params, tuple(reads), (write,), cost)


def _target_rows(
    target: Tensor, parts: Sequence[StridedPart], source_rows: dict[Tensor, int]
) -> tuple[int, list[RowNest]]:
    """The best size of row that the parts allow: what one input row fills, but no more than a row of an image."""
    matching = max(_matching_row(part, source_rows[part.source]) for part in parts)
    image = math.prod(target.shape[2:]) if len(target.shape) == 4 and target.shape[1] > 1 else 0
    for row in (*([image, matching] if image <= matching else [matching, image]), target.count):
        if row and target.count % row == 0:
            nests = [fitted for part in parts if (fitted := part.nest.in_rows(row))]
            visits = sum(math.prod(loop.times for loop in nest.across.loops) for nest in nests)
            if len(nests) == len(parts) and len(parts) * (target.count // row) <= MAX_IDLE_PARTS * visits:
                return row, nests
    raise AssertionError("every part fits the whole tensor")


def _multiples(source: Tensor, given_row: int) -> list[int]:
    """The sizes of row in which a source can be read, smallest first."""
    larger = (math.prod(source.shape[axis:]) for axis in reversed(range(len(source.shape))))
    return [row for row in (given_row, *larger) if row % given_row == 0]


def _matching_row(part: StridedPart, given_row: int) -> int:
    """Rows that are shuffled among themselves may still match in larger ones. It is 0 if none do."""
    return next(filter(None, map(part.nest.matching_row, _multiples(part.source, given_row))), 0)


def _read(source: Tensor, given_row: int, nests: Sequence[RowNest], units: int) -> Access:
    """In the smallest rows, from those that the source comes in, such that a part reads one row for each unit."""
    readers, lowest, highest = (np.concatenate(column) for column in zip(*(n.reads() for n in nests), strict=True))
    row = next(row for row in _multiples(source, given_row) if np.array_equal(lowest // row, highest // row))
    first, end = np.full(units, source.count // row), np.zeros(units, np.int64)
    np.minimum.at(first, readers, lowest // row)
    np.maximum.at(end, readers, lowest // row + 1)
    return rising_access(source, row, first, end)


def _block_of(scalar: Tensor) -> Tensor:
    values = np.resize(np.asarray(scalar.data), BLOCK_BYTES // scalar.dtype.item_bytes)
    return Tensor(scalar.name, scalar.dtype, values.shape, data=values)


class _Method(IntEnum):
    FILL = 0
    LOOK_UP = 1
    COPY = BLOCK_BYTES


@dataclass(frozen=True)
class _PackedPart:
    """A part as the kernel reads it: `ap_piece` and what follows it."""

    operand: int
    source_row_bytes: int
    target_row_bytes: int
    item_bytes: int
    method: _Method
    nest: RowNest
    run: int
    loops: tuple[Loop, ...]
    """Within a row. There is at least one, and the longest comes first since it is run innermost."""
    table: tuple[int, ...]

    @staticmethod
    def of(operand: int, read: Access, write: Access, part: StridedPart, nest: RowNest, fills: bool) -> _PackedPart:
        loops = nest.within.loops
        run = loops[-1].times if fills and loops and loops[-1].target == 1 else nest.within.run
        loops = tuple(sorted(loops[:-1] if run > 1 else loops, reverse=True)) or (Loop(1, 0, 0),)
        method = _Method.FILL if fills else _Method.COPY if part.lookup is None else _Method.LOOK_UP
        table = () if part.lookup is None else tuple(part.lookup.view("<i4").tolist())
        item_bytes = part.source.dtype.item_bytes
        return _PackedPart(operand, read.row_bytes, write.row_bytes, item_bytes, method, nest, run, loops, table)

    def words(self) -> list[int]:
        item, across = self.item_bytes, self.nest.across
        tail = [word for loop in across.loops for word in (loop.times, loop.source * item, loop.target)]
        tail += [word for loop in self.loops for word in (loop.times, loop.source * item, loop.target * item)]
        tail += self.table
        source = [self.operand, self.source_row_bytes, across.source * item]
        target = [across.target, self.nest.within.target * item]
        counts = [len(across.loops), len(self.loops), self.lines, len(tail)]
        return [*source, *target, self.run * item, self.method, *counts, *tail]

    @property
    def lines(self) -> int:
        return math.prod(loop.times for loop in self.loops[1:])

    @property
    def alignment(self) -> int:
        items = [self.run, self.nest.across.source, self.nest.within.target]
        items += [loop.source for loop in self.nest.across.loops]
        items += [stride for loop in self.loops for stride in (loop.source, loop.target)]
        sizes_bytes = math.gcd(*items) * self.item_bytes, self.source_row_bytes, self.target_row_bytes
        return 1 if self.table else run_alignment(*sizes_bytes)

    def sweep(self) -> Sweep | None:
        """It holds if no other part writes before this one, or reads its operand."""
        if any(loop.source < 0 for loop in self.loops):
            return None
        item = self.item_bytes
        start = int((self.nest.reads()[1] % (self.source_row_bytes // item)).min())
        within_run = 0 if self.table else min(self.run, BLOCK_BYTES // item)
        distance = self.nest.within.target - start + lead(self.loops, self.run, within_run)
        return Sweep(self.target_row_bytes // item, item, item, (max(distance, 0) - 1) * item)

    def work(self, units: int) -> Counts:
        """For all units of the task."""
        runs, run_bytes = self.loops[0].times, self.run * self.item_bytes
        if self.table:
            per_line = counts("move", lookup_runs=runs, lookup_bytes=runs * run_bytes)
        else:
            per_line = line_counts(runs, run_bytes, self.alignment)
        later_lines = self.lines - 1
        stepping = counts("move", rows=1, later_lines=later_lines, line_loops=later_lines * (len(self.loops) - 1))
        across = self.nest.across.loops
        finding = counts("move", parts=units, part_loops=units * len(across))
        return finding + (stepping + per_line * self.lines) * math.prod(loop.times for loop in across)
