"""First fit in a few orders: the placements that the searches start from."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.solver.geometry import FAR, Ints
from planner.solver.neighbours import Neighbours, free_offsets


def first_fits(neighbours: Neighbours, ceiling: int) -> Iterator[Ints]:
    """Yields a valid placement for each order. In some, the buffers that die row by row hang from the ceiling."""
    geometry = neighbours.geometry
    births, _ = geometry.spans
    overhangs = geometry.overhang > 0
    by_size, by_area, by_birth = (births, -geometry.extent), (-geometry.area,), (births, ~overhangs)
    if overhangs.any():
        yield _first_fit(neighbours, by_size, overhangs, ceiling)
        yield _first_fit(neighbours, by_area, overhangs, ceiling)
    for keys in (by_size, by_area, by_birth):
        yield _first_fit(neighbours, keys, np.zeros_like(overhangs), ceiling)


def _first_fit(neighbours: Neighbours, keys: Sequence[NDArray[Any]], hangs: NDArray[np.bool_], ceiling: int) -> Ints:
    """The last key counts most."""
    geometry = neighbours.geometry
    offsets = np.where(geometry.fixed < 0, FAR, geometry.fixed)
    order = np.lexsort(keys)
    for buffer in order[geometry.fixed[order] < 0].tolist():
        other, below, above = neighbours.exclusions(buffer)
        places, alignment = offsets[other], int(geometry.alignment[buffer])
        firsts, lasts = free_offsets(places + below, places + above, alignment)
        offsets[buffer] = firsts[0]
        if hangs[buffer] and (highest := ceiling - geometry.extent[buffer]) >= firsts[0]:
            offsets[buffer] = min(lasts[firsts <= highest][-1], highest) // alignment * alignment
    return offsets
