"""What it takes to lower an operator to tasks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from planner.ir.cost import Cost, counts
from planner.ir.graph import Graph, Node, Tensor
from planner.ir.program import Program
from planner.ir.task import Work
from planner.machine.processor import Processor
from planner.ops import definitions
from planner.ops.definition import Op
from planner.options import Thrift


class Lowering(Protocol):
    """What an operator may ask of the compiler while it is lowered."""

    @property
    def cpu(self) -> Processor: ...

    @property
    def fast_bytes(self) -> int | None:
        """With named arenas, the size of the fastest. Rows may then lie any distance apart."""
        ...

    def thrift(self, node: Node) -> Thrift:
        """How this operator is asked to save flash. The planner measures what each way saves, and what it costs."""
        ...

    def repeated_bytes(self, node: Node) -> int:
        """The flash that is lost unless this layer, and all that have the same weights, keep them apart from bias."""
        ...

    def affords_table(self, node: Node, size_bytes: int) -> bool:
        """Whether to store a table that only buys speed. One that has more bytes than the output is a rare luxury."""
        ...

    def rows(self, tensor: Tensor) -> int:
        """In how many equal rows the tensor is best read: those its producer writes, seen through any views.

        The count divides the tensor's element count. A kernel that is free to choose uses it, and so streams.
        """
        ...

    def is_resident(self, tensor: Tensor) -> bool:
        """Whether it is an input that is whole in the arena from the start, or a view of one.

        Sums that are carried from row to row then save nothing, and are larger than their results.
        """
        ...

    def plan(self, subgraph: Graph) -> Program:
        """A verified program for a subgraph, to be run with a task's scratch as its arena."""
        ...


Lower = Callable[[Node, Lowering], Sequence[Work]]
"""The work that writes every output byte once. It raises `UnsupportedError` for a form that has no kernel."""

Kind = TypeVar("Kind", bound=Op)


def for_each(kind: type[Kind], lower: Callable[[Kind, Node, Lowering], Sequence[Work]]) -> dict[str, Lower]:
    """One lowering for every operator that is defined by this class."""
    return {name: partial(lower, op) for name, op in definitions().items() if isinstance(op, kind)}


def unit_cost(loop: str, **amounts: float) -> Cost:
    """For a kernel that counts its `calls`, its `units`, and these amounts in each unit."""
    return Cost(counts(loop, calls=1), counts(loop, units=1, **amounts))
