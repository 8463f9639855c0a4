"""A slow and obvious check of a placement, which shares no logic with the searches."""

from collections.abc import Sequence

from planner.ir.errors import VerificationError
from planner.solver.problem import Problem


def validate(problem: Problem, offsets: Sequence[int], height: int | None = None) -> None:
    """Raises VerificationError, naming the buffers, unless the offsets keep every rule of the problem."""
    for buffer, offset in zip(problem.buffers, offsets, strict=True):
        if offset < 0 or offset % buffer.alignment or buffer.offset not in (None, offset):
            raise VerificationError(f"buffer {buffer.name!r} may not be at offset {offset}")
        if height is not None and offset + buffer.size > height:
            raise VerificationError(f"buffer {buffer.name!r} ends at {offset + buffer.size}, past {height}")

    distances = {(overlap.writer, overlap.reader): overlap.distance for overlap in problem.overlaps}
    births = sorted(
        (part.lower, part.upper, offset + part.start, offset + part.start + part.size, (index, position))
        for index, (buffer, offset) in enumerate(zip(problem.buffers, offsets, strict=True))
        for position, part in enumerate(buffer.parts)
        if part.size and part.lower < part.upper
    )
    live: list[tuple[int, int, int, tuple[int, int]]] = []
    for time, upper, begin, end, key in births:
        live = [entry for entry in live if entry[0] > time]
        for _, other_begin, other_end, other in live:
            if end <= other_begin or other_end <= begin:
                continue
            if (key, other) in distances and begin + distances[key, other] <= other_begin:
                continue
            if (other, key) in distances and other_begin + distances[other, key] <= begin:
                continue
            raise VerificationError(
                f"at time {time}, buffer {problem.buffers[key[0]].name!r} holds bytes {begin} to {end}"
                f" and buffer {problem.buffers[other[0]].name!r} holds bytes {other_begin} to {other_end}"
            )
        live.append((upper, begin, end, key))
