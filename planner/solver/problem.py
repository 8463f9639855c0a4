"""The placement problem: buffers with lifetimes go in, offsets come out. All ranges are half-open."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Part(NamedTuple):
    """`size` bytes, starting `start` bytes into their buffer, that are live from time `lower` up to `upper`."""

    lower: int
    upper: int
    start: int
    size: int


@dataclass(frozen=True)
class Buffer:
    """Parts that move as one and never collide with each other.

    Most buffers are one rectangle. A contiguous tensor whose rows are born or die one by one is a staircase.
    """

    name: str
    parts: tuple[Part, ...]
    alignment: int = 1
    offset: int | None = None
    """Set if the buffer may not move."""

    @property
    def size(self) -> int:
        return max(part.start + part.size for part in self.parts)


@dataclass(frozen=True)
class Overlap:
    """A part may share bytes with one that dies as it is born, if it starts at least `distance` bytes below it.

    Each side is (buffer, part), by position. The two are live together for one time step, and no time step has more
    than one overlap. The distance is not negative. The writer may of course also lie wholly above the reader.
    """

    writer: tuple[int, int]
    reader: tuple[int, int]
    distance: int


@dataclass(frozen=True)
class Problem:
    buffers: tuple[Buffer, ...]
    overlaps: tuple[Overlap, ...] = ()

    def __str__(self) -> str:
        """Each part as its bytes @ its times."""
        lines = []
        for number, buffer in enumerate(self.buffers):
            parts = " ".join(f"[{p.start}:{p.start + p.size}]@{p.lower}-{p.upper}" for p in buffer.parts)
            fixed = "" if buffer.offset is None else f" at {buffer.offset}"
            lines.append(f"buffer {number} {buffer.name!r} align {buffer.alignment}{fixed}: {parts}")
        lines += [f"overlap {each.writer} trails {each.reader} by {each.distance}" for each in self.overlaps]
        return "\n".join(lines)


Status = Literal["optimal", "feasible", "infeasible", "undecided"]


@dataclass(frozen=True)
class Placement:
    """The best offsets found. They are always valid, though `height` may be over the capacity that was asked for."""

    offsets: tuple[int, ...]
    height: int
    lower_bound: int
    status: Status
    """Proved optimal; best found, within any capacity; proved not to fit; or over the capacity without such a proof."""
    solver: str
    """What made the placement: `cp-sat`, or the name of a faster search."""
    conflict: tuple[int, ...] = ()
    """If infeasible, buffers that cannot fit together."""
    interrupted: bool = False
    """Ctrl-C cut the search short, so another run may give other offsets."""

    def __str__(self) -> str:
        lines = [f"buffer {number} at {offset}" for number, offset in enumerate(self.offsets)]
        return "\n".join([*lines, f"height {self.height}, lower bound {self.lower_bound}: {self.status}"])
