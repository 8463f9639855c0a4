"""The tasks as producers and consumers of byte streams: all that the search for a schedule needs to know."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from typing import TypeVar
from weakref import WeakKeyDictionary

from passes.memory.views import Shared, variants
from passes.schedule.modes import ladder_of, modes_of, short_enough
from passes.schedule.order import Job, best_order
from passes.schedule.tall import Tallness
from passes.schedule.values import Values
from planner.ir.errors import UnsupportedError
from planner.ir.program import Program
from planner.ir.task import Access, External, Task
from planner.machine.runner import MAX_STEPS
from planner.ops.control.scan import SCAN
from planner.ops.families import CIRCULAR_BUFFER

Memo = TypeVar("Memo")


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
            short_enough(modes_of(task, values, None if alone else tallness), lowered)
            for task, alone in zip(tasks, self.runs_alone, strict=True)
        ]
        self.ladders = list(map(ladder_of, self.modes))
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


def per_flow(make: Callable[[], Memo]) -> Callable[[Flow], Memo]:
    """Gives each flow a memo of its own, which goes when the flow does, and so must not refer to it."""
    memos: WeakKeyDictionary[Flow, Memo] = WeakKeyDictionary()

    def memo_of(flow: Flow) -> Memo:
        if flow not in memos:
            memos[flow] = make()
        return memos[flow]

    return memo_of


def _job(task: Task, values: Values) -> Job:
    reads = [access for variant in variants(task) for access in variant.reads]
    return Job(
        reads=dict.fromkeys(value.number for access in reads for value in values.under(access)),
        writes=[value.number for access in task.writes for value in values.under(access)],
        state=[access.tensor for access in task.reads + task.writes if access.tensor.is_variable],
        is_barrier=task.node.op == CIRCULAR_BUFFER
        or (task.node.op != SCAN and any(isinstance(param, Program | External) for param in task.params.values())),
    )
