"""Spreads a problem's buffers over several memories, so that the busiest bytes lie in the fastest.

Buffers go in order of their accesses for each byte and moment, each into the first gap of the fastest bank that has
one. Where that leaves some over, the banks are packed as one range with a fixed fence between each two, and buffers
then move to the gaps that suit them. No buffer lies across two banks.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.solver.geometry import FAR, Ints, geometry_of
from planner.solver.neighbours import Neighbours, free_offsets
from planner.solver.portfolio import lower_bound, pack
from planner.solver.problem import Buffer, Overlap, Part, Problem

PACKED_FILLS = (1.0, 0.94)
"""The shares of the fastest bank that the solver is asked to fill, until it manages one."""
LEAST_PACKING_GAIN = 0.05
"""Of the accesses to slower banks."""
_SPACING = 1 << 40
"""Between the banks' starts, while they are filled."""


class Room(NamedTuple):
    """A bank. One of no capacity takes only the buffers that are pinned to it."""

    capacity_bytes: int
    wait_cycles: int


@dataclass(frozen=True)
class Spread:
    """Each buffer's bank and its offset there. It is always valid, though a bank may be over its capacity."""

    banks: tuple[int, ...]
    offsets: tuple[int, ...]

    def members(self, bank: int) -> list[int]:
        return [buffer for buffer, own in enumerate(self.banks) if own == bank]

    def height(self, problem: Problem, bank: int) -> int:
        return max((self.offsets[buffer] + problem.buffers[buffer].size for buffer in self.members(bank)), default=0)

    def excess_bytes(self, problem: Problem, rooms: Sequence[Room]) -> int:
        limited = ((bank, room.capacity_bytes) for bank, room in enumerate(rooms) if room.capacity_bytes)
        return sum(max(self.height(problem, bank) - capacity_bytes, 0) for bank, capacity_bytes in limited)

    def waits(self, accesses: Sequence[float], rooms: Sequence[Room]) -> float:
        return sum(count * rooms[bank].wait_cycles for count, bank in zip(accesses, self.banks, strict=True))


def among(problem: Problem, members: Sequence[int]) -> Problem:
    """The problem of those buffers alone."""
    numbers = {buffer: number for number, buffer in enumerate(members)}
    overlaps = (
        Overlap((numbers[each.writer[0]], each.writer[1]), (numbers[each.reader[0]], each.reader[1]), each.distance)
        for each in problem.overlaps
        if each.writer[0] in numbers and each.reader[0] in numbers
    )
    return Problem(tuple(problem.buffers[buffer] for buffer in members), tuple(overlaps))


def spread(problem: Problem, rooms: Sequence[Room], accesses: Sequence[float], pins: Mapping[int, int]) -> Spread:
    """`rooms` come fastest first, and `pins` give the banks of some buffers."""
    if not problem.buffers:
        return Spread((), ())
    filler = _Filler(problem, rooms, accesses, pins)
    best = min(filler.greedy(), key=lambda each: (each.excess_bytes(problem, rooms), each.waits(accesses, rooms)))
    if best.excess_bytes(problem, rooms) and (fenced := _fenced(problem, rooms, best, pins)):
        return filler.sorted_out(fenced)
    return best


def packed_tighter(
    problem: Problem, rooms: Sequence[Room], accesses: Sequence[float], pins: Mapping[int, int], placed: Spread
) -> Spread:
    """First fit leaves gaps in the fastest bank. If they cost much, the solver packs the buffers that deserve it."""
    filler = _Filler(problem, rooms, accesses, pins)
    best, waits = placed, placed.waits(accesses, rooms)
    for each in filler.around_packed(placed):
        if not each.excess_bytes(problem, rooms) and each.waits(accesses, rooms) < waits:
            best, waits = each, each.waits(accesses, rooms)
    return best


def lowered(problem: Problem, placed: Spread, bank: int) -> Spread:
    """With that bank's buffers packed anew, if that takes less of it."""
    members = placed.members(bank)
    if not members or (packed := pack(among(problem, members))).height >= placed.height(problem, bank):
        return placed
    moved = dict(zip(members, packed.offsets, strict=True))
    return replace(placed, offsets=tuple(moved.get(buffer, old) for buffer, old in enumerate(placed.offsets)))


def _fenced(problem: Problem, rooms: Sequence[Room], first: Spread, pins: Mapping[int, int]) -> Spread | None:
    """A placement within every capacity, if one is found. Pinned buffers stay where `first` has them."""
    members = [buffer for buffer, bank in enumerate(first.banks) if rooms[bank].capacity_bytes]
    inner = among(problem, members)
    if lower_bound(inner) > sum(room.capacity_bytes for room in rooms):
        return None
    grain = max(buffer.alignment for buffer in inner.buffers)
    end_time = max(part.upper for buffer in inner.buffers for part in buffer.parts)
    starts, fences, top = dict[int, int](), [], 0
    for bank, room in enumerate(rooms):
        if room.capacity_bytes:
            starts[bank] = (top // grain + 1) * grain if starts else 0
            fences += [Buffer("fence", (Part(0, end_time, 0, starts[bank] - top),), offset=top)] * bool(top)
            top = starts[bank] + room.capacity_bytes
    buffers = []
    for number, buffer in zip(members, inner.buffers, strict=True):
        if number in pins and first.offsets[number] + buffer.size > rooms[pins[number]].capacity_bytes:
            return None
        buffers.append(
            replace(buffer, offset=starts[pins[number]] + first.offsets[number]) if number in pins else buffer
        )
    packed = pack(replace(inner, buffers=(*buffers, *fences)), top)
    banks, offsets = list(first.banks), list(first.offsets)
    for number, address in zip(members, packed.offsets, strict=False):
        banks[number] = max(bank for bank, start in starts.items() if start <= address)
        offsets[number] = address - starts[banks[number]]
    result = Spread(tuple(banks), tuple(offsets))
    return None if result.excess_bytes(problem, rooms) else result


class _Filler:
    """Its addresses count in the geometry's units, with the banks far apart."""

    def __init__(
        self, problem: Problem, rooms: Sequence[Room], accesses: Sequence[float], pins: Mapping[int, int]
    ) -> None:
        self._geometry = geometry = geometry_of(problem)
        self._problem, self._neighbours, self._pins = problem, Neighbours(geometry), pins
        self._capacities = [room.capacity_bytes // geometry.unit_bytes for room in rooms]
        self._open = [bank for bank, room in enumerate(rooms) if room.capacity_bytes]
        slowest = max(rooms[bank].wait_cycles for bank in self._open)
        self._fast = [bank for bank in self._open if rooms[bank].wait_cycles < slowest]
        self._accesses = np.array(accesses)
        self._by_density = np.argsort(-self._accesses / (geometry.area + 1), kind="stable")

    def greedy(self) -> Iterator[Spread]:
        """In a few orders. What no faster bank takes goes in by size, and in the end beyond the largest's capacity."""
        by_heat = np.argsort(-self._accesses / (self._geometry.extent + 1), kind="stable")
        ways = [(self._by_density, False), (self._by_density, True), (by_heat, False)]
        for order, may_hang in ways if self._fast else ways[:1]:
            yield self._filled(np.full(len(order), FAR), order, may_hang)

    def around_packed(self, placed: Spread) -> Iterator[Spread]:
        """The fastest bank gets the densest buffers whose live bytes it can hold. The rest go in as ever."""
        geometry, bank = self._geometry, self._open[0]
        if bank not in self._fast or bank in self._pins.values():
            return
        capacity, in_bank = self._capacities[bank], self._accesses[placed.members(bank)].sum()
        for fill in PACKED_FILLS:
            members = self._densest(int(fill * capacity))
            if self._accesses[members].sum() - in_bank <= LEAST_PACKING_GAIN * (self._accesses.sum() - in_bank):
                return
            packed = pack(among(self._problem, members), capacity * geometry.unit_bytes)
            addresses = np.full(len(geometry.extent), FAR)
            offsets = np.array(packed.offsets) // geometry.unit_bytes
            is_inside = offsets + geometry.extent[members] <= capacity
            addresses[np.array(members)[is_inside]] = bank * _SPACING + offsets[is_inside]
            yield self._filled(addresses, self._by_density, may_hang=False)
            if is_inside.all():
                return

    def _densest(self, capacity: int) -> list[int]:
        geometry, load, members = self._geometry, np.zeros(self._geometry.sections, np.int64), []
        for buffer in self._by_density.tolist():
            more = load.copy()
            for piece in range(geometry.first_piece[buffer], geometry.first_piece[buffer + 1]):
                more[geometry.lower[piece] : geometry.upper[piece]] += geometry.size[piece]
            if buffer not in self._pins and max(more.max(initial=0), geometry.extent[buffer]) <= capacity:
                load = more
                members.append(buffer)
        return sorted(members)

    def _filled(self, addresses: Ints, order: Ints, may_hang: bool) -> Spread:
        """Places the buffers that have no address yet. Those that last may hang from the top of a fast bank."""
        births, deaths = self._geometry.spans
        by_size = np.lexsort((births, -self._geometry.extent))
        largest = max(self._open, key=self._capacities.__getitem__)
        for buffer, bank in self._pins.items():
            self._put(addresses, buffer, [bank], is_bounded=False)
        for buffer in order[addresses[order] == FAR].tolist() if self._fast else ():
            self._put(addresses, buffer, self._fast, hangs=may_hang and deaths[buffer] - births[buffer] > 1)
        for buffer in by_size[addresses[by_size] == FAR].tolist():
            if not self._put(addresses, buffer, self._open):
                self._put(addresses, buffer, [largest], is_bounded=False)
        return self._spread(addresses)

    def sorted_out(self, placed: Spread) -> Spread:
        """Idle buffers make way by moving to slower banks, and busy ones then move to faster."""
        unit_bytes = self._geometry.unit_bytes
        if not self._fast or any(offset % unit_bytes for offset in placed.offsets):
            return placed
        addresses = np.array(placed.banks) * _SPACING + np.array(placed.offsets) // unit_bytes
        order = [buffer for buffer in self._by_density.tolist() if buffer not in self._pins]
        for buffer in reversed(order):
            self._put(addresses, buffer, [bank for bank in self._open[::-1] if bank > placed.banks[buffer]])
        for buffer in order:
            self._put(addresses, buffer, self._open)
        return self._spread(addresses)

    def _put(
        self, addresses: Ints, buffer: int, banks: Sequence[int], is_bounded: bool = True, hangs: bool = False
    ) -> bool:
        """Into the lowest gap of the first of those banks that has one, or if it hangs, the highest."""
        other, below, above = self._neighbours.exclusions(buffer)
        places, alignment = addresses[other], int(self._geometry.alignment[buffer])
        firsts, lasts = free_offsets(places + below, places + above, alignment)
        for bank in banks:
            start = bank * _SPACING
            lowest = max(int(firsts[np.searchsorted(lasts, start)]), start)
            highest = start + self._capacities[bank] - int(self._geometry.extent[buffer])
            if lowest <= highest or not is_bounded:
                addresses[buffer] = lowest
                if hangs:
                    addresses[buffer] = min(lasts[firsts <= highest][-1], highest) // alignment * alignment
                return True
        return False

    def _spread(self, addresses: Ints) -> Spread:
        banks, offsets = np.divmod(addresses, _SPACING)
        return Spread(tuple(banks.tolist()), tuple((offsets * self._geometry.unit_bytes).tolist()))
