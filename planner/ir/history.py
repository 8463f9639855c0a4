"""The rows that a sliding window keeps from one invocation to the next, in a ring that turns instead of moving.

Counted from the ring's phase come the kept bytes, oldest first, and then room for those that this invocation adds. The
two never overlap, so reads and writes may come in any order. The phase moves on once all of them are done.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from planner.ir.graph import Array, DType, Tensor

PHASE_BYTES = 4


@dataclass(frozen=True, eq=False)
class History:
    variable: Tensor
    """The ring, and then its phase as an aligned word."""
    kept_bytes: int
    shift_bytes: int
    """How far the tensor slides in a hop."""

    @staticmethod
    def of(name: str, kept_bytes: int, shift_bytes: int) -> History:
        ring_bytes = kept_bytes + min(kept_bytes, shift_bytes)
        size_bytes = ring_bytes + -ring_bytes % PHASE_BYTES + PHASE_BYTES
        variable = Tensor(f"{name} [history]", DType.UINT8, (size_bytes,), is_variable=True)
        return History(variable, kept_bytes, shift_bytes)

    @property
    def turn_bytes(self) -> int:
        """What each invocation adds."""
        return min(self.kept_bytes, self.shift_bytes)

    @property
    def ring_bytes(self) -> int:
        return self.kept_bytes + self.turn_bytes

    @property
    def phase_offset(self) -> int:
        return self.variable.size_bytes - PHASE_BYTES


class Span(NamedTuple):
    """`size_bytes` of a ring, from `start` bytes after its phase."""

    history: History
    start: int
    size_bytes: int
    position: int
    """Which byte of the latest window's tensor the first of them is."""


class Splice(NamedTuple):
    """A span whose rows a kernel finds among those of an operand, before the operand's own row `row`."""

    span: Span
    row: int
    first: Array
    end: Array
    """The rows that each unit touches as the kernel counts them, the span's included."""
