"""Times the calls of a tall group so that they repeat: call n of a task is made at tick `delay + n * period`.

Periods follow from the rates at which tasks move through the bytes that they share, and each delay is the least at
which every call finds its rows written. So the order is right for any accesses, and where they are regular it holds
no more rows at the end of a stream than at its start. Within a tick, tasks run in their order.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from passes.memory.views import in_arena
from passes.schedule.flow import Flow, per_flow
from passes.schedule.modes import Mode
from passes.schedule.values import call_spans
from planner.ir.graph import Tensor
from planner.ir.program import Pace
from planner.ir.task import Access, Indices
from planner.machine.runner import MAX_CALLS, MAX_ENTRIES, MAX_TURNS

IDLE_SHARE = 0.25
"""A lap is long enough once its steps sit out this few turns for each call that they make."""
MAX_DENOMINATOR = 1024
"""Of the rows that a unit moves on by."""
BEYOND_ALL_BYTES = (1 << 31) - 1


@dataclass(frozen=True, eq=False)
class Track:
    """How one operand moves through its root's bytes, call by call."""

    access: Access
    root: Tensor
    base: int
    is_write: bool
    lows: NDArray[np.int32]
    """Before each call and after the last, the lowest byte that is still to be touched."""
    highs: NDArray[np.int32]
    """Before each call and after the last, the end of all that has been touched."""
    call_bytes: Fraction
    """How far a call moves on in the middle of the stream; 0 if it stands still."""

    @property
    def calls(self) -> int:
        return len(self.lows) - 1


class Lap(NamedTuple):
    """A loop, with its tasks counted from the group's first."""

    order: tuple[int, ...]
    paces: tuple[Pace, ...]
    laps: int


class Memory:
    """What one flow's trials have worked out. Most of them differ from an earlier one in a single task."""

    def __init__(self) -> None:
        self.tracks: dict[Mode, list[Track]] = {}
        self.lags: dict[tuple[Track, Track, int, int], int | None] = {}
        self.windows: dict[tuple[tuple[Track, int, int], ...], tuple[int, bool]] = {}


_memory_of = per_flow(Memory)


def _rows_per_unit(rows: Indices) -> Fraction:
    """The simplest fraction that is right to a row over the middle third, where no padding is in the way."""
    middle = rows[len(rows) // 3 : len(rows) - len(rows) // 3]
    steps = np.flatnonzero(np.diff(middle)) + 1
    if len(steps) < 2:
        return Fraction(0)
    units, moved = int(steps[-1] - steps[0]), max(int(middle[steps[-1]] - middle[steps[0]]), 0)
    nearest = (Fraction(moved, units).limit_denominator(1 << bits) for bits in range(MAX_DENOMINATOR.bit_length()))
    return next((rate for rate in nearest if abs(rate * units - moved) < 1), Fraction(0))


def _tracks(flow: Flow, mode: Mode) -> list[Track]:
    tracks = []
    for slot, access in enumerate(mode.task.reads + mode.task.writes):
        if not (in_arena(access.tensor) and access.row_bytes):
            continue
        root, base = flow.shared.home(access.tensor)
        base += access.offset_bytes
        first, end = call_spans(access, mode.band)
        touches = first < end
        if touches.any():
            lows = np.append(np.where(touches, base + first * access.row_bytes, BEYOND_ALL_BYTES), BEYOND_ALL_BYTES)
            highs = np.append(0, np.where(touches, base + end * access.row_bytes, 0))
            lows, highs = np.minimum.accumulate(lows[::-1])[::-1], np.maximum.accumulate(highs)
            rows = max(map(_rows_per_unit, (access.first, access.end))) if mode.calls > 1 else Fraction(0)
            is_write, call_bytes = slot >= len(mode.task.reads), rows * mode.band * access.row_bytes
            tracks.append(
                Track(access, root, base, is_write, lows.astype(np.int32), highs.astype(np.int32), call_bytes)
            )
    return tracks


def _lag(write: Track, read: Track, write_period: int, read_period: int) -> int | None:
    """By how many ticks the reader's first call must follow the writer's. None if it reads nothing of that."""
    if write.lows[0] >= read.highs[-1] or read.lows[0] >= write.highs[-1]:
        return None
    calls = np.flatnonzero(read.highs[1:] > write.lows[0])
    awaited = np.searchsorted(write.highs[1:], np.minimum(read.highs[1:][calls], write.highs[-1]))
    return int((awaited * write_period - calls * read_period).max())


class Pacing:
    """The group that has these modes. Its tasks are numbered from 0."""

    def __init__(self, flow: Flow, modes: Sequence[Mode]) -> None:
        self.modes = modes
        self.memory = memory = _memory_of(flow)
        self.users: dict[Tensor, list[tuple[int, Track]]] = {}
        """For each root, the tasks that touch it, in order."""
        for task, mode in enumerate(modes):
            if mode not in memory.tracks:
                memory.tracks[mode] = _tracks(flow, mode)
            for track in memory.tracks[mode]:
                self.users.setdefault(track.root, []).append((task, track))
        self.periods = self._periods()
        self.delays = self._delays()
        self.ticks = 1 + max(map(self.last_tick, range(len(modes))))

    def last_tick(self, task: int) -> int:
        return self.delays[task] + self.periods[task] * (self.modes[task].calls - 1)

    def calls_before(self, task: int, ticks: Indices) -> Indices:
        made = -((self.delays[task] - ticks) // self.periods[task])
        return np.minimum(np.maximum(made, 0), self.modes[task].calls)

    def _periods(self) -> list[int]:
        """Tasks that no stream links go at the pace of the slowest, and so take the fewest turns."""
        periods: dict[int, Fraction] = {}
        for task in range(len(self.modes)):
            if task not in periods:
                linked = self._linked_periods(task)
                longest = max(linked.values())
                periods |= {other: period / longest for other, period in linked.items()}
        scale = math.lcm(*(period.denominator for period in periods.values()))
        ticks = [int(periods[task] * scale) for task in range(len(self.modes))]
        too_long = sum(period * mode.calls for period, mode in zip(ticks, self.modes, strict=True)) > MAX_TURNS // 2
        return [1] * len(ticks) if too_long else ticks

    def _linked_periods(self, start: int) -> dict[int, Fraction]:
        periods, reached, roots = {start: Fraction(1)}, [start], set()
        for task in reached:
            for own in self.memory.tracks[self.modes[task]]:
                if own.call_bytes and own.root not in roots:
                    roots.add(own.root)
                    for other, track in self.users[own.root]:
                        if track.call_bytes and other not in periods:
                            periods[other] = periods[task] * track.call_bytes / own.call_bytes
                            reached.append(other)
        return periods

    def _waits(self) -> list[tuple[int, int, int]]:
        """(reader, writer, lag), in order."""
        waits, lags = [], self.memory.lags
        for users in self.users.values():
            for writer, write in (user for user in users if user[1].is_write):
                for reader, read in (user for user in users if user[0] > writer and not user[1].is_write):
                    key = write, read, self.periods[writer], self.periods[reader]
                    if key not in lags:
                        lags[key] = _lag(*key)
                    if (lag := lags[key]) is not None:
                        waits.append((reader, writer, lag))
        return sorted(waits)

    def _delays(self) -> list[int]:
        """As early as can be. Then a task whose result takes more room than its inputs waits as long as it can."""
        waits = self._waits()
        earliest: dict[int, int] = {}
        followers: dict[int, list[tuple[int, int]]] = {}
        for reader, writer, lag in waits:
            tick = earliest.get(writer, 0) + lag
            earliest[reader] = max(earliest.get(reader, tick), tick)
            followers.setdefault(writer, []).append((reader, lag))
        delays = [earliest.get(task, 0) for task in range(len(self.modes))]
        for task in sorted(followers, reverse=True):
            tracks = self.memory.tracks[self.modes[task]]
            growth = sum(track.call_bytes if track.is_write else -track.call_bytes for track in tracks)
            if task not in earliest or growth >= 0:
                delays[task] = min(delays[reader] - lag for reader, lag in followers[task])
        start = min(delays)
        return [delay - start for delay in delays]

    @cached_property
    def lap(self) -> Lap:
        ticks = self._lap_ticks()
        gaps = [math.gcd(ticks, period) for period in self.periods]  # between a task's turns
        timings = list(zip(self.delays, self.periods, gaps, strict=True))
        turns = [
            (tick, task) for task, (delay, _, gap) in enumerate(timings) for tick in range(delay % gap, ticks, gap)
        ]
        paces = tuple(Pace(delay // gap, period // gap) for delay, period, gap in timings)
        return Lap(tuple(task for _, task in sorted(turns)), paces, -(-self.ticks // ticks))

    def _lap_ticks(self) -> int:
        """The shortest lap in which few turns are idle, or else the longest that the table of calls can hold."""
        best = 1
        for ticks in accumulate(sorted(set(self.periods)), math.lcm):
            turns = [ticks // math.gcd(ticks, period) for period in self.periods]
            if max(turns) > MAX_CALLS or sum(turns) > MAX_ENTRIES:
                break
            best = ticks
            if sum(turns) <= (1 + IDLE_SHARE) * sum(ticks / period for period in self.periods):
                break
        return best
