"""What an operator is lowered to: kernel invocations that declare exactly which bytes they touch.

A task is a run of *units*, usually output rows. One call of its kernel computes a range of units; calls come in
rising order and cover each unit once. Streaming, lifetimes and overlap all follow from the accesses declared here, so a
kernel that touches anything else corrupts the arena.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from planner.ir.cost import Cost
from planner.ir.graph import Array, Node, Tensor
from planner.ir.history import Splice

if TYPE_CHECKING:
    from planner.ir.program import Program

Indices = NDArray[np.int64]


@lru_cache(16)
def _counting(count: int) -> Indices:
    """The layers of a tall model share one array."""
    numbers = np.arange(count, dtype=np.int64)
    numbers.flags.writeable = False
    return numbers


@dataclass(frozen=True)
class External:
    """A function that the user links in, for the custom operator of this name. Each use is numbered apart."""

    name: str
    node: Node


@dataclass(frozen=True)
class Callee:
    """A kernel that another calls. The field gets its number in the session's list."""

    kernel: str


@dataclass(frozen=True, eq=False)
class Records:
    """An array of the C structs of this type. It goes into the image like any other."""

    type: str
    items: Sequence[Mapping[str, Param]]


Param: TypeAlias = (
    "int | float | Array | Program | External | Callee | Records | Sequence[Param] | Mapping[str, Param] | None"
)
"""The value of a field in a kernel's C parameter struct. An array or a program goes into the image and the field, an
`ap_constant`, gets its offset (0 for None). A sequence fills an array field and a mapping a nested struct."""


@dataclass(frozen=True)
class Sweep:
    """A kernel's promise about its order of access within a unit, which lets its output row overlap an input row.

    The output row is `columns` pieces of `write_bytes`. Once the kernel has written any byte of piece c, that call
    never again reads below byte `c * read_bytes - behind_bytes` of any row that the unit reads from this operand. A
    kernel that has read all of piece c before it writes it has `behind_bytes == -read_bytes`.
    """

    columns: int
    write_bytes: int
    read_bytes: int
    behind_bytes: int

    @property
    def distance_bytes(self) -> int:
        """The output row may overlap an input row if it starts at least this far below it."""
        last = self.columns - 1
        knee = min(max(self.behind_bytes, 0) // max(self.read_bytes, 1), last)
        columns = (0, knee, min(knee + 1, last), last)
        return max(0, *((c + 1) * self.write_bytes - max(0, c * self.read_bytes - self.behind_bytes) for c in columns))


@dataclass(frozen=True, eq=False)
class Access:
    """One operand. Unit u touches its rows `first[u]` up to `end[u]`, and none if those are equal.

    Row y is the `row_bytes` at `offset_bytes + y * row_bytes` of the tensor. Each row is contiguous in the arena, but
    rows are placed apart: the kernel finds each one with `ap_row`. Between them, a write's units cover each of its rows
    once, in rising order.
    """

    tensor: Tensor
    row_bytes: int
    first: Indices = field(repr=False)
    end: Indices = field(repr=False)
    offset_bytes: int = 0
    alignment: int = 1
    """Of every row, where the kernel needs more than that of the tensor's type. It must divide `row_bytes`."""
    sweep: Sweep | None = None
    """On a read, how the task's only write may overlap it."""
    splice: Splice | None = None
    """Rows of a history that the kernel finds among these."""

    @property
    def row_alignment(self) -> int:
        return max(self.alignment, self.tensor.dtype.item_bytes)

    @staticmethod
    def whole(tensor: Tensor, units: int = 1) -> Access:
        """Every unit touches the tensor as one row."""
        return Access(tensor, tensor.size_bytes, np.zeros(units, np.int64), np.ones(units, np.int64))

    @staticmethod
    def by_rows(tensor: Tensor, units: int, sweep: Sweep | None = None) -> Access:
        """The tensor is `units` equal rows, and unit u touches row u."""
        edges = _counting(units + 1)
        return Access(tensor, tensor.size_bytes // units, edges[:-1], edges[1:], sweep=sweep)

    @staticmethod
    def at_start(tensor: Tensor, units: int) -> Access:
        """Only the first unit touches the tensor, as one row."""
        return Access(tensor, tensor.size_bytes, np.zeros(units, np.int64), (np.arange(units) == 0).astype(np.int64))

    @staticmethod
    def at_end(tensor: Tensor, units: int) -> Access:
        """Only the last unit touches the tensor, as one row: the result of an accumulation."""
        return Access(tensor, tensor.size_bytes, np.zeros(units, np.int64), np.arange(1, units + 1) // units)


@dataclass(frozen=True, eq=False)
class Task:
    """The C function `ap_<kernel>`, with an `ap_<kernel>_params`. Its operands are numbered reads first, then writes.

    A constant or a variable may be an operand too. A kernel that updates a variable lists it among its writes, and
    may read it there.
    """

    node: Node
    kernel: str
    params: Mapping[str, Param] = field(repr=False)
    reads: tuple[Access, ...]
    writes: tuple[Access, ...]
    cost: Cost = field(repr=False)
    scratch_bytes: int = 0
    scratch_alignment: int = 4
    keeps_scratch: bool = False
    """The scratch holds accumulators, so it stays untouched from the first call to the last."""
    leaner: Task | None = None
    """A slower way to the same bytes that needs less memory, for when the budget is tight."""

    @property
    def units(self) -> int:
        return len((self.reads + self.writes)[0].first)


@dataclass(frozen=True, eq=False)
class Copy:
    """`size_bytes` of `target` are those of `source`. Wherever the two can share memory this costs nothing."""

    node: Node
    source: Tensor
    target: Tensor
    size_bytes: int
    source_offset: int = 0
    target_offset: int = 0


Work = Task | Copy
