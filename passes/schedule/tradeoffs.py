"""The schedules that more memory buys, each faster than the one before. They depend on the flow alone, not on a budget.

The limits that are searched draw away from the lowest peak ever faster, and a gap is halved where it hides a gain.
"""

from collections.abc import Iterator
from typing import NamedTuple

from passes.schedule.grouping import Schedule, fastest

NEAR_ENOUGH = 1.01
"""No memory is spent on a plan that takes at most this many times the cycles of the fastest."""
LEAST_GAIN = 0.0025
"""Each schedule saves this share of the cycles of the one before."""
FIRST_EXCESS = 1 / 32
"""After the lowest peak itself, the limits exceed it by this share, then by twice that, and so on."""
MAX_HALVINGS = 3
FINEST_GAP = 0.015
"""A gap is not halved once it is this share of its limit."""
_BEYOND_ALL_ARENAS = 1 << 40


class _Searched(NamedTuple):
    limit_bytes: int
    schedule: Schedule


def is_near_enough(schedule: Schedule) -> bool:
    """Whether no amount of memory would be worth spending on its flow."""
    return schedule.cycles <= NEAR_ENOUGH * schedule.flow.least_cycles


def ever_faster(lean: Schedule, start: Schedule, work: int) -> Iterator[Schedule]:
    """Those after `start`, up to the first that is near enough."""
    last = start
    searches = _searches(lean, start, work)
    while not is_near_enough(last) and (schedule := next(searches, None)):
        if is_near_enough(schedule) or _gains(last, schedule):
            last = schedule
            yield schedule


def _gains(slower: Schedule, faster: Schedule) -> bool:
    return faster.cycles < slower.cycles * (1 - LEAST_GAIN)


def _searches(lean: Schedule, start: Schedule, work: int) -> Iterator[Schedule]:
    """By rising limit."""

    def searched(limit_bytes: int) -> _Searched:
        return _Searched(limit_bytes, fastest(lean, limit_bytes, work))

    def up_to(low: _Searched, high: _Searched, halvings: int) -> Iterator[Schedule]:
        gap_bytes = high.schedule.peak_bytes - low.limit_bytes
        if halvings and gap_bytes > FINEST_GAP * low.limit_bytes and _gains(low.schedule, high.schedule):
            middle = searched(low.limit_bytes + gap_bytes // 2)
            yield from up_to(low, middle, halvings - 1)
            yield from up_to(middle, high, halvings - 1)
        else:
            yield high.schedule

    low, excess = _Searched(lean.peak_bytes, start), 0.0
    while low.limit_bytes < _BEYOND_ALL_ARENAS:
        high = searched(round(max(lean.peak_bytes, 1) * (1 + excess)))
        yield from up_to(low, high, MAX_HALVINGS)
        low, excess = high, max(2 * excess, FIRST_EXCESS)
