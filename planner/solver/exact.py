"""What CP-SAT is asked.

A small problem goes to it whole. Of a large one it gets the pieces around one moment, in two ways. With the rest of the
problem left out, what it proves is a bound on the whole. With the rest held still, what it finds is a placement.
"""

import numpy as np

from planner.solver.bounds import Bound
from planner.solver.cp_sat_model import minimise
from planner.solver.geometry import FAR, Ints
from planner.solver.heuristics import Best
from planner.solver.neighbours import Neighbours, free_offsets
from planner.solver.relaxation import relax

WINDOW_PIECES, MAX_WINDOW_PIECES = 24, 60
"""The size of a neighbourhood at an effort of 1, and its limit. It grows with the cube root of the effort."""
RELAXATION_WINDOWS = (0.6, 1.4, 2)
"""Relaxations of these multiples of a neighbourhood are solved in turn, until one is too hard."""
NEIGHBOURHOODS = 8
BATCH_BUFFERS = 16
SOLVER = "cp-sat"


class Exact:
    def __init__(self, neighbours: Neighbours, best: Best, effort: float) -> None:
        self._neighbours, self._geometry, self._best, self._effort = neighbours, neighbours.geometry, best, effort
        self._window = min(max(2, round(WINDOW_PIECES * effort ** (1 / 3))), MAX_WINDOW_PIECES)

    def prove(self, capacity: int | None = None) -> None:
        """Raises the bound; with a capacity, only to above it. A small problem is also placed."""
        geometry = self._geometry
        peak = int(geometry.load.argmax())
        is_small = len(geometry.size) <= self._window
        for multiple in () if is_small else RELAXATION_WINDOWS:
            if self._is_settled(capacity) or not self._solve_relaxed(peak, multiple, self._least(capacity)):
                break
        has_rules = (geometry.fixed >= 0).any() or (geometry.alignment > 1).any()
        if (is_small or has_rules) and not self._is_settled(capacity):
            self._solve_largest(self._around(peak), self._least(capacity))

    def lower_top(self, capacity: int | None = None) -> None:
        """Places the buffers around the highest one anew, for as long as that helps."""
        best, geometry, least = self._best, self._geometry, self._least(capacity)
        if len(geometry.size) <= self._window or self._is_settled(capacity):
            return
        for _ in range(NEIGHBOURHOODS):
            tops = best.offsets[geometry.owner] + geometry.start + geometry.size
            highest = int(tops.argmax())
            if tops[highest] <= least:
                break
            life = slice(geometry.lower[highest], geometry.upper[highest])
            pieces = self._around(life.start + int(geometry.load[life].argmax()))
            buffers = geometry.owners(pieces[np.argsort(-tops[pieces], kind="stable")[: self._window]])
            if not self._keep_if_lower(buffers, self._place(buffers, least)):
                break

    def place_all(self) -> None:
        """Has every offset come from CP-SAT, a batch at a time, with the placement so far as its hint."""
        births, deaths = self._geometry.spans
        order = np.argsort(births, kind="stable")
        order = order[deaths[order] > 0]
        for first in range(0, len(order), BATCH_BUFFERS):
            buffers = np.sort(order[first : first + BATCH_BUFFERS])
            if (offsets := self._place(buffers, self._best.height)) is not None:
                self._best.move(buffers, offsets, SOLVER)

    def _least(self, capacity: int | None) -> int:
        return max(self._best.bound.height, capacity or 0)

    def _is_settled(self, capacity: int | None) -> bool:
        best = self._best
        return best.height <= self._least(capacity) or (capacity is not None and best.bound.height > capacity)

    def _around(self, section: int) -> Ints:
        """The pieces that are live in a section, and those nearest in time if that leaves the window short."""
        geometry = self._geometry
        distances = np.maximum(geometry.lower - section, section + 1 - geometry.upper)
        count = max(self._window, np.count_nonzero(distances <= 0))
        return np.argsort(distances, kind="stable")[:count]

    def _solve_relaxed(self, section: int, multiple: float, least: int) -> bool:
        """False if it was too hard."""
        best = self._best
        relaxed = relax(self._geometry, best.offsets, section, round(self._window * multiple))
        if relaxed is None:
            return True
        ranges = [_own_range(-1)] * len(relaxed.offsets)
        answer = minimise(relaxed.geometry, ranges, relaxed.offsets, max(least - relaxed.base, 0), self._effort)
        if answer.bound + relaxed.base > least:
            best.bound = Bound(answer.bound + relaxed.base, relaxed.buffers)
        best.report()
        return answer.offsets is not None and relaxed.geometry.height(answer.offsets) <= answer.bound

    def _solve_largest(self, pieces: Ints, least: int) -> None:
        """Unlike a relaxation, this keeps alignments and fixed offsets."""
        best, geometry = self._best, self._geometry
        largest = pieces[np.argsort(-geometry.size[pieces], kind="stable")[: self._window]]
        buffers, window = geometry.select(np.sort(largest))
        ranges = [_own_range(fixed) for fixed in window.fixed.tolist()]
        answer = minimise(window, ranges, best.offsets[buffers], least, self._effort)
        if answer.bound > least:
            best.bound = Bound(answer.bound, buffers)
        if len(largest) == len(geometry.size):
            self._keep_if_lower(buffers, answer.offsets)
        best.report()

    def _place(self, buffers: Ints, least: int) -> Ints | None:
        """Places these buffers, which come in rising order, between the others."""
        best, geometry = self._best, self._geometry
        others = best.offsets.copy()
        others[buffers] = FAR
        ranges, pieces = [], []
        for buffer in buffers.tolist():
            other, below, above = self._neighbours.exclusions(buffer)
            free = free_offsets(others[other] + below, others[other] + above, int(geometry.alignment[buffer]))
            ranges.append(free if geometry.fixed[buffer] < 0 else _own_range(geometry.fixed[buffer]))
            pieces.append(np.arange(geometry.first_piece[buffer], geometry.first_piece[buffer + 1]))
        _, window = geometry.select(np.concatenate(pieces))
        best.report()
        return minimise(window, ranges, best.offsets[buffers], least, self._effort).offsets

    def _keep_if_lower(self, buffers: Ints, offsets: Ints | None) -> bool:
        extents = self._geometry.extent[buffers]
        if offsets is None or (offsets + extents).max() >= (self._best.offsets[buffers] + extents).max():
            return False
        self._best.move(buffers, offsets, SOLVER)
        return True


def _own_range(fixed: int) -> tuple[Ints, Ints]:
    return (np.array([0]), np.array([FAR])) if fixed < 0 else (np.array([fixed]), np.array([fixed]))
