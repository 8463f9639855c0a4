"""A processor as data: its features, the price of each kind of work on it, and its memories."""

import json
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache
from importlib.resources import files

from planner.ir.cost import Cost, Counts
from planner.machine.emulation import Emulation


class Feature(Flag):
    DSP = auto()
    """Arm's DSP extension: two 16-bit products in an instruction."""
    HELIUM = auto()
    """Arm's 128-bit vectors."""
    CORTEX_M = auto()
    """TFLite Micro is built with CMSIS-NN for it."""
    HOSTED = auto()
    """The machine that plans: 64-bit pointers, and a compiler that vectorises plain C."""


@dataclass(frozen=True)
class Memory:
    wait_cycles: int = 0
    """What the processor waits for each line that it reads."""
    line_bytes: int = 4


@dataclass(frozen=True)
class Processor:
    name: str
    """As `--cpu` takes it."""
    features: Feature
    instruction_sets: tuple[str, ...]
    """Its folders in `targets/runtime/arch`. A file in an earlier one takes the place of its namesake in a later."""
    measured_as: str
    """Which tables in this package hold its prices and its code sizes."""
    flash: Memory = Memory()
    """Where code and constants lie."""
    emulation: Emulation | None = None
    """How `--check` runs its code. Without one, the code runs on the machine that plans."""

    def __str__(self) -> str:
        return self.name

    def has(self, feature: Feature) -> bool:
        return feature in self.features

    @property
    def pointer_bytes(self) -> int:
        return 8 if self.has(Feature.HOSTED) else 4

    def price(self, work: Counts) -> float:
        """In instructions."""
        prices = _prices(self.measured_as)
        return sum(prices[name] * amount for name, amount in work.items())

    def call_price(self, cost: Cost, units: int) -> float:
        return self.price(cost.counts(units))


@cache
def _prices(table: str) -> dict[str, float]:
    loops: dict[str, dict[str, float]] = json.loads((files(__package__) / "prices" / f"{table}.json").read_bytes())
    return {f"{loop}.{what}": price for loop, prices in loops.items() for what, price in prices.items()}
