"""What each byte of an arena holds while a program is replayed.

Every byte of every tensor has a number of its own, and a view's bytes have the numbers of those they stand for. A run
of the arena is described by one *shift*: the number of the byte it holds, less its address.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planner.ir.graph import Tensor
from planner.ir.program import Step
from planner.ir.task import Copy

Run = tuple[int, int, int]
"""Start, end and shift."""

_SPACING = 1 << 40


class Scratch(NamedTuple):
    """Owns the numbers of a step's scratch."""

    step: Step

    def __str__(self) -> str:
        return f"the scratch of {self.step.task.node}"


class Numbering:
    def __init__(self, views: Iterable[Copy]) -> None:
        self._names: list[object] = []
        self._bases: dict[object, int] = {}
        self._views: dict[Tensor, list[Copy]] = {}
        for view in sorted(views, key=lambda view: view.target_offset):
            self._views.setdefault(view.target, []).append(view)

    def base(self, owner: object) -> int:
        if owner not in self._bases:
            self._bases[owner] = len(self._names) * _SPACING
            self._names.append(owner)
        return self._bases[owner]

    def describe(self, number: int) -> str:
        return f"byte {number % _SPACING} of {self._names[number // _SPACING]}"

    def misread(self, reader: object, wanted: int, address: int, found: int | None) -> str:
        """Tells of an address that has another shift than the one that is wanted."""
        held = "junk" if found is None else self.describe(address + found)
        return f"{reader} needs {self.describe(address + wanted)} at {address}, and finds {held}"

    def runs(self, tensor: Tensor, start: int, size_bytes: int, address: int) -> Iterator[Run]:
        """What the arena holds from `address` on, if those bytes of the tensor are there."""
        pending = [(tensor, start, start + size_bytes, address)]
        while pending:
            tensor, start, end, address = pending.pop()
            origin, views = address - start, self._views.get(tensor, [])
            at = bisect_right(views, start, key=lambda view: view.target_offset + view.size_bytes)
            while at < len(views) and views[at].target_offset < end:
                view = views[at]
                low, high = max(start, view.target_offset), min(end, view.target_offset + view.size_bytes)
                if start < low:
                    yield origin + start, origin + low, self.base(tensor) - origin
                step = view.source_offset - view.target_offset
                pending.append((view.source, low + step, high + step, origin + low))
                start, at = high, at + 1
            if start < end:
                yield origin + start, origin + end, self.base(tensor) - origin


class Contents:
    """From `_edges[i]` up to the next edge, the arena has the shift `_shifts[i]`; None is junk."""

    def __init__(self) -> None:
        self._edges = [0]
        self._shifts: list[int | None] = [None]

    def write(self, start: int, end: int, shift: int) -> None:
        low, high = bisect_left(self._edges, start), bisect_right(self._edges, end)
        self._shifts[low:high] = shift, self._shifts[high - 1]
        self._edges[low:high] = start, end

    def within(self, start: int, end: int) -> Iterator[tuple[int, int, int | None]]:
        """The runs that cover those addresses."""
        low, high = bisect_right(self._edges, start), bisect_left(self._edges, end)
        inner = self._edges[low:high]
        return zip([start, *inner], [*inner, end], self._shifts[low - 1 : high], strict=True)

    def mismatch(self, start: int, end: int, shift: int) -> tuple[int, int | None] | None:
        """The first address that does not hold what the run says, and the shift that it has."""
        edges, at = self._edges, bisect_right(self._edges, start) - 1
        while at < len(edges) and edges[at] < end:
            if self._shifts[at] != shift:
                return max(start, edges[at]), self._shifts[at]
            at += 1
        return None
