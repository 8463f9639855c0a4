"""Finds the pieces that are live together with a buffer, and the offsets that they rule out for it.

Pieces are sorted by birth. Those live during a span are the ones alive at the last checkpoint before it, plus a run
of births. Checkpoints are spaced by their own length, so memory is linear however many pairs there are.
"""

from bisect import bisect_right

import numpy as np

from planner.solver.geometry import FAR, Geometry, Ints

MIN_CHECKPOINT_BIRTHS = 128
MAX_REMEMBERED_PAIRS = 1_500_000


class Neighbours:
    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self._by_birth = np.argsort(geometry.lower, kind="stable")
        births = geometry.lower[self._by_birth]
        self._born_before = np.searchsorted(births, np.arange(geometry.sections + 1)).tolist()
        self._checkpoints: list[int] = []
        self._alive: list[Ints] = []
        alive, position = self._by_birth[:0], 0
        while position < len(births):
            alive = alive[geometry.upper[alive] > births[position]]
            self._checkpoints.append(position)
            self._alive.append(alive)
            stride = max(MIN_CHECKPOINT_BIRTHS, len(alive) // 4)
            alive = np.concatenate([alive, self._by_birth[position : position + stride]])
            position += stride
        self._remembered: dict[int, tuple[Ints, Ints, Ints]] = {}
        self._room = MAX_REMEMBERED_PAIRS
        self._has_multiples = not np.diff(geometry.owner).all()

    def _during(self, lower: int, upper: int) -> Ints:
        """The pieces that are live in any of these sections."""
        checkpoint = bisect_right(self._checkpoints, max(self._born_before[lower + 1] - 1, 0)) - 1
        born = self._by_birth[self._checkpoints[checkpoint] : self._born_before[upper]]
        near: Ints = np.concatenate([self._alive[checkpoint], born])
        return near.compress(self.geometry.upper[near] > lower)

    def exclusions(self, buffer: int) -> tuple[Ints, Ints, Ints]:
        """Gives `other`, `below` and `above`.

        The buffer's offset may not lie strictly between offset[other] + below and offset[other] + above.
        """
        if buffer in self._remembered:
            return self._remembered[buffer]
        first = self.geometry.first_piece
        each = [self._piece_exclusions(piece) for piece in range(first[buffer], first[buffer + 1])]
        other, below, above = each[0] if len(each) == 1 else np.hstack([np.zeros((3, 0), np.int64), *each])
        if self._has_multiples:
            other, below, above = _joined(other, below, above)
        if len(other) <= self._room:
            self._room -= len(other)
            self._remembered[buffer] = other, below, above
        return other, below, above

    def _piece_exclusions(self, piece: int) -> tuple[Ints, Ints, Ints]:
        geometry = self.geometry
        near = self._during(geometry.lower[piece], geometry.upper[piece])
        near = near[geometry.owner[near] != geometry.owner[piece]]
        shift = geometry.start[near] - geometry.start[piece]
        return geometry.owner[near], shift - geometry.size[piece], shift + geometry.size[near]


def _joined(other: Ints, below: Ints, above: Ints) -> tuple[Ints, Ints, Ints]:
    """Joins the intervals that have the same other buffer and intersect."""
    by_below, by_above = np.lexsort((below, other)), np.lexsort((above, other))
    other, below, above = other[by_below], below[by_below], above[by_above]
    is_edge = np.ones(len(other) + 1, np.bool_)
    is_edge[1:-1] = (other[1:] != other[:-1]) | (above[:-1] <= below[1:])
    return other[is_edge[:-1]], below[is_edge[:-1]], above[is_edge[1:]]


def free_offsets(lows: Ints, highs: Ints, alignment: int) -> tuple[Ints, Ints]:
    """The aligned offsets from 0 that are in none of the open intervals, as the firsts and lasts of closed ranges."""
    firsts, lasts = np.zeros(len(lows) + 1, np.int64), np.full(len(lows) + 1, 2 * FAR)
    np.maximum(highs, 0, out=firsts[1:])
    lasts[1:] = lows
    firsts.sort()
    lasts.sort()
    if alignment > 1:
        firsts += -firsts % alignment
    is_open = firsts <= lasts
    return firsts[is_open], lasts[is_open]
