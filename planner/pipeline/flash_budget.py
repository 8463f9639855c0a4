"""Keeps firmware within its flash, and gives up as little speed for that as it can.

Each operator is lowered in each thrifty way, which shows what that saves and costs. The savings that cost least for a
byte are taken until the firmware fits, and every result is planned and measured. Without `--flash`, the budget is
the models' files plus an allowance for code, and missing it is no failure.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from passes.lower import lower
from planner.frontends.open_model import OpenModel
from planner.ir.graph import Model
from planner.ir.limits import rows_in
from planner.ir.program import Program
from planner.ir.task import Task
from planner.machine.processor import Feature
from planner.options import Options, Thrift
from planner.pipeline.graph_planner import Placed
from planner.pipeline.native import Compiled, compile_models, search_for
from planner.pipeline.progress import Progress
from targets.image import constants_of
from targets.members import TABLE

CODE_ALLOWANCE_BYTES = 24 * 1024
ROUNDS = 3
"""Of taking just enough savings. After them, all are taken."""
LOOPED_ROWS = 128
"""A model with more rows than this is tried with loops before it gives up any speed."""
ARENA_GROWTH, ARENA_GROWTH_BYTES = 0.01, 256
"""Without a budget for either, saving flash may add the larger of these to the arena."""
TRUSTED_SAVINGS = 0.8
"""The share of the measured savings that is sure to show in a plan, whose kernels may be others."""
_EVER_SMALLER = (Thrift.SMALL_CONSTANTS, Thrift.SMALL_CONSTANTS | Thrift.PACKED_WEIGHTS)


class _Price(NamedTuple):
    size_bytes: int
    cycles: float


class _Change(NamedTuple):
    """What one operator of one model saves by a thrift. To spend flash is to save less than nothing."""

    model: int
    operator: int | None
    thrift: Thrift
    saved_bytes: int
    added_cycles: float

    @property
    def cycles_per_byte(self) -> float:
        return self.added_cycles / self.saved_bytes


def within_flash(first: Compiled, models: Sequence[Model], progress: Progress) -> Compiled:
    """`first` has no thrift. The result is the fastest plan found that fits, or else the one with the least flash."""
    summary = first.summary
    limit_bytes = summary.options.flash_budget_bytes
    if not summary.fits_arena or (limit_bytes is None and summary.options.cpu.has(Feature.HOSTED)):
        return first
    search = _Search(first, models, progress)
    if summary.flash_bytes > search.limit_bytes:
        return search.saving()
    return first if limit_bytes is None else search.spending()


def _file_bytes(model: Model) -> int:
    """For a graph that has no file, the constants stand for one."""
    if isinstance(model, OpenModel):
        return model.source.size_bytes
    if model.flatbuffer:
        return len(model.flatbuffer)
    constants = {tensor for graph in model.graph.walk() for node in graph.nodes for tensor in node.reads}
    return sum(tensor.size_bytes for tensor in constants if tensor.is_constant)


def _tasks(program: Program) -> list[Task]:
    return [step.task for inner in program.walk() for step in inner.steps]


def _prices(tasks: Sequence[Task], options: Options) -> dict[int | None, _Price]:
    """Operators that share a constant each bear their part of it."""
    by_operator: dict[int | None, list[Task]] = {}
    for task in tasks:
        by_operator.setdefault(task.node.index, []).append(task)
    constants = {operator: constants_of(own) for operator, own in by_operator.items()}
    users = Counter(data for own in constants.values() for data in own)
    return {
        operator: _Price(
            sum(len(data) // users[data] for data in constants[operator]),
            sum(options.cpu.call_price(task.cost, task.units) for task in own),
        )
        for operator, own in by_operator.items()
    }


def _lowered_with(plan: Placed, thrift: Thrift) -> dict[int | None, _Price]:
    """Each operator's fastest kernel. The operators of subgraphs are left as they are."""
    graph, options = plan.planner.graph, plan.planner.options

    thrifty = replace(options, thrift={node.index: thrift for node in graph.nodes})
    return _prices(
        [work for work in lower(graph, thrifty, plan.planner.subgraph).work if isinstance(work, Task)], options
    )


def _changes(number: int, plan: Placed, thrifts: Sequence[Thrift]) -> Iterator[_Change]:
    """Each counts from the last that changed the operator's size."""
    last = _prices([step.task for step in plan.program.steps], plan.planner.options)
    for thrift in thrifts:
        for operator, price in _lowered_with(plan, thrift).items():
            before = last.get(operator, price)
            saved_bytes, added_cycles = before.size_bytes - price.size_bytes, price.cycles - before.cycles
            if saved_bytes < 0 and added_cycles < 0 if thrift is Thrift.EXPANDED else saved_bytes > 0:
                last[operator] = price
                yield _Change(number, operator, thrift, saved_bytes, added_cycles)


class _Search:
    def __init__(self, first: Compiled, models: Sequence[Model], progress: Progress) -> None:
        self._first, self._models, self._progress = first, models, progress
        self._options = options = first.summary.options
        self._is_asked = options.flash_budget_bytes is not None
        unasked_bytes = sum(map(_file_bytes, models)) + CODE_ALLOWANCE_BYTES
        self.limit_bytes = unasked_bytes if options.flash_budget_bytes is None else options.flash_budget_bytes

    def _offered(self, *thrifts: Thrift) -> list[_Change]:
        found = (_changes(number, plan, thrifts) for number, plan in enumerate(self._first.plans))
        return sorted((change for own in found for change in own), key=lambda change: change.cycles_per_byte)

    def _planned(self, changes: Sequence[_Change], short_loops: bool = False, always: Thrift = Thrift.NONE) -> Compiled:
        self._progress("trading between flash and time")
        searches = []
        for number, model in enumerate(self._models):
            thrift = {node.index: always for graph in model.graph.walk() for node in graph.nodes} | {None: always}
            for change in changes:
                if change.model == number:
                    thrift[change.operator] = thrift.get(change.operator, always) | change.thrift
            options = replace(self._options, thrift=thrift, short_loops=short_loops)
            searches.append(search_for(model.graph, options, self._progress))
        return compile_models(self._models, self._options, self._progress, searches)

    def _excess_bytes(self, compiled: Compiled) -> int:
        return compiled.summary.flash_bytes - self.limit_bytes

    def _is_as_lean(self, new: Compiled) -> bool:
        """With a budget for the arena, any that fits will do."""
        arena_bytes = self._first.summary.arena_bytes
        limit_bytes = arena_bytes + max(ARENA_GROWTH * arena_bytes, ARENA_GROWTH_BYTES)
        return new.summary.fits_arena and (
            self._options.budget_bytes is not None or new.summary.arena_bytes <= limit_bytes
        )

    def _is_better(self, new: Compiled, old: Compiled) -> bool:
        """Unasked, the smallest arena counts for more than flash."""
        is_allowed = new.summary.fits_arena if self._is_asked else self._is_as_lean(new)
        return is_allowed and new.summary.flash_bytes < old.summary.flash_bytes

    def saving(self) -> Compiled:
        """The plans that can end a failed search do not depend on the budget, so their size is one that fits."""
        best, changes = self._first, self._offered(*_EVER_SMALLER)
        looped = self._looped(sum(change.saved_bytes for change in changes))
        best, short_loops = looped or best, looped is not None
        totals = list(accumulate(change.saved_bytes for change in changes))
        excess_bytes = wanted_bytes = self._excess_bytes(best)
        for _ in range(ROUNDS):
            count = 1 + sum(total < wanted_bytes for total in totals)
            if excess_bytes <= 0 or count >= len(changes):
                break
            trial = self._planned(changes[:count], short_loops)
            if self._excess_bytes(trial) <= 0 and self._is_better(trial, best):
                return trial
            wanted_bytes = totals[count - 1] + 2 * max(self._excess_bytes(trial), 1)
        lasts = [_EVER_SMALLER[-1]] * bool(changes) + [_EVER_SMALLER[-1] | Thrift.SMALL_CODE] * self._is_asked
        for always in lasts:
            if self._excess_bytes(best) > 0 and self._is_better(trial := self._planned((), short_loops, always), best):
                best = trial
        return best

    def _looped(self, other_savings_bytes: int) -> Compiled | None:
        """Loops may cost RAM. If they do, they are taken only where a budget leaves no other way."""
        first, excess_bytes = self._first, self._excess_bytes(self._first)
        tasks = (task for executable in first.executables for task in _tasks(executable.program))
        is_tall = max(map(rows_in, tasks), default=0) > LOOPED_ROWS
        is_needed = self._is_asked and excess_bytes > TRUSTED_SAVINGS * other_savings_bytes
        if not (is_needed or (is_tall and first.summary.flash[TABLE] > excess_bytes - other_savings_bytes)):
            return None
        looped = self._planned((), short_loops=True)
        return looped if self._is_better(looped, first) and (is_needed or self._is_as_lean(looped)) else None

    def spending(self) -> Compiled:
        room_bytes = -self._excess_bytes(self._first)
        changes = self._offered(Thrift.EXPANDED)[::-1]
        for _ in range(ROUNDS):
            taken, left_bytes = [], room_bytes
            for change in changes:
                if left_bytes + change.saved_bytes >= 0:
                    taken.append(change)
                    left_bytes += change.saved_bytes
            if not taken:
                break
            trial = self._planned(taken)
            if trial.summary.fits:
                return min(self._first, trial, key=lambda compiled: compiled.summary.cost)
            room_bytes -= left_bytes + 2 * max(self._excess_bytes(trial), 1)
        return self._first
