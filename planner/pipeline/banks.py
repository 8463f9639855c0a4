"""Plans models that share named arenas: where their variables go, and what each arena then holds.

State lies beyond the work of its arena, as it does in a single one. Each model is spread over the room that is left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from passes.memory.state import State
from planner.ir.arenas import ADDRESS_BITS, Arena, Arenas
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Tensor
from planner.ir.program import Port
from planner.options import Bank, Options
from planner.pipeline.layout import Layout, alignment_of, state_of
from planner.pipeline.spreading import Spreading, best_spreading
from planner.pipeline.stages import Stages
from planner.solver.banks import Room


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
        """With the waits for the variables too."""
        cycles = 0.0
        for spreading, ports in zip(self.spreadings, self.state, strict=True):
            cycles += spreading.cycles
            for port in ports:
                number, _ = self.arenas.locate(port.offset)
                cycles += spreading.accesses.variables.get(port.tensor, 0) * self.options.banks[number].wait_cycles
        return cycles

    @cached_property
    def state(self) -> list[tuple[Port, ...]]:
        """By model."""
        by_model: list[list[Port]] = [[] for _ in self.staged]
        for number, (state, arena) in enumerate(zip(self.states, self.arenas.each, strict=True)):
            for own, ports in zip(by_model, state.ports(arena.work_bytes), strict=True):
                own += [Port(port.tensor, self.arenas.start(number) + port.offset) for port in ports]
        return list(map(tuple, by_model))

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
            rooms = tuple(map(_room, options.banks, states))
            found.append(Banked(staged, [best_spreading(stages, rooms) for stages in staged], states, options))
        if not min(each.excess_bytes for each in found):
            break
    return min(found, key=lambda each: (each.excess_bytes, each.cycles))


def _room(bank: Bank, state: State) -> Room:
    """What the state leaves. Only a port's own arena has no capacity, so a full one keeps a byte."""
    return Room(max(state.work_bytes(bank.budget_bytes), 1) if bank.budget_bytes else 0, bank.wait_cycles)


def _state_layouts(staged: Sequence[Stages], options: Options) -> Iterator[list[State]]:
    """The variables fill the arenas from the slowest, or from the fastest. One with a pinned port comes last."""
    whole, banks = state_of(staged), options.banks
    shared = [number for number, bank in enumerate(banks) if bank.budget_bytes]
    pinned = {pin.arena for pin in options.pins}
    largest = max(shared, key=lambda number: banks[number].budget_bytes)
    seen = []
    for order in (shared[::-1], shared):
        order = sorted(order, key=pinned.__contains__)
        members: list[list[tuple[int, Tensor]]] = [[] for _ in banks]
        left = [bank.budget_bytes for bank in banks]
        for model, variable in sorted(whole.variables, key=lambda entry: -entry[1].size_bytes):
            size_bytes = variable.size_bytes + -variable.size_bytes % whole.alignment
            number = next((number for number in order if left[number] >= size_bytes), largest)
            members[number].append((model, variable))
            left[number] -= size_bytes
        if members not in seen:
            seen.append(members)
            yield [whole.only(own) for own in members]
