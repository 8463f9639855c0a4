"""What TFLite Micro does with its arena: when it holds tensors to be live, where it puts scratch, and what it adds.

The arena's head holds activations and scratch, and its tail the bookkeeping and state. Start-up borrows the room of
the head, and can need more of it than inference does.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.control.variables import handle_name
from planner.tflm.needs import Build, Needs, looks_twice, needs

VERSION = "90b983c"
WHEEL_VERSION = "0.dev20261023182759"
ALIGNMENT = 16
MAX_CONCATENATION_INPUTS = 10
PLAN_METADATA = "OfflineMemoryAllocation"
UNPLANNED = -1

_SPARE_REQUESTS = 12
_PLANNER_BYTES_PER_BUFFER = 40
_SPARE_DESCRIPTIONS = 2


class _Structs(NamedTuple):
    allocators: int
    subgraph: int
    tensor: int
    node: int
    description: int
    quantization: int
    request: int
    lifetime: int
    resource: int


_STRUCTS = {4: _Structs(116, 8, 12, 32, 40, 12, 12, 24, 20), 8: _Structs(448, 24, 24, 64, 64, 24, 16, 32, 40)}
"""By the size of a pointer. The wheel's allocators are the larger ones, which record what they do."""


class Scratch(NamedTuple):
    node: Node
    size_bytes: int
    offset: int


@dataclass(frozen=True)
class Footprint:
    offsets: Mapping[Tensor, int]
    scratch: tuple[Scratch, ...]
    head_bytes: int
    tail_bytes: int
    state_bytes: int
    """The part of the tail that holds variables."""
    startup_bytes: int

    @property
    def arena_bytes(self) -> int:
        return aligned(max(self.head_bytes + self.tail_bytes, self.startup_bytes))


def aligned(size_bytes: int, alignment: int = ALIGNMENT) -> int:
    return -(-size_bytes // alignment) * alignment


def is_activation(tensor: Tensor) -> bool:
    return tensor.data is None and not tensor.is_variable and tensor.dtype is not DType.RESOURCE and tensor.count > 0


def operator_bytes(node: Node, build: Build) -> int:
    """What one more such operator and its outputs add to the tail."""
    structs, asked = _STRUCTS[build.pointer_bytes], needs(node, build)
    lasting = sum(map(aligned, (asked.state_bytes, *asked.prepared))) + len(asked.scratch) * build.pointer_bytes
    return structs.node + len(node.outputs) * structs.tensor + asked.options_bytes + lasting


def tensor_bytes(build: Build) -> int:
    return _STRUCTS[build.pointer_bytes].tensor


class Interpreter:
    """A model as TFLite Micro sees it. `graphs` are the file's subgraphs in order; lifetimes are half-open."""

    def __init__(self, graphs: Sequence[Graph], build: Build) -> None:
        self.graphs, self.build = tuple(graphs), build
        self.needs: dict[Node, Needs] = {node: needs(node, build) for graph in graphs for node in graph.nodes}
        self.lives: dict[Tensor, range] = {}
        self.steps: dict[Node, range] = {}
        self.uses: Counter[Graph] = Counter()
        self._time = 0
        for graph in graphs:
            if not self.uses[graph]:
                self._visit(graph)
                self._time += 1

    def _visit(self, graph: Graph) -> None:
        self.uses[graph] += 1
        self._touch(graph.inputs)
        for node in graph.nodes:
            self._time += 1
            start = self.steps[node].start if node in self.steps else self._time
            self._touch(node.outputs)
            for callee in node.subgraphs:
                self._time += 1
                self._visit(self.graphs[callee.index])
            self._touch((*node.reads, *node.outputs))
            self.steps[node] = range(start, self._time + 1)
        self._touch(graph.outputs)

    def _touch(self, tensors: Sequence[Tensor]) -> None:
        for tensor in filter(is_activation, tensors):
            start = self.lives[tensor].start if tensor in self.lives else self._time
            self.lives[tensor] = range(start, self._time + 1)

    def scratch_bytes(self, node: Node) -> int:
        return sum(map(aligned, self.needs[node].scratch))

    @cached_property
    def tensor_tables(self) -> tuple[tuple[Tensor, ...], ...]:
        """Each subgraph's tensors, in the order in which a file must list them.

        For variable i of any subgraph, TFLite Micro reads entry i of the whole plan, which must give no offset.
        """
        tables = [list(dict.fromkeys(_mentioned(graph))) for graph in self.graphs]
        for table in tables:
            table.sort(key=lambda tensor: (tensor.index is None, tensor.index or 0))
        if any(tensor.is_variable for table in tables[1:] for tensor in table):
            for table in tables:
                table.sort(key=lambda tensor: tensor in self.lives)
            while not self._seat_variables(tables):
                tables[0].insert(0, Tensor("unused", DType.INT8, (0,)))
        return tuple(map(tuple, tables))

    def _seat_variables(self, tables: list[list[Tensor]]) -> bool:
        """Lets them change places with constants, with which each table starts. False if there are too few places."""
        has_offset = [tensor in self.lives for table in tables for tensor in table]
        for table in tables[1:]:
            guests = sorted((t for t in table if t not in self.lives), key=lambda tensor: not tensor.is_variable)
            for seat, tensor in zip(sorted(range(len(guests)), key=has_offset.__getitem__), guests, strict=True):
                table[seat] = tensor
        return not any(t.is_variable and has_offset[i] for table in tables for i, t in enumerate(table))

    @cached_property
    def resources(self) -> dict[Tensor, tuple[str, str]]:
        """The name of the resource variable that each handle stands for."""
        handles = (node for node in self.needs if node.op == "VAR_HANDLE")
        return {n.output: handle_name(n) for n in handles}

    def footprint(self, plan: Mapping[Tensor, int]) -> Footprint:
        """With that offline plan. The run-time planner places the scratch, and any tensor that the plan lacks."""
        tensors = [tensor for table in self.tensor_tables for tensor in table if tensor in self.lives]
        requests = [(node, size) for node, asked in self.needs.items() for size in asked.scratch]
        lives = [self.lives[tensor] for tensor in tensors] + [self.steps[node] for node, _ in requests]
        sizes = [aligned(tensor.size_bytes) for tensor in tensors] + [aligned(size) for _, size in requests]
        fixed = [plan.get(tensor, UNPLANNED) for tensor in tensors] + [UNPLANNED] * len(requests)
        offsets = _largest_first(lives, sizes, fixed)
        scratch = (Scratch(*request, at) for request, at in zip(requests, offsets[len(tensors) :], strict=True))
        head = max((offset + size for offset, size in zip(offsets, sizes, strict=True)), default=0)
        tail = self._tail
        placed = dict(zip(tensors, offsets, strict=False))
        return Footprint(placed, tuple(scratch), head, tail.used, tail.state, tail.startup)

    @property
    def tail_bytes(self) -> int:
        return self._tail.used

    @cached_property
    def _tail(self) -> "_Tail":
        """The allocations of start-up, in their order."""
        pointer, structs = self.build.pointer_bytes, _STRUCTS[self.build.pointer_bytes]
        tensors = [tensor for table in self.tensor_tables for tensor in table]
        tail = _Tail(structs.allocators)
        unassigned = set(self.resources.values())
        if unassigned:
            tail.take(ALIGNMENT + structs.resource * len(unassigned))
        tail.take(2 * pointer + structs.subgraph * len(self.graphs), pointer)
        tail.take(structs.tensor * len(tensors) + structs.node * len(self.needs), pointer)
        for asked in self.needs.values():
            tail.take(asked.options_bytes, asked.options_alignment)
        for asked in self.needs.values():
            if asked.state_bytes:
                tail.take(asked.state_bytes)
        requests = 0
        for node, asked in self.needs.items():
            for size in asked.prepared:
                tail.take(size)
            if node.op == "ASSIGN_VARIABLE" and self.resources.get(node.input(0)) in unassigned:
                unassigned.remove(self.resources[node.input(0)])
                tail.hold(node.input(1))
            tail.borrow((requests + _SPARE_REQUESTS) * structs.request + self._described_bytes(node))
            requests += len(asked.scratch)
        if requests:
            tail.take(pointer * requests, pointer)
        for tensor in tensors:
            if tensor.is_variable:
                tail.hold(tensor)
        lists = aligned((requests + _SPARE_REQUESTS) * structs.request, pointer) + pointer * len(self.graphs)
        lists += structs.lifetime * (len(tensors) + requests)
        tail.borrow(aligned(lists) + aligned(_PLANNER_BYTES_PER_BUFFER * (len(self.lives) + requests)))
        for ports in (self.graphs[0].inputs, self.graphs[0].outputs):
            tail.take(pointer * len(ports))
            for port in ports:
                tail.take(self._description_bytes(port), pointer)
        return tail

    def _description_bytes(self, tensor: Tensor) -> int:
        structs = _STRUCTS[self.build.pointer_bytes]
        if tensor.quantization is None:
            return structs.description
        zero_points = aligned(4 + 4 * len(tensor.quantization.scales), self.build.pointer_bytes)
        return structs.description + structs.quantization + zero_points

    def _described_bytes(self, node: Node) -> int:
        """At least what a kernel borrows to look at its operands while it is prepared."""
        operands = [*node.reads, *node.outputs, *node.intermediates]
        if looks_twice(node):
            bias = node.optional(2) if self.build.kernels == "reference" and node.op != "TRANSPOSE_CONV" else None
            operands += [tensor for tensor in operands if tensor is not bias]
        spare = sum(map(self._description_bytes, operands[:1])) * _SPARE_DESCRIPTIONS
        return spare + sum(map(self._description_bytes, operands))


def _mentioned(graph: Graph) -> Iterator[Tensor]:
    yield from graph.inputs
    for node in graph.nodes:
        yield from (*node.reads, *node.outputs, *node.intermediates)
    yield from graph.outputs


@dataclass
class _Tail:
    used: int
    state: int = 0
    startup: int = 0

    def take(self, size_bytes: int, alignment: int = ALIGNMENT) -> None:
        self.used = aligned(self.used + size_bytes, alignment)

    def hold(self, variable: Tensor) -> None:
        self.take(variable.size_bytes)
        self.state += variable.size_bytes

    def borrow(self, size_bytes: int) -> None:
        self.startup = max(self.startup, aligned(self.used) + size_bytes)


def _largest_first(lives: Sequence[range], sizes: Sequence[int], fixed: Sequence[int]) -> list[int]:
    """The run-time planner: each unplanned buffer goes into the lowest gap that holds it, the later of equals first."""
    lower, upper = np.array([life.start for life in lives]), np.array([life.stop for life in lives])
    size, offset = np.array(sizes, np.int64), np.array(fixed, np.int64)
    for i in sorted((i for i, at in enumerate(fixed) if at == UNPLANNED), key=lambda i: (-sizes[i], -i)):
        near = np.flatnonzero((offset != UNPLANNED) & (lower < upper[i]) & (upper > lower[i]))
        near = near[np.argsort(offset[near])]
        floors = np.concatenate([[0], np.maximum.accumulate(offset[near] + size[near])])
        offset[i] = floors[np.argmax(np.append(offset[near] - floors[:-1] >= size[i], True))]
    return [int(at) for at in offset]
