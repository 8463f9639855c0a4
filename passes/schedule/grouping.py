"""Chooses which tasks are streamed together, and in what bands: a shortest path over the cuts between tasks.

`smallest` finds the path whose worst group is least. `fastest` finds the cheapest path whose groups all stay under a
limit. Both count their work in simulated steps, so their results depend on nothing but the model.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from passes.schedule.flow import Flow, Mode
from passes.schedule.interleave import Interleaving

MAX_GROUP = 128
SHORT_GROUP = 4
CUTS_PER_BUDGET = 500
"""Reaching this many cuts earns a search its work again, so that a long model gets more."""
NEAREST_CUTS = 10
SLOWDOWNS = (0.0, 0.02, 0.1, 0.4, float("inf"))
"""A group is first tried with each task in its leanest mode that is within one of these shares of its fastest."""
NEGLIGIBLE_GAIN = 0.0005


@dataclass(frozen=True)
class Group:
    first: int
    modes: tuple[Mode, ...]
    order: tuple[int, ...]
    """The task of each call, counted from `first`."""
    peaks: tuple[int, ...]

    @property
    def end(self) -> int:
        return self.first + len(self.modes)


@dataclass(frozen=True)
class Schedule:
    flow: Flow
    groups: tuple[Group, ...]

    @property
    def modes(self) -> list[Mode]:
        return [mode for group in self.groups for mode in group.modes]

    @property
    def order(self) -> list[int]:
        return [group.first + task for group in self.groups for task in group.order]

    @property
    def peak_bytes(self) -> int:
        return max((max(group.peaks) for group in self.groups), default=0)

    @property
    def instructions(self) -> int:
        return sum(mode.instructions for mode in self.modes)

    def __str__(self) -> str:
        return "\n".join(" ".join(f"{m.task.node.op}*{m.calls}" for m in group.modes) for group in self.groups)


def _group(first: int, modes: Sequence[Mode], done: Interleaving) -> Group:
    return Group(first, tuple(modes), tuple(done.order), tuple(done.peaks))


def _reach(flow: Flow, first: int) -> int:
    """The furthest cut at which a group that starts at `first` may end."""
    end, last = first + 1, min(first + MAX_GROUP, len(flow.jobs))
    while end < last and not flow.runs_alone[first] and not flow.runs_alone[end]:
        end += 1
    return end


def _path(flow: Flow, arrivals: dict[int, Group]) -> Schedule:
    groups, cut = [], len(flow.jobs)
    while cut:
        groups.append(arrivals[cut])
        cut = groups[-1].first
    return Schedule(flow, tuple(reversed(groups)))


def smallest(flow: Flow, work: int) -> Schedule:
    """Dijkstra's search, in which a group is simulated only for as long as it looks best.

    When the work is spent, only groups under way and short ones are tried. Each cut reached earns a little more.
    """
    leanest, cuts = [ladder[0] for ladder in flow.ladders], flow.cut_bytes
    reward = work // CUTS_PER_BUDGET
    arrivals: dict[int, Group] = {}
    under_way: dict[tuple[int, int], tuple[Interleaving, Iterator[int]]] = {}
    queue: list[tuple[int, int, int]] = []

    def leave(first: int, peak: int) -> None:
        for end in range(first + 1, _reach(flow, first) + 1):
            if end not in arrivals:
                heapq.heappush(queue, (max(peak, cuts[end]), -first, end))

    if leanest:
        leave(0, max(cuts[0], cuts[-1], *(mode.least_bytes for mode in leanest)))
    while leanest and len(leanest) not in arrivals:
        peak, first, end = heapq.heappop(queue)
        first = -first
        started = under_way.pop((first, end), None)
        if end in arrivals or (work < 0 and not started and end - first > SHORT_GROUP):
            continue
        if not started:
            interleaving = Interleaving(flow, first, leanest[first:end])
            started = interleaving, interleaving.run()
            work -= interleaving.work
        interleaving, peaks = started
        work += interleaving.work
        higher = next((new for new in peaks if new > peak), None)
        work -= interleaving.work
        if higher is None:
            arrivals[end] = _group(first, leanest[first:end], interleaving)
            work += reward
            if end < len(leanest):
                leave(end, peak)
        else:
            under_way[first, end] = started
            heapq.heappush(queue, (higher, -first, end))
    return _path(flow, arrivals)


class _Trials:
    """Simulates groups until its work is spent."""

    def __init__(self, flow: Flow, work: int) -> None:
        self.flow, self.work = flow, work

    def within(self, limit_bytes: int, first: int, modes: Sequence[Mode]) -> Group | None:
        if self.work < 0 and len(modes) > 1:
            return None
        interleaving = Interleaving(self.flow, first, modes)
        fits = all(peak <= limit_bytes for peak in interleaving.run())
        self.work -= interleaving.work
        return _group(first, modes, interleaving) if fits else None


def fastest(lean: Schedule, limit_bytes: int, work: int) -> Schedule:
    """A call passes the limit only where no way round was found, and only as far as it does in `lean`."""
    trials = _Trials(lean.flow, work // 2)
    schedule = _cheapest_path(lean, limit_bytes, trials)
    trials.work = max(trials.work, 0) + work // 2
    least_gain = NEGLIGIBLE_GAIN * schedule.instructions
    return Schedule(lean.flow, tuple(_widen(group, limit_bytes, least_gain, trials) for group in schedule.groups))


def _cheapest_path(lean: Schedule, limit_bytes: int, trials: _Trials) -> Schedule:
    flow = lean.flow
    levels = [[_leanest_within(ladder, slowdown) for ladder in flow.ladders] for slowdown in SLOWDOWNS]
    totals = [[0, *accumulate(mode.instructions for mode in level)] for level in levels]
    known = {group.end: group for group in lean.groups}
    arrivals: dict[int, Group] = {}
    costs, reaches = {0: 0}, {0: _reach(flow, 0)}
    for end in range(1, len(flow.jobs) + 1):
        if flow.cut_bytes[end] > limit_bytes and end not in known:
            continue
        own = known.get(end)
        starts = {first for first in list(costs)[-NEAREST_CUTS:] if end <= reaches[first]}
        starts |= {own.first} if own else set()
        options = [(costs[i] + total[end] - total[i], -i, n) for i in starts for n, total in enumerate(totals)]
        hopeful: dict[int, Group | None] = {}
        if own:
            hopeful[own.first] = own if max(own.peaks) <= limit_bytes else None
            # Passing the limit costs more than any detour that stays under it.
            arrivals[end], costs[end] = own, costs[own.first] + totals[-1][end] - totals[-1][own.first] + totals[-1][-1]
        for cost, first, level in sorted(set(options)):
            first = -first
            if own and cost >= costs[end]:
                break
            if first not in hopeful:
                hopeful[first] = trials.within(limit_bytes, first, levels[-1][first:end])
            group, modes = hopeful[first], tuple(levels[level][first:end])
            if group and modes != group.modes:
                group = trials.within(limit_bytes, first, modes)
            if group:
                arrivals[end], costs[end] = group, cost
                break
        if end in costs and end < len(flow.jobs):
            reaches[end] = _reach(flow, end)
    return _path(flow, arrivals)


def _leanest_within(ladder: list[Mode], slowdown: float) -> Mode:
    return next(mode for mode in ladder if mode.instructions <= ladder[-1].instructions * (1 + slowdown))


def _widen(group: Group, limit_bytes: int, least_gain: float, trials: _Trials) -> Group:
    """Moves tasks up their ladders one rung at a time, the best gain for the memory first."""
    ladders = trials.flow.ladders[group.first : group.end]
    queue: list[tuple[float, int, int]] = []

    def offer(task: int, rung: int) -> None:
        """Queues the lowest worthwhile rung above this one."""
        now = group.modes[task]
        for higher, mode in enumerate(ladders[task][rung + 1 :], rung + 1):
            if (gain := now.instructions - mode.instructions) >= least_gain:
                heapq.heappush(queue, (-gain / max(mode.call_bytes - now.call_bytes, 1), task, higher))
                return

    for task, mode in enumerate(group.modes):
        offer(task, ladders[task].index(mode))
    while queue:
        _, task, rung = heapq.heappop(queue)
        modes = (*group.modes[:task], ladders[task][rung], *group.modes[task + 1 :])
        wider = trials.within(max(limit_bytes, *group.peaks), group.first, modes)
        if wider and all(new <= max(old, limit_bytes) for new, old in zip(wider.peaks, group.peaks, strict=True)):
            group = wider
            offer(task, rung)
    return group
