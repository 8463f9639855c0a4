"""Lets kernels read a history where it lies. Only a reader whose rows do not suit the ring still gets a copy."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from passes.memory.views import variants
from planner.ir.graph import Node, Tensor
from planner.ir.task import Access, Copy, Task, Work
from planner.kernels.control.history import grain_bytes, spliced
from planner.ops.control.history import RECALL, recalled_at, span_of


def read_in_place(work: Sequence[Work], outputs: Collection[Tensor]) -> Sequence[Work]:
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
        if all(_suits(*use, recall.node) for use in uses) and not any(tensor in outputs for tensor in tensors):
            dropped.update((recall, *reshapes))
            sources |= dict.fromkeys(tensors, recall)
    return [_on_rings(item, sources) if isinstance(item, Task) else item for item in work if item not in dropped]


def _is_reshape(copy: Copy) -> bool:
    return copy.size_bytes == copy.source.size_bytes == copy.target.size_bytes


def _suits(reader: Work, tensor: Tensor, recall: Node) -> bool:
    if isinstance(reader, Copy):
        return False
    grain = grain_bytes(span_of(recall), recalled_at(recall))
    reads = (access for task in variants(reader) for access in task.reads if access.tensor is tensor)
    return all(not access.offset_bytes and grain % access.row_bytes == 0 for access in reads)


def _on_rings(task: Task, sources: Mapping[Tensor, Task]) -> Task:
    def moved(access: Access) -> Access:
        if access.tensor not in sources:
            return access
        recall = sources[access.tensor]
        return spliced(access, recall.reads[0].tensor, span_of(recall.node), recalled_at(recall.node))

    if not any(access.tensor in sources for access in task.reads):
        return task
    return replace(task, reads=tuple(map(moved, task.reads)), leaner=task.leaner and _on_rings(task.leaner, sources))
