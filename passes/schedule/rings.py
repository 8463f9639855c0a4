"""What a paced group holds in the arena, in a description that does not grow with its height.

A tensor that lives only in the group lies in a ring, as large as the most of it that is ever live. Rows that are dead
by the end of their tick are *passing*: they share one buffer with each other and with scratch. Any other tensor is
contiguous, and is born or dies in a few *phases* of the loop, which stand for its calls as the plan's times.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from passes.schedule.flow import Flow
from passes.schedule.modes import Mode
from passes.schedule.pacing import Pacing, Track
from planner.ir.graph import Tensor
from planner.ir.task import Access, Indices

PHASES = 64


class Held(NamedTuple):
    """Bytes that the tasks from `first` up to `end` use."""

    size_bytes: int
    alignment: int
    first: int
    end: int


class LoopLayout:
    """The group that starts at position `first` of the flow. Its tasks are numbered from 0."""

    def __init__(self, flow: Flow, first: int, modes: Sequence[Mode]) -> None:
        self._flow, self._first, self._modes = flow, first, modes
        self.pacing = pacing = Pacing(flow, modes)
        even_edges = (phase * pacing.ticks // (PHASES - 1) for phase in range(PHASES))
        self._edge_list = sorted({*even_edges, pacing.ticks - 1})
        """The first tick of each phase, and the end of the last. In the last tick, a result can take a ring's place."""
        self._edges = np.array(self._edge_list)
        self.phase_count = len(self._edges) - 1
        self.rings: dict[Tensor, Held] = {}
        passing: dict[Tensor | int, Held] = {}
        for root in filter(self._is_inside, pacing.users):
            self._find_ring(root, passing)
        for task, mode in enumerate(modes):
            if mode.task.scratch_bytes and not mode.task.keeps_scratch:
                passing[task] = Held(mode.task.scratch_bytes, mode.task.scratch_alignment, task, task + 1)
        self.offsets = _packed(passing)
        """In the shared buffer: of each passing root, and of each task's scratch."""
        self.shared_bytes = max(
            (offset + passing[owner].size_bytes for owner, offset in self.offsets.items()), default=0
        )
        self.shared_alignment = max((held.alignment for held in passing.values()), default=1)

    def _is_inside(self, root: Tensor) -> bool:
        flow, end = self._flow, self._first + len(self._modes)
        values = [value.number for value in self._modes[0].values.under(Access.whole(root))]
        is_made_here = all(self._first <= flow.writers.get(value, -1) < end for value in values)
        return is_made_here and all(flow.floor(value, end) == flow.sizes[value] for value in values)

    def _find_ring(self, root: Tensor, passing: dict[Tensor | int, Held]) -> None:
        """No row may wrap round, so the ring's size and each operand's start are multiples of its rows."""
        pacing, users = self.pacing, self.pacing.users[root]
        if any(track.base % track.access.row_bytes for _, track in users):
            return
        start = pacing.delays[users[0][0]]
        key = tuple((track, pacing.periods[task], pacing.delays[task] - start) for task, track in users)
        if key not in pacing.memory.windows:
            pacing.memory.windows[key] = self._window(users)
        live_bytes, passes = pacing.memory.windows[key]
        grain = math.lcm(*(track.access.row_bytes for _, track in users))
        size_bytes = -(-live_bytes // grain) * grain
        if 0 < size_bytes < root.size_bytes:
            alignment = max(track.access.row_alignment for _, track in users)
            self.rings[root] = Held(size_bytes, alignment, users[0][0], users[-1][0] + 1)
            if passes:
                passing[root] = self.rings[root]

    def _window(self, users: list[tuple[int, Track]]) -> tuple[int, bool]:
        """The most bytes from the lowest live one to the highest, and whether none outlives its tick."""
        pacing, widest = self.pacing, 0
        writes = [user for user in users if user[1].is_write]
        passes = len(writes) == 1
        for writer, write in writes:
            ticks = pacing.delays[writer] + pacing.periods[writer] * np.arange(write.calls)
            lows, highs = write.lows[:-1], write.highs[1:]
            for task, track in users:
                if track is not write:
                    made = pacing.calls_before(task, ticks + (task < writer))
                    lows = np.minimum(lows, track.lows[made])
                    highs = np.maximum(highs, track.highs[made]) if track.is_write else highs
                    passes = passes and bool((track.lows[pacing.calls_before(task, ticks + 1)] >= highs).all())
            widest = max(widest, int((highs - lows).max()))
        return widest, passes

    def phases(self, task: int) -> range:
        """From that of its first call to that of its last."""
        first, last = self.pacing.delays[task], self.pacing.last_tick(task)
        return range(bisect_right(self._edge_list, first) - 1, bisect_right(self._edge_list, last))

    def ring_phases(self, root: Tensor) -> range:
        each = [self.phases(task) for task, _ in self.pacing.users[root]]
        return range(min(phases.start for phases in each), max(phases.stop for phases in each))

    def stairs(self, task: int, track: Track) -> Iterator[tuple[int, int, int]]:
        """The start and end of what an operand touches in each phase, and that phase."""
        made = self.pacing.calls_before(task, self._edges).tolist()
        for phase in self.phases(task):
            start, end = int(track.lows[made[phase]]), int(track.highs[made[phase + 1]])
            if made[phase] < made[phase + 1] and start < end:
                yield start, end, phase

    def peaks(self) -> list[int]:
        """The most bytes live while each task runs."""
        live = np.full(self.phase_count, self._flow.cut_bytes[self._first] + self.shared_bytes)
        lasting = [
            (self.ring_phases(root), held.size_bytes) for root, held in self.rings.items() if root not in self.offsets
        ]
        for task, mode in enumerate(self._modes):
            if mode.task.keeps_scratch:
                lasting.append((self.phases(task), mode.task.scratch_bytes))
        for phases, size_bytes in lasting:
            live[phases.start : phases.stop] += size_bytes
        for root, users in self.pacing.users.items():
            if root not in self.rings:
                live += self._filled(users) - self._freed(root, users)
        totals = live.tolist()
        return [max(totals[phases.start : phases.stop]) for phases in map(self.phases, range(len(self._modes)))]

    def _filled(self, users: list[tuple[int, Track]]) -> Indices:
        """By the end of each phase."""
        filled = np.zeros(self.phase_count, np.int64)
        for task, track in users:
            if track.is_write:
                filled += np.maximum(track.highs[self.pacing.calls_before(task, self._edges[1:])] - track.lows[0], 0)
        return filled

    def _freed(self, root: Tensor, users: list[tuple[int, Track]]) -> Indices:
        """By the start of each phase, of what came before the group. What it writes itself is counted to its end."""
        flow, first = self._flow, self._first
        freed = np.zeros(self.phase_count, np.int64)
        reads = [(task, track) for task, track in users if not track.is_write]
        for value in self._modes[0].values.under(Access.whole(root)):
            own = [
                (task, track) for task, track in reads if track.lows[0] < value.end and value.start < track.highs[-1]
            ]
            if own and flow.writers.get(value.number, -1) < first:
                lows = np.min([track.lows[self.pacing.calls_before(task, self._edges[:-1])] for task, track in own], 0)
                floors = np.minimum(lows - value.start, flow.floor(value.number, first + len(self._modes)))
                freed += np.maximum(floors - flow.floor(value.number, first), 0)
        return freed


def _packed(passing: dict[Tensor | int, Held]) -> dict[Tensor | int, int]:
    """First fit, the largest first."""
    offsets: dict[Tensor | int, int] = {}
    placed: list[tuple[int, Held]] = []
    for owner, held in sorted(passing.items(), key=lambda entry: -entry[1].size_bytes):
        offset = 0
        for start, other in sorted(each for each in placed if each[1].first < held.end and held.first < each[1].end):
            if offset + held.size_bytes > start:
                offset = max(offset, -(-(start + other.size_bytes) // held.alignment) * held.alignment)
        offsets[owner] = offset
        placed.append((offset, held))
    return offsets


def layout_of(flow: Flow, first: int, modes: Sequence[Mode]) -> LoopLayout | None:
    """None unless the group is a loop."""
    return LoopLayout(flow, first, modes) if any(flow.is_tall[first : first + len(modes)]) else None
