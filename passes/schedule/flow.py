"""The tasks as producers and consumers of byte streams: all that the search for a schedule needs to know.

A *value* is the run of bytes that one write, or one input, fills from its low end. A reader needs it up to some byte
for each call, and afterwards no longer needs it below some byte. So a value's live bytes lie between two frontiers.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from passes.lower import Lowered
from passes.memory.views import Shared, in_arena, variants
from passes.schedule.order import Job, best_order
from passes.schedule.tall import Tallness
from planner.ir.cost import Counts
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Tensor
from planner.ir.program import Program
from planner.ir.task import Access, External, Indices, Task
from planner.kernels.timing import call_cycles
from planner.machine.runner import MAX_CALLS, MAX_STEPS
from planner.ops.control.scan import SCAN
from planner.ops.families import CIRCULAR_BUFFER

BANDS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
"""The bands that are tried, as multiples of the narrowest that a task may have."""
WORTHWHILE_GAIN = 0.005
"""Each rung of a ladder saves this share of the cycles of the one below."""
_BEYOND_ALL_ROWS = 1 << 31


class Value(NamedTuple):
    number: int
    start: int
    end: int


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


def call_spans(access: Access, band: int) -> tuple[Indices, Indices]:
    """The first and end row that each call touches. Where it touches none, first is above end."""
    touched = access.end > access.first
    starts = np.arange(0, len(access.first), band)
    first = np.minimum.reduceat(np.where(touched, access.first, _BEYOND_ALL_ROWS), starts)
    end = np.maximum.reduceat(np.where(touched, access.end, 0), starts)
    return first, end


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


class Values:
    """Finds the values under any range of a tensor."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.sizes: list[int] = []
        self._by_root: dict[Tensor, list[Value]] = {}
        writes = [Access.whole(tensor) for tensor in dict.fromkeys(shared.lowered.resident_inputs)]
        seams = self._seams()
        for access in writes + [write for task in shared.tasks for write in task.writes]:
            if in_arena(access.tensor):
                root, start, end = self._extent(access)
                inner = sorted(seam for seam in seams.get(root, ()) if start < seam < end)
                for low, high in pairwise([start, *inner, end]):
                    self._by_root.setdefault(root, []).append(Value(len(self.sizes), low, high))
                    self.sizes.append(high - low)
        for values in self._by_root.values():
            values.sort(key=lambda value: value.start)

    def _seams(self) -> dict[Tensor, set[int]]:
        """Where a task reads a root in several places side by side, as planes are, each place dies on its own."""
        seams: dict[Tensor, set[int]] = {}
        for task in (task for task in self.shared.tasks if task.units > 1 < len(task.reads)):
            extents = sorted((self._extent(read) for read in task.reads if in_arena(read.tensor)), key=itemgetter(1))
            for (root, _, end), (other, start, _) in pairwise(extents):
                if root is other and end <= start:
                    seams.setdefault(root, set()).add(start)
        return seams

    def _extent(self, access: Access) -> tuple[Tensor, int, int]:
        root, base = self.shared.home(access.tensor)
        base += access.offset_bytes
        in_one_call = call_spans(access, len(access.first))
        first, end = (int(rows[0]) * access.row_bytes for rows in in_one_call)
        return root, base + min(first, end), base + end

    def under(self, access: Access) -> list[Value]:
        if not in_arena(access.tensor):
            return []
        root, start, end = self._extent(access)
        values = self._by_root.get(root, [])
        low = bisect_right(values, start, key=lambda value: value.end)
        high = bisect_right(values, end - 1, key=lambda value: value.start)
        return values[low:high] if start < end else []

    def spans(self, access: Access, band: int) -> list[tuple[Value, Indices, Indices]]:
        """For each value under an access, the bytes that each call spans, counted from the value's start."""
        base = self.shared.home(access.tensor)[1] + access.offset_bytes
        first, end = (base + rows * access.row_bytes for rows in call_spans(access, band))
        return [(value, first - value.start, end - value.start) for value in self.under(access)]


class Flow:
    """The tasks in the order in which they will be grouped, each with its modes from the leanest to the fastest."""

    def __init__(self, shared: Shared) -> None:
        if len(shared.tasks) > MAX_STEPS:
            raise UnsupportedError(f"the model needs {len(shared.tasks):,} steps; the limit is {MAX_STEPS:,}")
        self.shared = shared
        values = Values(shared)
        lowered = shared.lowered
        self.sizes = values.sizes
        self.kept = {value.number for tensor in lowered.lasting for value in values.under(Access.whole(tensor))}
        jobs = [_job(task, values) for task in shared.tasks]
        chosen = best_order(jobs, self.sizes, self.kept)
        self.jobs = [jobs[i] for i in chosen]
        users = Counter(variable for job in jobs for variable in set(job.state))
        self.runs_alone = [job.is_barrier or any(users[variable] > 1 for variable in job.state) for job in self.jobs]
        """State that one task has to itself, as a recurrent layer's, sets no order among calls."""
        tasks, tallness = [shared.tasks[i] for i in chosen], Tallness(shared.tasks, lowered.short_loops)
        self.is_tall = [task in tallness for task in tasks]
        self.modes = [
            _short_enough(_modes(task, values, None if alone else tallness), lowered)
            for task, alone in zip(tasks, self.runs_alone, strict=True)
        ]
        self.ladders = list(map(_ladder, self.modes))
        self.writers = {value: i for i, job in enumerate(self.jobs) for value in job.writes}
        self._wanted: list[list[tuple[int, int]]] = [[] for _ in self.sizes]
        """For each value, its readers from the last back, each with the lowest byte that it or a later one reads."""
        for i, ladder in reversed(list(enumerate(self.ladders))):
            for reading in ladder[0].readings:
                lowest = min(reading.floors[0], self.floor(reading.value, i))
                self._wanted[reading.value].append((i, lowest))

    def floor(self, value: int, cut: int) -> int:
        """The lowest byte of a value that is wanted by anything from position `cut` on."""
        if value in self.kept:
            return 0
        wanted = self._wanted[value]
        later = bisect_right(wanted, -cut, key=lambda entry: -entry[0])
        return wanted[later - 1][1] if later else self.sizes[value]

    @cached_property
    def least_cycles(self) -> int:
        """With all the memory that every task can use."""
        return sum(ladder[-1].cycles for ladder in self.ladders)

    @cached_property
    def shrinking_forks(self) -> set[int]:
        """The values whose several readers, each with the steps that follow it row for row, make less of it in all."""
        settled = [0] * len(self.jobs)
        for i, job in reversed(list(enumerate(self.jobs))):
            settled[i] = sum(self.sizes[value] for value in job.writes)
            followers = [reader for value in job.writes for reader, _ in self._wanted[value]]
            if len(followers) == 1 and self.ladders[followers[0]][0].calls == self.ladders[i][0].calls:
                mode = self.ladders[followers[0]][0]
                if len(mode.readings) == 1 and not mode.lead:
                    settled[i] = min(settled[i], settled[followers[0]])
        forks = ((value, readers) for value, readers in enumerate(self._wanted) if len(readers) > 1)
        return {value for value, readers in forks if sum(settled[i] for i, _ in readers) <= self.sizes[value]}

    @cached_property
    def cut_bytes(self) -> list[int]:
        """What is live before each task and after the last, if no group spans that point."""
        changes = [0] * (len(self.jobs) + 1)
        for value, size in enumerate(self.sizes):
            floor = 0 if value in self.kept else size
            for reader, lowest in self._wanted[value]:
                changes[reader + 1] -= floor - lowest
                floor = lowest
            changes[self.writers.get(value, -1) + 1] += size - floor
        return list(accumulate(changes))

    def __str__(self) -> str:
        """Each task with the bands of its ladder, between the cuts."""
        lines = [f"cut {self.cut_bytes[0]} bytes"]
        for job, ladder, cut_bytes in zip(self.jobs, self.ladders, self.cut_bytes[1:], strict=True):
            reads = ", ".join(f"v{value}" for value in job.reads)
            writes = ", ".join(f"v{value}" for value in job.writes)
            rungs = " ".join(f"{mode.task.kernel}/{mode.band}" for mode in ladder)
            lines += [f"{writes} = {ladder[0].task.node.op}({reads}): {rungs}", f"cut {cut_bytes} bytes"]
        return "\n".join(lines)


def _job(task: Task, values: Values) -> Job:
    reads = [access for variant in variants(task) for access in variant.reads]
    return Job(
        reads=dict.fromkeys(value.number for access in reads for value in values.under(access)),
        writes=[value.number for access in task.writes for value in values.under(access)],
        state=[access.tensor for access in task.reads + task.writes if access.tensor.is_variable],
        is_barrier=task.node.op == CIRCULAR_BUFFER
        or (task.node.op != SCAN and any(isinstance(param, Program | External) for param in task.params.values())),
    )


def _modes(task: Task, values: Values, tallness: Tallness | None) -> list[Mode]:
    """The leanest first. Without `tallness`, those of one call."""
    modes = []
    for variant in variants(task):
        least = tallness.least_band(variant) if tallness else variant.units
        bands = [band * least for band in BANDS if band * least < variant.units]
        modes += [Mode(variant, band, values) for band in (*bands, variant.units)]
    return sorted(modes, key=lambda mode: (mode.call_bytes, mode.band, mode.cycles))


def _short_enough(modes: list[Mode], lowered: Lowered) -> list[Mode]:
    """Those whose calls keep within `--step-cycles` in any arena, or else those whose calls are shortest."""
    if lowered.step_cycles is None:
        return modes
    cycles = [call_cycles(mode.task, mode.band, lowered.cpu, lowered.slowest_wait_cycles) for mode in modes]
    return [mode for mode, own in zip(modes, cycles, strict=True) if own <= max(lowered.step_cycles, min(cycles))]


def _ladder(modes: list[Mode]) -> list[Mode]:
    """Those that are worth their memory."""
    fastest = min(modes, key=lambda mode: mode.cycles)
    ladder = modes[:1]
    for mode in modes[1 : modes.index(fastest) + 1]:
        if mode is fastest or mode.cycles < ladder[-1].cycles * (1 - WORTHWHILE_GAIN):
            ladder.append(mode)
    return ladder
