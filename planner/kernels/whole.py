"""The task of a kernel that takes all of its operands whole, in one call."""

from collections.abc import Mapping
from dataclasses import replace

from planner.ir.cost import Cost, counts
from planner.ir.graph import Node
from planner.ir.task import Access, Param, Sweep, Task


def whole_task(
    node: Node, kernel: str, params: Mapping[str, Param], state: int = 0, sweep: Sweep | None = None, **work: float
) -> Task:
    """Its operands are the inputs, the outputs, and then the last `state` inputs. `sweep` is over the first input."""
    given = len(node.reads) - state
    first, *others = map(Access.whole, node.reads[:given])
    writes = tuple(map(Access.whole, (*node.outputs, *node.reads[given:])))
    cost = Cost(counts(kernel, calls=1, **work))
    return Task(node, kernel, params, (replace(first, sweep=sweep), *others), writes, cost)
