"""Divides the tensors into values, and finds those under an access.

A *value* is the run of bytes that one write, or one input, fills from its low end. A reader needs it up to some byte
for each call, and afterwards no longer needs it below some byte. So a value's live bytes lie between two frontiers.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from passes.memory.views import Shared, in_arena
from planner.ir.graph import Tensor
from planner.ir.task import Access, Indices

_BEYOND_ALL_ROWS = 1 << 31


class Value(NamedTuple):
    number: int
    start: int
    end: int


def call_spans(access: Access, band: int) -> tuple[Indices, Indices]:
    """The first and end row that each call touches. Where it touches none, first is above end."""
    touched = access.end > access.first
    starts = np.arange(0, len(access.first), band)
    first = np.minimum.reduceat(np.where(touched, access.first, _BEYOND_ALL_ROWS), starts)
    end = np.maximum.reduceat(np.where(touched, access.end, 0), starts)
    return first, end


class Values:
    """Finds the values under any range of a tensor."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.sizes: list[int] = []
        self._by_root: dict[Tensor, list[Value]] = {}
        writes = [Access.whole(tensor) for tensor in dict.fromkeys(shared.lowered.resident_inputs)]
        seams = self._seams()
        for access in writes + [write for task in shared.tasks for write in task.writes]:
            if in_arena(access.tensor):
                root, start, end = self._extent(access)
                inner = sorted(seam for seam in seams.get(root, ()) if start < seam < end)
                for low, high in pairwise([start, *inner, end]):
                    self._by_root.setdefault(root, []).append(Value(len(self.sizes), low, high))
                    self.sizes.append(high - low)
        for values in self._by_root.values():
            values.sort(key=lambda value: value.start)

    def _seams(self) -> dict[Tensor, set[int]]:
        """Where a task reads a root in several places side by side, as planes are, each place dies on its own."""
        seams: dict[Tensor, set[int]] = {}
        for task in (task for task in self.shared.tasks if task.units > 1 and len(task.reads) > 1):
            extents = sorted((self._extent(read) for read in task.reads if in_arena(read.tensor)), key=itemgetter(1))
            for (root, _, end), (other, start, _) in pairwise(extents):
                if root is other and end <= start:
                    seams.setdefault(root, set()).add(start)
        return seams

    def _extent(self, access: Access) -> tuple[Tensor, int, int]:
        root, base = self.shared.home(access.tensor)
        base += access.offset_bytes
        in_one_call = call_spans(access, len(access.first))
        first, end = (int(rows[0]) * access.row_bytes for rows in in_one_call)
        return root, base + min(first, end), base + end

    def under(self, access: Access) -> list[Value]:
        if not in_arena(access.tensor):
            return []
        root, start, end = self._extent(access)
        values = self._by_root.get(root, [])
        low = bisect_right(values, start, key=lambda value: value.end)
        high = bisect_right(values, end - 1, key=lambda value: value.start)
        return values[low:high] if start < end else []

    def spans(self, access: Access, band: int) -> list[tuple[Value, Indices, Indices]]:
        """For each value under an access, the bytes that each call spans, counted from the value's start."""
        base = self.shared.home(access.tensor)[1] + access.offset_bytes
        first, end = (base + rows * access.row_bytes for rows in call_spans(access, band))
        return [(value, first - value.start, end - value.start) for value in self.under(access)]
