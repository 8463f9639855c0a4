"""A lower bound, and first fit in a few orders."""

from collections import Counter
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from planner.ir.options import Solver
from planner.solver.problem import Placement, Problem, Status


def lower_bound(problem: Problem) -> int:
    change: Counter[int] = Counter()
    for buffer in problem.buffers:
        for part in buffer.parts:
            change[part.lower] += part.size
            change[part.upper] -= part.size
    for overlap in problem.overlaps:
        writer, reader = (problem.buffers[b].parts[p] for b, p in (overlap.writer, overlap.reader))
        shared = max(0, min(writer.size - max(overlap.distance, 0), reader.size))
        change[writer.lower] -= shared
        change[writer.lower + 1] += shared
    load = max(accumulate(change[time] for time in sorted(change)), default=0)
    return max([load, *((buffer.offset or 0) + buffer.size for buffer in problem.buffers)])


def _first_fit(problem: Problem, order: list[int]) -> list[int]:
    buffers = problem.buffers
    lower, upper, start, size = np.array([part for buffer in buffers for part in buffer.parts]).T
    first = [0, *accumulate(len(buffer.parts) for buffer in buffers)]
    writes = {
        first[o.writer[0]] + o.writer[1]: (first[o.reader[0]] + o.reader[1], o.distance) for o in problem.overlaps
    }
    reads = {reader: (writer, distance) for writer, (reader, distance) in writes.items()}
    address = np.full(len(lower), 1 << 60)
    offsets = [0] * len(buffers)
    for index in order:
        buffer = buffers[index]
        lows, highs = [np.array([1 << 60])], [np.array([0])]
        for part in range(first[index], first[index + 1]):
            near = np.flatnonzero((lower < upper[part]) & (upper > lower[part]) & (size > 0))
            low, high = address[near] - size[part], address[near] + size[near]
            if part in writes:
                low[near == writes[part][0]] += max(0, size[part] - writes[part][1])
            if part in reads:
                high[near == reads[part][0]] -= max(0, size[reads[part][0]] - reads[part][1])
            keep = high > start[part]
            lows.append(low[keep] - start[part])
            highs.append(high[keep] - start[part])
        candidates = -(-np.sort(np.concatenate(highs)) // buffer.alignment) * buffer.alignment
        offset = int(candidates[np.argmax(candidates <= np.sort(np.concatenate(lows)))])
        offsets[index] = offset if buffer.offset is None else buffer.offset
        address[first[index] : first[index + 1]] = offsets[index] + start[first[index] : first[index + 1]]
    return offsets


def pack(problem: Problem, capacity: int | None = None) -> Placement:
    """The fast search alone."""
    buffers = problem.buffers
    if not buffers:
        return Placement((), 0, 0, "optimal", "first-fit")
    bound = lower_bound(problem)
    by_size = sorted(range(len(buffers)), key=lambda i: (buffers[i].offset is None, -buffers[i].size))
    by_time = sorted(
        by_size, key=lambda i: (buffers[i].offset is None, len(buffers[i].parts) == 1, buffers[i].parts[0].lower)
    )
    height, offsets = min(
        (max(offset + buffer.size for offset, buffer in zip(offsets, buffers, strict=True)), offsets)
        for offsets in (_first_fit(problem, by_size), _first_fit(problem, by_time))
    )
    status: Status = "optimal" if height == bound else "feasible"
    if capacity is not None and height > capacity:
        status = "infeasible" if bound > capacity else "undecided"
    return Placement(tuple(offsets), height, bound, status, "first-fit")


def solve(
    problem: Problem,
    capacity: int | None = None,
    *,
    solver: Solver = "auto",
    effort: float = 1.0,
    progress: Callable[[str], None] | None = None,
) -> Placement:
    """The best placement found."""
    return pack(problem, capacity)
