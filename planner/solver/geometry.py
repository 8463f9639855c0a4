"""The problem as the searches see it: rectangles that may not intersect, with no exceptions left.

Time is cut into sections, one for each set of parts that are live together and in no larger such set. An overlap
cuts its time step in two. The reader lives to the end of the first half, and the writer from the start of the second.
In the first half the writer has only a foot, `distance` bytes high, which the reader may stand on. A foot may have no
height; then nothing may lie across it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from planner.solver.problem import Part, Problem

Ints = NDArray[np.int64]

FAR = 1 << 60
"""An address above any real one."""


@dataclass(frozen=True, eq=False)
class Geometry:
    """The first five arrays describe pieces, in order of owner. The others describe buffers."""

    owner: Ints
    lower: Ints
    upper: Ints
    start: Ints
    size: Ints
    extent: Ints
    alignment: Ints
    fixed: Ints
    """The offset, or -1 if the buffer may move."""
    duration: Ints
    """The length of its life in the problem's own time, on a scale where the longest is about a million."""
    unit_bytes: int
    """What every size and address counts in."""

    @cached_property
    def sections(self) -> int:
        return int(self.upper.max(initial=0))

    @cached_property
    def first_piece(self) -> list[int]:
        """Buffer b owns the pieces from first_piece[b] up to first_piece[b + 1]."""
        return list(map(int, np.searchsorted(self.owner, np.arange(len(self.extent) + 1))))

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        """Each buffer's first section, and the one after its last. A buffer with no pieces has an empty span."""
        lower, upper = np.full(len(self.extent), self.sections), np.zeros(len(self.extent), np.int64)
        np.minimum.at(lower, self.owner, self.lower)
        np.maximum.at(upper, self.owner, self.upper)
        return np.minimum(lower, upper), upper

    @cached_property
    def load(self) -> Ints:
        """The live bytes in each section."""
        return self.totals(self.size)

    @cached_property
    def area(self) -> NDArray[np.float64]:
        """Each buffer's bytes times sections."""
        return self._per_buffer(self.size.astype(np.float64) * (self.upper - self.lower))

    @cached_property
    def overhang(self) -> NDArray[np.float64]:
        """The area between each buffer's offset and its pieces: large for a tensor that dies row by row."""
        return self._per_buffer(self.start.astype(np.float64) * (self.upper - self.lower))

    def totals(self, amounts: Ints) -> Ints:
        """For each section, the sum of its pieces' amounts."""
        return _totals(self.lower, self.upper, amounts, self.sections)

    def owners(self, pieces: Ints | NDArray[np.bool_]) -> Ints:
        return np.flatnonzero(np.bincount(self.owner[pieces]))

    def _per_buffer(self, amounts: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(self.owner, amounts, len(self.extent)).astype(np.float64)

    def during(self, lower: int, upper: int) -> NDArray[np.bool_]:
        """Which pieces are live in any of these sections."""
        return (self.lower < upper) & (self.upper > lower)

    def height(self, offsets: Ints) -> int:
        return int((offsets + self.extent).max(initial=0))

    def select(self, pieces: Ints) -> tuple[Ints, "Geometry"]:
        """The owners of these pieces, which come in rising order, and the problem of those pieces alone."""
        owners = self.owner[pieces]
        is_first = np.diff(owners, prepend=-1) > 0
        buffers = owners[is_first]
        return buffers, Geometry(
            np.cumsum(is_first) - 1,
            *_to_sections(self.lower[pieces], self.upper[pieces]),
            self.start[pieces],
            self.size[pieces],
            self.extent[buffers],
            self.alignment[buffers],
            self.fixed[buffers],
            self.duration[buffers],
            self.unit_bytes,
        )

    def independent_pieces(self) -> list[Ints]:
        """Splits the pieces at each time that no buffer lives across."""
        lower, upper = self.spans
        crossings = _totals(np.minimum(lower + 1, upper), upper, np.ones_like(lower), self.sections)
        stretch = np.cumsum(crossings == 0)[self.lower]
        order = np.argsort(stretch, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(stretch[order])) + 1)


def geometry_of(problem: Problem) -> Geometry:
    buffers = problem.buffers
    times = sorted({time for buffer in buffers for part in buffer.parts for time in part[:2]})
    half_steps = {time: 2 * rank for rank, time in enumerate(times)}
    parts = [[Part(half_steps[p.lower], half_steps[p.upper], p.start, p.size) for p in b.parts] for b in buffers]
    apart = []
    for overlap in problem.overlaps:
        (writer, written), (reader, read) = overlap.writer, overlap.reader
        born, dying = parts[writer][written], parts[reader][read]
        if writer != reader and overlap.distance < born.size and dying.size:
            parts[writer][written] = born._replace(lower=born.lower + 1)
            parts[reader][read] = dying._replace(upper=dying.upper - 1)
            apart.append((writer, born.lower, born.lower + 1, born.start, overlap.distance))
            if not overlap.distance and len(parts[reader]) > 1:
                # The foot may lie between the reader and the part below it, so those two must not be one slab.
                parts[reader][read] = dying._replace(upper=born.lower)
                apart.append((reader, born.lower, born.lower + 1, dying.start, dying.size))
    pieces = [(index, *slab) for index, own in enumerate(parts) for slab in _slabs(own)]
    owner, lower, upper, start, size = np.array(sorted(pieces + apart), np.int64).reshape(-1, 5).T.copy()
    lower, upper = _to_sections(lower, upper)
    lives = [max(part.upper for part in b.parts) - min(part.lower for part in b.parts) for b in buffers]
    longest = max([1, *lives])
    extent = np.array([buffer.size for buffer in buffers], np.int64)
    alignment = np.array([buffer.alignment for buffer in buffers], np.int64)
    fixed = np.array([-1 if buffer.offset is None else buffer.offset for buffer in buffers], np.int64)
    unit = _unit(np.concatenate([start, size, extent, fixed[fixed > 0]]), alignment)
    return Geometry(
        owner,
        lower,
        upper,
        start // unit,
        size // unit,
        extent // unit,
        alignment=np.maximum(alignment // unit, 1),
        fixed=fixed // unit,
        duration=np.array([(life << 20) // longest + 1 for life in lives], np.int64),
        unit_bytes=unit,
    )


def _unit(lengths: Ints, alignments: Ints) -> int:
    """A number of bytes such that rounding every offset down to a multiple of it keeps any placement valid."""
    unit = int(np.gcd.reduce(lengths)) or 1
    while len(awkward := alignments[(unit % alignments > 0) & (alignments % unit > 0)]):
        unit = int(np.gcd.reduce(awkward, initial=unit))
    return unit


def _slabs(parts: Sequence[Part]) -> Iterator[Part]:
    """Covers the same bytes with pieces cut along time, so that a staircase is one piece at any moment."""
    parts = [part for part in parts if part.size and part.lower < part.upper]
    if len(parts) < 2:
        yield from parts
        return
    changes: defaultdict[int, set[int]] = defaultdict(set)
    for part in parts:
        for time in (part.lower, part.upper):
            changes[time] ^= {part.start, part.start + part.size}
    edges: set[int] = set()
    for lower, upper in pairwise(sorted(changes)):
        edges ^= changes[lower]
        ordered = sorted(edges)
        for begin, end in zip(ordered[::2], ordered[1::2], strict=True):
            yield Part(lower, upper, begin, end - begin)


def _to_sections(lower: Ints, upper: Ints) -> tuple[Ints, Ints]:
    """Keeps only the times of the last birth before each death."""
    births = np.sort(lower)
    moments = np.array(sorted(set(births[np.searchsorted(births, upper) - 1].tolist())), np.int64)
    return np.searchsorted(moments, lower), np.searchsorted(moments, upper)


def _totals(lower: Ints, upper: Ints, amounts: Ints, sections: int) -> Ints:
    """For each section, the sum of the amounts whose spans hold it."""
    change = np.zeros(sections + 1, np.int64)
    np.add.at(change, lower, amounts)
    np.subtract.at(change, upper, amounts)
    return np.cumsum(change[:-1])
