"""Plans models for the arenaplan runtime. They run one at a time, so they share their working memory, and the state of
each lies beyond the largest of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from passes.fold_padding import fold_padding
from passes.simplify import simplify
from passes.variables import resolve_variables
from passes.views import variants
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Model, Tensor
from planner.ir.options import Options
from planner.ir.program import Executable, Port, Program
from planner.ir.task import Task
from planner.pipeline.describe import describe, flash_bytes, with_hints
from planner.pipeline.search import Progress, Search
from planner.pipeline.tactics import Stages
from planner.report.summary import Summary
from planner.verify import verify_state
from targets.image import Image, build_image

MAX_ARENA_BYTES = 1 << 30
"""Offsets are 32-bit numbers."""


@dataclass(frozen=True)
class Compiled:
    summary: Summary
    executables: tuple[Executable, ...]
    images: tuple[Image, ...]
    searches: tuple[Stages, ...]


def compile_models(
    models: Sequence[Model], options: Options, progress: Progress, searches: Sequence[Stages] = ()
) -> Compiled:
    """`searches` are those of an earlier result for which only the budget was different."""
    if not searches:
        graphs = [fold_padding(simplify(resolve_variables(model.graph))) for model in models]
        searches = [Stages(Search(graph, options, progress)) for graph in graphs]
    state = _State([search.plain.flow.shared.tasks for search in searches])
    if options.budget_bytes is None:
        plans = [search.smallest for search in searches]
    else:
        plans = [search.within(state.work_bytes(options.budget_bytes)) for search in searches]
    work_bytes = max(plan.work_bytes for plan in plans)
    least_bytes = max(min(s.smallest.work_bytes, plan.work_bytes) for s, plan in zip(searches, plans, strict=True))
    arena_bytes = state.arena_bytes(work_bytes)
    if arena_bytes > MAX_ARENA_BYTES:
        raise UnsupportedError(f"the arena would be {arena_bytes:,} bytes, and the limit is {MAX_ARENA_BYTES:,}")
    progress("verifying")
    programs = [plan.program for plan in plans]
    alignment = max([4, state.alignment, *(buffer.alignment for p in plans for buffer in p.layout.problem.buffers)])
    executables = tuple(
        Executable(model.name, program, ports, arena_bytes, alignment)
        for model, program, ports in zip(models, programs, state.ports(work_bytes), strict=True)
    )
    verify_state(executables)
    images = tuple(map(build_image, executables))
    each = [describe(*parts, options) for parts in zip(models, plans, executables, images, strict=True)]
    summary = max(each, key=lambda summary: summary.placement.height)
    bound = max(plan.placement.lower_bound for plan in plans)
    summary = replace(
        summary,
        arena_bytes=arena_bytes,
        lower_bound_bytes=state.arena_bytes(bound),
        min_arena_bytes=state.arena_bytes(least_bytes),
        composition={**summary.composition, "state": arena_bytes - work_bytes},
        flash=flash_bytes(images, options.cpu),
        models=tuple(each) if len(each) > 1 else (),
    )
    return Compiled(with_hints(summary, [s.plain.graph for s in searches]), executables, images, tuple(searches))


class _State:
    """The variables of all the models, the most aligned first so that none needs padding."""

    def __init__(self, tasks: Sequence[Iterable[Task]]) -> None:
        self._models = [_variables(own) for own in tasks]
        ranked = sorted(
            (
                (alignment, number, tensor)
                for number, own in enumerate(self._models)
                for tensor, alignment in own.items()
            ),
            key=lambda entry: -entry[0],
        )
        self.alignment = ranked[0][0] if ranked else 1
        self._offsets: dict[tuple[int, Tensor], int] = {}
        self._size_bytes = 0
        for alignment, number, tensor in ranked:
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
        return [tuple(Port(t, start + self._offsets[i, t]) for t in own) for i, own in enumerate(self._models)]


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
    return result
