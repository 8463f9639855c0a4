"""What CP-SAT is asked.

A small problem goes to it whole. Of a large one it gets the pieces around one moment, in two ways. With the rest of the
problem left out, what it proves is a bound on the whole. With the rest held still, what it finds is a placement.
"""

import numpy as np

from planner.solver.bounds import Bound
from planner.solver.cp_sat import minimise
from planner.solver.layout import FAR, Ints
from planner.solver.neighbours import Neighbours, free_offsets
from planner.solver.packing import Best

WINDOW_PIECES = 24
"""The size of a neighbourhood at an effort of 1. It grows with the cube root of the effort."""
NEIGHBOURHOODS = 8
BATCH_BUFFERS = 16
SOLVER = "cp-sat"


class Exact:
    def __init__(self, neighbours: Neighbours, best: Best, effort: float) -> None:
        self._neighbours, self._layout, self._best, self._effort = neighbours, neighbours.layout, best, effort
        self._window = max(2, round(WINDOW_PIECES * effort ** (1 / 3)))

    def close_gap(self, capacity: int | None = None) -> None:
        """Raises the bound and lowers the placement, until they meet or it is known whether the capacity is enough."""
        best, layout = self._best, self._layout
        least = max(best.bound.height, capacity or 0)
        self._relax(self._around(int(layout.load.argmax())), least)
        if len(layout.size) <= self._window or (capacity is not None and best.bound.height > capacity):
            return
        for _ in range(NEIGHBOURHOODS):
            tops = best.offsets[layout.owner] + layout.start + layout.size
            highest, least = int(tops.argmax()), max(best.bound.height, least)
            if tops[highest] <= least:
                break
            life = slice(layout.lower[highest], layout.upper[highest])
            pieces = self._around(life.start + int(layout.load[life].argmax()))
            buffers = layout.owners(pieces[np.argsort(-tops[pieces], kind="stable")[: self._window]])
            if not self._keep_if_lower(buffers, self._place(buffers, least)):
                break

    def place_all(self) -> None:
        """Has every offset come from CP-SAT, a batch at a time, with the placement so far as its hint."""
        births, deaths = self._layout.spans
        order = np.argsort(births, kind="stable")
        order = order[deaths[order] > 0]
        for first in range(0, len(order), BATCH_BUFFERS):
            buffers = np.sort(order[first : first + BATCH_BUFFERS])
            if (offsets := self._place(buffers, self._best.height)) is not None:
                self._best.move(buffers, offsets, SOLVER)

    def _around(self, section: int) -> Ints:
        """The pieces that are live in a section, and those nearest in time if that leaves the window short."""
        layout = self._layout
        distances = np.maximum(layout.lower - section, section + 1 - layout.upper)
        count = max(self._window, np.count_nonzero(distances <= 0))
        return np.argsort(distances, kind="stable")[:count]

    def _relax(self, pieces: Ints, least: int) -> None:
        best, layout = self._best, self._layout
        largest = pieces[np.argsort(-layout.size[pieces], kind="stable")[: self._window]]
        buffers, window = layout.select(np.sort(largest))
        ranges = [_own_range(fixed) for fixed in window.fixed.tolist()]
        answer = minimise(window, ranges, best.offsets[buffers], least, self._effort)
        if answer.bound > least:
            best.bound = Bound(answer.bound, buffers)
        if len(largest) == len(layout.size):
            self._keep_if_lower(buffers, answer.offsets)
        best.report()

    def _place(self, buffers: Ints, least: int) -> Ints | None:
        """Places these buffers, which come in rising order, between the others."""
        best, layout = self._best, self._layout
        others = best.offsets.copy()
        others[buffers] = FAR
        ranges, pieces = [], []
        for buffer in buffers.tolist():
            other, below, above = self._neighbours.exclusions(buffer)
            free = free_offsets(others[other] + below, others[other] + above, int(layout.alignment[buffer]))
            ranges.append(free if layout.fixed[buffer] < 0 else _own_range(layout.fixed[buffer]))
            pieces.append(np.arange(layout.first_piece[buffer], layout.first_piece[buffer + 1]))
        _, window = layout.select(np.concatenate(pieces))
        best.report()
        return minimise(window, ranges, best.offsets[buffers], least, self._effort).offsets

    def _keep_if_lower(self, buffers: Ints, offsets: Ints | None) -> bool:
        extents = self._layout.extent[buffers]
        if offsets is None or (offsets + extents).max() >= (self._best.offsets[buffers] + extents).max():
            return False
        self._best.move(buffers, offsets, SOLVER)
        return True


def _own_range(fixed: int) -> tuple[Ints, Ints]:
    return (np.array([0]), np.array([FAR])) if fixed < 0 else (np.array([fixed]), np.array([fixed]))
