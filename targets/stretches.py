"""A program's order as the runner reads it: two bytes for a call, and one lap for a loop."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from planner.ir.program import Loop, Program
from planner.machine.runner import MAX_CALLS, MAX_ENTRIES, STEP_BITS

_REACH = 1 << STEP_BITS


class Stretch(NamedTuple):
    """An `ap_stretch`."""

    first_step: int
    entries: list[int]
    laps: int = 1
    paces: Sequence[dict[str, int]] = ()


def stretches(program: Program) -> Iterator[Stretch]:
    made: Counter[int] = Counter()
    for order, loop in program.stretches():
        yield from [_looped(program, order, loop)] if loop else _straight(order, made)


def _entry(slot: int, turn: int) -> int:
    if not (0 <= slot < _REACH and turn < MAX_CALLS):
        raise TypeError(f"the table of calls cannot hold turn {turn} of a stretch's step {slot}")
    return turn << STEP_BITS | slot


def _straight(order: Sequence[int], made: Counter[int]) -> list[Stretch]:
    lowest_to_come = list(accumulate(reversed(order), min))[::-1]
    found: list[Stretch] = []
    for step, lowest in zip(order, lowest_to_come, strict=True):
        if not (found and 0 <= step - found[-1].first_step < _REACH and len(found[-1].entries) < MAX_ENTRIES):
            found.append(Stretch(max(lowest, step - _REACH + 1), []))
        found[-1].entries.append(_entry(step - found[-1].first_step, made[step]))
        made[step] += 1
    return found


def _looped(program: Program, lap: Sequence[int], loop: Loop) -> Stretch:
    first_step = min(lap)
    turns: Counter[int] = Counter()
    entries = []
    for step in lap:
        entries.append(_entry(step - first_step, turns[step]))
        turns[step] += 1
    paces = []
    for step in range(first_step, max(lap) + 1):
        delay, every = loop.paces.get(step, (0, 1))
        paces.append({"turns": turns[step], "delay": delay, "every": every, "calls": program.steps[step].calls})
    return Stretch(first_step, entries, loop.laps, paces)
