"""What it takes to define an operator. All that the compiler knows about one stands in its `Op`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from planner.ir.graph import Array, Graph, Node, Shape, Tensor
from planner.ir.program import Program
from planner.ir.task import Work
from planner.machine.processor import Processor
from planner.ops.window import Window


class Lowering(Protocol):
    """What an operator may ask of the compiler while it is lowered."""

    @property
    def cpu(self) -> Processor: ...

    def rows(self, tensor: Tensor) -> int:
        """In how many equal rows the tensor is best read: those its producer writes, seen through any views.

        The count divides the tensor's element count. A kernel that is free to choose uses it, and so streams.
        """
        ...

    def plan(self, subgraph: Graph) -> Program:
        """A verified program for a subgraph, to be run with a task's scratch as its arena."""
        ...


@dataclass(frozen=True)
class Op:
    name: str
    infer: Callable[[Node], Sequence[Shape]]
    """The output shapes, from the inputs and options. It raises `InputError` for operands that make no sense."""
    lower: Callable[[Node, Lowering], Sequence[Work]] | None = None
    """The work that writes every output byte once. It raises `UnsupportedError` for a form that has no kernel."""
    fold: Callable[[Node], Sequence[Array] | None] | None = None
    """The outputs if they can be known when planning, as the device would compute them; else None."""
    window: Callable[[Node, int], Window | None] | None = None
    """Along an axis, the indices of its activation inputs that an output index reads; None if that is no window."""
    types: str = ""
    """The types that it has kernels for, as the table of operators shows them."""
    has_effects: bool = False
    """It must run even if nothing reads its outputs."""
