"""Lower bounds on the height, each with the buffers that prove it."""

from typing import NamedTuple

import numpy as np

from planner.solver.geometry import Geometry, Ints


class Bound(NamedTuple):
    height: int
    buffers: Ints
    """These alone need that height."""


def simple_bound(geometry: Geometry) -> Bound:
    """The highest of: the end of one buffer, the peak of live bytes, and that peak with the padding of alignment."""
    return max(_simple_bounds(geometry), key=lambda bound: bound.height)


def conflict(geometry: Geometry, proved: Bound, capacity: int) -> Ints:
    """The fewest buffers that are known not to fit together, given a bound that is over the capacity."""
    suspects = [bound.buffers for bound in (*_simple_bounds(geometry), proved) if bound.height > capacity]
    if geometry.load.max(initial=0) > capacity:
        peak = int(geometry.load.argmax())
        live, sizes = geometry.during(peak, peak + 1), np.zeros_like(geometry.extent)
        np.add.at(sizes, geometry.owner[live], geometry.size[live])
        largest = np.argsort(-sizes, kind="stable")
        suspects.insert(0, largest[: np.searchsorted(sizes[largest].cumsum(), capacity, "right") + 1])
    return min(suspects, key=len)


def _simple_bounds(geometry: Geometry) -> list[Bound]:
    ends = np.maximum(geometry.fixed, 0) + geometry.extent
    bounds = [Bound(int(ends.max(initial=0)), np.argsort(-ends, kind="stable")[:1])]
    if geometry.sections:
        peak = int(geometry.load.argmax())
        bounds += [Bound(int(geometry.load[peak]), geometry.owners(geometry.during(peak, peak + 1))), _padded(geometry)]
    return bounds


def _padded(geometry: Geometry) -> Bound:
    """If all pieces start on a grid, each but the topmost takes up whole steps of it."""
    grid = np.gcd.reduce(np.concatenate([geometry.alignment[geometry.owner], geometry.start]))
    padding = -geometry.size % grid
    loads = geometry.load + geometry.totals(padding)
    peak = int(loads.argmax())
    live = geometry.during(peak, peak + 1)
    return Bound(int(loads[peak] - padding[live].max()), geometry.owners(live))
