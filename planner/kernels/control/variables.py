"""Reads and assignments of variables, which are copies unless a value is shifted in."""

from planner.ir.cost import Cost, counts
from planner.ir.graph import Node
from planner.ir.task import Access, Copy, Task, Work
from planner.kernels.lowering import Lower, Lowering
from planner.kernels.movement.runs import BLOCK_BYTES, line_counts, run_alignment
from planner.ops.control.variables import appends


def _lower_read(node: Node, lowering: Lowering) -> list[Copy]:
    return [Copy(node, node.input(0), node.output, node.output.size_bytes)]


def _lower_assign(node: Node, lowering: Lowering) -> list[Work]:
    variable, value = node.input(0), node.input(1)
    if not value.count:
        return []
    if not appends(node):
        return [Copy(node, value, variable, variable.size_bytes)]
    kept_bytes = variable.size_bytes - value.size_bytes
    params = {"kept_bytes": kept_bytes, "new_bytes": value.size_bytes}
    alignment = run_alignment(variable.size_bytes, value.size_bytes)
    work = counts("append", calls=1) + line_counts(1, value.size_bytes, alignment)
    if value.size_bytes >= BLOCK_BYTES:
        work += line_counts(1, kept_bytes, alignment)
    else:
        work += counts("append", shifted_items=kept_bytes // alignment)
    return [Task(node, "append", params, (Access.whole(value),), (Access.whole(variable),), Cost(work))]


LOWERINGS: dict[str, Lower] = {
    "VAR_HANDLE": lambda node, lowering: [],
    "READ_VARIABLE": _lower_read,
    "ASSIGN_VARIABLE": _lower_assign,
}
