"""The fast search: first fit, then ejection and the skyline search in turns, always on the tallest stretch of time.

Work is counted in units of about a microsecond and the clock is never read, so the result depends on the problem alone.
"""

import heapq
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from planner.interrupts import held_back
from planner.solver.bounds import Bound
from planner.solver.first_fit import first_fits
from planner.solver.geometry import Geometry, Ints
from planner.solver.neighbours import Neighbours
from planner.solver.skyline import Skyline, can_search

WORK_PER_BUFFER = 1000
SMALL_PROBLEM_BUFFERS = 400
"""Beyond this many, each buffer is allowed more work in proportion."""
MAX_WORK = 3_000_000
FULL_WORK_GAP = 0.02
LEAST_SHARE = 0.4
"""A placement that is nearer to the bound than FULL_WORK_GAP is worth less work, down to this share."""
REPAIR_WORK = 3000
DIVE_WORK = 20_000
DIVE_WORK_PER_BUFFER = 130
FIRST_STEP = 0.25
"""The share of the gap that an attempt starts by aiming to close."""
PLAIN_TURNS, STREAMED_TURNS = (300_000, 2.0), (1, 0.15)
"""The skyline search's head start, and its work for each unit of ejection's. It is the better of the two on plain
rectangles, where its head start often saves loading Numba, and the worse once there are staircases or overlaps."""


@dataclass
class Best:
    """The lowest valid placement so far, and the highest bound."""

    geometry: Geometry
    offsets: Ints
    bound: Bound
    report: Callable[[], None]
    solver: str = "first-fit"

    @property
    def height(self) -> int:
        return self.geometry.height(self.offsets)

    def move(self, buffers: Ints | slice, offsets: Ints, solver: str) -> None:
        """One assignment does it, so the placement is valid whenever Ctrl-C comes."""
        self.offsets[buffers] = offsets
        self.solver = solver


class Heuristics:
    def __init__(self, neighbours: Neighbours, bound: Bound, goal: int, report: Callable[[], None]) -> None:
        self._neighbours, self._goal = neighbours, goal
        self._fits = first_fits(neighbours, min(goal, bound.height + bound.height // 8))
        self.best = Best(neighbours.geometry, next(self._fits), bound, report)
        self._attempts: dict[int, Iterator[tuple[int, int]]] = {}
        self._work = 0

    def improve(self, effort: float, *, must: bool) -> None:
        """Goes on until the goal is met or this much effort is spent in all; less, if a near miss will do."""
        if self.best.bound.height > self._goal:
            self._goal, self._attempts = self.best.bound.height, {}
        best, geometry, goal = self.best, self.best.geometry, self._goal
        while best.height > goal and (offsets := next(self._fits, None)) is not None:
            if geometry.height(offsets) < best.height:
                best.move(slice(None), offsets, "first-fit")
            best.report()
        if best.height <= goal:
            return
        buffers = len(best.offsets)
        allowed = effort * min(WORK_PER_BUFFER * buffers * max(1, buffers / SMALL_PROBLEM_BUFFERS), MAX_WORK)
        stretches = geometry.independent_pieces()
        tops = (best.offsets + geometry.extent)[geometry.owner]
        tallest = sorted((-int(tops[pieces].max()), number) for number, pieces in enumerate(stretches))
        while (height := -tallest[0][0]) > goal:
            share = 1 if must else min(max((height - goal) / goal / FULL_WORK_GAP, LEAST_SHARE), 1)
            if self._work >= allowed * share:
                break
            number = tallest[0][1]
            if number not in self._attempts:
                members, alone = geometry.select(stretches[number])
                neighbours = self._neighbours if len(members) == buffers else Neighbours(alone)
                self._attempts[number] = _attempts(best, members, neighbours, goal)
            height, work = next(self._attempts[number])
            heapq.heapreplace(tallest, (-height, number))
            self._work += work
            best.report()


def _attempts(best: Best, members: Ints, neighbours: Neighbours, goal: int) -> Iterator[tuple[int, int]]:
    """Makes one attempt after another to lower these buffers, and yields their height and its work after each."""
    geometry = neighbours.geometry
    lead, share = PLAIN_TURNS if len(geometry.size) == len(members) else STREAMED_TURNS
    dives = _dives(neighbours, goal, lambda: best.offsets[members]) if can_search(geometry) else None
    repairs = _repairs(neighbours, goal, lambda: best.offsets[members])
    credit = float(lead)
    while True:
        if dives and credit > 0:
            solver, (offsets, work) = "skyline", next(dives)
            credit -= work
        else:
            solver, (offsets, work) = "ejection", next(repairs)
            credit += work * share
        if offsets is not None:
            best.move(members, offsets, solver)
        yield geometry.height(best.offsets[members]), work


def _dives(neighbours: Neighbours, goal: int, current: Callable[[], Ints]) -> Iterator[tuple[Ints | None, int]]:
    """Every other one aims straight at the goal."""
    geometry, chance = neighbours.geometry, random.Random(0)
    skyline, counted = Skyline(neighbours, chance), 0
    for dive in count(1):
        height = geometry.height(current())
        target = goal if dive % 2 else height - 1 - int((height - goal - 1) * chance.random() / 2)
        offsets = skyline.build(target, max(DIVE_WORK, DIVE_WORK_PER_BUFFER * len(geometry.extent)) * (1 + dive // 4))
        yield offsets, skyline.work - counted
        counted = skyline.work


def _repairs(neighbours: Neighbours, goal: int, current: Callable[[], Ints]) -> Iterator[tuple[Ints | None, int]]:
    """Each aims lower after a success, and less low after a failure."""
    with held_back():  # Numba, while it loads or compiles, drops Ctrl-C or turns it into another error.
        from planner.solver.ejection import Ejection

        ejection = Ejection(neighbours, random.Random(0))
    step = FIRST_STEP
    while True:
        height, counted = neighbours.geometry.height(current()), ejection.work
        offsets = ejection.lower(current(), height - 1 - int((height - goal - 1) * step), REPAIR_WORK + counted // 4)
        step = min(2 * step, 1) if offsets is not None else step / 4 if step > 0.02 else FIRST_STEP
        yield offsets, ejection.work - counted
