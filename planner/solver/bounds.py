"""Lower bounds on the height, each with the buffers that prove it."""

from typing import NamedTuple

import numpy as np

from planner.solver.layout import Ints, Layout


class Bound(NamedTuple):
    height: int
    buffers: Ints
    """These alone need that height."""


def simple_bound(layout: Layout, capacity: int | None = None) -> Bound:
    """The highest of: the end of one buffer, the peak of live bytes, and that peak with the padding of alignment.

    If live bytes alone pass the capacity, it names only the largest buffers that do so.
    """
    ends = np.maximum(layout.fixed, 0) + layout.extent
    bounds = [Bound(int(ends.max(initial=0)), np.argsort(-ends, kind="stable")[:1])]
    if layout.sections:
        peak = int(layout.load.argmax())
        live = layout.during(peak, peak + 1)
        sizes = np.zeros_like(ends)
        np.add.at(sizes, layout.owner[live], layout.size[live])
        buffers = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        if capacity is not None:
            buffers = buffers[: np.searchsorted(sizes[buffers].cumsum(), capacity, "right") + 1]
        bounds += [Bound(int(layout.load[peak]), buffers), _padded(layout)]
    return max(bounds, key=lambda bound: bound.height)


def _padded(layout: Layout) -> Bound:
    """If all pieces start on a grid, each but the topmost takes up whole steps of it."""
    grid = np.gcd.reduce(np.concatenate([layout.alignment[layout.owner], layout.start]))
    padding = -layout.size % grid
    loads = layout.load + layout.totals(padding)
    peak = int(loads.argmax())
    live = layout.during(peak, peak + 1)
    return Bound(int(loads[peak] - padding[live].max()), layout.owners(live))
