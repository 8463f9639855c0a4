"""Plans models in named arenas: a few schedules are each spread over the memories, and the fastest that fits is kept.

The schedules are those that one arena of the same size would get, and those that `TierSearch` makes for each step in
the memories' speed. State lies beyond the work of its arena, as it does in a single one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, product

from passes.memory.state import State
from passes.schedule.accesses import Accesses, accesses_by_buffer
from passes.schedule.arena_map import ArenaMap
from passes.schedule.grouping import Schedule
from passes.schedule.relaying import Waits, with_relays
from passes.schedule.tiers import Tiers, TierSearch, waiting_roots
from passes.schedule.tradeoffs import NEAR_ENOUGH
from planner.ir.arenas import ADDRESS_BITS, Arena, Arenas
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Tensor
from planner.ir.program import Port
from planner.options import Options
from planner.pipeline.graph_planner import SEARCH_CALLS, GraphPlanner, Placed
from planner.pipeline.layout import Layout, alignment_of, state_of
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
        accesses = self.accesses
        return replace(
            self, spread=packed_tighter(self.problem, self.rooms, accesses.buffers, accesses.pins, self.spread)
        )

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


@dataclass(frozen=True, eq=False)
class Banked:
    """Models that share named arenas."""

    staged: Sequence[Stages]
    spreadings: Sequence[Spreading]
    states: Sequence[State]
    """By arena."""
    options: Options

    @cached_property
    def arenas(self) -> Arenas:
        works = map(max, zip(*(each.heights for each in self.spreadings), strict=True))
        parts = zip(self.options.banks, works, self.states, strict=True)
        arenas = Arenas(tuple(Arena(bank.name, work, state.arena_bytes(work)) for bank, work, state in parts))
        if arenas.start(len(arenas)) > 1 << ADDRESS_BITS:
            largest = max(arena.size_bytes for arena in arenas.each)
            raise UnsupportedError(f"{len(arenas)} arenas of up to {largest:,} bytes need more than 31-bit addresses")
        return arenas

    @property
    def excess_bytes(self) -> int:
        pairs = zip(self.arenas.each, self.options.banks, strict=True)
        return sum(max(arena.size_bytes - bank.budget_bytes, 0) for arena, bank in pairs if bank.budget_bytes)

    @property
    def cycles(self) -> float:
        waits = [bank.wait_cycles for bank in self.options.banks]
        return sum(each.cycles for each in self.spreadings) + sum(
            each.accesses.variables.get(port.tensor, 0) * waits[self.arenas.locate(port.offset)[0]]
            for each, ports in zip(self.spreadings, self.state, strict=True)
            for port in ports
        )

    @cached_property
    def state(self) -> list[tuple[Port, ...]]:
        """By model."""
        by_arena = [state.ports(arena.work_bytes) for state, arena in zip(self.states, self.arenas.each, strict=True)]
        return [
            tuple(
                Port(p.tensor, self.arenas.start(number) + p.offset) for number, ports in enumerate(own) for p in ports
            )
            for own in zip(*by_arena, strict=True)
        ]

    def layout(self) -> Layout:
        arenas, spreadings = self.arenas, self.spreadings
        running = [each.at([arenas.start(number) for number in range(len(arenas))]) for each in spreadings]
        shown = [each.at(self.shown_starts) for each in spreadings]
        bounds = map(max, zip(*(each.bounds for each in spreadings), strict=True))
        bound_bytes = sum(state.arena_bytes(bound) for state, bound in zip(self.states, bounds, strict=True))
        arena_bytes = sum(arena.size_bytes for arena in arenas.each)
        state_bytes = sum(variable.size_bytes for _, variable in state_of(self.staged).variables)
        sizes = arena_bytes, bound_bytes, state_bytes
        return Layout(self.staged, shown, running, self.state, *sizes, self._alignment, arenas)

    @cached_property
    def _alignment(self) -> int:
        return alignment_of([each.arena_map for each in self.spreadings], state_of(self.staged))

    @cached_property
    def shown_starts(self) -> list[int]:
        """A report shows the arenas end to end."""
        sizes = (arena.size_bytes + -arena.size_bytes % self._alignment for arena in self.arenas.each[:-1])
        return list(accumulate(sizes, initial=0))


def in_banks(choices: Sequence[Sequence[Stages]], options: Options) -> Banked:
    """Each choice has a search for every model. Later ones are tried only if the earlier do not fit."""
    found: list[Banked] = []
    for staged in choices:
        for states in _state_layouts(staged, options):
            pairs = zip(options.banks, states, strict=True)
            rooms = tuple(
                Room(b.budget_bytes and max(s.work_bytes(b.budget_bytes), 1), b.wait_cycles) for b, s in pairs
            )
            found.append(Banked(staged, [_Search(stages, rooms).best() for stages in staged], states, options))
        if not min(each.excess_bytes for each in found):
            break
    return min(found, key=lambda each: (each.excess_bytes, each.cycles))


def _state_layouts(staged: Sequence[Stages], options: Options) -> Iterator[list[State]]:
    """The variables fill the arenas from the slowest, or from the fastest. One with a pinned port comes last."""
    whole = state_of(staged)
    banks, pinned = options.banks, {pin.arena for pin in options.pins}
    shared = [number for number, bank in enumerate(banks) if bank.budget_bytes]
    largest, seen = max(shared, key=lambda number: banks[number].budget_bytes), []
    for order in (shared[::-1], shared):
        members: list[list[tuple[int, Tensor]]] = [[] for _ in banks]
        left = [bank.budget_bytes for bank in banks]
        for variable in sorted(whole.variables, key=lambda variable: -variable[1].size_bytes):
            size_bytes = variable[1].size_bytes + -variable[1].size_bytes % whole.alignment
            roomy = (number for number in sorted(order, key=pinned.__contains__) if left[number] >= size_bytes)
            number = next(roomy, largest)
            members[number].append(variable)
            left[number] -= size_bytes
        if members not in seen:
            seen.append(members)
            yield [whole.only(own) for own in members]


class _Search:
    """For one model."""

    def __init__(self, stages: Stages, rooms: tuple[Room, ...]) -> None:
        self._stages, self._rooms = stages, rooms
        self._open = [room for room in rooms if room.capacity_bytes]
        lowered = stages.plain.lowered
        self._is_pinned = bool(lowered.pins)
        self._apart_bytes = sum(
            port.size_bytes for port, bank in lowered.pins.items() if not rooms[bank].capacity_bytes
        )
        """Of the ports that have arenas of their own."""
        self._total_bytes = sum(room.capacity_bytes for room in self._open) + self._apart_bytes

    def best(self) -> Spreading:
        """Of those that fit, the smallest within 1% of the fastest. Or else the nearest miss."""
        found = list(self._spreadings())
        least_excess = min(each.excess_bytes for each in found)
        found = [each for each in found if each.excess_bytes == least_excess]
        found.sort(key=lambda each: each.cycles)
        if not least_excess:
            found += [each.tightened() for each in found[:TIGHTENED] if each.problem.buffers]
        least_cycles = min(each.cycles for each in found)
        fast = (each for each in found if each.cycles <= NEAR_ENOUGH * least_cycles)
        best = min(fast, key=lambda each: sum(each.heights))
        fullest = max(range(len(self._rooms)), key=best.heights.__getitem__)
        if best.heights[fullest] <= NEAR_ENOUGH * best.bounds[fullest]:
            return best
        return replace(best, spread=lowered(best.problem, best.spread, fullest))

    def _spreadings(self) -> Iterator[Spreading]:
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
        steps = [(size, *pair) for size, pair in zip(sizes, pairwise(waits), strict=False)]
        if waits[0] and not steps:
            steps = [(0, waits[0], waits[0])]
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
                yield (
                    each := replace(
                        self._spread(placed.planner, placed.arena_map, placed), extra_work=placed.extra_work
                    )
                )
                if not each.excess_bytes:
                    return

    def _tiered(self, planner: GraphPlanner, steps: Sequence[tuple[int, int, int]]) -> Iterator[Spreading]:
        """Each is followed by one with copies of the rows that wait most in it."""
        work = round(SEARCH_CALLS * planner.options.effort)
        search, found = TierSearch(planner.lean, work, {}), dict[Schedule, Spreading]()
        for (fast_bytes, fast_wait, slow_wait), fill in product(steps, FILLS):
            planner.progress("choosing groups for each memory")
            tiers = Tiers(int(fill * fast_bytes), fast_wait, slow_wait, int(fill * self._total_bytes))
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
