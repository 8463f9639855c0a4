"""Runs the searches, from the cheapest to the exact one, and says what is known of the result."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from planner.options import Solver
from planner.solver.bounds import Bound, conflict, simple_bound
from planner.solver.geometry import geometry_of
from planner.solver.heuristics import Best, Heuristics
from planner.solver.neighbours import Neighbours
from planner.solver.problem import Placement, Problem, Status

if TYPE_CHECKING:
    from planner.solver.exact import Exact

MUST_FIT_EFFORT = 8
"""An answer of `undecided` helps nobody, so `solve` spends this many times its effort on meeting a capacity."""
QUICK_EFFORT = 2
FIRST_LOOK = 0.1
"""The first search gets this share of the effort, and it and the first proof count no effort over QUICK_EFFORT."""


def lower_bound(problem: Problem) -> int:
    """The bound that needs no search."""
    geometry = geometry_of(problem)
    return simple_bound(geometry).height * geometry.unit_bytes


def pack(problem: Problem, capacity: int | None = None) -> Placement:
    """The fast search alone. It stops as soon as the placement fits the capacity, or the bound shows that none can."""
    portfolio = _Portfolio(problem, capacity, lambda _: None)
    heuristics = portfolio.start(portfolio.room)
    if portfolio.room is None or heuristics.best.bound.height <= portfolio.room:
        heuristics.improve(1, must=portfolio.room is not None)
    return portfolio.result()


def solve(
    problem: Problem,
    capacity: int | None = None,
    *,
    solver: Solver = "auto",
    effort: float = 1.0,
    progress: Callable[[str], None] | None = None,
    keeps_best: bool = False,
) -> Placement:
    """The lowest placement found. A capacity adds a search for a fit, so the result is never higher for it.

    The work grows in proportion to `effort`. With `keeps_best`, Ctrl-C returns the best placement so far.
    """
    portfolio = _Portfolio(problem, capacity, progress or (lambda _: None))
    try:
        if portfolio.room is not None and portfolio.bound.height <= portfolio.room:
            portfolio.fit(effort * MUST_FIT_EFFORT)
        portfolio.minimise(effort)
        if solver == "cp-sat":
            portfolio.hand_to_cp_sat(effort)
    except KeyboardInterrupt:
        if not (keeps_best and portfolio.bests):
            raise
        return portfolio.result(interrupted=True)
    return portfolio.result()


class _Portfolio:
    def __init__(self, problem: Problem, capacity: int | None, progress: Callable[[str], None]) -> None:
        self._geometry, self._progress = geometry_of(problem), progress
        self._neighbours = Neighbours(self._geometry)
        self.room = None if capacity is None else capacity // self._geometry.unit_bytes
        self.bound = simple_bound(self._geometry)
        self.bests: list[Best] = []

    @property
    def _best(self) -> Best:
        return min(self.bests, key=lambda best: best.height)

    @property
    def _proved(self) -> Bound:
        return max((best.bound for best in self.bests), key=lambda bound: bound.height)

    def start(self, goal: int | None) -> Heuristics:
        heuristics = Heuristics(self._neighbours, self.bound, max(goal or 0, self.bound.height), self._report)
        self.bests.append(heuristics.best)
        return heuristics

    def fit(self, effort: float) -> None:
        """CP-SAT comes between a short search and a long one, as it settles small problems at once."""
        assert self.room is not None
        heuristics = self.start(self.room)
        heuristics.improve(effort / MUST_FIT_EFFORT, must=True)
        if heuristics.best.height > self.room:
            exact = self._exact(heuristics.best, effort)
            exact.prove(self.room)
            exact.lower_top(self.room)
            if heuristics.best.bound.height <= self.room:
                heuristics.improve(effort, must=True)

    def minimise(self, effort: float) -> None:
        """A quick proof comes between a short search and a long one, so that the long one knows when to stop."""
        if not self.bests or self._best.height > self._proved.height:
            heuristics = self.start(None)
            heuristics.improve(min(effort, QUICK_EFFORT) * FIRST_LOOK, must=False)
            if heuristics.best.height > self.bound.height:
                self._exact(heuristics.best, min(effort, QUICK_EFFORT)).prove()
                heuristics.improve(effort, must=False)
                exact = self._exact(heuristics.best, effort)
                exact.lower_top()
                if effort > QUICK_EFFORT:
                    exact.prove()

    def hand_to_cp_sat(self, effort: float) -> None:
        self._exact(self._best, effort).place_all()

    def _exact(self, best: Best, effort: float) -> "Exact":
        from planner.solver.exact import Exact

        return Exact(self._neighbours, best, effort)

    def _report(self) -> None:
        height, bound = (units * self._geometry.unit_bytes for units in (self._best.height, self._proved.height))
        self._progress(f"placing buffers: {height:,} bytes so far, and at least {bound:,} are needed")

    def result(self, interrupted: bool = False) -> Placement:
        best, bound, unit = self._best, self._proved, self._geometry.unit_bytes
        status: Status = "optimal" if best.height == bound.height else "feasible"
        named: tuple[int, ...] = ()
        if self.room is not None and bound.height > self.room:
            status, named = "infeasible", tuple(conflict(self._geometry, bound, self.room).tolist())
        elif self.room is not None and best.height > self.room:
            status = "undecided"
        offsets = tuple((best.offsets * unit).tolist())
        return Placement(offsets, best.height * unit, bound.height * unit, status, best.solver, named, interrupted)
