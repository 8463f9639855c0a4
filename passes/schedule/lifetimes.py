"""Cuts each root into the smallest blocks that its kernels can use, and finds when each byte is born and dies.

Time 0 holds the inputs, call n runs at time n + 1, and the outputs are read one step after the last call. A block is
contiguous because some row spans it. Its cells live and die separately. A loop takes a time for each of its phases, and
a root that it touches is one block.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from passes.memory.views import in_arena
from passes.schedule.grouping import Group, Schedule
from passes.schedule.rings import LoopLayout, layout_of
from passes.schedule.values import call_spans
from planner.ir.graph import Tensor
from planner.ir.task import Access

_NEVER = 1 << 62


@dataclass(slots=True)
class Cell:
    """The bytes from `start` to `end` of a root, live from time `lower` to `upper`."""

    start: int
    end: int
    lower: int
    upper: int


@dataclass(eq=False)
class Block:
    """Its cells' addresses count from the start of the root."""

    root: Tensor
    cells: list[Cell]
    alignment: int = 1

    @property
    def start(self) -> int:
        return self.cells[0].start

    @property
    def end(self) -> int:
        return self.cells[-1].end

    def cells_in(self, start: int, end: int) -> list[Cell]:
        low = bisect_right(self.cells, start, key=lambda cell: cell.end)
        high = bisect_left(self.cells, end, key=lambda cell: cell.start)
        return self.cells[low:high]


class _Use(NamedTuple):
    access: Access
    base: int
    band: int
    times: list[int]

    @property
    def row_edges(self) -> range:
        step = self.access.row_bytes
        return range(self.base, self.base + int(self.access.end.max()) * step + 1, step)


class _Stair(NamedTuple):
    """What an operand, whose row 0 is at `base`, touches of its root in one phase of a loop."""

    start: int
    end: int
    time: int
    base: int
    alignment: int


class TimedLoop(NamedTuple):
    group: Group
    layout: LoopLayout
    start: int
    """The time of its first phase."""

    def times(self, phases: range) -> range:
        return range(self.start + phases.start, self.start + phases.stop)


@dataclass
class Lifetimes:
    schedule: Schedule
    times: list[list[int]]
    """For each step, the time of each of its calls, or in a loop, of the phases that they span."""
    loops: dict[int, TimedLoop] = field(default_factory=dict)
    """By each of their steps."""
    end: int = 1
    """The time at which the outputs are read."""
    blocks: dict[Tensor, list[Block]] = field(default_factory=dict)
    _starts: dict[Tensor, list[int]] = field(default_factory=dict)

    def add(self, root: Tensor, blocks: list[Block]) -> None:
        self.blocks[root] = blocks
        self._starts[root] = [block.start for block in blocks]

    def blocks_in(self, root: Tensor, start: int, end: int) -> list[Block]:
        starts = self._starts.get(root, [])
        low = max(bisect_right(starts, start) - 1, 0)
        high = bisect_left(starts, end)
        return self.blocks.get(root, [])[low:high]

    def row(self, access: Access, y: int) -> tuple[Block, int]:
        """The block that holds a row, and the row's address in the root."""
        root, base = self.schedule.flow.shared.home(access.tensor)
        address = base + access.offset_bytes + y * access.row_bytes
        return self.blocks[root][bisect_right(self._starts[root], address) - 1], address

    def __str__(self) -> str:
        """A line for each block: the bytes and the times of its cells."""
        lines = []
        for root, blocks in self.blocks.items():
            for block in blocks:
                used = (cell for cell in block.cells if cell.upper)
                cells = " ".join(f"[{cell.start}:{cell.end}]@{cell.lower}-{cell.upper}" for cell in used)
                lines.append(f"{root.name!r} {cells or 'unused'}")
        return "\n".join(lines)


def lifetimes(schedule: Schedule) -> Lifetimes:
    shared, modes = schedule.flow.shared, schedule.modes
    result = Lifetimes(schedule, [[] for _ in modes])
    loops = [loop for group in schedule.groups if (loop := _time_calls(group, result))]
    uses: dict[Tensor, list[_Use]] = {}

    def use(access: Access, band: int, times: list[int]) -> None:
        if in_arena(access.tensor) and access.row_bytes:
            root, base = shared.home(access.tensor)
            uses.setdefault(root, []).append(_Use(access, base + access.offset_bytes, band, times))

    lowered = shared.lowered
    for tensor in lowered.resident_inputs:
        use(lowered.whole(tensor), 1, [0])
    for step, (mode, times) in enumerate(zip(modes, result.times, strict=True)):
        for access in () if step in result.loops else mode.task.reads + mode.task.writes:
            use(access, mode.band, times)
    for tensor in lowered.lasting:
        use(lowered.whole(tensor), 1, [result.end])
    stairs: dict[Tensor, list[_Stair]] = {}
    for loop in loops:
        for root in loop.layout.pacing.users:
            if root not in loop.layout.rings:
                stairs.setdefault(root, []).extend(_stairs(loop, root))
            elif root not in loop.layout.offsets:
                ring, life = loop.layout.rings[root], loop.times(loop.layout.ring_phases(root))
                result.add(root, [Block(root, [Cell(0, ring.size_bytes, life.start, life.stop)], ring.alignment)])
    for root in dict.fromkeys([*uses, *stairs]):
        result.add(root, list(_blocks(root, uses.get(root, []), stairs.get(root, []))))
    return result


def _time_calls(group: Group, result: Lifetimes) -> TimedLoop | None:
    layout = layout_of(result.schedule.flow, group.first, group.modes)
    if not layout:
        for time, task in enumerate(group.order, result.end):
            result.times[group.first + task].append(time)
        result.end += len(group.order)
        return None
    loop = TimedLoop(group, layout, result.end)
    for step in range(group.first, group.end):
        result.times[step] += loop.times(layout.phases(step - group.first))
        result.loops[step] = loop
    result.end += layout.phase_count
    return loop


def _stairs(loop: TimedLoop, root: Tensor) -> Iterator[_Stair]:
    for task, track in loop.layout.pacing.users[root]:
        for start, end, phase in loop.layout.stairs(task, track):
            yield _Stair(start, end, loop.start + phase, track.base, track.access.row_alignment)


def _blocks(root: Tensor, uses: list[_Use], stairs: list[_Stair]) -> Iterator[Block]:
    grids = [use.row_edges for use in uses]
    stair_edges = {edge for stair in stairs for edge in (stair.base, stair.start, stair.end)}
    edges = sorted(stair_edges.union(*grids))
    position = {edge: i for i, edge in enumerate(edges)}
    cells = [Cell(start, end, _NEVER, 0) for start, end in pairwise(edges)]
    glued: set[int] = set()  # the edges that lie inside some row, where no block may end
    for use, grid in zip(uses, grids, strict=True):
        low, high = position[grid[0]], position[grid[-1]]
        if high - low >= len(grid):
            glued.update(edge for edge in edges[low:high] if edge not in grid)
        firsts, ends = call_spans(use.access, use.band)
        for first, end, time in zip(firsts.tolist(), ends.tolist(), use.times, strict=True):
            if first < end:
                for cell in cells[position[grid[first]] : position[grid[end]]]:
                    cell.lower = min(cell.lower, time)
                    cell.upper = max(cell.upper, time + 1)
    for stair in stairs:
        for cell in cells[position[stair.start] : position[stair.end]]:
            cell.lower = min(cell.lower, stair.time)
            cell.upper = max(cell.upper, stair.time + 1)
    alignment = max([use.access.row_alignment for use in uses] + [stair.alignment for stair in stairs])
    block = None
    for cell in cells:
        if block and (stairs or cell.start in glued or _same_life(block, cell)):
            block.cells.append(cell)
        else:
            if block:
                yield block
            block = Block(root, [cell], alignment)
    if block:
        yield block


def _same_life(block: Block, cell: Cell) -> bool:
    """Rows that are born and die together gain nothing by lying apart."""
    return all((end.lower, end.upper) == (cell.lower, cell.upper) for end in (block.cells[0], block.cells[-1]))
