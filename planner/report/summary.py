"""All that a user can learn about a plan, whatever its target. The JSON, the text and the page are views of this."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from planner.ir.graph import PortNames, Tensor
from planner.ir.program import Port
from planner.kernels.timing import Call, Layer
from planner.options import Options
from planner.solver.problem import Placement, Problem


@dataclass(frozen=True)
class TensorUse:
    tensor: Tensor
    offset: int | None
    """None unless the tensor is contiguous in the arena."""
    resident_bytes: int
    """The most of it that is in the arena at once."""
    lower: int
    upper: int
    """Its lifetime, in the problem's time."""
    owner: int | None = None
    """That of the regions which hold it. None for state, which lies beyond them."""


@dataclass(frozen=True)
class StepUse:
    op: str
    name: str
    """That of its first output."""
    times: tuple[int, ...]
    """The problem's time step for each of its calls, or in a loop, for each phase that they span."""
    group: int
    """Steps that are streamed together have the same number."""
    band: int = 1
    calls: int = 1
    instructions: int | None = None
    cycles: int | None = None
    unplanned_bytes: int = 0
    """What would be live here if every tensor were whole and nothing were shared."""
    flash_bytes: int | None = None
    """Its operator's weights and tables, counted at the first step that needs them."""


class Region(NamedTuple):
    """`size` bytes at `offset` in the arena that hold one thing from time `lower` up to `upper`."""

    owner: int
    """Regions of the same tensor or buffer have the same number."""
    name: str
    lower: int
    upper: int
    offset: int
    size: int


class Tradeoff(NamedTuple):
    """What a budget gives."""

    budget_bytes: int
    arena_bytes: int
    cost: float
    """As in `Summary.cost`."""


class ArenaUse(NamedTuple):
    """A named arena. A summary's offsets count through all the arenas, and this one's begin at `start`."""

    name: str
    budget_bytes: int
    arena_bytes: int
    start: int
    wait_cycles: int
    accesses: int
    """The loads and stores of one inference, as estimated."""


class Size(NamedTuple):
    arena_bytes: int
    cycles: int


@dataclass(frozen=True)
class Hop:
    """How a plan for a sliding window stands beside one that computes every window anew."""

    rows: int
    window_rows: int
    axis: int
    """Of the port."""
    window_cycles: int
    """For a whole window, with all the memory that helps."""
    history_bytes: int
    most_history: Size | None
    """The smallest plan that keeps all that pays, if this one keeps less."""
    obstacle: str
    """What ends the reuse; empty if nothing does."""
    better_hop: int | None


@dataclass(frozen=True)
class Check:
    """A model that passed `--check`: `subject` gave the values of `reference` for that many tensors in each run."""

    model: str
    subject: str
    reference: str
    runs: int
    tensors: int
    why_not_tflite_micro: str = ""
    why_not_shipped: str = ""
    """Empty if the subject is what the plan writes."""
    correction: str = ""
    """How the model was changed for the reference."""


@dataclass(frozen=True)
class Summary:
    name: str
    options: Options
    arena_bytes: int
    lower_bound_bytes: int
    """The placement's bound, plus the bytes of the arena that are not placed (state, bookkeeping)."""
    min_arena_bytes: int
    problem: Problem
    placement: Placement
    composition: Mapping[str, int] = field(default_factory=dict)
    """What the arena is made of, by label. It adds up to `arena_bytes`."""
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    port_names: PortNames = field(default_factory=PortNames)
    tensors: tuple[TensorUse, ...] = ()
    steps: tuple[StepUse, ...] = ()
    regions: tuple[Region, ...] = field(default=(), repr=False)
    """Who holds which bytes when, if the problem's buffers do not tell: one buffer may pass from tensor to tensor."""
    flash: Mapping[str, int] = field(default_factory=dict)
    """Bytes by label, such as weights, tables and code."""
    largest_in_flash: tuple[tuple[str, int], ...] = ()
    """The operators whose weights and tables take the most, with their bytes."""
    stack_bytes: int | None = None
    """An upper bound, for GCC at -O2."""
    instructions: int | None = None
    cycles: int | None = None
    layers: tuple[Layer, ...] = ()
    longest_step: Call | None = None
    """Of an inference that is taken in steps, each of which is one call."""
    hop: Hop | None = None
    extra_work: float = 0.0
    """The share of work added by computing something twice."""
    notes: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    """If it does not fit, what would help."""
    models: tuple["Summary", ...] = ()
    """For models that share an arena, each one's own summary. The other fields then describe the largest."""

    arenas: tuple[ArenaUse, ...] = ()
    """Empty for one unnamed arena."""

    def locate(self, offset: int) -> tuple[int, int]:
        """The number of the arena that an offset lies in, and how far into it."""
        starts = [arena.start for arena in self.arenas] or [0]
        number = bisect_right(starts, offset) - 1
        return number, offset - starts[number]

    @property
    def cost(self) -> float:
        """Estimated cycles, of all the models. For TFLite Micro, whose kernels are its own, the extra work."""
        if self.cycles is None:
            return self.extra_work
        return sum(model.cycles or 0 for model in self.models or [self])

    @property
    def milliseconds(self) -> float | None:
        """Of one inference, if the clock is known."""
        return None if self.cycles is None or self.options.mhz is None else self.cycles / self.options.mhz / 1000

    @property
    def flash_bytes(self) -> int:
        return sum(self.flash.values())

    @property
    def fits(self) -> bool:
        return self.fits_arena and self.fits_flash

    @property
    def fits_flash(self) -> bool:
        return self.options.flash_budget_bytes is None or self.flash_bytes <= self.options.flash_budget_bytes

    @property
    def fits_arena(self) -> bool:
        if self.arenas:
            return all(arena.arena_bytes <= arena.budget_bytes for arena in self.arenas)
        return self.options.budget_bytes is None or self.arena_bytes <= self.options.budget_bytes
