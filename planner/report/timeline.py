"""What is in the arena at each time, and what sets its peak."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from planner.ir.spans import live_totals
from planner.report.summary import Region, Summary
from planner.solver.problem import Problem


class Share(NamedTuple):
    name: str
    size_bytes: int


@dataclass(frozen=True)
class Peak:
    time: int
    step: int | None
    """None for a buffer list, and for a model that peaks while it only holds its inputs or outputs."""
    live_bytes: int
    live: tuple[Share, ...]
    """The largest first. They add up to more than `live_bytes` if an output is overwriting an input."""


def live_bytes(problem: Problem, offsets: Sequence[int]) -> dict[int, int]:
    """The bytes in use from each time at which that changes, in order. Bytes that two buffers share count once."""
    spans = [(part.lower, part.upper, part.size) for buffer in problem.buffers for part in buffer.parts]
    for overlap in problem.overlaps:
        sides = [(problem.buffers[i].parts[part], offsets[i]) for i, part in (overlap.writer, overlap.reader)]
        start = max(offset + part.start for part, offset in sides)
        shared = max(min(offset + part.start + part.size for part, offset in sides) - start, 0)
        spans.append((max(part.lower for part, _ in sides), min(part.upper for part, _ in sides), -shared))
    return live_totals(spans) or {0: 0}


class Timeline:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        live = live_bytes(summary.problem, summary.placement.offsets)
        self.times, self.live_bytes = list(live), list(live.values())

    def live_at(self, time: int) -> int:
        return self.live_bytes[bisect_right(self.times, time) - 1]

    @cached_property
    def step_bytes(self) -> list[int]:
        """The most that is live while each step runs."""
        return [max(map(self.live_at, step.times), default=0) for step in self._summary.steps]

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        placed = enumerate(zip(self._summary.problem.buffers, self._summary.placement.offsets, strict=True))
        return self._summary.regions or tuple(
            Region(owner, buffer.name, part.lower, part.upper, offset + part.start, part.size)
            for owner, (buffer, offset) in placed
            for part in buffer.parts
        )

    @cached_property
    def peak(self) -> Peak:
        """The first call at which most is live."""
        most = max(self.live_bytes)
        calls = ((time, number) for number, step in enumerate(self._summary.steps) for time in step.times)
        first = self.times[self.live_bytes.index(most)]
        time, step = min((call for call in calls if self.live_at(call[0]) == most), default=(first, None))
        return Peak(time, step, most, tuple(Share(name, size) for (_, name), size in self.holders(time)))

    def holders(self, time: int) -> list[tuple[tuple[int, str], int]]:
        """Each owner and its name, with the bytes that it holds then. The largest first."""
        sizes: Counter[tuple[int, str]] = Counter()
        for region in self.regions:
            if region.lower <= time < region.upper and region.size:
                sizes[region.owner, region.name] += region.size
        return sizes.most_common()
