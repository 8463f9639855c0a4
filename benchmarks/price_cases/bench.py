"""Lays a family's tasks out as one program, in which no two operands share a byte, so each access has one owner."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.price_cases import Family
from benchmarks.timing.tracing import Span
from passes.lower import lower
from passes.memory.fuse_tables import fuse_tables
from passes.memory.views import Shared, share, variants
from planner.frontends import load_bytes
from planner.ir.cost import RUNNER_CALL, Counts
from planner.ir.graph import Graph, Tensor
from planner.ir.program import Executable, Operand, Port, Program, Space, Step
from planner.ir.task import Access, Task
from planner.machine.processor import Processor
from planner.machine.runner import MAX_CALLS
from planner.options import Options, Thrift
from planner.pipeline.graph_planner import GraphPlanner
from planner.pipeline.native import GRAPH_PASSES

ALIGNMENT = 16
SOURCE, OTHER, RESULT, SCRATCH = range(4)
"""The roles of spans."""


def _arbitrary_price(cpu: Processor, work: Counts) -> float:
    """So that every form of a layer is sometimes chosen, whatever the tables say."""
    return 100 + hash(tuple(work.values())) % 100


def lowered(model: bytes, cpu: Processor, feeds_rows: bool = False, thrift: Thrift = Thrift.NONE) -> Shared:
    def plan(subgraph: Graph) -> Program:
        return GraphPlanner(subgraph, Options(cpu=cpu), lambda _: None).smallest.program

    graph = load_bytes(model).graph
    for rewrite in GRAPH_PASSES:
        graph = rewrite(graph)
    options = Options(cpu=cpu, feed_rows=feeds_rows, thrift={node.index: thrift for node in graph.nodes})
    with patch.object(Processor, "price", _arbitrary_price):
        tasks = lower(graph, options, plan)
    return share(replace(tasks, work=tuple(fuse_tables(tasks.work, tasks.outputs))))


def counted(task: Task) -> set[str]:
    """The names of all that it counts, in any band."""
    cost = task.cost
    tiled = (work for tiles in cost.tiles for work in (tiles.whole, tiles.left_over, tiles.begun))
    return {name for work in (cost.per_call, cost.per_unit, *tiled) for name in work}


class Bench:
    """Every variant that counts something which `loops` matches, in a narrow band and in a wide one."""

    def __init__(self, family: Family, seeds: Iterable[int], cpu: Processor, loops: str = "") -> None:
        self.steps: list[Step] = []
        self.spans: list[list[Span]] = []
        self.inputs: dict[Port, np.ndarray] = {}
        self._feeds_rows = family.feeds_rows
        self._homes: dict[Tensor, int] = {}
        self._size_bytes = 0
        tasks = []
        for seed in seeds:
            model = family.model(seed)
            shared = lowered(model, cpu, family.feeds_rows, family.thrift)
            if own := _wanted(shared, loops):
                tasks += [(shared, task) for task in own]
                for tensor, values in zip(shared.lowered.inputs, family.inputs(model), strict=True):
                    self.inputs[Port(tensor, self._address(shared, tensor))] = values
        self._scratch = self._take(max((task.scratch_bytes for _, task in tasks), default=0))
        for number, (shared, task) in enumerate(tasks):
            narrow = -(-task.units // MAX_CALLS)
            wide = task.units if number % 2 else min(2 * narrow, task.units)
            for band in dict.fromkeys((narrow, wide)):
                self._add(shared, task, band)

    @property
    def executable(self) -> Executable:
        order = tuple(number for number, step in enumerate(self.steps) for _ in range(step.calls))
        program = Program(tuple(self.steps), order, tuple(self.inputs), (), self._size_bytes)
        state = tuple(Port(tensor, offset) for tensor, offset in self._homes.items() if tensor.is_variable)
        return Executable("net", replace(program, feeds_rows=self._feeds_rows), state, self._size_bytes, ALIGNMENT)

    def _take(self, size_bytes: int) -> int:
        """With a gap behind it, as some loads run a little past their operand."""
        start = self._size_bytes
        self._size_bytes += size_bytes + -size_bytes % ALIGNMENT + ALIGNMENT
        return start

    def _address(self, shared: Shared, tensor: Tensor) -> int:
        root, offset = shared.home(tensor)
        if root not in self._homes:
            self._homes[root] = self._take(root.size_bytes)
        return self._homes[root] + offset

    def _add(self, shared: Shared, task: Task, band: int) -> None:
        roles = [SOURCE if number == 0 else OTHER for number in range(len(task.reads))] + [RESULT] * len(task.writes)
        spans = [Span(self._scratch, self._scratch + task.scratch_bytes, SCRATCH)] if task.scratch_bytes else []
        for access, role in zip(task.reads + task.writes, roles, strict=True):
            if not access.tensor.is_constant:
                start = self._address(shared, access.tensor)
                spans.append(Span(start, start + access.tensor.size_bytes, role))
        operands = tuple(self._operand(shared, access) for access in task.reads + task.writes)
        scratch = (self._scratch,) * -(-task.units // band) if task.scratch_bytes else ()
        self.steps.append(Step(task, band, operands, scratch))
        self.spans.append(spans)

    def _operand(self, shared: Shared, access: Access) -> Operand:
        tensor, stride = access.tensor, max(access.row_bytes, 1)
        rows = range(access.offset_bytes, access.offset_bytes + max(int(access.end.max()), 1) * stride, stride)
        if tensor.is_constant or tensor.is_variable:
            return Operand(Space.STATE if tensor.is_variable else Space.CONSTANT, rows)
        start = self._address(shared, tensor)
        unused = (0,) if len(rows) > 1 else ()  # makes the rows uneven, so they are looked up as most plans' are
        return Operand(Space.ARENA, (*(start + row for row in rows), *unused))


def _wanted(shared: Shared, loops: str) -> list[Task]:
    """With the tasks that make their operands, as the time of some loops depends on their values."""

    def roots(accesses: Iterable[Access]) -> Iterator[Tensor]:
        return (shared.home(access.tensor)[0] for access in accesses)

    tasks: list[Task] = []
    needed: set[Tensor] = set()
    for task in reversed(shared.tasks):
        own = [v for v in variants(task) if any(re.match(loops, name) for name in (*counted(v), *RUNNER_CALL))]
        if own or not needed.isdisjoint(roots(task.writes)):
            tasks += own or [task]
            needed.update(roots(task.reads))
    return tasks[::-1]
