"""Cuts from a large problem a small one whose least height bounds the large one's.

It keeps the pieces near one moment, and forgets alignments and fixed offsets. A rectangle that lives through all of
that time divides the arena in two, so it can be cut out and its size added to the answer. That leaves an exact search
with only the pieces that come and go, and none of the equal long-lived rows whose orders it would have to try.
"""

from typing import NamedTuple

import numpy as np

from planner.solver.geometry import Geometry, Ints


class Relaxation(NamedTuple):
    geometry: Geometry
    offsets: Ints
    """A valid placement of it."""
    base: int
    """The size of what was cut out."""
    buffers: Ints
    """The buffers of the large problem that it stands for."""


def relax(geometry: Geometry, offsets: Ints, section: int, pieces: int) -> Relaxation | None:
    """Keeps the most time around the section in which at most this many pieces start or end, if that is any."""
    before = np.where(geometry.lower > 0, section - geometry.lower, geometry.sections)
    after = np.where(geometry.upper < geometry.sections, geometry.upper - 1 - section, geometry.sections)
    least = np.minimum(before, after)
    changes_at = np.sort(np.where(least < 0, -least, least + 1))
    radius = changes_at[pieces] - 1 if pieces < len(changes_at) else geometry.sections
    buffers, window = geometry.select(np.flatnonzero(least >= -radius))
    window, offsets = _solid(window, offsets[buffers])
    is_alone = np.bincount(window.owner)[window.owner] == 1
    divides = is_alone & (window.lower == 0) & (window.upper == window.sections) & (window.size > 0)
    if divides.all():
        return None
    kept, rest = window.select(np.flatnonzero(~divides))
    walls = np.argsort(offsets[window.owner[divides]])
    under = np.searchsorted(offsets[window.owner[divides]][walls], offsets[kept])
    sizes = np.append(0, window.size[divides][walls].cumsum())
    return Relaxation(rest, offsets[kept] - sizes[under], int(sizes[-1]), buffers)


def _solid(geometry: Geometry, offsets: Ints) -> tuple[Geometry, Ints]:
    """Makes a free buffer of each run of a buffer's addresses, so that no rectangle can pass through one."""
    order = np.lexsort((geometry.start, geometry.owner))
    owners, starts, sizes = geometry.owner[order], geometry.start[order], geometry.size[order]
    runs: list[list[int]] = []
    numbers = []
    for owner, start, size in np.column_stack([owners, starts, sizes]).tolist():
        if not runs or runs[-1][0] != owner or runs[-1][2] < start:
            runs.append([owner, start, start])
        runs[-1][2] = max(runs[-1][2], start + size)
        numbers.append(len(runs) - 1)
    sources, begins, ends = np.array(runs, np.int64).T
    solid = Geometry(
        np.array(numbers, np.int64),
        geometry.lower[order],
        geometry.upper[order],
        starts - begins[numbers],
        sizes,
        extent=ends - begins,
        alignment=np.ones_like(sources),
        fixed=np.full_like(sources, -1),
        duration=geometry.duration[sources],
        unit_bytes=geometry.unit_bytes,
    )
    return solid, offsets[sources] + begins
