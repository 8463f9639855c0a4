"""Checks an offline plan for TFLite Micro by replaying the model over the arena. It uses no lifetimes.

A write spoils every tensor that it touches, and no spoilt tensor may be read. An operator may write over what it
reads only if it is elementwise and they start together. A copy of bytes onto themselves writes nothing.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from planner.ir.errors import VerificationError
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.movement.concatenation import joined_axis

_ALIGNMENT = 16
_IN_PLACE = frozenset("ADD HARD_SWISH LEAKY_RELU LOGISTIC MUL QUANTIZE RELU RELU6 SUB TANH".split())  # noqa: SIM905


@dataclass(frozen=True)
class OfflinePlan:
    graphs: Sequence[Graph]
    """Every subgraph, in the file's order."""
    entries: Sequence[Sequence[int]]
    """For each subgraph, the offset of each tensor by its index."""
    scratch: Mapping[Node, Sequence[range]]
    head_bytes: int


def verify_offline_plan(plan: OfflinePlan, keep_inputs: bool = False) -> None:
    _check_state(plan)
    called = {callee.index for graph in plan.graphs for node in graph.nodes for callee in node.subgraphs}
    for graph in plan.graphs:
        if graph.index not in called:
            replay = _InterpreterReplay(plan)
            replay.run(graph, ())
            replay.read(graph.inputs if keep_inputs and not graph.index else (), "the caller")


def _check_state(plan: OfflinePlan) -> None:
    flat = [entry for entries in plan.entries for entry in entries]
    for graph in plan.graphs:
        for tensor in graph.tensors:
            index = tensor.index
            if tensor.is_variable and index is not None and (plan.entries[graph.index][index], flat[index]) != (-1, -1):
                raise VerificationError(f"the plan gives the state {tensor} an offset, so TFLite Micro would lose it")


def _overlap(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)


class _InterpreterReplay:
    def __init__(self, plan: OfflinePlan) -> None:
        self._plan = plan
        self._places = {t: self._place(graph, t) for graph in plan.graphs for t in graph.tensors if _has_bytes(t)}
        self._intact: dict[Tensor, range] = {}
        self._spoilt_by: dict[Tensor, object] = {}

    def _place(self, graph: Graph, tensor: Tensor) -> range:
        start = -1 if tensor.index is None else self._plan.entries[graph.index][tensor.index]
        if start < 0 or start % _ALIGNMENT or start + tensor.size_bytes > self._plan.head_bytes:
            raise VerificationError(f"{tensor} may not be at offset {start} of {self._plan.head_bytes} bytes")
        return range(start, start + tensor.size_bytes)

    def run(self, graph: Graph, arguments: Sequence[Tensor]) -> None:
        self._fill(graph.inputs, f"the inputs of subgraph {graph.index}")
        self.read((*arguments, *graph.inputs), f"the start of subgraph {graph.index}")
        for node in graph.nodes:
            self.read(node.reads, node)
            if node.subgraphs:
                self._call(node)
            else:
                self._compute(node)
        self.read(graph.outputs, f"the end of subgraph {graph.index}")

    def read(self, tensors: Sequence[Tensor], reader: object) -> None:
        for tensor in tensors:
            if tensor in self._places and tensor not in self._intact:
                cause = self._spoilt_by.get(tensor, "nothing")
                raise VerificationError(f"{reader} needs {tensor}, which was last written by {cause}")

    def _spoil(self, place: range, writer: object) -> None:
        for tensor in [tensor for tensor, held in self._intact.items() if _overlap(held, place)]:
            del self._intact[tensor]
            self._spoilt_by[tensor] = writer

    def _fill(self, tensors: Sequence[Tensor], writer: object) -> None:
        for tensor in tensors:
            if tensor in self._places:
                self._spoil(self._places[tensor], writer)
                self._intact[tensor] = self._places[tensor]

    def _call(self, node: Node) -> None:
        """Both branches run, and a loop's condition runs again after its body."""
        callees = [self._plan.graphs[callee.index] for callee in node.subgraphs]
        self._fill(node.outputs, node)
        for callee in callees + callees[:1] * (node.op == "WHILE"):
            self.run(callee, (*node.reads, *node.outputs))
            self._fill(node.outputs, node)
            self.read((*callee.outputs, *node.outputs), node)

    def _compute(self, node: Node) -> None:
        moves = list(self._moves(node))
        for source, place in moves:
            if source != place.start:
                self._spoil(place, node)
        if moves:
            self._intact[node.output] = self._places[node.output]
        else:
            self._fill(node.outputs, node)
        self.read([tensor for tensor in node.reads if not self._is_in_place(node, tensor)], node)
        scratch = self._plan.scratch.get(node, ())
        for number, place in enumerate(scratch):
            if place.stop > self._plan.head_bytes or any(_overlap(place, other) for other in scratch[:number]):
                raise VerificationError(f"the scratch of {node} may not be at offset {place.start}")
            if any(_overlap(place, self._places[tensor]) for tensor in node.reads if tensor in self._places):
                raise VerificationError(f"the scratch of {node} lies over one of its inputs")
            self._spoil(place, f"the scratch of {node}")
        self.read(node.outputs, node)

    def _is_in_place(self, node: Node, tensor: Tensor) -> bool:
        if node.op not in _IN_PLACE or tensor not in self._places or tensor.count != node.output.count:
            return False
        old, new = self._places[tensor], self._places[node.output]
        return old.start == new.start and len(new) <= len(old)

    def _moves(self, node: Node) -> Iterator[tuple[int | None, range]]:
        """If the output is made of contiguous runs of the inputs: where each comes from, and where it goes."""
        if not node.outputs or node.output not in self._places:
            return
        place, shape = self._places[node.output], node.output.shape
        starts = [self._places[tensor].start if tensor in self._places else None for tensor in node.reads]
        if node.op in ("RESHAPE", "SQUEEZE", "EXPAND_DIMS"):
            yield starts[0], place
        elif node.op == "CONCATENATION" and math.prod(shape[: joined_axis(node)]) == 1:
            for tensor, start in zip(node.reads, starts, strict=True):
                yield start, place[: tensor.size_bytes]
                place = place[tensor.size_bytes :]
        elif node.op == "SLICE" and starts[0] is not None and node.input(1).is_constant:
            corner = node.constant(1).ravel()
            first, last = (int(np.ravel_multi_index(at, node.input(0).shape)) for at in (corner, corner + shape - 1))
            if last - first + 1 == node.output.count:
                yield starts[0] + first * node.output.dtype.item_bytes, place


def _has_bytes(tensor: Tensor) -> bool:
    return bool(tensor.count) and not (tensor.is_constant or tensor.is_variable or tensor.dtype is DType.RESOURCE)
