"""The orders into which transposes and reshapes can bring the items of a tensor.

An ordering is a nest of loops, outermost first, that visits each item once. It knows nothing of shapes, and its loops
are as few as can be. So two chains of transposes and reshapes move items alike exactly if their orderings are equal.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from planner.ir.graph import Array, Shape
from planner.ops.freedoms import Order


class Loop(NamedTuple):
    times: int
    stride: int

    @property
    def reach(self) -> int:
        return self.times * self.stride


Ordering = tuple[Loop, ...]


def merged(loops: Iterable[Loop]) -> Ordering:
    result: list[Loop] = []
    for loop in loops:
        if result and result[-1].stride == loop.reach:
            result[-1] = Loop(result[-1].times * loop.times, loop.stride)
        elif loop.times > 1:
            result.append(loop)
    return tuple(result)


def unmoved(count: int) -> Ordering:
    return merged([Loop(count, 1)])


def _axis_loops(shape: Shape) -> list[Loop]:
    return [Loop(size, math.prod(shape[axis + 1 :])) for axis, size in enumerate(shape)]


@lru_cache(4096)
def transposing(shape: Shape, order: Order) -> Ordering:
    """How the transpose of a tensor holds its items."""
    loops = _axis_loops(shape)
    return merged(loops[axis] for axis in order)


def _places(ordering: Ordering) -> list[Loop]:
    """Each loop as it steps through the places that it fills."""
    return _axis_loops(tuple(loop.times for loop in ordering))


@lru_cache(4096)
def inverse(ordering: Ordering) -> Ordering:
    pairs = sorted(zip(ordering, _places(ordering), strict=True), key=lambda pair: -pair[0].stride)
    return tuple(place for _, place in pairs)


@lru_cache(4096)
def then(first: Ordering, second: Ordering) -> Ordering | None:
    """One after the other. None if no nest of loops does both, as when they cut an axis of 6 after 2 and after 3."""
    places = _places(first)
    edges = sorted({loop.stride for loop in (*places, *second)})
    if any(upper % lower for lower, upper in pairwise(edges)):
        return None
    loops = []
    for wanted in second:
        for loop, place in zip(first, places, strict=True):
            low, high = max(wanted.stride, place.stride), min(wanted.reach, place.reach)
            if low < high:
                loops.append(Loop(high // low, loop.stride * low // place.stride))
    return merged(loops)


def nearest_order(ordering: Ordering, shape: Shape) -> Order:
    """The axes in the order in which the loops first step along them.

    An axis of size 1 stays with the next axis, or else with the last. Those in front of all others stay there.
    """
    loops = _axis_loops(shape)
    wide = [axis for axis, size in enumerate(shape) if size > 1]
    if not wide:
        return tuple(range(len(shape)))
    stepped = [
        axis
        for loop in ordering
        for axis in wide
        if loop.stride < loops[axis].reach and loops[axis].stride < loop.reach
    ]

    def place(axis: int) -> int:
        leader = next((other for other in wide if other >= axis), wide[-1])
        return -1 if axis < wide[0] else stepped.index(leader)

    return tuple(sorted(range(len(shape)), key=place))


def as_order(ordering: Ordering, shape: Shape) -> Order | None:
    """The transpose of that shape that has this ordering, if there is one."""
    order = nearest_order(ordering, shape)
    return order if transposing(shape, order) == ordering else None


def within_runs(ordering: Ordering, run: int) -> Ordering | None:
    """The ordering of each run of that many items, if none leaves its run."""
    count = math.prod(loop.times for loop in ordering)
    if count == run:
        return ordering
    outer, *inner = ordering
    if outer.reach != count or run % outer.stride:
        return None
    return merged([Loop(run // outer.stride, outer.stride), *inner])


def in_each_run(ordering: Ordering, run: int, count: int) -> Ordering:
    return merged([Loop(count // run, run), *ordering])


def stirred_items(ordering: Ordering) -> int:
    """The length of the shortest runs that no item leaves."""
    count = math.prod(loop.times for loop in ordering)
    return ordering[0].stride if ordering and ordering[0].reach == count else count


def sources(ordering: Ordering) -> Array:
    """For each place, the item that it gets."""
    items = np.zeros(1, np.int64)
    for loop in ordering:
        items = np.add.outer(items, np.arange(loop.times) * loop.stride).ravel()
    return items
