"""Lets the two sides of a copy share memory, so that reshapes, outer slices and outer concatenations cost nothing.

A tensor is written once, so sharing never changes a value. Each tensor ends up at a byte offset within a *root*. A copy
that cannot be shared (of a constant, of state, at a misaligned offset, or into a second place) becomes a task.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from passes.lower import Lowered, show_work
from planner.ir.cost import Cost, counts
from planner.ir.graph import Tensor
from planner.ir.task import Access, Copy, Task


@dataclass(frozen=True)
class Shared:
    lowered: Lowered
    tasks: tuple[Task, ...]
    views: tuple[Copy, ...]
    homes: dict[Tensor, tuple[Tensor, int]]

    def home(self, tensor: Tensor) -> tuple[Tensor, int]:
        """The root that holds a tensor, and where in it."""
        return self.homes.get(tensor, (tensor, 0))

    def __str__(self) -> str:
        homes = (f"{tensor.name!r} lies at {root.name!r}+{offset}" for tensor, (root, offset) in self.homes.items())
        return "\n".join([*map(show_work, self.tasks), *homes])


def in_arena(tensor: Tensor) -> bool:
    """Whether it takes working memory."""
    return tensor.data is None and not tensor.is_variable and tensor.count > 0


def variants(task: Task | None) -> Iterator[Task]:
    while task:
        yield task
        task = task.leaner


def share(lowered: Lowered) -> Shared:
    forest = _Forest(lowered)
    tasks, views, apart = [], [], _small_outputs(lowered)
    for work in lowered.work:
        if isinstance(work, Task):
            tasks.append(work)
        elif work.size_bytes and work not in apart and forest.join(work):
            views.append(work)
        elif work.size_bytes:
            tasks.append(_copy_task(work))
    return Shared(lowered, tuple(tasks), tuple(views), {tensor: forest.home(tensor) for tensor in list(forest.parents)})


def _small_outputs(lowered: Lowered) -> set[Copy]:
    """The copies by which outputs take less than half of a result. As views they would keep all of it to the end."""
    results = {access.tensor for work in lowered.work if isinstance(work, Task) for access in work.writes}
    for work in lowered.work:
        if isinstance(work, Copy) and work.source in results and work.size_bytes == work.source.size_bytes:
            results.add(work.target)
    lasting, parts = set(lowered.outputs), defaultdict[Tensor, list[Copy]](list)
    for work in reversed(lowered.work):
        if isinstance(work, Copy) and work.target in lasting and work.size_bytes == work.target.size_bytes:
            if work.size_bytes == work.source.size_bytes:
                lasting.add(work.source)
            elif work.source in results:
                parts[work.source].append(work)
    return {
        copy
        for source, copies in parts.items()
        if source not in lasting and 2 * sum(each.size_bytes for each in copies) < source.size_bytes
        for copy in copies
    }


class _Forest:
    def __init__(self, lowered: Lowered) -> None:
        self.parents: dict[Tensor, tuple[Tensor, int]] = {}
        self.alignments: dict[Tensor, int] = {}
        self._pinned = set(lowered.pins)
        """The roots that are a pinned port, and must stay no more than that."""
        if lowered.line_bytes > 1:
            ports = lowered.resident_inputs + lowered.outputs
            self.alignments = {port: lowered.whole(port).row_alignment for port in ports}
        for work in lowered.work:
            for task in variants(work if isinstance(work, Task) else None):
                for access in task.reads + task.writes:
                    self.alignments[access.tensor] = max(self.alignment(access.tensor), access.alignment)

    def alignment(self, tensor: Tensor) -> int:
        return self.alignments.get(tensor, tensor.dtype.item_bytes)

    def home(self, tensor: Tensor) -> tuple[Tensor, int]:
        path = []
        while tensor in self.parents:
            path.append(tensor)
            tensor = self.parents[tensor][0]
        offset = 0
        for inner in reversed(path):
            offset += self.parents[inner][1]
            self.parents[inner] = tensor, offset
        return tensor, offset

    def join(self, copy: Copy) -> bool:
        if not (in_arena(copy.source) and in_arena(copy.target)):
            return False
        root, start = self.home(copy.source)
        if copy.size_bytes == copy.target.size_bytes:
            inner, outer, offset = copy.target, root, start + copy.source_offset
        elif copy.size_bytes == root.size_bytes:
            inner, outer, offset = root, copy.target, copy.target_offset
        else:
            return False
        if inner is outer or offset % self.alignment(inner):
            return False
        if inner in self._pinned:
            if outer in self._pinned or inner.size_bytes != outer.size_bytes:
                return False
            self._pinned.add(outer)
        self.parents[inner] = outer, offset
        self.alignments[outer] = max(self.alignment(outer), self.alignment(inner))
        return True


def _copy_task(copy: Copy) -> Task:
    one_row = Access.whole(copy.source)
    read = Access(copy.source, copy.size_bytes, one_row.first, one_row.end, copy.source_offset)
    write = Access(copy.target, copy.size_bytes, one_row.first, one_row.end, copy.target_offset)
    cost = Cost(counts("copy", calls=1, bytes=copy.size_bytes))
    return Task(copy.node, "copy", {"size_bytes": copy.size_bytes}, (read,), (write,), cost)
