"""Lower bounds on the height, each with the buffers that prove it."""

from typing import NamedTuple

import numpy as np

from planner.solver.layout import Ints, Layout


class Bound(NamedTuple):
    height: int
    buffers: Ints
    """These alone need that height."""


def simple_bound(layout: Layout) -> Bound:
    """The highest of: the end of one buffer, the peak of live bytes, and that peak with the padding of alignment."""
    return max(_simple_bounds(layout), key=lambda bound: bound.height)


def conflict(layout: Layout, proved: Bound, capacity: int) -> Ints:
    """The fewest buffers that are known not to fit together, given a bound that is over the capacity."""
    suspects = [bound.buffers for bound in (*_simple_bounds(layout), proved) if bound.height > capacity]
    if layout.load.max(initial=0) > capacity:
        peak = int(layout.load.argmax())
        live, sizes = layout.during(peak, peak + 1), np.zeros_like(layout.extent)
        np.add.at(sizes, layout.owner[live], layout.size[live])
        largest = np.argsort(-sizes, kind="stable")
        suspects.insert(0, largest[: np.searchsorted(sizes[largest].cumsum(), capacity, "right") + 1])
    return min(suspects, key=len)


def _simple_bounds(layout: Layout) -> list[Bound]:
    ends = np.maximum(layout.fixed, 0) + layout.extent
    bounds = [Bound(int(ends.max(initial=0)), np.argsort(-ends, kind="stable")[:1])]
    if layout.sections:
        peak = int(layout.load.argmax())
        bounds += [Bound(int(layout.load[peak]), layout.owners(layout.during(peak, peak + 1))), _padded(layout)]
    return bounds


def _padded(layout: Layout) -> Bound:
    """If all pieces start on a grid, each but the topmost takes up whole steps of it."""
    grid = np.gcd.reduce(np.concatenate([layout.alignment[layout.owner], layout.start]))
    padding = -layout.size % grid
    loads = layout.load + layout.totals(padding)
    peak = int(loads.argmax())
    live = layout.during(peak, peak + 1)
    return Bound(int(loads[peak] - padding[live].max()), layout.owners(live))
