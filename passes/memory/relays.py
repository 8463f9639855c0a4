"""Passes an operand through a copy, row by row, so that the rows in use can be fast while the whole tensor is slow.

A kernel may touch a byte many times, and a byte at a time. A copy touches it once, in words.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from passes.memory.views import Shared, in_arena, variants
from planner.ir.cost import Cost, counts
from planner.ir.graph import Node, Tensor
from planner.ir.task import Access, Task


class Relay(NamedTuple):
    """An operand of the task that has this number among the shared ones."""

    task: int
    tensor: Tensor


def copier(task: Task, tensor: Tensor) -> Task | None:
    """The copy in or out. None unless each of the task's kernels takes the whole tensor, and one of them in rows."""
    accesses = [access for each in variants(task) for access in each.reads + each.writes]
    own = [access for access in accesses if access.tensor is tensor]
    if not own or not in_arena(tensor) or any(access.splice or access.tensor.is_variable for access in accesses):
        return None
    if any(a.offset_bytes or a.first.min() or a.end.max() * a.row_bytes != tensor.size_bytes for a in own):
        return None
    row_bytes = min(access.row_bytes for access in own)
    rows = tensor.size_bytes // row_bytes
    if rows == 1 or any(access.row_bytes % row_bytes for access in own):
        return None
    near = replace(tensor, name=f"{tensor.name} [copied]", index=None)
    is_written = any(access.tensor is tensor for access in task.writes)
    source, target = (near, tensor) if is_written else (tensor, near)
    cost = Cost(per_unit=counts("copy", calls=1, bytes=row_bytes))
    reads, writes = (Access.by_rows(source, rows),), (Access.by_rows(target, rows),)
    return Task(Node("COPY", (source,), (target,)), "copy", {"size_bytes": row_bytes}, reads, writes, cost)


def relayed(shared: Shared, relays: Collection[Relay]) -> tuple[Shared, dict[Node, Relay]]:
    """Also gives the relay that each copy stands for."""
    tasks, copies = list[Task](), {}
    for number, task in enumerate(shared.tasks):
        after: list[Task] = []
        for relay in (relay for relay in relays if relay.task == number):
            copy = copier(task, relay.tensor)
            assert copy
            copies[copy.node] = relay
            source, target = copy.reads[0].tensor, copy.writes[0].tensor
            is_written = target is relay.tensor
            (after if is_written else tasks).append(copy)
            task = _redirected(task, relay.tensor, source if is_written else target)
        tasks += [task, *after]
    return replace(shared, tasks=tuple(tasks)), copies


def _redirected(task: Task, old: Tensor, new: Tensor) -> Task:
    reads, writes = (
        tuple(replace(access, tensor=new) if access.tensor is old else access for access in side)
        for side in (task.reads, task.writes)
    )
    return replace(task, reads=reads, writes=writes, leaner=task.leaner and _redirected(task.leaner, old, new))
