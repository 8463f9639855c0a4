"""Chooses which tasks are streamed together, and in what bands: a shortest path over the cuts between tasks.

`smallest` finds the path whose worst group is least. `fastest` finds the cheapest path whose groups all stay under a
limit. Both count their work in simulated steps, so their results depend on nothing but the model.
"""

from __future__ import annotations

import heapq
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from passes.schedule.flow import Flow, per_flow
from passes.schedule.interleave import Interleaving
from passes.schedule.modes import Mode

MAX_GROUP = 128
SHORT_GROUP = 4
"""Groups of up to this many tasks are still tried when the work is spent."""
CUTS_PER_BUDGET = 500
"""Reaching this many cuts earns a search its work again, so that a long model gets more."""
NEAREST_CUTS = 10
"""A faster group may start at one of this many cuts before its end."""
SLOWDOWNS = (0.0, 0.02, 0.1, 0.4, math.inf)
"""A group is first tried with each task in its leanest mode that is within one of these shares of its fastest."""
NEGLIGIBLE_GAIN = 0.0005
"""A rung must save this share of all cycles to be tried."""


@dataclass(frozen=True)
class Group:
    first: int
    modes: tuple[Mode, ...]
    order: tuple[int, ...]
    """The task of each call, counted from `first`."""
    peaks: tuple[int, ...]
    """The most bytes live during any call of each task."""

    @property
    def end(self) -> int:
        return self.first + len(self.modes)

    @property
    def peak_bytes(self) -> int:
        return max(self.peaks)

    def __str__(self) -> str:
        tasks = " ".join(f"{mode.task.node.op}*{mode.calls}" for mode in self.modes)
        return f"{tasks}: peak {self.peak_bytes} bytes"


@dataclass(frozen=True)
class Schedule:
    flow: Flow
    groups: tuple[Group, ...]

    @property
    def modes(self) -> list[Mode]:
        return [mode for group in self.groups for mode in group.modes]

    @property
    def peak_bytes(self) -> int:
        return max((group.peak_bytes for group in self.groups), default=0)

    @property
    def cycles(self) -> int:
        return sum(mode.cycles for mode in self.modes)

    def __str__(self) -> str:
        return "\n".join(map(str, self.groups))


def _group(first: int, modes: Sequence[Mode], done: Interleaving) -> Group:
    return Group(first, tuple(modes), tuple(done.order), tuple(done.peaks))


def reach(flow: Flow, first: int) -> int:
    """The furthest cut at which a group that starts at `first` may end."""
    end = first + 1
    last = min(first + MAX_GROUP, len(flow.jobs))
    while end < last and not flow.runs_alone[first] and not flow.runs_alone[end]:
        end += 1
    return end


def _path(flow: Flow, arrivals: dict[int, Group]) -> Schedule:
    """Walks back from the last cut. `arrivals` has the best group that ends at each cut."""
    groups = []
    cut = len(flow.jobs)
    while cut:
        groups.append(arrivals[cut])
        cut = groups[-1].first
    return Schedule(flow, tuple(reversed(groups)))


def smallest(flow: Flow, work: int) -> Schedule:
    """Dijkstra's search, in which a group is simulated only for as long as it looks best.

    When the work is spent, only groups under way and short ones are tried. Each cut reached earns a little more.
    """
    leanest = [ladder[0] for ladder in flow.ladders]
    cuts = flow.cut_bytes
    last_cut = len(leanest)
    reward = work // CUTS_PER_BUDGET
    arrivals: dict[int, Group] = {}
    under_way: dict[tuple[int, int], tuple[Interleaving, Iterator[int]]] = {}
    queue: list[tuple[int, int, int]] = []  # the peak so far, minus the first cut (so short groups win ties), the end

    def leave(first: int, peak: int) -> None:
        for end in range(first + 1, reach(flow, first) + 1):
            if end not in arrivals:
                heapq.heappush(queue, (max(peak, cuts[end]), -first, end))

    if not leanest:
        return Schedule(flow, ())
    unavoidable_bytes = max(cuts[0], cuts[-1], *(mode.least_bytes for mode in leanest))
    leave(0, unavoidable_bytes)
    while last_cut not in arrivals:
        peak, minus_first, end = heapq.heappop(queue)
        first = -minus_first
        started = under_way.pop((first, end), None)
        if end in arrivals:
            continue
        if started:
            interleaving, peaks = started
            paid = interleaving.work
        elif work < 0 and end - first > SHORT_GROUP:
            continue
        else:
            interleaving = Interleaving(flow, first, leanest[first:end])
            peaks = interleaving.run()
            paid = 0
        higher = next((new for new in peaks if new > peak), None)
        work -= interleaving.work - paid
        if higher is None:
            arrivals[end] = _group(first, leanest[first:end], interleaving)
            work += reward
            if end < last_cut:
                leave(end, peak)
        else:
            under_way[first, end] = interleaving, peaks
            heapq.heappush(queue, (higher, -first, end))
    return _path(flow, arrivals)


class _Outcome(NamedTuple):
    """A simulation, as far as it was followed."""

    peaks: list[int]
    """Each new peak, and so rising."""
    works: list[int]
    """The work up to each of those, and then up to the end if it got there."""
    group: Group | None
    """None if it was given up at its last peak."""


_outcomes_of = per_flow(dict[tuple[Mode, ...], _Outcome])
"""The searches of one flow under different limits try mostly the same groups."""


class _Trials:
    """Simulates groups until its work is spent. One that is remembered counts as much, so no result depends on that."""

    def __init__(self, flow: Flow, work: int) -> None:
        self.flow, self.work = flow, work
        self._outcomes = _outcomes_of(flow)

    def within(self, limit_bytes: int, first: int, modes: tuple[Mode, ...]) -> Group | None:
        if self.work < 0 and len(modes) > 1:
            return None
        outcome = self._outcomes.get(modes)
        if outcome is None:
            outcome = self._outcomes[modes] = self._simulated(limit_bytes, first, modes)
        elif outcome.group is None and outcome.peaks[-1] <= limit_bytes:  # limits go on rising, so follow it to its end
            outcome = self._outcomes[modes] = self._simulated(math.inf, first, modes)
        allowed = bisect_right(outcome.peaks, limit_bytes)
        self.work -= outcome.works[allowed]
        return outcome.group if allowed == len(outcome.peaks) else None

    def _simulated(self, limit_bytes: float, first: int, modes: tuple[Mode, ...]) -> _Outcome:
        interleaving = Interleaving(self.flow, first, modes)
        peaks, works = [], []
        for peak in interleaving.run():
            peaks.append(peak)
            works.append(interleaving.work)
            if peak > limit_bytes:
                return _Outcome(peaks, works, None)
        return _Outcome(peaks, [*works, interleaving.work], _group(first, modes, interleaving))


def fastest(lean: Schedule, limit_bytes: int, work: int) -> Schedule:
    """A call passes the limit only where no way round was found, and only as far as it does in `lean`."""
    trials = _Trials(lean.flow, work // 2)
    schedule = _CheapestPath(lean, limit_bytes, trials).find()
    trials.work = max(trials.work, 0) + work // 2
    least_gain = NEGLIGIBLE_GAIN * schedule.cycles
    return Schedule(lean.flow, tuple(_widen(group, limit_bytes, least_gain, trials) for group in schedule.groups))


class _Candidate(NamedTuple):
    """A group that might end a path."""

    cost: int
    """The cycles of the whole path."""
    length: int
    pace: int
    """Which of SLOWDOWNS its modes keep to."""


class _CheapestPath:
    """Visits the cuts in order. Each is reached by the cheapest group that stays within the limit.

    The groups of the lean schedule are always allowed, so some path reaches the last cut.
    """

    def __init__(self, lean: Schedule, limit_bytes: int, trials: _Trials) -> None:
        self._flow = flow = lean.flow
        self._limit_bytes = limit_bytes
        self._trials = trials
        self._lean_groups = {group.end: group for group in lean.groups}
        self._modes = [tuple(_leanest_within(each, slowdown) for each in flow.ladders) for slowdown in SLOWDOWNS]
        """At each pace, each task's mode. The last pace is the leanest."""
        self._totals = [[0, *accumulate(mode.cycles for mode in modes)] for modes in self._modes]
        """At each pace, the cycles before each cut."""
        self._arrivals: dict[int, Group] = {}
        self._costs = {0: 0}
        self._reaches = {0: reach(flow, 0)}

    def find(self) -> Schedule:
        flow = self._flow
        for end in range(1, len(flow.jobs) + 1):
            if flow.cut_bytes[end] <= self._limit_bytes or end in self._lean_groups:
                self._arrive(end)
        return _path(flow, self._arrivals)

    def _arrive(self, end: int) -> None:
        candidates = self._candidates(end)
        leanest: dict[int, Group | None] = {}  # by first cut: the group in its leanest modes, if even that fits
        if fallback := self._lean_groups.get(end):
            leanest[fallback.first] = fallback if fallback.peak_bytes <= self._limit_bytes else None
            penalty = self._totals[-1][-1]  # passing the limit costs more than any detour that stays under it
            self._settle(fallback, self._cost(fallback.first, end, pace=-1) + penalty)
        for cost, length, pace in candidates:
            if fallback and cost >= self._costs[end]:
                return
            first = end - length
            if first not in leanest:
                leanest[first] = self._trials.within(self._limit_bytes, first, self._modes[-1][first:end])
            group = leanest[first]
            modes = self._modes[pace][first:end]
            if group and modes != group.modes:
                group = self._trials.within(self._limit_bytes, first, modes)
            if group:
                self._settle(group, cost)
                return

    def _candidates(self, end: int) -> list[_Candidate]:
        """The cheapest first, and then the shortest."""
        nearest = list(self._costs)[-NEAREST_CUTS:]
        starts = {first for first in nearest if end <= self._reaches[first]}
        if end in self._lean_groups:
            starts.add(self._lean_groups[end].first)
        paces = range(len(SLOWDOWNS))
        return sorted(_Candidate(self._cost(first, end, pace), end - first, pace) for first in starts for pace in paces)

    def _cost(self, first: int, end: int, pace: int) -> int:
        totals = self._totals[pace]
        return self._costs[first] + totals[end] - totals[first]

    def _settle(self, group: Group, cost: int) -> None:
        self._arrivals[group.end] = group
        self._costs[group.end] = cost
        if group.end not in self._reaches:
            self._reaches[group.end] = reach(self._flow, group.end)


def _leanest_within(ladder: list[Mode], slowdown: float) -> Mode:
    return next(mode for mode in ladder if mode.cycles <= ladder[-1].cycles * (1 + slowdown))


def _widen(group: Group, limit_bytes: int, least_gain: float, trials: _Trials) -> Group:
    """Moves tasks up their ladders one rung at a time, the best gain for the memory first."""
    ladders = trials.flow.ladders[group.first : group.end]
    queue: list[tuple[float, int, int]] = []

    def offer(task: int, rung: int) -> None:
        """Queues the lowest worthwhile rung above this one."""
        now = group.modes[task]
        for higher, mode in enumerate(ladders[task][rung + 1 :], rung + 1):
            gain = now.cycles - mode.cycles
            if gain >= least_gain:
                extra_bytes = max(mode.call_bytes - now.call_bytes, 1)
                heapq.heappush(queue, (-gain / extra_bytes, task, higher))
                return

    for task, mode in enumerate(group.modes):
        offer(task, ladders[task].index(mode))
    while queue:
        _, task, rung = heapq.heappop(queue)
        modes = (*group.modes[:task], ladders[task][rung], *group.modes[task + 1 :])
        wider = trials.within(max(limit_bytes, group.peak_bytes), group.first, modes)
        if wider and all(new <= max(old, limit_bytes) for new, old in zip(wider.peaks, group.peaks, strict=True)):
            group = wider
            offer(task, rung)
    return group


def no_faster_than(schedule: Schedule, cycles: float, work: int) -> Schedule:
    """Moves tasks down their ladders, the least loss first, until the schedule takes that long or none can move."""
    flow, groups, trials = schedule.flow, list(schedule.groups), _Trials(schedule.flow, work)
    descents = []
    for number, group in enumerate(groups):
        for task, mode in enumerate(group.modes):
            ladder = flow.ladders[group.first + task]
            descents += [(lower.cycles - mode.cycles, number, task, lower) for lower in ladder[: ladder.index(mode)]]
    missing = cycles - schedule.cycles
    for _, number, task, lower in sorted(descents, key=lambda descent: descent[:3]):
        if missing <= 0:
            break
        group = groups[number]
        modes = (*group.modes[:task], lower, *group.modes[task + 1 :])
        if narrower := trials.within(schedule.peak_bytes, group.first, modes):
            groups[number] = narrower
            missing -= lower.cycles - group.modes[task].cycles
    return Schedule(flow, tuple(groups))
