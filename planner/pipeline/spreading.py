"""Plans one model in several memories: a few schedules are each spread over them, and the fastest that fits is kept.

The schedules are those that one arena of the same size would get, and those that `TierSearch` makes for each step in
the memories' speed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

from passes.schedule.accesses import Accesses, accesses_by_buffer
from passes.schedule.arena_map import ArenaMap
from passes.schedule.grouping import Schedule
from passes.schedule.relaying import Waits, with_relays
from passes.schedule.tiers import Tiers, TierSearch, waiting_roots
from passes.schedule.tradeoffs import NEAR_ENOUGH
from planner.pipeline.graph_planner import SEARCH_CALLS, GraphPlanner, Placed
from planner.pipeline.stages import Stages
from planner.solver import lower_bound
from planner.solver.banks import Room, Spread, among, lowered, packed_tighter, spread
from planner.solver.problem import Placement, Problem, Status

FILLS = (1.0, 0.9)
"""The shares of the fast memory that a schedule counts on. Gaps take some of it."""
TOTAL_FILLS = (1.0, 0.95, 0.88, 0.75, 0.5, 0.0)
"""The shares of several banks that a schedule for one arena may take, tried until one can be spread over them."""
TIGHTENED = 2
"""Of the fastest schedules, whose fastest bank is packed by the solver too."""
TIGHT = 2
"""Memories are tight if they have less than this many times the smallest plan in all."""


@dataclass(frozen=True, eq=False)
class Spreading:
    """A model's schedule, with a bank and an offset for every buffer."""

    planner: GraphPlanner
    arena_map: ArenaMap
    spread: Spread
    rooms: tuple[Room, ...]
    accesses: Accesses
    extra_work: float = 0.0

    @property
    def problem(self) -> Problem:
        return self.arena_map.problem

    @cached_property
    def excess_bytes(self) -> int:
        return self.spread.excess_bytes(self.problem, self.rooms)

    @cached_property
    def cycles(self) -> float:
        """With the waits of its work."""
        return self.arena_map.schedule.cycles + self.spread.waits(self.accesses.buffers, self.rooms)

    def tightened(self) -> "Spreading":
        """With more of the accesses in the fastest bank, if the solver can pack it so."""
        tighter = packed_tighter(self.problem, self.rooms, self.accesses.buffers, self.accesses.pins, self.spread)
        return replace(self, spread=tighter)

    def lowered(self) -> "Spreading":
        """With the fullest bank packed anew, unless it is near its bound."""
        fullest = self.heights.index(max(self.heights))
        if self.heights[fullest] <= NEAR_ENOUGH * self.bounds[fullest]:
            return self
        return replace(self, spread=lowered(self.problem, self.spread, fullest))

    @cached_property
    def heights(self) -> list[int]:
        return [self.spread.height(self.problem, bank) for bank in range(len(self.rooms))]

    @cached_property
    def bounds(self) -> list[int]:
        """Of each bank, for the buffers that it has."""
        members = map(self.spread.members, range(len(self.rooms)))
        return [lower_bound(among(self.problem, own)) if own else 0 for own in members]

    @property
    def waits(self) -> Waits:
        by_buffer = [self.rooms[bank].wait_cycles for bank in self.spread.banks]
        least = min(room.wait_cycles for room in self.rooms if room.capacity_bytes)
        return Waits(self.arena_map.schedule.flow, self.accesses.program, by_buffer, least)

    def at(self, starts: Sequence[int]) -> Placed:
        """With the banks at those addresses."""
        offsets = tuple(
            starts[bank] + offset for bank, offset in zip(self.spread.banks, self.spread.offsets, strict=True)
        )
        top = max(start + height for start, height in zip(starts, self.heights, strict=True))
        status: Status = "optimal" if self.bounds == self.heights else "feasible"
        placement = Placement(offsets, top, sum(self.bounds), status, "banks")
        return Placed(self.planner, self.arena_map, placement, self.extra_work)


def best_spreading(stages: Stages, rooms: tuple[Room, ...]) -> Spreading:
    """Of those that fit, the smallest within 1% of the fastest. Or else the nearest miss."""
    found = list(_Search(stages, rooms).spreadings())
    least_excess = min(each.excess_bytes for each in found)
    found = [each for each in found if each.excess_bytes == least_excess]
    found.sort(key=lambda each: each.cycles)
    if not least_excess:
        found += [each.tightened() for each in found[:TIGHTENED] if each.problem.buffers]
    least_cycles = min(each.cycles for each in found)
    fast = (each for each in found if each.cycles <= NEAR_ENOUGH * least_cycles)
    return min(fast, key=lambda each: sum(each.heights)).lowered()


class _Search:
    """Makes the spreadings that are worth comparing."""

    def __init__(self, stages: Stages, rooms: tuple[Room, ...]) -> None:
        self._stages, self._rooms = stages, rooms
        self._open = [room for room in rooms if room.capacity_bytes]
        pins = stages.plain.lowered.pins
        self._is_pinned = bool(pins)
        self._apart_bytes = sum(port.size_bytes for port, bank in pins.items() if not rooms[bank].capacity_bytes)
        """Of the ports that have arenas of their own."""
        self._total_bytes = sum(room.capacity_bytes for room in self._open) + self._apart_bytes

    def spreadings(self) -> Iterator[Spreading]:
        stages, least_bytes = self._stages, self._stages.smallest.work_bytes
        waits = sorted({room.wait_cycles for room in self._open})
        sizes = [sum(room.capacity_bytes for room in self._open if room.wait_cycles <= wait) for wait in waits]
        fits = False
        if sizes[0] + self._apart_bytes >= least_bytes:
            for each in self._as_one(sizes[0] + self._apart_bytes):
                yield each
                fits = not each.excess_bytes
                if fits and each.cycles <= NEAR_ENOUGH * stages.plain.flow.least_cycles:
                    return
        steps = [Tiers(size, *pair, self._total_bytes) for size, pair in zip(sizes, pairwise(waits), strict=False)]
        if waits[0] and not steps:
            steps = [Tiers(0, waits[0], waits[0], self._total_bytes)]
        if steps and stages.plain.lean.peak_bytes <= self._total_bytes:
            for each in self._tiered(stages.plain, steps):
                yield each
                fits = fits or not each.excess_bytes
        if not fits or (steps and self._total_bytes < TIGHT * least_bytes):
            yield from self._as_one(self._total_bytes)

    def _as_one(self, size_bytes: int) -> Iterator[Spreading]:
        """What one arena of that size would get, and then smaller plans until one fits."""
        seen = []
        for fill in TOTAL_FILLS:
            placed = self._stages.within(int(fill * size_bytes))
            if placed.arena_map not in seen:
                seen.append(placed.arena_map)
                each = self._spread(placed.planner, placed.arena_map, placed)
                yield replace(each, extra_work=placed.extra_work)
                if not each.excess_bytes:
                    return

    def _tiered(self, planner: GraphPlanner, steps: Sequence[Tiers]) -> Iterator[Spreading]:
        """Each is followed by one with copies of the rows that wait most in it."""
        work = round(SEARCH_CALLS * planner.options.effort)
        search = TierSearch(planner.lean, work, {})
        found: dict[Schedule, Spreading] = {}
        for step, fill in product(steps, FILLS):
            planner.progress("choosing groups for each memory")
            tiers = step._replace(fast_bytes=int(fill * step.fast_bytes), total_bytes=int(fill * step.total_bytes))
            if (schedule := search.fastest(tiers)[0]) not in found:
                found[schedule] = self._best_spread(planner, schedule)
                yield found[schedule]
            relays = [] if found[schedule].excess_bytes else found[schedule].waits.promising()
            if copying := with_relays(planner.flow, relays, tiers, work):
                yield self._best_spread(planner, copying)

    def _best_spread(self, planner: GraphPlanner, schedule: Schedule) -> Spreading:
        """Rows that are computed in place take less room, but lie in one memory."""
        maps = ArenaMap(schedule), ArenaMap(schedule, waiting_roots(schedule))
        distinct = maps if maps[0].problem != maps[1].problem else maps[:1]
        return min(
            (self._spread(planner, each) for each in distinct), key=lambda each: (each.excess_bytes, each.cycles)
        )

    def _spread(self, planner: GraphPlanner, arena_map: ArenaMap, as_one: Placed | None = None) -> Spreading:
        """A placement for one arena serves as it is in the first bank that holds it, unless a spread is faster."""
        planner.progress("placing buffers in each memory")
        problem, rooms, accesses = arena_map.problem, self._rooms, accesses_by_buffer(arena_map)
        found = []
        if as_one and not self._is_pinned:
            roomy = (bank for bank, room in enumerate(rooms) if as_one.work_bytes <= room.capacity_bytes)
            found += [Spread((bank,) * len(problem.buffers), as_one.placement.offsets) for bank in roomy]
        if not found or found[0].waits(accesses.buffers, rooms):
            found.append(spread(problem, rooms, accesses.buffers, accesses.pins))
        best = min(found, key=lambda each: (each.excess_bytes(problem, rooms), each.waits(accesses.buffers, rooms)))
        return Spreading(planner, arena_map, best, rooms, accesses)
