"""The ways to run one task, each with the bytes that its calls need and make, and the ladder of those that pay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from passes.lower import Lowered
from passes.memory.views import in_arena, variants
from passes.schedule.tall import Tallness
from passes.schedule.values import Values
from planner.ir.cost import Counts
from planner.ir.task import Access, Indices, Task
from planner.kernels.timing import call_cycles
from planner.machine.runner import MAX_CALLS

BANDS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
"""The bands that are tried, as multiples of the narrowest that a task may have."""
WORTHWHILE_GAIN = 0.005
"""Each rung of a ladder saves this share of the cycles of the one below."""


class Reading(NamedTuple):
    value: int
    needs: Sequence[int]
    """For each call, how many of the value's bytes must exist."""
    floors: Sequence[int]
    """Before each call and after the last, the lowest byte that is still to be read."""
    overlap_bytes: int
    """How much of the output can lie over bytes that die in the call."""


class Writing(NamedTuple):
    value: int
    ends: Sequence[int]
    """After each call, how many of the value's bytes exist."""


def _by_call(numbers: Indices) -> Sequence[int]:
    """A list is the quickest to index, and takes ten times the memory."""
    return numbers.tolist() if len(numbers) <= MAX_CALLS + 1 else numbers.astype(np.int32).data


def runs_in_place(task: Task, read: Access) -> bool:
    """Whether each output row may be the very row that it is computed from."""
    if read.sweep is None or read.sweep.distance_bytes or len(task.writes) != 1:
        return False
    write = task.writes[0]
    if read.row_bytes != write.row_bytes:
        return False
    if not all((access.end - access.first == 1).all() for access in (read, write)):
        return False
    reads_each_row_once = (np.diff(read.first) > 0).all()
    return bool(reads_each_row_once)


def _overlap_bytes(task: Task, read: Access, band: int) -> int:
    if read.sweep is None or len(task.writes) != 1:
        return 0
    if runs_in_place(task, read):
        return band * read.row_bytes
    return max(task.writes[0].row_bytes - read.sweep.distance_bytes, 0) if band == 1 else 0


@dataclass(frozen=True, eq=False)
class Mode:
    """One way to run a task: which of its kernels, and how many units to a call."""

    task: Task
    band: int
    values: Values

    @cached_property
    def calls(self) -> int:
        return -(-self.task.units // self.band)

    @property
    def work(self) -> Counts:
        return self.task.cost.in_bands(self.task.units, self.band)

    @cached_property
    def cycles(self) -> int:
        return round(self.values.shared.lowered.cpu.price(self.work))

    @cached_property
    def call_bytes(self) -> int:
        """Roughly what one call needs at once, to rank a task's modes."""
        task = self.task
        share = self.band / task.units
        accesses = (access for access in task.reads + task.writes if in_arena(access.tensor))
        moved = sum(max(access.row_bytes, access.tensor.size_bytes * share) for access in accesses)
        saved = max((min(_overlap_bytes(task, read, self.band), moved) for read in task.reads), default=0)
        return round(task.scratch_bytes + moved - saved)

    @property
    def least_bytes(self) -> int:
        """What is live during its middle call, in any group."""
        call = self.calls // 2
        read: dict[int, int] = {}
        for value, needs, floors, _ in self.readings:
            read[value] = max(read.get(value, 0), needs[call] - floors[call])
        filled = sum(ends[call] - (ends[call - 1] if call else 0) for _, ends in self.writings)
        saved = min(filled, max((reading.overlap_bytes for reading in self.readings), default=0))
        return self.task.scratch_bytes + sum(read.values()) + filled - saved

    @cached_property
    def readings(self) -> list[Reading]:
        result = []
        for access in self.task.reads:
            for value, first, end in self.values.spans(access, self.band):
                size = value.end - value.start
                touched = (end > 0) & (first < size) & (first < end)
                needs = np.where(touched, np.minimum(end, size), 0)
                lowest = np.where(touched, np.maximum(first, 0), size)
                floors = np.minimum.accumulate(lowest[::-1])[::-1]  # of this call and all later ones
                overlap = _overlap_bytes(self.task, access, self.band)
                result.append(Reading(value.number, _by_call(needs), _by_call(np.append(floors, size)), overlap))
        return result

    @cached_property
    def lead(self) -> float:
        """By what share of an input its middle call reads ahead of its own progress, as a window does."""
        call = (self.calls - 1) // 2
        shares = [reading.needs[call] / max(self.values.sizes[reading.value], 1) for reading in self.readings]
        return max(max(shares, default=0) - (call + 1) / self.calls, 0)

    @cached_property
    def writings(self) -> list[Writing]:
        result = []
        for access in self.task.writes:
            for value, _, end in self.values.spans(access, self.band):
                filled = np.clip(end, 0, value.end - value.start)
                result.append(Writing(value.number, _by_call(np.maximum.accumulate(filled))))
        return result


def modes_of(task: Task, values: Values, tallness: Tallness | None) -> list[Mode]:
    """The leanest first. Without `tallness`, those of one call."""
    modes = []
    for variant in variants(task):
        least = tallness.least_band(variant) if tallness else variant.units
        bands = [band * least for band in BANDS if band * least < variant.units]
        modes += [Mode(variant, band, values) for band in (*bands, variant.units)]
    return sorted(modes, key=lambda mode: (mode.call_bytes, mode.band, mode.cycles))


def short_enough(modes: list[Mode], lowered: Lowered) -> list[Mode]:
    """Those whose calls keep within `--step-cycles` in any arena, or else those whose calls are shortest."""
    if lowered.step_cycles is None:
        return modes
    cycles = [call_cycles(mode.task, mode.band, lowered.cpu, lowered.slowest_wait_cycles) for mode in modes]
    return [mode for mode, own in zip(modes, cycles, strict=True) if own <= max(lowered.step_cycles, min(cycles))]


def ladder_of(modes: list[Mode]) -> list[Mode]:
    """Those that are worth their memory."""
    fastest = min(modes, key=lambda mode: mode.cycles)
    ladder = modes[:1]
    for mode in modes[1 : modes.index(fastest) + 1]:
        if mode is fastest or mode.cycles < ladder[-1].cycles * (1 - WORTHWHILE_GAIN):
            ladder.append(mode)
    return ladder
