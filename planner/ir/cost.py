"""The work of a kernel call as named counts, which say nothing of time until a processor prices them.

A count is named `loop.what`, such as `lookup.elements`: the piece of device code, and what it does that many times.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Counts(dict[str, float]):
    """How often each kind of work is done. Counts add up, and scale by a number."""

    def __add__(self, other: Counts) -> Counts:
        total = Counts(self)
        for name, amount in other.items():
            total[name] = total.get(name, 0) + amount
        return total

    def __mul__(self, times: float) -> Counts:
        return Counts({name: amount * times for name, amount in self.items()} if times else ())

    __rmul__ = __mul__


def counts(loop: str, /, **amounts: float) -> Counts:
    return Counts({f"{loop}.{what}": amount for what, amount in amounts.items() if amount})


RUNNER_CALL = counts("runner", calls=1)
"""What `ap_invoke` does for each call, before its kernel starts."""


class Tiles(NamedTuple):
    """Work on items, such as pixels, that a call takes `size` at a time across its units."""

    items_per_unit: int
    size: int
    whole: Counts
    """For each full tile."""
    left_over: Counts
    """For each item after the last full tile."""
    begun: Counts = Counts()
    """For each tile, full or not."""

    def counts(self, units: int) -> Counts:
        tiles, items = divmod(units * self.items_per_unit, self.size)
        return self.whole * tiles + self.left_over * items + self.begun * (tiles + bool(items))


@dataclass(frozen=True)
class Cost:
    """What one call does, the runner's own work aside."""

    per_call: Counts = field(default_factory=Counts)
    per_unit: Counts = field(default_factory=Counts)
    tiles: tuple[Tiles, ...] = ()

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.per_call + other.per_call, self.per_unit + other.per_unit, self.tiles + other.tiles)

    def counts(self, units: int) -> Counts:
        """Of a call over that many units."""
        return sum((tiles.counts(units) for tiles in self.tiles), self.per_call + self.per_unit * units)

    def in_bands(self, units: int, band: int) -> Counts:
        """Of all the calls that take that many units, `band` at a time, with the runner's work for each."""
        full_calls, rest = divmod(units, band)
        work = (self.per_call + RUNNER_CALL) * (full_calls + bool(rest)) + self.per_unit * units
        return sum((tiles.counts(band) * full_calls + tiles.counts(rest) for tiles in self.tiles), work)

    def unit_by_unit(self) -> Cost:
        """The same work, where no tile spans two units."""
        return Cost(self.per_call, sum((tiles.counts(1) for tiles in self.tiles), self.per_unit))
