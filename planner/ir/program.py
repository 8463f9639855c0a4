"""A finished plan: kernel calls in order, with every address resolved.

A tall stream is described in a size that does not depend on its height: its calls are a `Loop`, and its rows lie in a
`Ring` or at a stride.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from itertools import count
from typing import NamedTuple

from planner.ir.arenas import UNNAMED, Arenas
from planner.ir.cost import Counts
from planner.ir.graph import PortNames, Tensor
from planner.ir.history import History
from planner.ir.task import Copy, Task


class Space(Enum):
    ARENA = "arena"
    STATE = "state"
    CONSTANT = "constant"


@dataclass(frozen=True)
class Ring:
    """Rows that take turns in `slots` places, which lie end to end from `offset`. Row 0 is in slot `phase`."""

    offset: int
    row_bytes: int
    slots: int
    phase: int = 0

    def __getitem__(self, y: int) -> int:
        return self.offset + (y + self.phase) % self.slots * self.row_bytes


Rows = range | tuple[int, ...] | Ring


def _show(rows: Rows) -> str:
    if isinstance(rows, Ring):
        return f"ring of {rows.slots} x {rows.row_bytes} at {rows.offset}, from slot {rows.phase}"
    if isinstance(rows, range) and len(rows) > 1:
        return f"{rows.start}, then every {rows.step}"
    return " ".join(map(str, rows))


@dataclass(frozen=True)
class Operand:
    """Where the rows of an access are: arena offsets, or offsets within its variable or constant tensor."""

    space: Space
    rows: Rows


@dataclass(frozen=True, eq=False)
class Step:
    task: Task
    band: int
    """Units to a call. Call n covers those from n * band."""
    operands: tuple[Operand, ...]
    """For the task's reads, then its writes."""
    scratch: tuple[int, ...]
    """The arena offset of each call's scratch, or one for all the calls of a loop; empty if the task needs none."""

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
        lines += [f"  {operand.space.value} {_show(operand.rows)}" for operand in self.operands]
        if self.scratch:
            lines.append(f"  scratch {' '.join(map(str, self.scratch))}")
        return "\n".join(lines)


class Pace(NamedTuple):
    """A step has a *turn* at each of its places in a loop, lap after lap. Call n is made at turn `delay + n * every`.

    At its other turns nothing is done, so one lap describes the start and the end of a stream too.
    """

    delay: int = 0
    every: int = 1


@dataclass(frozen=True)
class Loop:
    """The places from `first` up to `end` of a program's order, which hold all the calls of their steps."""

    first: int
    end: int
    laps: int
    paces: Mapping[int, Pace]
    """By step."""

    def __str__(self) -> str:
        paces = ", ".join(f"step {step} at {pace.delay}+{pace.every}n" for step, pace in self.paces.items())
        return f"loop [{self.first}:{self.end}] x {self.laps}: {paces}"


@dataclass(frozen=True)
class Port:
    """A contiguous input or output."""

    tensor: Tensor
    offset: int


@dataclass(frozen=True, eq=False)
class Program:
    steps: tuple[Step, ...]
    order: tuple[int, ...] = field(repr=False)
    """The step of each call, in the order they run. Of a loop it holds one lap."""
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    work_bytes: int
    """The arena that one invocation uses. State lies beyond it."""
    views: tuple[Copy, ...] = ()
    """Copies that no step makes, because both sides share memory."""
    keeps_inputs: bool = False
    feeds_rows: bool = False
    loops: tuple[Loop, ...] = ()
    """In order."""
    priming_steps: frozenset[int] = frozenset()
    """Those that a reset runs, on an input that means 0, to fill the histories."""

    @property
    def histories(self) -> list[History]:
        writes = (access for step in self.steps for access in step.task.writes)
        return [access.splice.span.history for access in writes if access.splice]

    @property
    def work(self) -> Counts:
        """Of one invocation."""
        return sum((step.work for step in self.steps), Counts())

    def calls(self) -> Iterator[tuple[int, int]]:
        """In the order they run: each call's step, and its number among that step's calls."""
        made = [count() for _ in self.steps]
        for order, loop in self.stretches():
            if loop:
                yield from self._calls_in(order, loop)
            else:
                yield from ((step, next(made[step])) for step in order)

    def _calls_in(self, lap: tuple[int, ...], loop: Loop) -> Iterator[tuple[int, int]]:
        turns: Counter[int] = Counter()
        for step in (step for _ in range(loop.laps) for step in lap):
            call, rest = divmod(turns[step] - loop.paces[step].delay, loop.paces[step].every)
            turns[step] += 1
            if not rest and 0 <= call < self.steps[step].calls:
                yield step, call

    def stretches(self) -> Iterator[tuple[tuple[int, ...], Loop | None]]:
        """The order in pieces: each loop's lap, and the calls between them."""
        done = 0
        for loop in self.loops:
            if done < loop.first:
                yield self.order[done : loop.first], None
            yield self.order[loop.first : loop.end], loop
            done = loop.end
        if done < len(self.order):
            yield self.order[done:], None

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
        lines += [f"order {' '.join(map(str, self.order))}", *map(str, self.loops)]
        return "\n".join([*lines, f"work {self.work_bytes} bytes"])


@dataclass(frozen=True, eq=False)
class Executable:
    """A model's program, with its state placed in an arena that other models may share."""

    name: str
    program: Program
    state: tuple[Port, ...]
    arena_bytes: int
    """Of all the arenas."""
    alignment: int
    arenas: Arenas = UNNAMED
    """If they are named, every offset in the program and the state is an address among them."""
    port_names: PortNames = field(default_factory=PortNames)
    rewritten_customs: tuple[str, ...] = ()
    """As in its `Model`."""
