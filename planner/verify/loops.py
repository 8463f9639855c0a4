"""Replays a loop: every call of every lap, but all at once, as arrays.

Each operand becomes *touches*: runs of the arena, with the times of the first and the last call that uses each. A read
is right if the last write before its first time left the bytes that it expects, and no write follows up to its last
time. So no call in a loop may write on what it reads. Nothing is assumed to repeat.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from planner.ir.graph import Tensor
from planner.ir.program import Loop, Pace, Program, Ring, Rows, Space, Step
from planner.ir.task import Access, Indices
from planner.machine.runner import MAX_ENTRIES, MAX_TURNS
from planner.verify.contents import Contents, Numbering, Scratch
from planner.verify.rules import check_addresses, check_place, fail

_JUNK = -(1 << 62)
"""The shift of bytes that nothing has written."""
_BEFORE = 0
"""The time of what the arena held when the loop began. Calls count from 1."""
_NO_ROW = 1 << 40


class _Touches(NamedTuple):
    starts: Indices
    ends: Indices
    shifts: Indices
    first_times: Indices
    last_times: Indices


class _Use(NamedTuple):
    """An operand or a scratch, which stays between two addresses. Its touches are made only when they are needed."""

    low: int
    high: int
    is_write: bool
    step: Step
    times: Indices
    access: Access | None = None
    rows: Rows = ()


def replay_loop(program: Program, loop: Loop, numbering: Numbering, contents: Contents) -> None:
    """Checks the loop against `contents`, and leaves there what the arena holds after it."""
    lap = np.array(program.order[loop.first : loop.end])
    if not 0 < len(lap) <= MAX_ENTRIES or set(loop.paces) != set(lap.tolist()):
        fail("a loop does not pace its own steps")
    uses: list[_Use] = []
    owners: dict[Tensor, int] = {}
    for number, pace in loop.paces.items():
        step = program.steps[number]
        for access in step.task.reads + step.task.writes:
            if access.tensor.is_variable and owners.setdefault(access.tensor, number) != number:
                fail(f"{step.task.node} shares {access.tensor} with another step of its loop")
        times = _times(step, pace, np.flatnonzero(lap == number), len(lap), loop.laps)
        uses += _uses(step, times, program.work_bytes)
    for region in _regions(uses):
        _Region(region, numbering, contents, loop.laps * len(lap) + 1).replay()


def _times(step: Step, pace: Pace, places: Indices, lap_length: int, laps: int) -> Indices:
    turns = pace.delay + pace.every * np.arange(step.calls)
    if pace.delay < 0 or pace.every < 1 or not turns[-1] < laps * len(places) <= MAX_TURNS:
        fail(f"the loop does not make each call of {step.task.node} exactly once")
    lap, turn = np.divmod(turns, len(places))
    times: Indices = 1 + lap * lap_length + places[turn]
    return times


def _uses(step: Step, times: Indices, work_bytes: int) -> Iterator[_Use]:
    task = step.task
    check_addresses(step, scratches=1)
    if task.scratch_bytes:
        low, high = step.scratch[0], step.scratch[0] + task.scratch_bytes
        check_place(low, task.scratch_bytes, task.scratch_alignment, work_bytes, "scratch")
        yield _Use(low, high, True, step, times[:1] if task.keeps_scratch else times)
        if task.keeps_scratch and len(times) > 1:
            yield _Use(low, high, False, step, times)
    for slot, (access, operand) in enumerate(zip(task.reads + task.writes, step.operands, strict=True)):
        tensor, rows, size = access.tensor, operand.rows, access.row_bytes
        touched = access.end > access.first
        if not size or not touched.any():
            continue
        first, end = int(access.first[touched].min()), int(access.end[touched].max())
        check_place(access.offset_bytes + first * size, (end - first) * size, 1, tensor.size_bytes, tensor)
        low, high = _extent(access, rows, first, end)
        if operand.space is Space.ARENA:
            check_place(low, high - low, access.row_alignment, work_bytes, tensor)
            yield _Use(low, high, slot >= len(task.reads), step, times, access, rows)
        elif isinstance(rows, Ring) or rows[0] != access.offset_bytes:
            fail(f"row 0 of {tensor} is looked for at {rows[0]}")


def _extent(access: Access, rows: Rows, first: int, end: int) -> tuple[int, int]:
    """In a loop, rows lie end to end: all of them, or those of a ring."""
    size = access.row_bytes
    if size % access.row_alignment == 0 or end - first == 1:
        if isinstance(rows, range) and rows.step == size:
            return rows.start + first * size, rows.start + end * size
        if isinstance(rows, Ring) and rows.row_bytes == size and 0 <= rows.phase < rows.slots:
            return rows.offset, rows.offset + rows.slots * size
    fail(f"the rows of {access.tensor} do not lie end to end in their loop")


def _regions(uses: Sequence[_Use]) -> list[list[_Use]]:
    """Uses that share no address with the others."""
    regions: list[list[_Use]] = []
    high = 0
    for use in sorted(uses, key=lambda use: use.low):
        if not regions or use.low >= high:
            regions.append([])
        regions[-1].append(use)
        high = max(high, use.high)
    return regions


def _distinct(*arrays: Indices) -> Indices:
    values = np.sort(np.concatenate(arrays))
    return values[np.diff(values, prepend=values[0] - 1) > 0]


def _scratch_touches(use: _Use, numbering: Numbering) -> _Touches:
    """Kept scratch is read from just after its first call."""
    first_times, last_times = (use.times, use.times) if use.is_write else (use.times[:1] + 1, use.times[-1:])
    each = np.ones_like(first_times)
    shift = numbering.base(Scratch(use.step)) - use.low
    return _Touches(use.low * each, use.high * each, shift * each, first_times, last_times)


def _row_touches(use: _Use, access: Access, numbering: Numbering) -> _Touches:
    """The tensor's bytes are cut wherever a call's rows, a view or a turn of the ring ends."""
    size, rows = access.row_bytes, use.rows
    touched = access.end > access.first
    calls = np.arange(0, len(touched), use.step.band)
    lows = np.minimum.reduceat(np.where(touched, access.first, _NO_ROW), calls) * size
    highs = np.maximum.reduceat(np.where(touched, access.end, 0), calls) * size
    reached, still_wanted = np.maximum.accumulate(highs), np.minimum.accumulate(lows[::-1])[::-1]
    low, high = int(still_wanted[0]), int(reached[-1])
    if use.is_write and (lows[1:] < reached[:-1]).any():
        fail(f"{use.step.task.node} does not write {access.tensor} in rising order")
    runs = sorted(numbering.runs(access.tensor, access.offset_bytes + low, high - low, low))
    view_starts, _, view_shifts = np.array(runs, np.int64).T
    if isinstance(rows, Ring):
        origin, lead, ring_bytes = rows.offset, rows.phase * size, rows.slots * size
    else:
        origin, lead, ring_bytes = rows[0], 0, high
    wraps = np.arange(-lead, high, ring_bytes)
    edges = _distinct(np.clip(np.concatenate([lows, highs, wraps]), low, high), view_starts)
    first_calls = np.searchsorted(reached, edges[:-1], "right")
    last_calls = np.searchsorted(still_wanted, edges[:-1], "right") - 1
    is_used = first_calls <= last_calls
    starts, sizes = edges[:-1][is_used], np.diff(edges)[is_used]
    addresses = origin + (starts + lead) % ring_bytes
    numbers = starts + view_shifts[np.searchsorted(view_starts, starts, "right") - 1]
    times = use.times[first_calls[is_used]], use.times[last_calls[is_used]]
    return _Touches(addresses, addresses + sizes, numbers - addresses, *times)


class _Region:
    """Addresses that no other use reaches, cut into *cells* at the ends of all touches."""

    def __init__(self, uses: list[_Use], numbering: Numbering, contents: Contents, end_time: int) -> None:
        self._numbering, self._contents, self._end_time = numbering, contents, end_time
        self._touches = [
            (use, _row_touches(use, use.access, numbering) if use.access else _scratch_touches(use, numbering))
            for use in uses
        ]
        held = contents.within(uses[0].low, max(use.high for use in uses))
        before = [(start, end, _JUNK if shift is None else shift, _BEFORE, _BEFORE) for start, end, shift in held]
        self._writes = [_Touches(*np.array(before, np.int64).T), *(own for use, own in self._touches if use.is_write)]
        everything = [self._writes[0], *(own for _, own in self._touches)]
        self._edges = _distinct(*(_distinct(own.starts, own.ends) for own in everything))

    def _by_cell(self, touches: _Touches) -> tuple[Indices, Indices]:
        """For each cell of each touch: the cell's key at time 0, and the touch."""
        firsts = np.searchsorted(self._edges, touches.starts)
        counts = np.searchsorted(self._edges, touches.ends) - firsts
        owners = np.repeat(np.arange(len(counts)), counts)
        cells = np.arange(len(owners)) + (firsts + counts - np.cumsum(counts))[owners]
        return cells * self._end_time, owners

    def _address(self, key: int) -> int:
        return int(self._edges[key // self._end_time])

    def replay(self) -> None:
        writes = _Touches(*map(np.concatenate, zip(*self._writes, strict=True)))
        cells, owners = self._by_cell(writes)
        keys = cells + writes.first_times[owners]
        order = np.argsort(keys, kind="stable")
        keys, shifts = keys[order], writes.shifts[owners[order]]
        if len(twice := np.flatnonzero(np.diff(keys) == 0)):
            fail(f"one call of a loop writes twice at {self._address(keys[twice[0]])}")
        for use, touches in self._touches:
            if not use.is_write:
                self._check_reads(use, touches, keys, shifts)
        last_writes = np.searchsorted(keys, np.arange(1, len(self._edges)) * self._end_time) - 1
        self._leave(shifts[last_writes])

    def _check_reads(self, use: _Use, reads: _Touches, keys: Indices, shifts: Indices) -> None:
        cells, owners = self._by_cell(reads)
        wanted = reads.shifts[owners]
        at_first = np.searchsorted(keys, cells + reads.first_times[owners]) - 1
        at_last = np.searchsorted(keys, cells + reads.last_times[owners], "right") - 1
        is_right_at_first = shifts[at_first] == wanted
        if len(wrong := np.flatnonzero(~is_right_at_first | (at_first != at_last))):
            at = wrong[0]
            found = int(shifts[at_first[at] + is_right_at_first[at]])
            reader, address = use.step.task.node, self._address(cells[at])
            fail(self._numbering.misread(reader, int(wanted[at]), address, None if found == _JUNK else found))

    def _leave(self, shifts: Indices) -> None:
        changes = [0, *(np.flatnonzero(np.diff(shifts)) + 1).tolist(), len(shifts)]
        for first, end in pairwise(changes):
            if shifts[first] != _JUNK:
                self._contents.write(int(self._edges[first]), int(self._edges[end]), int(shifts[first]))
