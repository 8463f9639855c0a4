"""Places variables. They outlive every invocation, so they lie beyond the largest working memory of any model."""

from collections.abc import Collection, Iterable, Sequence

from passes.memory.views import variants
from planner.ir.graph import Tensor
from planner.ir.history import PHASE_BYTES
from planner.ir.program import Port, Program
from planner.ir.task import Task

Key = tuple[int, Tensor]


class State:
    """The variables of all the models, the most aligned first so that none needs padding."""

    def __init__(self, tasks: Sequence[Iterable[Task]], line_bytes: int = 1) -> None:
        """State shares no line of that size with the work."""
        self._line_bytes = line_bytes
        self._lay_out([_variables(own) for own in tasks])

    @property
    def variables(self) -> list[Key]:
        """Each with the number of its model."""
        return list(self._offsets)

    def only(self, variables: Collection[Key]) -> "State":
        part, wanted = State((), self._line_bytes), set(variables)
        part._lay_out([{t: own[t] for t in own if _key(i, t) in wanted} for i, own in enumerate(self._models)])
        return part

    def _lay_out(self, models: list[dict[Tensor, int]]) -> None:
        self._models = models
        alignments: dict[Key, int] = {}
        for number, own in enumerate(self._models):
            for tensor, alignment in own.items():
                alignments[_key(number, tensor)] = max(alignments.get(_key(number, tensor), 1), alignment)
        self.alignment = max([*alignments.values(), self._line_bytes])
        self._offsets: dict[Key, int] = {}
        self._size_bytes = 0
        for (number, tensor), alignment in sorted(alignments.items(), key=lambda entry: -entry[1]):
            self._offsets[number, tensor] = self._size_bytes + -self._size_bytes % alignment
            self._size_bytes = self._offsets[number, tensor] + tensor.size_bytes

    def _start(self, work_bytes: int) -> int:
        return work_bytes + -work_bytes % self.alignment

    def arena_bytes(self, work_bytes: int) -> int:
        """C has no array of 0 bytes."""
        return max(self._start(work_bytes) + self._size_bytes, 1)

    def work_bytes(self, arena_bytes: int) -> int:
        return (arena_bytes - self._size_bytes) // self.alignment * self.alignment

    def ports(self, work_bytes: int) -> list[tuple[Port, ...]]:
        start = self._start(work_bytes)
        return [tuple(Port(t, start + self._offsets[_key(i, t)]) for t in own) for i, own in enumerate(self._models)]


def _key(number: int, variable: Tensor) -> Key:
    """A variable that signatures share counts as the first model's."""
    return 0 if variable.is_shared else number, variable


def _variables(tasks: Iterable[Task]) -> dict[Tensor, int]:
    """Each with the alignment that it needs."""
    nested = [p for task in tasks for param in task.params.values() if isinstance(param, Program) for p in param.walk()]
    result: dict[Tensor, int] = {}
    for each in [
        *(variant for task in tasks for variant in variants(task)),
        *(s.task for p in nested for s in p.steps),
    ]:
        for access in each.reads + each.writes:
            if access.tensor.is_variable:
                result[access.tensor] = max(result.get(access.tensor, 1), access.row_alignment)
            if access.splice:
                ring = access.splice.span.history.variable
                result[ring] = max(result.get(ring, PHASE_BYTES), access.row_alignment)
    return result
