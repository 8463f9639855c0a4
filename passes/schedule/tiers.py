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
        spilt = self.scratch_accesses * (self.scratch_bytes > tiers.fast_bytes)
        costs: Floats = self.cycles + tiers.fast_wait * self.all_accesses + (tiers.slow_wait - tiers.fast_wait) * spilt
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
    """None for a group of the lean schedule, as it is."""
    idle: tuple[Node, ...] = ()
    """The optional copies that gain nothing there, and are not paid for."""


class TierSearch:
    """For one flow. `lean` is its schedule with the lowest peak, whose groups are always allowed.

    `optional` has copies that may yet be dropped, each with the tensor that is meant to be fast.
    """

    def __init__(self, lean: Schedule, work: int, optional: Mapping[Node, Tensor]) -> None:
        self._optional = optional
        self._flow, self._lean, self._work = lean.flow, lean, work
        self._menus = [_Menu(modes) for modes in lean.flow.modes]
        self._simulated: dict[tuple[int, tuple[int, ...]], tuple[Indices, dict[int, Indices]]] = {}
        self._left = work

    def fastest(self, tiers: Tiers) -> tuple[Schedule, set[Node]]:
        """Also gives the optional copies that it would rather be without."""
        flow, lean_groups = self._flow, {group.end: group for group in self._lean.groups}
        series = [[self._pace(tiers, length, slack) for length in CALL_LENGTHS] for slack in SLACKS]
        least = (menu.at_best(tiers).min() * (menu.node not in self._optional) for menu in self._menus)
        floors = np.cumsum([0, *least])
        detour = tiers.slow_wait * sum(menu.all_accesses.max() for menu in self._menus) + self._lean.cycles
        arrivals = {0: _Priced(0, 0, ())}
        self._left = 0
        for end in range(1, len(flow.jobs) + 1):
            self._left += self._work // len(flow.jobs)
            starts = [first for first in range(end - 1, end - 1 - LONGEST_GROUP, -1) if first in arrivals]
            if lean := lean_groups.get(end):
                arrivals[end] = _Priced(arrivals[lean.first].cycles + detour, lean.first, ())
                starts += [lean.first] * (lean.first not in starts)
            for first in starts:
                is_affordable = self._left > 0 or end - first <= SHORT_GROUP or (lean and first == lean.first)
                before, best = arrivals[first].cycles, arrivals[end].cycles if end in arrivals else np.inf
                if is_affordable and end <= reach(flow, first) and before + floors[end] - floors[first] < best:
                    distinct = dict.fromkeys(tuple(pace[first:end] for pace in paces) for paces in series)
                    found = (each for paces in distinct for each in self._paced(first, paces, tiers))
                    group = min(found, key=lambda each: each.cycles)
                    if before + group.cycles < best:
                        arrivals[end] = group._replace(cycles=before + group.cycles)
        groups, idle, cut = [], set[Node](), len(flow.jobs)
        while cut:
            _, first, modes, unpaid = arrivals[cut]
            idle.update(unpaid)
            groups.append(self._group(first, modes) if modes else lean_groups[cut])
            cut = first
        return Schedule(flow, tuple(reversed(groups))), idle

    def _pace(self, tiers: Tiers, length: int, slack: float) -> tuple[int, ...]:
        """A mode for each task. A copy gains next to nothing from longer calls."""
        return tuple(menu.paced(tiers, 1 if menu.node in self._optional else length, slack) for menu in self._menus)

    def _paced(self, first: int, paces: Sequence[tuple[int, ...]], tiers: Tiers) -> Iterator[_Priced]:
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

    def _priced(self, first: int, numbers: tuple[int, ...], tiers: Tiers) -> _Priced:
        """Each row of the arrays is for one more value in the fast memory."""
        menus = self._menus[first : first + len(numbers)]
        if (first, numbers) not in self._simulated:
            self._simulated[first, numbers] = self._simulate(first, numbers)
        row_peaks, held = self._simulated[first, numbers]
        self._left -= PRICING_WORK * len(numbers)
        heat = dict.fromkeys(held, 0.0)
        for menu, number in zip(menus, numbers, strict=True):
            for value in menu.accesses.keys() & held.keys():
                heat[value] += menu.accesses[value][number] / (held[value].sum() + 1)
        ranks: dict[int, int] = {}
        taken = [np.zeros(len(numbers), np.int64)]
        for value in sorted(held, key=lambda value: -heat[value]):
            is_large = self._flow.sizes[value] > CROSSING_SHARE * tiers.fast_bytes
            if is_large and self._crosses(value, first, first + len(numbers)):
                continue
            if (more := taken[-1] + held[value]).max() <= tiers.fast_bytes:
                ranks[value] = len(taken)
                taken.append(more)
        rooms, extra = tiers.fast_bytes - np.array(taken), tiers.slow_wait - tiers.fast_wait
        totals, picks, idle = np.zeros(len(taken)), [], {}
        for task, (menu, number) in enumerate(zip(menus, numbers, strict=True)):
            slow = menu.scratch_accesses * (menu.scratch_bytes > rooms[:, task, None])
            for value, accesses in menu.accesses.items():
                slow[: ranks.get(value)] += accesses
            is_allowed = (menu.calls >= menu.calls[number]) & (
                row_peaks[task] + menu.scratch_bytes <= tiers.total_bytes
            )
            costs = np.where(is_allowed, menu.cycles + tiers.fast_wait * menu.all_accesses + extra * slow, np.inf)
            if menu.node in self._optional:
                idle[menu.node] = self._is_idle(menu, ranks, len(taken))
                costs[idle[menu.node] & is_allowed.any()] *= IDLE_SHARE
            totals += costs.min(axis=1)
            picks.append(costs.argmin(axis=1))
        row = int(totals.argmin())
        modes = tuple(menu.modes[pick[row]] for menu, pick in zip(menus, picks, strict=True))
        return _Priced(totals[row], first, modes, tuple(node for node, is_idle in idle.items() if is_idle[row]))

    def _is_idle(self, menu: _Menu, ranks: dict[int, int], count: int) -> NDArray[np.bool_]:
        """A copy does nothing while both its sides are equally fast."""
        near = {value.number for value in menu.modes[0].values.under(Access.whole(self._optional[menu.node]))}
        start = max(ranks.get(value, count) for value in near)
        end = max(ranks.get(value, count) for value in menu.accesses.keys() - near)
        return np.array([(row < start) == (row < end) for row in range(count)])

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

    def _simulate(self, first: int, numbers: tuple[int, ...]) -> tuple[Indices, dict[int, Indices]]:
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
