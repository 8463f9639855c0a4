"""What a user can ask of the compiler."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Literal, NamedTuple

from planner.machine.catalogue import GENERIC
from planner.machine.processor import Processor

Target = Literal["c", "python", "tflite"]
Solver = Literal["auto", "cp-sat"]
Kernels = Literal["reference", "cmsis-nn"]


class Thrift(Flag):
    """Ways for an operator to save flash at a cost in time. The planner asks for them only where flash is short."""

    NONE = 0
    SMALL_CONSTANTS = auto()
    """It takes the kernel whose weights and tables have the fewest bytes."""
    PACKED_WEIGHTS = auto()
    """Weights that take few distinct values, or are mostly zero, are packed without loss."""
    SMALL_CODE = auto()
    """It takes a portable kernel."""
    EXPANDED = auto()
    """The opposite, where flash is ample: weights that came compact are stored as their kernel reads them."""


class Bank(NamedTuple):
    """A named arena, as the user offers it."""

    name: str
    budget_bytes: int
    """0 if it holds only the port that is pinned to it, whatever that takes."""
    wait_cycles: int
    """What it adds to each load or store."""


class Pin(NamedTuple):
    """A port that must lie in the arena of that number."""

    is_input: bool
    number: int
    arena: int

    def __str__(self) -> str:
        return f"{'input' if self.is_input else 'output'}{self.number}"


@dataclass(frozen=True)
class Options:
    """The command's options, with every default resolved."""

    budget_bytes: int | None = None
    """Of all the arenas."""
    target: Target = "c"
    cpu: Processor = GENERIC
    solver: Solver = "auto"
    effort: float = 1.0
    kernels: Kernels = "reference"
    keep_inputs: bool = False
    feed_rows: bool = False
    int8_io: bool = False
    channels_last: bool = False
    hop: int | None = None
    time_axis: int = 1
    custom_op_bytes: int | None = None
    """For the `tflite` target: the arena bytes that the model's custom operators ask for, in all."""
    mhz: float | None = None
    """The clock, which changes no plan."""
    flash_budget_bytes: int | None = None
    step_cycles: int | None = None
    """The most that one step of `net_invoke_step` may take."""
    thrift: Mapping[int | None, Thrift] = field(default_factory=dict, hash=False)
    """By `Node.index`. This and `short_loops` are not the user's: the planner sets them to meet the flash budget."""
    short_loops: bool = False
    """Short streams run in loops too, which need no table of rows."""
    banks: tuple[Bank, ...] = ()
    """Empty for one unnamed arena."""
    pins: tuple[Pin, ...] = ()
    line_bytes: int = 1
    """Every port starts a cache line of this size, and shares none with state."""

    @property
    def fast_bytes(self) -> int | None:
        """The size of the first named arena that is open to any buffer."""
        return next((bank.budget_bytes for bank in self.banks if bank.budget_bytes), None)
