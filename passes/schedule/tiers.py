"""Chooses groups and modes for a small fast memory beside a slow one: a shortest path over the cuts, with the waits.

A group is simulated once for each length of call. That gives what each of its values holds while each task runs. The
busiest values for their bytes then go into the fast memory one by one, and each task takes the mode that is fastest
with the room left for its scratch. What only waits costs nothing in the slow memory, so no limit but the total counts
it. The placement has the last word on where each row lies.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from passes.schedule.flow import Flow
from passes.schedule.grouping import Group, Schedule, reach
from passes.schedule.interleave import InnerInterleaving
from passes.schedule.modes import Mode
from passes.schedule.rings import layout_of
from planner.ir.graph import Node, Tensor
from planner.ir.task import Access, Indices
from planner.machine.traffic import traffic

Floats = NDArray[np.float64]
_Pace = tuple[int, ...]
"""For each of some tasks, the number of the mode whose calls are simulated."""

LONGEST_GROUP = 10
"""The lean schedule's groups are tried too, however long."""
SHORT_GROUP = 3
"""Groups of up to this many tasks are still tried when the work is spent."""
CALL_LENGTHS = (1, 2, 4, 8)
"""The longest calls that a group is tried with, as multiples of each task's shortest."""
SLACKS = (1.015, 1.08)
"""A task's calls are no longer than it takes to come within one of these factors of its best."""
CROSSING_SHARE = 0.5
"""A value that other groups touch counts as fast only if it takes at most this share, as they must find room too."""
IDLE_SHARE = 0.01
"""Of its cycles, for a copy that will be dropped. Its mode is still the one that suits it."""
PRICING_WORK = 60
"""Pricing a task of a group costs as much as considering this many calls."""


class Tiers(NamedTuple):
    fast_bytes: int
    fast_wait: int
    slow_wait: int
    total_bytes: int


class _Menu:
    """A task's modes, with an entry for each in every array."""

    def __init__(self, modes: Sequence[Mode]) -> None:
        self.modes, self.node = modes, modes[0].task.node
        cpu = modes[0].values.shared.lowered.cpu
        counted = [traffic(mode.task, mode.band, cpu) for mode in modes]
        self.cycles = np.array([mode.cycles for mode in modes], float)
        self.calls = np.array([mode.calls for mode in modes])
        self.scratch_bytes = np.array([mode.task.scratch_bytes for mode in modes])
        self.scratch_accesses = np.array([each.scratch for each in counted], float)
        self.accesses: dict[int, Floats] = {}
        """By value."""
        for number, (mode, each) in enumerate(zip(modes, counted, strict=True)):
            for access, count in zip(mode.task.reads + mode.task.writes, each.operands, strict=True):
                values = mode.values.under(access)
                for value in values:
                    self.accesses.setdefault(value.number, np.zeros(len(modes)))[number] += count / len(values)
        self.all_accesses = sum(self.accesses.values(), self.scratch_accesses)

    def at_best(self, tiers: Tiers) -> Floats:
        """With every row in the fast memory, and all of it free for the scratch."""
        return self._with_waits(tiers, self.scratch_accesses * (self.scratch_bytes > tiers.fast_bytes))

    def costs(self, tiers: Tiers, rooms: Indices, ranks: Mapping[int, int]) -> Floats:
        """[filling, mode], where `rooms` has the fast bytes that each filling leaves for the scratch."""
        slow = self.scratch_accesses * (self.scratch_bytes > rooms[:, None])
        for value, accesses in self.accesses.items():
            slow[: ranks.get(value)] += accesses
        return self._with_waits(tiers, slow)

    def _with_waits(self, tiers: Tiers, slow_accesses: Floats) -> Floats:
        extra_wait = tiers.slow_wait - tiers.fast_wait
        costs: Floats = self.cycles + tiers.fast_wait * self.all_accesses + extra_wait * slow_accesses
        return costs

    def paced(self, tiers: Tiers, length: int, slack: float) -> int:
        """The mode that stands for the task in a group of calls of that length."""
        costs = np.where(self.calls * length >= self.calls.max(), self.at_best(tiers), np.inf)
        near = np.flatnonzero(costs <= slack * costs.min()).tolist()
        return int(min(near, key=lambda mode: (-self.calls[mode], costs[mode])))


class _Priced(NamedTuple):
    cycles: float
    first: int
    modes: tuple[Mode, ...]
    """Empty for a group of the lean schedule, as it is."""
    idle: tuple[Node, ...] = ()
    """The optional copies that gain nothing there, and are not paid for."""


class TierSearch:
    """For one flow. `lean` is its schedule with the lowest peak, whose groups are always allowed.

    `optional` has copies that may yet be dropped, each with the tensor that is meant to be fast.
    """

    def __init__(self, lean: Schedule, work: int, optional: Mapping[Node, Tensor]) -> None:
        self._optional = optional
        self._flow, self._lean, self._work = lean.flow, lean, work
        self._lean_groups = {group.end: group for group in lean.groups}
        self._menus = [_Menu(modes) for modes in lean.flow.modes]
        self._simulated: dict[tuple[int, _Pace], tuple[Indices, dict[int, Indices]]] = {}
        self._left = 0
        """Of the work. Each cut adds its share."""

    def fastest(self, tiers: Tiers) -> tuple[Schedule, set[Node]]:
        """Also gives the optional copies that it would rather be without."""
        arrivals = self._arrivals(tiers)
        groups, idle = [], set[Node]()
        cut = len(self._flow.jobs)
        while cut:
            last = arrivals[cut]
            idle.update(last.idle)
            groups.append(self._group(last.first, last.modes) if last.modes else self._lean_groups[cut])
            cut = last.first
        return Schedule(self._flow, tuple(reversed(groups))), idle

    def _arrivals(self, tiers: Tiers) -> dict[int, _Priced]:
        """For each cut that can be reached, the last group of the fastest path there, with that path's cycles."""
        flow = self._flow
        series = [[self._pace(tiers, length, slack) for length in CALL_LENGTHS] for slack in SLACKS]
        least = (menu.at_best(tiers).min() * (menu.node not in self._optional) for menu in self._menus)
        floors = np.cumsum([0, *least])
        worst_cycles = self._lean.cycles + tiers.slow_wait * sum(menu.all_accesses.max() for menu in self._menus)
        arrivals = {0: _Priced(0, 0, ())}
        self._left = 0
        for end in range(1, len(flow.jobs) + 1):
            self._left += self._work // len(flow.jobs)
            if lean := self._lean_groups.get(end):
                arrivals[end] = _Priced(arrivals[lean.first].cycles + worst_cycles, lean.first, ())
            for first in filter(arrivals.__contains__, self._starts(end)):
                before = arrivals[first].cycles
                best = arrivals[end].cycles if end in arrivals else np.inf
                if before + floors[end] - floors[first] < best:
                    group = self._fastest_group(first, end, series, tiers)
                    if before + group.cycles < best:
                        arrivals[end] = group._replace(cycles=before + group.cycles)
        return arrivals

    def _starts(self, end: int) -> Iterator[int]:
        """Of the groups to try that end there, the shortest first, for as long as the work lasts."""
        lean = [self._lean_groups[end].first] if end in self._lean_groups else []
        for first in dict.fromkeys([*reversed(range(max(end - LONGEST_GROUP, 0), end)), *lean]):
            is_affordable = self._left > 0 or end - first <= SHORT_GROUP or first in lean
            if is_affordable and end <= reach(self._flow, first):
                yield first

    def _fastest_group(self, first: int, end: int, series: Sequence[Sequence[_Pace]], tiers: Tiers) -> _Priced:
        distinct = dict.fromkeys(tuple(pace[first:end] for pace in paces) for paces in series)
        found = (group for paces in distinct for group in self._paced(first, paces, tiers))
        return min(found, key=lambda group: group.cycles)

    def _pace(self, tiers: Tiers, length: int, slack: float) -> _Pace:
        """A copy gains next to nothing from longer calls."""
        return tuple(menu.paced(tiers, 1 if menu.node in self._optional else length, slack) for menu in self._menus)

    def _paced(self, first: int, paces: Sequence[_Pace], tiers: Tiers) -> Iterator[_Priced]:
        """With ever longer calls, until they cost more. A task alone may also run in its longest."""
        last = np.inf
        for numbers in dict.fromkeys(paces):
            group = self._priced(first, numbers, tiers)
            yield group
            if group.cycles >= last:
                break
            last = group.cycles
        if len(paces[0]) == 1:
            yield self._priced(first, (int(self._menus[first].calls.argmin()),), tiers)

    def _priced(self, first: int, numbers: _Pace, tiers: Tiers) -> _Priced:
        """With the filling of the fast memory, and then the modes, that make the group fastest."""
        menus = self._menus[first : first + len(numbers)]
        if (first, numbers) not in self._simulated:
            self._simulated[first, numbers] = self._simulate(first, numbers)
        row_peaks, held = self._simulated[first, numbers]
        self._left -= PRICING_WORK * len(numbers)
        ranks, rooms = self._fillings(first, numbers, held, tiers.fast_bytes)
        totals, picks, idle = np.zeros(len(rooms)), [], {}
        for task, (menu, number) in enumerate(zip(menus, numbers, strict=True)):
            fits = row_peaks[task] + menu.scratch_bytes <= tiers.total_bytes
            is_allowed = fits & (menu.calls >= menu.calls[number])
            costs = np.where(is_allowed, menu.costs(tiers, rooms[:, task], ranks), np.inf)
            if menu.node in self._optional:
                idle[menu.node] = self._is_idle(menu, ranks, len(rooms))
                costs[idle[menu.node]] *= IDLE_SHARE
            totals += costs.min(axis=1)
            picks.append(costs.argmin(axis=1))
        filling = int(totals.argmin())
        modes = tuple(menu.modes[pick[filling]] for menu, pick in zip(menus, picks, strict=True))
        idle_nodes = tuple(node for node, is_idle in idle.items() if is_idle[filling])
        return _Priced(totals[filling], first, modes, idle_nodes)

    def _fillings(
        self, first: int, numbers: _Pace, held: Mapping[int, Indices], fast_bytes: int
    ) -> tuple[dict[int, int], Indices]:
        """Filling n has the n busiest values that fit in the fast memory.

        Gives each value's rank, which is the first filling that has it, and the bytes left by [filling, task].
        """
        heat = dict.fromkeys(held, 0.0)
        for task, number in enumerate(numbers, first):
            accesses = self._menus[task].accesses
            for value in accesses.keys() & held.keys():
                heat[value] += accesses[value][number] / (held[value].sum() + 1)
        ranks: dict[int, int] = {}
        rooms = [np.full(len(numbers), fast_bytes)]
        for value in sorted(held, key=lambda value: -heat[value]):
            is_large = self._flow.sizes[value] > CROSSING_SHARE * fast_bytes
            if is_large and self._crosses(value, first, first + len(numbers)):
                continue
            if (left := rooms[-1] - held[value]).min() >= 0:
                ranks[value] = len(rooms)
                rooms.append(left)
        return ranks, np.array(rooms)

    def _is_idle(self, menu: _Menu, ranks: dict[int, int], count: int) -> NDArray[np.bool_]:
        """A copy does nothing while both its sides are equally fast. The answer is for each filling."""
        near = {value.number for value in menu.modes[0].values.under(Access.whole(self._optional[menu.node]))}
        start = max(ranks.get(value, count) for value in near)
        end = max(ranks.get(value, count) for value in menu.accesses.keys() - near)
        return np.array([(filling < start) == (filling < end) for filling in range(count)])

    def _crosses(self, value: int, first: int, end: int) -> bool:
        flow = self._flow
        return flow.writers.get(value, -1) < first or flow.floor(value, end) < flow.sizes[value]

    def _group(self, first: int, modes: tuple[Mode, ...]) -> Group:
        done = self._interleaved(first, modes)
        return Group(first, modes, tuple(done.order), tuple(done.peaks))

    def _interleaved(self, first: int, modes: Sequence[Mode]) -> InnerInterleaving:
        interleaving = InnerInterleaving(self._flow, first, modes)
        list(interleaving.run())
        self._left -= interleaving.work
        return interleaving

    def _simulate(self, first: int, numbers: _Pace) -> tuple[Indices, dict[int, Indices]]:
        """For each task: the most that is live but for its scratch, and the most of each value that is."""
        modes = [self._menus[task].modes[number] for task, number in enumerate(numbers, first)]
        done = self._interleaved(first, modes)
        row_peaks = np.array(done.peaks) - [mode.task.scratch_bytes for mode in modes]
        held = _held(self._flow, first, modes, done.order) if done.order else _held_in_loop(self._flow, first, modes)
        return row_peaks, held


def waiting_roots(schedule: Schedule) -> set[Tensor]:
    """Those that outlast a group. A row that took the place of one of theirs would share its slow memory."""
    shared, groups = schedule.flow.shared, dict[Tensor, set[int]]()
    for port in shared.lowered.resident_inputs + shared.lowered.outputs:
        groups[shared.home(port)[0]] = {-1}
    for group in schedule.groups:
        for access in (access for mode in group.modes for access in mode.task.reads + mode.task.writes):
            groups.setdefault(shared.home(access.tensor)[0], set()).add(group.first)
    return {root for root, own in groups.items() if len(own) > 1}


def _held(flow: Flow, first: int, modes: Sequence[Mode], order: list[int]) -> dict[int, Indices]:
    is_turn = np.array(order) == np.arange(len(modes))[:, None]
    after = is_turn.cumsum(axis=1)
    born: dict[int, Indices | int] = {}
    floors: dict[int, Indices] = {}
    for task, mode in enumerate(modes):
        for value, ends in mode.writings:
            born[value] = np.array([0, *ends])[after[task]]
        for value, _, own, _ in mode.readings:
            born.setdefault(value, flow.sizes[value])
            others = floors.get(value, flow.floor(value, first + len(modes)))
            floors[value] = np.minimum(np.asarray(own)[after[task] - is_turn[task]], others)
    return {value: (is_turn * np.maximum(top - floors.get(value, 0), 0)).max(axis=1) for value, top in born.items()}


def _held_in_loop(flow: Flow, first: int, modes: Sequence[Mode]) -> dict[int, Indices]:
    """A ring stays throughout, and any other tensor is whole."""
    layout = layout_of(flow, first, modes)
    assert layout
    held: dict[int, Indices] = {}
    for root in layout.pacing.users:
        values = modes[0].values.under(Access.whole(root))
        size_bytes = layout.rings[root].size_bytes if root in layout.rings else root.size_bytes
        held |= {value.number: np.full(len(modes), size_bytes // len(values)) for value in values}
    return held
