"""Turns lifetimes into the solver's problem, and finds each row in the solver's answer.

An output row that can be computed in place is tied to the row that dies for it, so the two are one buffer. Where an
output row can only trail a dying row, and that would lower the peak, the solver is told the distance.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from passes.memory.views import in_arena
from passes.schedule.grouping import Schedule
from passes.schedule.lifetimes import Block, Cell, TimedLoop, lifetimes
from passes.schedule.modes import Mode, runs_in_place
from planner.ir.graph import Tensor
from planner.ir.spans import live_profile
from planner.ir.task import Access, Task
from planner.solver.problem import Buffer, Overlap, Part, Placement, Problem

NEAR_PEAK = 0.9
"""Overlaps are offered at the times when this share of the lower bound is live."""

_EXTRA_TIMES = 2
"""The time of the outputs, and the end of their lives."""


class _Trail(NamedTuple):
    """A call whose output row may start a little below a row that dies in it. A row is an access and a number."""

    time: int
    written: tuple[Access, int]
    read: tuple[Access, int]


class _FoundPart(NamedTuple):
    buffer: int
    position: int
    part: Part


class _Bundle:
    """Blocks that move as one. A block's address in the bundle is its address in its root plus its shift."""

    def __init__(self, block: Block) -> None:
        origin = block.start - block.start % block.alignment
        self.shifts = {block: -origin}
        self.start, self.end = block.start - origin, block.end - origin
        self.alignment = block.alignment
        self.wholes: list[tuple[int, Block, list[Cell]]] = []
        """Rows of several cells that an overlap needs as one part at the time of their birth or death."""

    def parts(self) -> tuple[Part, ...]:
        """Cells that follow each other in time, then those that lie side by side, are joined."""
        lives: list[Cell] = []
        for start, end, lower, upper in sorted(self._spans()):
            if lives and (lives[-1].start, lives[-1].end, lives[-1].upper) == (start, end, lower):
                lives[-1].upper = upper
            else:
                lives.append(Cell(start, end, lower, upper))
        parts: list[Part] = []
        for life in lives:
            last = parts[-1] if parts else None
            if last and (last.lower, last.upper, last.start + last.size) == (life.lower, life.upper, life.start):
                parts[-1] = last._replace(size=life.end - last.start)
            else:
                parts.append(Part(life.lower, life.upper, life.start, life.end - life.start))
        return tuple(parts)

    def _spans(self) -> Iterator[tuple[int, int, int, int]]:
        """The start, end, birth and death of each whole row, and of each cell for the rest of its life."""
        taken = {(block, cell.start, time) for time, block, row in self.wholes for cell in row}
        for time, block, row in self.wholes:
            shift = self.shifts[block]
            yield row[0].start + shift, row[-1].end + shift, time, time + 1
        for block, shift in self.shifts.items():
            for cell in block.cells:
                lower = cell.lower + ((block, cell.start, cell.lower) in taken)
                upper = cell.upper - ((block, cell.start, cell.upper - 1) in taken)
                if lower < upper:
                    yield cell.start + shift, cell.end + shift, lower, upper


class ArenaMap:
    """Knows which of the problem's buffers holds each row of a schedule."""

    def __init__(self, schedule: Schedule, apart: Collection[Tensor] = ()) -> None:
        """No row of the roots that are kept `apart`, or of a pinned port, is tied to another."""
        self.schedule = schedule
        self.lifetimes = lifetimes(schedule)
        self._bundles = {block: _Bundle(block) for blocks in self.lifetimes.blocks.values() for block in blocks}
        steps, loops = list(zip(schedule.modes, self.lifetimes.times, strict=True)), self.lifetimes.loops
        self._steps = [step for number, step in enumerate(steps) if number not in loops]
        """Those outside loops, whose rows alone can overlap."""
        self._buffers: list[Buffer] = []
        self._numbers: dict[_Bundle, int] = {}
        self._part_index: dict[int, dict[int, list[int]]] = {}
        self._tie_rows_in_place(apart)
        trails = list(self._trailing_rows())
        self._keep_whole(trails)
        self._add_bundles()
        self.tensor_buffers = len(self._buffers)
        """The buffers before this one hold tensors, and the rest scratch."""
        self.shared = {step: self._add_shared(loop) for step, loop in loops.items() if step == loop.group.first}
        """By a loop's first step: the buffer of its scratch and its passing rows, if it has any."""
        self.scratch = [
            self._add_scratch(mode.task, times) if number not in loops or mode.task.keeps_scratch else []
            for number, (mode, times) in enumerate(steps)
        ]
        """By step: the buffer of each call's own scratch."""
        self.problem = Problem(tuple(self._buffers), self._overlaps_near_peak(trails))

    def _tie_rows_in_place(self, apart: Collection[Tensor]) -> None:
        shared = self.schedule.flow.shared
        untied = {*apart, *(shared.home(port)[0] for port in shared.lowered.pins)}
        for mode, times in self._steps:
            for read in self._sweeping_reads(mode.task):
                roots = (shared.home(access.tensor)[0] for access in (read, *mode.task.writes))
                if runs_in_place(mode.task, read) and untied.isdisjoint(roots):
                    self._tie(mode, times, read)

    def _keep_whole(self, trails: list[_Trail]) -> None:
        for trail in trails:
            for row in (trail.written, trail.read):
                block, cells = self._cells(*row)
                if len(cells) > 1:
                    self._bundles[block].wholes.append((trail.time, block, cells))

    def _add_bundles(self) -> None:
        for block, bundle in self._bundles.items():
            if bundle not in self._numbers and (parts := bundle.parts()):
                is_whole = block.end - block.start == block.root.size_bytes
                name = block.root.name if is_whole else f"{block.root.name} [{block.start}:{block.end}]"
                self._numbers[bundle] = self._add(Buffer(name, parts, bundle.alignment))

    def _overlaps_near_peak(self, trails: list[_Trail]) -> tuple[Overlap, ...]:
        overlaps = list(self._overlaps(trails))
        unshared = self._unshared_bytes()
        fully_shared = list(unshared)
        for time, saved, _ in overlaps:
            fully_shared[time] -= saved
        crowded = NEAR_PEAK * max(fully_shared)
        return tuple(overlap for time, _, overlap in overlaps if unshared[time] > crowded)

    def _add(self, buffer: Buffer) -> int:
        self._buffers.append(buffer)
        return len(self._buffers) - 1

    def _add_scratch(self, task: Task, times: list[int]) -> list[int]:
        def add(lower: int, last: int) -> int:
            part = Part(lower, last + 1, 0, task.scratch_bytes)
            return self._add(Buffer(f"scratch of {task.node}", (part,), task.scratch_alignment))

        if not task.scratch_bytes:
            return []
        if task.keeps_scratch:
            return [add(times[0], times[-1])] * len(times)
        return [add(time, time) for time in times]

    def _add_shared(self, loop: TimedLoop) -> int | None:
        layout = loop.layout
        if not layout.shared_bytes:
            return None
        part = Part(loop.start, loop.start + layout.phase_count, 0, layout.shared_bytes)
        name = f"passing rows and scratch of the loop from {loop.group.modes[0].task.node}"
        return self._add(Buffer(name, (part,), layout.shared_alignment))

    def _sweeping_reads(self, task: Task) -> list[Access]:
        """The reads that the task's write may overlap: no other operand reaches their bytes in another way."""
        if len(task.writes) != 1 or not in_arena(task.writes[0].tensor):
            return []
        home = self.schedule.flow.shared.home

        def alike(a: Access, b: Access) -> bool:
            same = (a.tensor, a.offset_bytes, a.row_bytes, a.sweep) == (b.tensor, b.offset_bytes, b.row_bytes, b.sweep)
            return same and bool((a.first == b.first).all() and (a.end == b.end).all())

        def is_alone(read: Access) -> bool:
            root, _ = home(read.tensor)
            return all(alike(read, other) for other in task.reads if home(other.tensor)[0] is root)

        return [read for read in task.reads if read.sweep and in_arena(read.tensor) and is_alone(read)]

    def _tie(self, mode: Mode, times: list[int], read: Access) -> None:
        """Each output row that is born as its input row dies takes over that row's bytes."""
        write = mode.task.writes[0]
        size = read.row_bytes
        pairs: dict[tuple[Block, Block, int], list[tuple[int, int]]] = {}
        for unit, (source_row, target_row) in enumerate(zip(read.first.tolist(), write.first.tolist(), strict=True)):
            source, start = self.lifetimes.row(read, source_row)
            target, address = self.lifetimes.row(write, target_row)
            time = times[unit // mode.band]
            dies = all(cell.upper == time + 1 for cell in source.cells_in(start, start + size))
            if dies and target.cells_in(address, address + size)[0].lower == time:
                pairs.setdefault((source, target, start - address), []).append((address, time))
        for (source, target, difference), rows in pairs.items():
            if self._merge(source, target, difference, len(rows) * size):
                for address, time in rows:
                    for cell in target.cells_in(address, address + size):
                        cell.lower = time + 1

    def _merge(self, source: Block, target: Block, difference: int, tied_bytes: int) -> bool:
        """Joins two bundles if one of them is nothing but the tied bytes, so that no other cells can meet."""
        inner, outer = self._bundles[target], self._bundles[source]
        shift = outer.shifts[source] + difference - inner.shifts[target]
        if inner.end - inner.start != tied_bytes:
            inner, outer, shift = outer, inner, -shift
        if inner is outer or inner.end - inner.start != tied_bytes or shift % inner.alignment:
            return False
        for block, old in inner.shifts.items():
            outer.shifts[block] = old + shift
            self._bundles[block] = outer
        outer.alignment = max(outer.alignment, inner.alignment)
        return True

    def _part_at(self, access: Access, y: int, time: int) -> _FoundPart | None:
        """The part that starts with this row at this time."""
        block, address = self.lifetimes.row(access, y)
        bundle = self._bundles[block]
        number = self._numbers[bundle]
        start = address + bundle.shifts[block]
        if number not in self._part_index:
            index = self._part_index[number] = {}
            for i, part in enumerate(self._buffers[number].parts):
                index.setdefault(part.start, []).append(i)
        for i in self._part_index[number].get(start, ()):
            part = self._buffers[number].parts[i]
            if part.lower <= time < part.upper:
                return _FoundPart(number, i, part)
        return None

    def _trailing_rows(self) -> Iterator[_Trail]:
        """Each call whose one output row is born as a row dies that it can trail."""
        for mode, times in self._steps:
            reads = self._sweeping_reads(mode.task) if mode.band == 1 else []
            if not reads:
                continue
            write = mode.task.writes[0]
            for unit, time in enumerate(times):
                y = int(write.first[unit])
                is_one_row = write.end[unit] == y + 1
                if not is_one_row or any(cell.lower != time for cell in self._cells(write, y)[1]):
                    continue
                for read in (read for read in reads if read.first[unit] < read.end[unit]):
                    source = int(read.first[unit])
                    if all(cell.upper == time + 1 for cell in self._cells(read, source)[1]):
                        yield _Trail(time, (write, y), (read, source))
                        break

    def _cells(self, access: Access, y: int) -> tuple[Block, list[Cell]]:
        block, address = self.lifetimes.row(access, y)
        return block, block.cells_in(address, address + access.row_bytes)

    def _overlaps(self, trails: list[_Trail]) -> Iterator[tuple[int, int, Overlap]]:
        """(time, bytes saved, overlap)"""
        for time, written, (read, y) in trails:
            writer = self._part_at(*written, time)
            reader = self._part_at(read, y, time)
            if not (writer and reader and read.sweep) or writer.buffer == reader.buffer:
                continue
            distance = read.sweep.distance_bytes
            saved = min(writer.part.size - distance, reader.part.size)
            if writer.part.lower == time and reader.part.upper == time + 1 and saved > 0:
                yield time, saved, Overlap((writer.buffer, writer.position), (reader.buffer, reader.position), distance)

    def _unshared_bytes(self) -> list[int]:
        spans = ((part.lower, part.upper, part.size) for buffer in self._buffers for part in buffer.parts)
        return live_profile(spans, self.lifetimes.end + _EXTRA_TIMES)

    def address(self, placement: Placement, access: Access, y: int = 0) -> int:
        """Where a row is in the arena; 0 for one that nothing touches."""
        if not in_arena(access.tensor) or not access.row_bytes:
            return 0
        block, address = self.lifetimes.row(access, y)
        bundle = self._bundles[block]
        if bundle not in self._numbers:
            return 0
        return placement.offsets[self._numbers[bundle]] + address + bundle.shifts[block]
