"""Turns a graph into tasks and copies. Every operator that has no kernel is refused in one message."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Graph, Node, Tensor
from planner.ir.program import Program
from planner.ir.task import Access, Copy, Task, Work
from planner.kernels import lowerings
from planner.kernels.compact import lower_compactly
from planner.kernels.lowering import unit_cost
from planner.kernels.weighted.shared import repeated_bytes
from planner.machine.processor import Processor
from planner.ops import definitions
from planner.options import Options, Thrift

LUXURY_BYTES = 4096
"""For all the tables of a graph that are larger than the results which they speed up."""
_REFUSAL = "there is no kernel for "


@dataclass(frozen=True)
class Lowered:
    work: tuple[Work, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    cpu: Processor
    keeps_inputs: bool = False
    feeds_rows: bool = False
    short_loops: bool = False
    pins: Mapping[Tensor, int] = field(default_factory=dict)
    """The arenas that ports must lie in."""
    line_bytes: int = 1
    step_cycles: int | None = None
    slowest_wait_cycles: int = 0
    """For an access to any of the arenas."""

    def whole(self, port: Tensor) -> Access:
        """What the caller does to a port."""
        return replace(Access.whole(port), alignment=self.line_bytes)

    @property
    def resident_inputs(self) -> tuple[Tensor, ...]:
        """The inputs that are in the arena when an invocation starts."""
        return self.inputs[self.feeds_rows :]

    @property
    def lasting(self) -> tuple[Tensor, ...]:
        """What must be in the arena when it ends."""
        return self.outputs + (self.resident_inputs if self.keeps_inputs else ())

    def __str__(self) -> str:
        return "\n".join(map(show_work, self.work))


def show_work(work: Work) -> str:
    if isinstance(work, Copy):
        ends = f"{work.source.name!r}+{work.source_offset} to {work.target.name!r}+{work.target_offset}"
        return f"{work.node}: {work.size_bytes} bytes of {ends}"
    reads, writes = (", ".join(repr(access.tensor.name) for access in side) for side in (work.reads, work.writes))
    return f"{work.node}: {writes} = {work.kernel}({reads}), {work.units} units, scratch {work.scratch_bytes} bytes"


class _Context:
    def __init__(self, graph: Graph, options: Options, plan: Callable[[Graph], Program]) -> None:
        self.cpu = options.cpu
        self.fast_bytes = options.fast_bytes
        self._thrift = options.thrift
        self._repeated_bytes = repeated_bytes(graph)
        self._luxury_bytes = LUXURY_BYTES
        self._plan = plan
        self._workload = limits.Workload()
        self._row_bytes: dict[Tensor, int] = {}
        self._resident = set(graph.inputs[options.feed_rows :])

    def plan(self, subgraph: Graph) -> Program:
        return self._plan(subgraph)

    def thrift(self, node: Node) -> Thrift:
        return self._thrift.get(node.index, Thrift.NONE)

    def repeated_bytes(self, node: Node) -> int:
        return self._repeated_bytes.get(node, 0)

    def affords_table(self, node: Node, size_bytes: int) -> bool:
        thrift = self.thrift(node)
        if Thrift.SMALL_CONSTANTS in thrift:
            return False
        if Thrift.EXPANDED in thrift or size_bytes <= node.output.size_bytes:
            return True
        self._luxury_bytes -= size_bytes
        return self._luxury_bytes >= 0

    def is_resident(self, tensor: Tensor) -> bool:
        return tensor in self._resident

    def rows(self, tensor: Tensor) -> int:
        row_bytes = self._row_bytes.get(tensor, 0)
        if 0 < row_bytes < tensor.size_bytes and not tensor.size_bytes % row_bytes:
            return tensor.size_bytes // row_bytes if not row_bytes % tensor.dtype.item_bytes else 1
        return _rows_by_shape(tensor)

    def note(self, work: Work) -> None:
        if isinstance(work, Task):
            self._workload.add(work)
            self._row_bytes.update((write.tensor, write.row_bytes) for write in work.writes)
        elif work.source_offset == work.target_offset == 0 and work.size_bytes == work.target.size_bytes:
            row_bytes = work.source.size_bytes // self.rows(work.source)
            self._row_bytes[work.target] = row_bytes
            if work.source in self._resident:
                self._resident.add(work.target)


def lower(graph: Graph, options: Options, plan: Callable[[Graph], Program]) -> Lowered:
    context = _Context(graph, options, plan)
    work: list[Work] = [_feed(graph, options)] if options.feed_rows else []
    for item in work:
        context.note(item)
    refusals: dict[str, list[str]] = {}  # those that differ only in their operator's number are kept together
    for node in graph.nodes:
        if node.op not in lowerings():
            refusals[node.op] = [node.op]
        elif definitions()[node.op].has_effects or any(tensor.count for tensor in node.outputs):
            try:
                for item in lower_compactly(node, context):
                    context.note(item)
                    work.append(item)
            except UnsupportedError as error:
                reason = str(error).removeprefix(_REFUSAL)
                refusals.setdefault(reason.replace(str(node), node.op), []).append(reason)
    if refusals:
        reasons = (f"{first}, and {len(more)} more like it" if more else first for first, *more in refusals.values())
        raise UnsupportedError(_REFUSAL + "; ".join(reasons))
    outputs = []
    for tensor in graph.outputs:
        if tensor.is_constant or tensor.is_variable:
            outputs.append(replace(tensor, data=None, is_variable=False))
            work.append(Copy(Node("OUTPUT", (tensor,), (outputs[-1],)), tensor, outputs[-1], tensor.size_bytes))
        else:
            outputs.append(tensor)
    pins = _pins(graph.inputs, outputs, options)
    choices = options.cpu, options.keep_inputs, options.feed_rows, options.short_loops
    timing = options.step_cycles, max((bank.wait_cycles for bank in options.banks), default=0)
    return Lowered(tuple(work), graph.inputs, tuple(outputs), *choices, pins, options.line_bytes, *timing)


def _pins(inputs: Sequence[Tensor], outputs: Sequence[Tensor], options: Options) -> dict[Tensor, int]:
    """Among several models, a pin holds for those that have its port."""
    pins: dict[Tensor, int] = {}
    for pin in options.pins:
        for port in (inputs if pin.is_input else outputs)[pin.number : pin.number + 1]:
            if pins.setdefault(port, pin.arena) != pin.arena:
                raise InputError(f"{pin} is the same tensor as another port, so the two cannot lie in different arenas")
    return pins


def _rows_by_shape(tensor: Tensor) -> int:
    """An image's rows, or the indices of the first axis that has several; never those of the last axis."""
    shape = tensor.shape
    if not tensor.count:
        return 1
    if len(shape) >= 4 and shape[1] > 1:
        return math.prod(shape[:2])
    return next((size for size in shape[:-1] if size > 1), 1)


def _feed(graph: Graph, options: Options) -> Task:
    if not graph.inputs:
        raise InputError("--feed-rows needs a model with an input")
    tensor = graph.inputs[0]
    if len(tensor.shape) < 2 or tensor.shape[0] != 1 or not tensor.count:
        raise InputError(f"--feed-rows pulls along axis 1 of an input with a batch of 1, which {tensor} is not")
    if options.keep_inputs and len(graph.inputs) == 1:
        raise InputError("--keep-inputs has nothing to keep: with --feed-rows the only input is never whole in RAM")
    node = Node("READ_ROWS", (), (tensor,))
    return Task(node, "feed", {}, (), (Access.by_rows(tensor, tensor.shape[1]),), unit_cost("feed"))
