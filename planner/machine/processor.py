"""A processor as data: its features, the price of each kind of work on it, and its memories."""

from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property

from planner.ir.cost import Cost, Counts
from planner.machine.emulation import Emulation
from planner.machine.pricing import LINE_BYTES, UNPRICED, Usage, prices

PREFETCH_CYCLES = 4
"""About how long a line of code runs, while the next is fetched."""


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
    line_bytes: int = LINE_BYTES

    def waits(self, usage: Usage) -> float:
        """In cycles, if code and constants lie here."""
        exposed = max(self.wait_cycles - PREFETCH_CYCLES, 0)
        return (self.wait_cycles * usage.flash_lines + exposed * usage.prefetched_lines) * LINE_BYTES / self.line_bytes


@dataclass(frozen=True)
class Processor:
    name: str
    """As `--cpu` takes it."""
    features: Feature
    instruction_sets: tuple[str, ...]
    """Its folders in `targets/runtime/arch`. A file in an earlier one takes the place of its namesake in a later."""
    measured_as: str
    """Which tables in this package hold the sizes of its stack, and of its code if it has none under its own name."""
    flash: Memory = Memory()
    """Where code and constants lie."""
    emulation: Emulation | None = None
    """How `--check` runs its code. Without one, the code runs on the machine that plans."""
    priced_as: str = ""
    """Another processor, if it has no prices of its own."""

    def __str__(self) -> str:
        return self.name

    def has(self, feature: Feature) -> bool:
        return feature in self.features

    @property
    def pointer_bytes(self) -> int:
        return 8 if self.has(Feature.HOSTED) else 4

    def price(self, work: Counts) -> float:
        """In cycles, with the waits for flash."""
        cycles = self._cycles
        return sum(cycles.get(name, UNPRICED.core_cycles) * amount for name, amount in work.items())

    def call_price(self, cost: Cost, units: int) -> float:
        return self.price(cost.counts(units))

    def usage(self, work: Counts) -> Usage:
        each = ([amount * field for field in self._prices.get(name, UNPRICED)] for name, amount in work.items())
        return Usage(*map(sum, zip(*each, strict=True)))

    def cycles(self, usage: Usage) -> float:
        """With the waits for flash, and an arena that has none."""
        return usage.core_cycles + self.flash.waits(usage)

    @property
    def _prices(self) -> dict[str, Usage]:
        return prices(self.priced_as or self.name)

    @cached_property
    def _cycles(self) -> dict[str, float]:
        return {name: self.cycles(usage) for name, usage in self._prices.items()}
