"""Builds a placement from the bottom up, by depth-first search with restarts.

Each unplaced buffer has a lowest offset, and a section's floor is the lowest address that any of them could take there.
A section fails when its floor plus its unplaced bytes passes the target. The search picks a section in a valley of the
floors, one with few choices and many past failures, and tries each buffer that could lie on its floor; last, it leaves
that floor empty. A failure is explained by lowest offsets, and the search jumps back over each choice that did not
raise them. It finds placements and proves nothing.
"""

import random
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.solver.geometry import FAR, Geometry, Ints
from planner.solver.neighbours import Neighbours

Floats = NDArray[np.float64]

MAX_CELLS = 1_000_000
"""The search keeps a table of the pieces in each section, and does not take on a problem in which that is larger."""
FAILURES_PER_RESTART = 15
KEPT_BLAME = 0.9
NOISE = 0.1
SNUGNESS = 0.1
SLACK_CHOICES = 30
"""A section that could waste the whole arena is as free as one with this many more choices."""
STEP_WORK = 42
CELLS_PER_WORK = 200
SECTIONS_PER_WORK = 120
NOTHING = -1


class _Undo(NamedTuple):
    placed: int
    raised: Ints
    lowest: Ints
    sections: slice
    floors: Ints
    scores: Floats


@dataclass(slots=True)
class _Branch:
    section: int
    floor: int
    options: list[int]
    """Those not yet tried, with the best last."""
    reach: slice
    """The sections that its buffers live in."""
    reason: Ints | int = 0
    """For each buffer, the lowest offset that the failures of the options so far rest on."""


def can_search(geometry: Geometry) -> bool:
    return int((geometry.upper - geometry.lower).sum()) <= MAX_CELLS


class Skyline:
    """What lasts between restarts. A cell is a piece in one section, and the cells are in order of section."""

    def __init__(self, neighbours: Neighbours, chance: random.Random) -> None:
        self.neighbours, self._chance = neighbours, chance
        geometry = self.geometry = neighbours.geometry
        widths = geometry.upper - geometry.lower
        pieces = np.repeat(np.arange(len(widths)), widths)
        sections = np.arange(len(pieces)) - (np.cumsum(widths) - geometry.upper)[pieces]
        order = np.argsort(sections, kind="stable")
        pieces, self.section = pieces[order], sections[order]
        self.owner, self.start, self.size = geometry.owner[pieces], geometry.start[pieces], geometry.size[pieces]
        self.first_cell = np.searchsorted(self.section, np.arange(geometry.sections + 1))
        self.blame = np.ones(geometry.sections)
        self.work = len(pieces) // 10
        crowding = np.zeros_like(geometry.extent)
        np.maximum.at(crowding, self.owner, geometry.load[self.section])
        life, size = geometry.duration, geometry.extent
        orders = (size, life), (size * 1.0 * life, crowding), (size, life, crowding), (life, size)
        self._ranks = cycle(enumerate([np.argsort(np.lexsort(keys)) / len(size) for keys in orders]))
        self._restarts = 0

    def cells(self, lower: int, upper: int) -> slice:
        return slice(self.first_cell[lower], self.first_cell[upper])

    def build(self, target: int, work: int) -> Ints | None:
        """A placement no higher than the target, if one is found with this much work."""
        work += self.work
        while self.work < work:
            number, ranks = next(self._ranks)
            is_first_try = number == self._restarts
            if not is_first_try:
                ranks = ranks + NOISE * np.array([self._chance.random() for _ in ranks])
            self._restarts += 1
            self.blame = 1 + (self.blame - 1) * KEPT_BLAME
            self.work += STEP_WORK + len(ranks) // 4
            dive = _Dive(self, target, ranks, self._hanging(is_first_try))
            if dive.run(FAILURES_PER_RESTART * (self._restarts & -self._restarts), work):
                return dive.offsets
        return None

    def _hanging(self, is_first_try: bool) -> list[int]:
        """Buffers that die row by row, and so belong under the ceiling. No two of them are live together."""
        geometry = self.geometry
        births, deaths = geometry.spans
        taken, chosen = np.zeros(geometry.sections, np.bool_), []
        order = np.argsort(-geometry.overhang, kind="stable")
        for buffer in order[(geometry.overhang[order] > 0) & (geometry.fixed[order] < 0)].tolist():
            life = slice(births[buffer], deaths[buffer])
            if not taken[life].any() and (is_first_try or self._chance.random() < 0.8):
                taken[life] = True
                chosen.append(buffer)
        return chosen


class _Dive:
    def __init__(self, skyline: Skyline, target: int, ranks: Floats, hanging: list[int]) -> None:
        geometry = self._geometry = skyline.geometry
        self._skyline, self._target, self._ranks = skyline, target, ranks
        self._births, self._deaths = geometry.spans
        top = (target - geometry.extent) // geometry.alignment * geometry.alignment
        self._highest = np.where(geometry.fixed < 0, top, geometry.fixed)
        self._lowest = np.maximum(geometry.fixed, 0)
        """FAR once the buffer is placed."""
        self._lowest[hanging] = top[hanging]
        self.offsets = np.zeros_like(top)
        self._ceilings = target - geometry.load
        """The highest floor that leaves room for a section's unplaced bytes."""
        self._walled = np.full(geometry.sections + 2, 2 * FAR)
        self._floors = self._walled[1:-1]
        self._scores = np.zeros(geometry.sections)
        self._trail: list[tuple[_Branch, _Undo]] = []

    def run(self, failures: int, work: int) -> bool:
        reason = self._refresh(slice(0, self._geometry.sections))
        while self._skyline.work < work:
            if reason is None:
                if not (choice := self._choose()):
                    return True
            else:
                failures -= 1
                if failures < 0 or not (choice := self._jump_back(reason)):
                    break
            reason = self._take(choice)
        return False

    def _refresh(self, sections: slice) -> Ints | None:
        """Brings floors and scores up to date. If a section fails, it gives the lowest offsets that are to blame."""
        skyline = self._skyline
        cells = skyline.cells(sections.start, sections.stop)
        bottoms = self._lowest[skyline.owner[cells]] + skyline.start[cells]
        skyline.work += STEP_WORK + len(bottoms) // CELLS_PER_WORK + len(self._floors) // SECTIONS_PER_WORK
        firsts = skyline.first_cell[sections] - cells.start
        floors = self._floors[sections] = np.minimum.reduceat(bottoms, firsts)
        slack = np.where(floors < FAR, self._ceilings[sections] - floors, np.inf)
        if slack[worst := slack.argmin()] < 0:
            section = sections.start + worst
            skyline.blame[section] += 1
            reason = np.zeros_like(self._lowest)
            owners, starts = self._unplaced(section)
            reason[owners] = np.minimum(self._ceilings[section] + 1 - starts, self._lowest[owners])
            return reason
        choices = np.add.reduceat(bottoms == self._floors[skyline.section[cells]], firsts) + (slack > 0)
        self._scores[sections] = (choices + slack * (SLACK_CHOICES / self._target)) / skyline.blame[sections]
        return None

    def _unplaced(self, section: int) -> tuple[Ints, Ints]:
        """The owners and starts of a section's unplaced pieces."""
        cells = self._skyline.cells(section, section + 1)
        owners = self._skyline.owner[cells]
        is_unplaced = self._lowest[owners] < FAR
        return owners[is_unplaced], self._skyline.start[cells][is_unplaced]

    def _choose(self) -> _Branch | None:
        """None once every buffer is placed."""
        walled = self._walled
        edges = (walled[1:] != walled[:-1]).nonzero()[0]
        falls = walled[edges + 1] < walled[edges]
        in_valley = (falls[:-1] > falls[1:]).repeat(edges[1:] - edges[:-1])
        section = int(np.where(in_valley, self._scores, np.inf).argmin())
        if self._floors[section] >= FAR:
            return None
        visited = {section}
        while True:
            floor = int(self._floors[section])
            owners, starts = self._unplaced(section)
            buffers = owners[self._lowest[owners] + starts == floor]
            under = self._room_under(int(buffers[0])) if len(buffers) == 1 else None
            if under is None or under in visited:
                break
            visited.add(section := under)
        options = [NOTHING] * bool(self._ceilings[section] > floor) + self._in_order(buffers, floor)
        return _Branch(section, floor, options, slice(self._births[buffers].min(), self._deaths[buffers].max()))

    def _room_under(self, buffer: int) -> int | None:
        """The lowest section in which another buffer could still go under this one."""
        if not self._geometry.overhang[buffer]:
            return None
        skyline = self._skyline
        cells = skyline.cells(self._births[buffer], self._deaths[buffer])
        own = skyline.owner[cells] == buffer
        sections = skyline.section[cells][own]
        skyline.work += len(own) // CELLS_PER_WORK
        is_lowest_piece = np.diff(sections, prepend=-1) > 0
        sections = sections[
            is_lowest_piece & (self._floors[sections] < self._lowest[buffer] + skyline.start[cells][own])
        ]
        return int(sections[self._floors[sections].argmin()]) if len(sections) else None

    def _in_order(self, buffers: Ints, floor: int) -> list[int]:
        """One buffer of each shape, with the best last. It counts to reach a wall, and to end level with it."""
        if len(buffers) == 1:
            return [int(buffers[0])]
        births, deaths, sizes = self._births[buffers], self._deaths[buffers], self._geometry.extent[buffers]
        left, right = self._walled[births] - floor, self._walled[deaths + 1] - floor
        fit = (left != 0).astype(np.int64) + (right != 0) + (left == sizes) + (right == sizes)
        order = np.argsort(self._ranks[buffers] + SNUGNESS * fit, kind="stable")
        shapes = zip(births[order].tolist(), deaths[order].tolist(), sizes[order].tolist(), strict=True)
        return list(dict(zip(shapes, buffers[order].tolist(), strict=True)).values())

    def _take(self, choice: _Branch) -> Ints | None:
        """Takes the best option left. If that fails at once, it gives the reason."""
        buffer, lowest = choice.options.pop(), self._lowest
        if buffer == NOTHING:
            others, offsets = self._lift(choice)
            lower, upper = choice.section, choice.section + 1
        else:
            others, below, _ = self._skyline.neighbours.exclusions(buffer)
            offsets = lowest[buffer] - below
            lower, upper = self._births[buffer], self._deaths[buffer]
            self.offsets[buffer], lowest[buffer] = lowest[buffer], FAR
            self._count(buffer, 1)
        rises = lowest[others] < offsets
        others, offsets = others[rises], offsets[rises]
        offsets += -offsets % self._geometry.alignment[others]
        sections = slice(self._births[others].min(initial=lower), self._deaths[others].max(initial=upper))
        saved = self._floors[sections].copy(), self._scores[sections].copy()
        self._trail.append((choice, _Undo(buffer, others, lowest[others], sections, *saved)))
        np.maximum.at(lowest, others, offsets)
        reason = self._refresh(sections)
        if reason is None and len(stuck := others[offsets > self._highest[others]]):
            self._skyline.blame[choice.section] += 1
            reason = np.zeros_like(lowest)
            reason[stuck[0]] = self._highest[stuck[0]] + 1
        return reason

    def _count(self, buffer: int, sign: int) -> None:
        """Takes a buffer's bytes out of those that are unplaced, or puts them back."""
        geometry = self._geometry
        for piece in range(geometry.first_piece[buffer], geometry.first_piece[buffer + 1]):
            self._ceilings[geometry.lower[piece] : geometry.upper[piece]] += sign * geometry.size[piece]

    def _lift(self, choice: _Branch) -> tuple[Ints, Ints]:
        """The lowest offsets of a section's buffers if its floor stays empty: the next must rest on something else."""
        skyline = self._skyline
        cells = skyline.cells(choice.reach.start, choice.reach.stop)
        near = skyline.owner[cells]
        skyline.work += 2 * len(near) // CELLS_PER_WORK
        is_beside = (self._births[near] > choice.section) | (self._deaths[near] <= choice.section)
        tops = (self._lowest[near] + skyline.start[cells] + skyline.size[cells])[is_beside]
        owners, starts = self._unplaced(choice.section)
        levels = np.concatenate((tops, self._lowest[owners] + starts))
        return owners, levels[levels > choice.floor].min(initial=self._target + 1) - starts

    def _jump_back(self, reason: Ints) -> _Branch | None:
        """Undoes choices up to the last one that is to blame and has another option."""
        lowest = self._lowest
        while self._trail:
            choice, undo = self._trail.pop()
            lowest[undo.raised] = undo.lowest
            self._floors[undo.sections], self._scores[undo.sections] = undo.floors, undo.scores
            if undo.placed != NOTHING:
                lowest[undo.placed] = self.offsets[undo.placed]
                self._count(undo.placed, -1)
            self._skyline.work += STEP_WORK // 8
            to_blame = reason[undo.raised] > undo.lowest
            if to_blame.any():
                reason[undo.raised[to_blame]] = np.minimum(undo.lowest[to_blame], choice.floor + 1)
                choice.reason = reason = np.maximum(reason, choice.reason)
                if choice.options:
                    return choice
                owners, _ = self._unplaced(choice.section)
                reason[owners] = np.maximum(reason[owners], np.minimum(lowest[owners], choice.floor + 1))
        return None
