"""An obvious check of a placement, which shares no logic with the searches.

Every part is compared with every part that is born during its life.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from planner.ir.errors import VerificationError
from planner.solver.problem import Problem


def collisions(problem: Problem, offsets: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Yields a time and two buffers, for each pair of parts that share a byte without permission."""
    distances = {(overlap.writer, overlap.reader): overlap.distance for overlap in problem.overlaps}
    births = sorted(
        (part.lower, part.upper, offset + part.start, offset + part.start + part.size, index, position)
        for index, (buffer, offset) in enumerate(zip(problem.buffers, offsets, strict=True))
        for position, part in enumerate(buffer.parts)
        if part.size and part.lower < part.upper
    )
    lowers, _, begins, ends, _, _ = np.array(births, np.int64).reshape(-1, 6).T.copy()
    for after, (_, upper, begin, end, index, position) in enumerate(births, 1):
        during = slice(after, np.searchsorted(lowers, upper))
        for hit in np.flatnonzero((begins[during] < end) & (ends[during] > begin)):
            time, _, other_begin, _, other_index, other_position = births[after + hit]
            this, other = (index, position), (other_index, other_position)
            writes_below = (this, other) in distances and begin + distances[this, other] <= other_begin
            reads_above = (other, this) in distances and other_begin + distances[other, this] <= begin
            if not writes_below and not reads_above:
                yield time, index, other_index


def validate(problem: Problem, offsets: Sequence[int], height: int | None = None) -> None:
    """Raises VerificationError, naming the buffers, unless the offsets keep every rule of the problem."""
    for buffer, offset in zip(problem.buffers, offsets, strict=True):
        if offset < 0 or offset % buffer.alignment or buffer.offset not in (None, offset):
            raise VerificationError(f"buffer {buffer.name!r} may not be at offset {offset}")
        if height is not None and offset + buffer.size > height:
            raise VerificationError(f"buffer {buffer.name!r} ends at {offset + buffer.size}, past {height}")
    for time, first, second in collisions(problem, offsets):
        raise VerificationError(
            f"at time {time}, buffer {problem.buffers[first].name!r} at offset {offsets[first]}"
            f" collides with buffer {problem.buffers[second].name!r} at offset {offsets[second]}"
        )
