"""Finds a graph's plan for the arenaplan runtime: the smallest, or the fastest within a budget."""

from dataclasses import dataclass, replace
from functools import cached_property

from passes.lower import lower
from passes.memory.fuse_tables import fuse_tables
from passes.memory.views import share
from passes.schedule.arena_map import ArenaMap
from passes.schedule.flow import Flow
from passes.schedule.grouping import Schedule, fastest, smallest
from passes.schedule.lifetimes import lifetimes
from planner.ir.graph import Graph
from planner.ir.program import Program
from planner.options import Options
from planner.pipeline.progress import Progress
from planner.solver import pack, solve, validate
from planner.solver.problem import Placement
from planner.verify import verify

SEARCH_CALLS = 1_500_000
"""How many calls a search for groups may consider, at an effort of 1."""
SLACK = 0.94
"""The smallest plan is made faster wherever less than this share of its peak is live, which leaves it easy to pack."""
HEADROOMS = (0.995, 0.98, 0.97, 0.95, 0.9, 0.8)
"""A schedule may fill the first share of its budget. If it does not pack, the next fills that share of its peak."""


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
        program = self.arena_map.program(self.placement)
        verify(program)
        return program


class GraphPlanner:
    """Takes one graph, as it is, through lowering, scheduling and placement."""

    def __init__(self, graph: Graph, options: Options, progress: Progress) -> None:
        self.graph, self.options, self.progress = graph, options, progress
        self._calls = round(SEARCH_CALLS * options.effort)
        progress("choosing kernels")
        self.lowered = lower(graph, options, self._subgraph)
        work = fuse_tables(self.lowered.work, self.lowered.outputs)
        self.fused = replace(self.lowered, work=tuple(work))
        self.flow = Flow(share(self.fused))

    def _subgraph(self, graph: Graph) -> Program:
        options = replace(self.options, keep_inputs=False, feed_rows=False)
        return GraphPlanner(graph, options, self.progress).smallest.program

    @cached_property
    def lean(self) -> Schedule:
        """The lowest peak, with every task in its leanest mode."""
        self.progress("choosing groups")
        return smallest(self.flow, self._calls)

    @cached_property
    def _smallest_schedule(self) -> Schedule:
        """The lean schedule, made faster away from its peak."""
        return fastest(self.lean, round(SLACK * self.lean.peak_bytes), self._calls)

    @cached_property
    def smallest(self) -> Placed:
        return self._place(ArenaMap(self._smallest_schedule))

    def within(self, budget_bytes: int) -> Placed:
        """The fastest plan that fits, or else the smallest."""
        if budget_bytes < self.lean.peak_bytes:
            return self.smallest
        peak_bytes = budget_bytes
        for headroom in HEADROOMS:
            limit_bytes = int(peak_bytes * headroom)
            if limit_bytes <= SLACK * self.lean.peak_bytes:
                break
            self.progress("spending spare memory on speed")
            arena_map = ArenaMap(fastest(self.lean, limit_bytes, self._calls))
            if arena_map.schedule.cycles >= self._smallest_schedule.cycles:
                break
            packed = pack(arena_map.problem, budget_bytes)
            if packed.height <= budget_bytes:
                placed = self._place(arena_map, budget_bytes)
                return placed if placed.work_bytes <= budget_bytes else Placed(self, arena_map, packed)
            peak_bytes = min(arena_map.schedule.peak_bytes, limit_bytes)
        return self.smallest

    def _place(self, arena_map: ArenaMap, capacity: int | None = None) -> Placed:
        self.progress("placing buffers")
        options = self.options
        placement = solve(
            arena_map.problem, capacity, solver=options.solver, effort=options.effort, progress=self.progress
        )
        return Placed(self, arena_map, placement)
