"""Named arenas, and the one range of addresses in which a program sees them all.

An address holds its arena's number above the `offset_bits` of its offset there. So a program, its tables and the
verifier treat several arenas as one with holes in it, and only the runner takes an address apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

ADDRESS_BITS = 31
LEAST_OFFSET_BITS = 12
"""Every arena starts at an address that is as aligned as any buffer needs."""


class Arena(NamedTuple):
    name: str
    work_bytes: int
    """What one invocation uses. State lies beyond it."""
    size_bytes: int


def offset_bits(sizes: Sequence[int]) -> int:
    """The end of an arena is an offset in it too."""
    return max(max(sizes).bit_length(), LEAST_OFFSET_BITS)


@dataclass(frozen=True)
class Arenas:
    """`each` is empty for the one unnamed arena, whose addresses are its offsets."""

    each: tuple[Arena, ...] = ()

    def __len__(self) -> int:
        return len(self.each)

    @property
    def offset_bits(self) -> int:
        return offset_bits([arena.size_bytes for arena in self.each]) if self.each else ADDRESS_BITS

    def start(self, number: int) -> int:
        return number << self.offset_bits

    def locate(self, address: int) -> tuple[int, int]:
        """The number of its arena, and its offset there."""
        return divmod(address, 1 << self.offset_bits)


UNNAMED = Arenas()
