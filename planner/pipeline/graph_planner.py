"""Finds a graph's plans for the arenaplan runtime: the smallest, and the faster ones that a budget may buy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile, tee

from passes.lower import lower
from passes.memory.fuse_tables import fuse_tables
from passes.memory.views import share
from passes.schedule.addressing import program_of
from passes.schedule.arena_map import ArenaMap
from passes.schedule.flow import Flow
from passes.schedule.grouping import Schedule, fastest, no_faster_than, smallest
from passes.schedule.lifetimes import lifetimes
from passes.schedule.tradeoffs import ever_faster
from passes.sliding.priming import priming_steps
from passes.sliding.read_in_place import read_in_place
from planner.ir.graph import Graph
from planner.ir.program import Program
from planner.options import Options
from planner.pipeline.progress import Progress
from planner.solver import lower_bound, solve, validate
from planner.solver.problem import Placement
from planner.verify import verify, verify_histories

SEARCH_CALLS = 1_500_000
"""How many calls a search for groups may consider, at an effort of 1."""
SLACK = 0.94
"""The smallest plan is made faster wherever less than this share of its peak is live, which leaves it easy to pack."""
UNDERSHOOT = 0.02
"""A placement seldom ends below the simulated peak, and is not expected to by more than this share."""
FASTER_PLACING_EFFORT = 0.3
"""A budget may have several offers placed, so each gets this share of the effort."""


@dataclass(frozen=True, eq=False)
class Placed:
    """A schedule with an offset for every buffer."""

    planner: "GraphPlanner"
    arena_map: ArenaMap
    placement: Placement
    extra_work: float = 0.0
    """The share of cycles added by computing something twice."""

    @property
    def work_bytes(self) -> int:
        return self.placement.height

    @property
    def cycles(self) -> int:
        return self.arena_map.schedule.cycles

    def after_each_pass(self) -> list[tuple[str, object]]:
        """The values that led to it, from the graph that was lowered."""
        planner, schedule = self.planner, self.arena_map.schedule
        return [
            ("stages", planner.graph),
            ("lower", planner.lowered),
            ("fuse_tables", planner.fused),
            ("share", planner.flow.shared),
            ("flow", planner.flow),
            ("schedule", schedule),
            ("lifetimes", lifetimes(schedule)),
            ("problem", self.arena_map.problem),
            ("placement", self.placement),
            ("program", self.program),
        ]

    @cached_property
    def program(self) -> Program:
        validate(self.arena_map.problem, self.placement.offsets, self.placement.height)
        program = program_of(self.arena_map, self.placement)
        verify(program)
        verify_histories(program)
        return replace(program, priming_steps=priming_steps(program)) if program.histories else program


@dataclass(frozen=True, eq=False)
class Offer:
    """A schedule that a budget may buy. Placing is slow, so it waits until something depends on it."""

    planner: "GraphPlanner"
    schedule: Schedule
    least_bytes: int
    """It counts as no smaller than this, however it is placed."""
    effort: float

    @cached_property
    def _arena_map(self) -> ArenaMap:
        return ArenaMap(self.schedule)

    @cached_property
    def _bound_bytes(self) -> int:
        return lower_bound(self._arena_map.problem)

    @cached_property
    def placed(self) -> Placed:
        planner, arena_map = self.planner, self._arena_map
        planner.progress("placing buffers")
        placement = solve(
            arena_map.problem, solver=planner.options.solver, effort=self.effort, progress=planner.progress
        )
        return Placed(planner, arena_map, placement)

    @property
    def size_bytes(self) -> int:
        return max(self.least_bytes, self.placed.work_bytes)

    def fits(self, budget_bytes: int) -> bool:
        """The cheapest refusal comes first."""
        is_hopeful = self.least_bytes <= budget_bytes and self._bound_bytes <= budget_bytes
        return is_hopeful and self.placed.work_bytes <= budget_bytes


class GraphPlanner:
    """Takes one graph, as it is, through lowering, scheduling and placement."""

    def __init__(self, graph: Graph, options: Options, progress: Progress, keeps_kernels: bool = False) -> None:
        """If it `keeps_kernels`, a history is copied out of its ring for any kernel that cannot read it there."""
        self.graph, self.options, self.progress, self.keeps_kernels = graph, options, progress, keeps_kernels
        self._calls = round(SEARCH_CALLS * options.effort)
        progress("choosing kernels")
        self.lowered = lower(graph, options, self.subgraph)
        work = fuse_tables(self.lowered.work, self.lowered.outputs)
        self.fused = replace(self.lowered, work=tuple(read_in_place(work, self.lowered.outputs, keeps_kernels)))
        self.gave_up_kernels = len(self.fused.work) < len(read_in_place(work, self.lowered.outputs, keeps_kernels=True))
        self.flow = Flow(share(self.fused))
        self.floor_cycles = 0.0
        """No plan is to be faster. It is set, if at all, before any is asked for."""
        self._faster = self._faster_offers()

    def for_rewritten(self, graph: Graph) -> "GraphPlanner":
        return GraphPlanner(graph, self.options, self.progress, self.keeps_kernels)

    def for_part(self, graph: Graph, progress: Progress, feed_rows: bool = False) -> "GraphPlanner":
        """Its ports are not the user's, so nothing that was asked of those applies."""
        options = replace(self.options, keep_inputs=False, feed_rows=feed_rows, pins=(), line_bytes=1)
        return GraphPlanner(graph, options, progress, self.keeps_kernels)

    def subgraph(self, graph: Graph) -> Program:
        return self.for_part(graph, self.progress).smallest.program

    @cached_property
    def lean(self) -> Schedule:
        """The lowest peak, with every task in its leanest mode."""
        self.progress("choosing groups")
        return smallest(self.flow, self._calls)

    @cached_property
    def _smallest_schedule(self) -> Schedule:
        """The lean schedule, made faster away from its peak."""
        return fastest(self.lean, round(SLACK * self.lean.peak_bytes), self._calls)

    @property
    def smallest(self) -> Placed:
        return self._first_offer.placed

    def can_fit(self, budget_bytes: int) -> bool:
        """Whether its smallest plan does. That is made only in doubt."""
        return self._least_bytes <= budget_bytes and self._first_offer.fits(budget_bytes)

    def offers(self, budget_bytes: int) -> list[Offer]:
        """The smallest plan and then ever faster ones, for as long as they might fit."""
        if self._least_bytes > budget_bytes:
            return []
        self._faster, faster = tee(self._faster)  # another budget gets the same offers without a new search
        return [self._first_offer, *takewhile(lambda offer: offer.least_bytes <= budget_bytes, faster)]

    @property
    def _least_bytes(self) -> int:
        return int(self.lean.peak_bytes * (1 - UNDERSHOOT))

    @cached_property
    def _first_offer(self) -> Offer:
        return Offer(self, self._floored(self._smallest_schedule), self._least_bytes, self.options.effort)

    def _floored(self, schedule: Schedule) -> Schedule:
        is_too_fast = schedule.cycles < self.floor_cycles
        return no_faster_than(schedule, self.floor_cycles, self._calls) if is_too_fast else schedule

    def _faster_offers(self) -> Iterator[Offer]:
        self.progress("spending spare memory on speed")
        least_bytes = 0
        for schedule in ever_faster(self.lean, self._smallest_schedule, self._calls):
            least_bytes = max(least_bytes, schedule.peak_bytes)
            yield Offer(self, self._floored(schedule), least_bytes, self.options.effort * FASTER_PLACING_EFFORT)
