"""A finished plan: kernel calls in order, with every address resolved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from itertools import count

from planner.ir.cost import Counts
from planner.ir.graph import Tensor
from planner.ir.task import Copy, Task


class Space(Enum):
    ARENA = "arena"
    STATE = "state"
    CONSTANT = "constant"


@dataclass(frozen=True)
class Operand:
    """Where the rows of an access are: arena offsets, or offsets within its variable or constant tensor."""

    space: Space
    rows: range | tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Step:
    task: Task
    band: int
    """Units to a call. Call n covers those from n * band."""
    operands: tuple[Operand, ...]
    """For the task's reads, then its writes."""
    scratch: tuple[int, ...]
    """The arena offset of each call's scratch; empty if the task needs none."""

    @property
    def calls(self) -> int:
        return -(-self.task.units // self.band)

    def units_of(self, call: int) -> range:
        return range(call * self.band, min((call + 1) * self.band, self.task.units))

    @property
    def work(self) -> Counts:
        return self.task.cost.in_bands(self.task.units, self.band)

    def __str__(self) -> str:
        lines = [f"{self.task.kernel}: {self.calls} x {self.band} of {self.task.units} units"]
        lines += [f"  {operand.space.value} {' '.join(map(str, operand.rows))}" for operand in self.operands]
        if self.scratch:
            lines.append(f"  scratch {' '.join(map(str, self.scratch))}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Port:
    """A contiguous input or output."""

    tensor: Tensor
    offset: int


@dataclass(frozen=True, eq=False)
class Program:
    steps: tuple[Step, ...]
    order: tuple[int, ...] = field(repr=False)
    """The step of each call, in the order they run."""
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    work_bytes: int
    """The arena that one invocation uses. State lies beyond it."""
    views: tuple[Copy, ...] = ()
    """Copies that no step makes, because both sides share memory."""
    instructions: int = 0
    """The estimated cost of one invocation."""
    keeps_inputs: bool = False
    feeds_rows: bool = False

    @property
    def work(self) -> Counts:
        """Of one invocation."""
        return sum((step.work for step in self.steps), Counts())

    def calls(self) -> Iterator[tuple[int, int]]:
        """In the order they run: each call's step, and its number among that step's calls."""
        made = [count() for _ in self.steps]
        return ((step, next(made[step])) for step in self.order)

    def walk(self) -> Iterator[Program]:
        """This program, then those that its steps run in their scratch."""
        yield self
        for step in self.steps:
            for param in step.task.params.values():
                if isinstance(param, Program):
                    yield from param.walk()

    def __str__(self) -> str:
        lines = [f"input {port.tensor.name!r} at {port.offset}" for port in self.inputs]
        lines += [f"step {number} {step}" for number, step in enumerate(self.steps)]
        lines += [f"output {port.tensor.name!r} at {port.offset}" for port in self.outputs]
        return "\n".join([*lines, f"order {' '.join(map(str, self.order))}", f"work {self.work_bytes} bytes"])


@dataclass(frozen=True, eq=False)
class Executable:
    """A model's program, with its state placed in an arena that other models may share."""

    name: str
    program: Program
    state: tuple[Port, ...]
    arena_bytes: int
    alignment: int
