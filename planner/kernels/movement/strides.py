"""The loop nest that copies one strided view to another, and how it divides into rows. All figures are in items."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from planner.ir.graph import Shape
from planner.ir.task import Indices
from planner.ops.movement.pieces import View


class Loop(NamedTuple):
    times: int
    source: int
    target: int


@dataclass(frozen=True)
class Nest:
    """Where the first item is on each side, and the loops around it by falling target stride."""

    source: int
    target: int
    loops: tuple[Loop, ...]

    @staticmethod
    def between(source: Shape, take: View, target: Shape, put: View) -> Nest | None:
        """None if the views are empty. The source view is broadcast to the target's, whose strides are positive."""
        # numpy does the index arithmetic, on arrays whose pages are never touched.
        source_items, target_items = np.empty(source, np.uint8), np.empty(target, np.uint8)
        written = put(target_items)
        if not written.size:
            return None
        read = np.broadcast_to(take(source_items), written.shape)
        loops = _merged(map(Loop, written.shape, read.strides, written.strides))
        return Nest(read.ctypes.data - source_items.ctypes.data, written.ctypes.data - target_items.ctypes.data, loops)

    @property
    def run(self) -> int:
        """How many items are contiguous on both sides."""
        return self.loops[-1].times if self.loops and self.loops[-1][1:] == (1, 1) else 1

    @property
    def is_one_run(self) -> bool:
        return len(self.loops) == (self.run > 1)

    def cut(self, side: Literal["source", "target"], row: int) -> Nest:
        """The same copy, with any loop that walks evenly through several rows of one side split in two."""
        loops = []
        for loop in self.loops:
            stride = abs(getattr(loop, side))
            inner = row // stride if 0 < stride < row and row % stride == 0 else loop.times
            if loop.times > inner and loop.times % inner == 0:
                loops.append(Loop(loop.times // inner, loop.source * inner, loop.target * inner))
                loop = loop._replace(times=inner)
            loops.append(loop)
        return replace(self, loops=tuple(loops))

    def matching_row(self, source_row: int) -> int | None:
        """The target row that one source row fills; None if rows do not correspond, as when they are transposed."""
        loops = self.cut("source", source_row).loops
        crossing = [i for i, loop in enumerate(loops) if abs(loop.source) >= source_row]
        if not crossing or self.transposes(source_row):
            return None
        last = crossing[-1]
        repeats_rows = last + 2 < len(loops) and loops[last + 1].source == 0 and loops[last + 1].target >= source_row
        return loops[last + repeats_rows].target

    def transposes(self, source_row: int) -> bool:
        """Whether it passes over the source's rows again and again, for another part of them each time."""
        crosses = [abs(loop.source) >= source_row for loop in self.cut("source", source_row).loops if loop.source]
        return crosses != sorted(crosses, reverse=True)

    def in_rows(self, row: int) -> RowNest | None:
        """None if it does not fill target rows of that size all in the same way."""
        loops = self.cut("target", row).loops
        across = tuple(loop for loop in loops if loop.target >= row)
        within = loops[len(across) :]
        unit, offset = divmod(self.target, row)
        reach = offset + sum((loop.times - 1) * loop.target for loop in within)
        if reach >= row or any(loop.target % row for loop in across):
            return None
        across = tuple(loop._replace(target=loop.target // row) for loop in across)
        return RowNest(Nest(self.source, unit, across), Nest(0, offset, within))


@dataclass(frozen=True)
class RowNest:
    across: Nest
    """Its targets are row numbers."""
    within: Nest

    def reads(self) -> tuple[Indices, Indices, Indices]:
        """The target rows that it writes to, and the lowest and highest source item that each one reads."""
        rows, starts = np.array([self.across.target]), np.array([self.across.source])
        for loop in self.across.loops:
            steps = np.arange(loop.times)
            rows = np.add.outer(rows, steps * loop.target).ravel()
            starts = np.add.outer(starts, steps * loop.source).ravel()
        reaches = [(loop.times - 1) * loop.source for loop in self.within.loops]
        return rows, starts + sum(min(r, 0) for r in reaches), starts + sum(max(r, 0) for r in reaches)


def lead(loops: Iterable[Loop], run: int, within_run: int) -> int:
    """How far below its source a copy's target must start, so that no item is overwritten before its last read.

    The loops come innermost first, and none reads backwards. `within_run` is that distance for a single run.
    """
    distance, reach = within_run, run
    for times, source, target in loops:
        if times > 1:
            gain = max(target - source, 0)
            distance = max((times - 1) * gain + distance, (times - 2) * gain + reach - source)
            reach += (times - 1) * target
    return distance


def _merged(loops: Iterable[Loop]) -> tuple[Loop, ...]:
    """As few loops as make the same copy."""
    merged: list[Loop] = []
    for loop in sorted((loop for loop in loops if loop.times > 1), key=lambda loop: -loop.target):
        if merged and merged[-1][1:] == (loop.times * loop.source, loop.times * loop.target):
            loop = loop._replace(times=loop.times * merged.pop().times)
        merged.append(loop)
    return tuple(merged)
