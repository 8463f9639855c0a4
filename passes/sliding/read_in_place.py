"""Lets kernels read a history where it lies. A reader whose leanest kernel does not suit the ring gets a copy.

A faster kernel may not suit it either, if it takes a whole plane. Then either that kernel goes or the copy stays.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from passes.memory.views import variants
from planner.ir.graph import Node, Tensor
from planner.ir.task import Access, Copy, Task, Work
from planner.kernels.control.history import grain_bytes, spliced
from planner.ops.control.history import RECALL, recalled_at, span_of


def read_in_place(work: Sequence[Work], outputs: Collection[Tensor], keeps_kernels: bool) -> Sequence[Work]:
    recalls = [item for item in work if isinstance(item, Task) and item.node.op == RECALL]
    readers: defaultdict[Tensor, list[Work]] = defaultdict(list)
    for item in work if recalls else ():
        for tensor in dict.fromkeys([item.source] if isinstance(item, Copy) else (a.tensor for a in item.reads)):
            readers[tensor].append(item)
    dropped: set[Work] = set()
    sources: dict[Tensor, Task] = {}
    for recall in recalls:
        tensors, reshapes = [recall.node.output], list[Work]()
        for tensor in tensors:  # it grows by each reshape
            found = [item for item in readers[tensor] if isinstance(item, Copy) and _is_reshape(item)]
            reshapes += found
            tensors += [copy.target for copy in found]
        uses = [(item, tensor) for tensor in tensors for item in readers[tensor] if item not in reshapes]
        needs_copy = any(_needs_copy(*use, recall.node, keeps_kernels) for use in uses)
        if not needs_copy and not any(tensor in outputs for tensor in tensors):
            dropped.update((recall, *reshapes))
            sources |= dict.fromkeys(tensors, recall)
    return [_on_rings(item, sources) if isinstance(item, Task) else item for item in work if item not in dropped]


def _is_reshape(copy: Copy) -> bool:
    return copy.size_bytes == copy.source.size_bytes == copy.target.size_bytes


def _needs_copy(reader: Work, tensor: Tensor, recall: Node, keeps_kernels: bool) -> bool:
    if isinstance(reader, Copy):
        return True
    *faster, leanest = variants(reader)
    needed = [*faster, leanest] if keeps_kernels else [leanest]
    return not all(_suits(access, recall) for task in needed for access in task.reads if access.tensor is tensor)


def _suits(access: Access, recall: Node) -> bool:
    return not access.offset_bytes and grain_bytes(span_of(recall), recalled_at(recall)) % access.row_bytes == 0


def _on_rings(task: Task, sources: Mapping[Tensor, Task]) -> Task:
    """Without those of its kernels that do not suit them."""

    def moved(access: Access) -> Access:
        if access.tensor not in sources:
            return access
        recall = sources[access.tensor]
        return spliced(access, recall.reads[0].tensor, span_of(recall.node), recalled_at(recall.node))

    recalled = [access for access in task.reads if access.tensor in sources]
    if not recalled:
        return task
    leaner = task.leaner and _on_rings(task.leaner, sources)
    if leaner and not all(_suits(access, sources[access.tensor].node) for access in recalled):
        return leaner
    return replace(task, reads=tuple(map(moved, task.reads)), leaner=leaner)
