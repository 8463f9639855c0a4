"""Lowers a placement by local repair.

The buffers above the target are taken out. Each goes back where the buffers in its way weigh least, and those are
taken out in turn. A buffer gains weight whenever it goes back, so the ones that are hard to place come to stay, and the
trouble drifts to a time with room to spare. A move costs the same however long the problem is.
"""

import random

import numpy as np

from planner.solver.ejection_loop import FIRST, IMMOVABLE, NONE, ROOM_ROWS, SEED_BITS, Board, make_moves
from planner.solver.geometry import FAR, Ints
from planner.solver.neighbours import MAX_REMEMBERED_PAIRS, Neighbours

HEAVIEST_AT_START = 4096
STEPS_PER_WORK = 100
CALL_WORK = 4
FETCH_WORK = 10
MAX_CALL_STEPS = 2_000_000
"""Ctrl-C is heard only between calls of the compiled loop."""


class Ejection:
    def __init__(self, neighbours: Neighbours, chance: random.Random) -> None:
        geometry = self._geometry = neighbours.geometry
        self.work = 0
        self._neighbours, self._chance = neighbours, chance
        bulk = np.sqrt(geometry.area + 1)
        gains = np.where(geometry.fixed < 0, (bulk * (HEAVIEST_AT_START / bulk.max())).astype(np.int64) + 1, 0)
        weights = np.where(geometry.fixed < 0, gains, IMMOVABLE)
        offsets, highest, waiting = np.zeros((3, len(gains)), np.int64)
        exclusions, runs = np.zeros((0, 3), np.int64), np.full((len(gains), 2), NONE)
        self._board = Board(offsets, highest, geometry.alignment, weights, gains, weights, waiting, exclusions, runs)
        self._rows, self._room = 0, np.zeros((ROOM_ROWS, 2), np.int64)
        births, deaths = geometry.spans
        peak = geometry.load.argmax()
        self._nearness = np.minimum(np.minimum(peak - births, deaths - 1 - peak), 0)
        make_moves(self._board, self._room, 0, 0, 0)  # No moves: this only loads or compiles the loop.

    def lower(self, start: Ints, target: int, work: int) -> Ints | None:
        """A placement no higher than the target, if one is found with this much work.

        Some attempts put the heaviest buffers back first, and others those that are nearest in time to the peak.
        """
        board, is_free = self._board, self._geometry.fixed < 0
        board.weights[is_free] -= (board.weights - board.gains)[is_free] // 2
        board.highest[:] = target - self._geometry.extent
        over = np.flatnonzero(start > board.highest)
        board.offsets[:], count = start, len(over)
        board.offsets[over], board.waiting[:count] = FAR, over
        self._board = board._replace(urgency=self._chance.choice((board.weights, self._nearness)))
        work += self.work
        self.work += FETCH_WORK + len(start) // 50
        while count and self.work < work:
            steps = min((work - self.work) * STEPS_PER_WORK, MAX_CALL_STEPS)
            seed = self._chance.getrandbits(SEED_BITS)
            count, left, stuck = make_moves(self._board, self._room, count, steps, seed)
            self.work += CALL_WORK + (steps - left) // STEPS_PER_WORK
            if stuck != NONE:
                if board.runs[stuck, FIRST] != NONE:
                    break
                self._fetch(stuck)
        return None if count else board.offsets.copy()

    def _fetch(self, buffer: int) -> None:
        """Adds a buffer's exclusions to the board's table, which is emptied when full so that memory stays bounded."""
        board, rows = self._board, np.column_stack(self._neighbours.exclusions(buffer))
        if self._rows + len(rows) > MAX_REMEMBERED_PAIRS:
            board.runs[:], self._rows = NONE, 0
        end = self._rows + len(rows)
        if end > len(board.exclusions):
            board = self._board = board._replace(exclusions=np.pad(board.exclusions, ((0, end), (0, 0))))
        if 2 * len(rows) + 2 > self._room.shape[1]:
            self._room = np.zeros((ROOM_ROWS, 4 * len(rows)), np.int64)
        board.exclusions[self._rows : end] = rows
        board.runs[buffer], self._rows = (self._rows, end), end
        self.work += FETCH_WORK + len(rows) // STEPS_PER_WORK
