"""Lowers a placement by local repair.

The buffers above the target are taken out. Each goes back where the buffers in its way weigh least, and those are
taken out in turn. A buffer gains weight whenever it goes back, so the ones that are hard to place come to stay, and the
trouble drifts to a time with room to spare. A move costs the same however long the problem is.
"""

import heapq
import random

import numpy as np

from planner.solver.layout import FAR, Ints
from planner.solver.neighbours import Neighbours

IMMOVABLE = 1 << 40
"""The weight of a fixed buffer, and of the space outside the arena."""
HEAVIEST_AT_START = 4096
NOISE = 0.3
MOVE_WORK = 15
NEIGHBOURS_PER_WORK = 18


class Ejection:
    def __init__(self, neighbours: Neighbours, chance: random.Random) -> None:
        layout = neighbours.layout
        self.work = 0
        self._neighbours, self._chance = neighbours, chance
        bulk = np.sqrt(layout.area + 1)
        self._gains = np.where(layout.fixed < 0, (bulk * (HEAVIEST_AT_START / bulk.max())).astype(np.int64) + 1, 0)
        self._weights = np.where(layout.fixed < 0, self._gains, IMMOVABLE)
        self._noise = 1 + NOISE * np.array([chance.random() for _ in range(1024)])

    def lower(self, start: Ints, target: int, work: int) -> Ints | None:
        """A placement no higher than the target, if one is found with this much work."""
        layout, weights = self._neighbours.layout, self._weights
        weights -= (weights - self._gains) // 4 * (layout.fixed < 0)
        highest = target - layout.extent
        offsets = np.where(start > highest, FAR, start)
        waiting = sorted((-int(weights[buffer]), buffer) for buffer in np.flatnonzero(start > highest).tolist())
        work += self.work
        self.work += MOVE_WORK + len(start) // 100
        while waiting and self.work < work:
            _, buffer = heapq.heappop(waiting)
            other, below, above = self._neighbours.exclusions(buffer)
            self.work += MOVE_WORK + len(other) // NEIGHBOURS_PER_WORK
            places = offsets[other]
            lows, highs = places + below, places + above
            offset = self._cheapest(lows, highs, weights[other], highest[buffer], int(layout.alignment[buffer]))
            if offset is None:
                return None
            offsets[buffer] = offset
            weights[buffer] += self._gains[buffer]
            for ejected in other[(lows < offset) & (offset < highs)].tolist():
                offsets[ejected] = FAR
                heapq.heappush(waiting, (-int(weights[ejected]), ejected))
        return None if waiting else offsets

    def _cheapest(self, lows: Ints, highs: Ints, weights: Ints, highest: int, alignment: int) -> int | None:
        """One end of the range of offsets in which the open intervals weigh least, give or take some noise."""
        edges = np.concatenate((lows + 1, highs, (0, highest + 1)))
        order = edges.argsort()
        edges = edges[order]
        costs = np.concatenate((weights, -weights, (-IMMOVABLE, IMMOVABLE)))[order].cumsum()[:-1]
        firsts = edges[:-1] if alignment == 1 else edges[:-1] + -edges[:-1] % alignment
        ranges = ((firsts < edges[1:]) & (costs < 0)).nonzero()[0]
        if not len(ranges):
            return None
        while len(self._noise) < 2 * len(ranges):
            self._noise = np.tile(self._noise, 2)
        draw = self._chance.getrandbits(20)
        skip = draw % (len(self._noise) // 2)
        best = ranges[((costs[ranges] + (IMMOVABLE + 1)) * self._noise[skip : skip + len(ranges)]).argmin()]
        return int(firsts[best] if draw >> 19 else (edges[best + 1] - 1) // alignment * alignment)
