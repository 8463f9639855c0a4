"""First fit in a few orders: the placements that the searches start from."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.solver.layout import FAR, Ints
from planner.solver.neighbours import Neighbours, free_offsets


def first_fits(neighbours: Neighbours, ceiling: int) -> Iterator[Ints]:
    """Yields a valid placement for each order. In some, the buffers that die row by row hang from the ceiling."""
    layout = neighbours.layout
    births, _ = layout.spans
    overhangs = layout.overhang > 0
    by_size, by_area, by_birth = (births, -layout.extent), (-layout.area,), (births, ~overhangs)
    if overhangs.any():
        yield _first_fit(neighbours, by_size, overhangs, ceiling)
        yield _first_fit(neighbours, by_area, overhangs, ceiling)
    for keys in (by_size, by_area, by_birth):
        yield _first_fit(neighbours, keys, np.zeros_like(overhangs), ceiling)


def _first_fit(neighbours: Neighbours, keys: Sequence[NDArray[Any]], hangs: NDArray[np.bool_], ceiling: int) -> Ints:
    """The last key counts most."""
    layout = neighbours.layout
    offsets = np.where(layout.fixed < 0, FAR, layout.fixed)
    order = np.lexsort(keys)
    for buffer in order[layout.fixed[order] < 0].tolist():
        other, below, above = neighbours.exclusions(buffer)
        places, alignment = offsets[other], int(layout.alignment[buffer])
        firsts, lasts = free_offsets(places + below, places + above, alignment)
        offsets[buffer] = firsts[0]
        if hangs[buffer] and (highest := ceiling - layout.extent[buffer]) >= firsts[0]:
            offsets[buffer] = min(lasts[firsts <= highest][-1], highest) // alignment * alignment
    return offsets
