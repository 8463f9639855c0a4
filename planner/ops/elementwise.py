"""How an elementwise operator is built from its formula.

A formula is the node's arithmetic twice over: in numpy, exact to the bit, and as a kernel. The numpy form folds
constants, and turns whatever maps one byte to one byte into a table, for which one kernel serves every operator.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ir.task import Access, Copy, Task, Work
from planner.machine.processor import Processor
from planner.ops.broadcast import Broadcast
from planner.ops.definition import Lowering, Op
from planner.ops.element_costs import Cost
from planner.ops.elements import Params, check_arity, in_step, rows_of, show_types
from planner.ops.window import Window

LOOKUP = "lookup"


@dataclass(frozen=True)
class Kernel:
    """With one input its parameters start with `count`; with more, with an `ap_broadcast` named `walk`."""

    name: str
    params: Params = field(default_factory=dict)
    variant: str = ""
    """Which of its loops runs, where their costs differ."""

    def cost(self, cpu: Processor, *counts: float) -> Cost:
        return Cost(f"{self.name} {self.variant}".strip(), cpu, counts)


SAME = Kernel("")
"""Stands for a kernel whose output is its input's bytes."""


@dataclass(frozen=True)
class Formula:
    evaluate: Callable[..., Array | None] | None
    """From stored inputs to stored outputs; None where only the device can tell, as with its C library's `sinf`."""
    kernel: Kernel | None = None
    """None if the formula is only ever a table."""
    tuned: Callable[[], Kernel | None] | None = None
    """A faster kernel for the same bytes, if there is one for this node."""


@dataclass(frozen=True, kw_only=True)
class Elementwise(Op):
    formula: Callable[[Node], Formula]


def elementwise(name: str, inputs: int, formula: Callable[[Node], Formula], types: Collection[DType]) -> Op:
    def quiet_formula(node: Node) -> Formula:
        with np.errstate(all="ignore"):
            return formula(node)

    return Elementwise(
        name,
        infer=partial(_infer, inputs),
        lower=lambda node, lowering: _lower(node, lowering, quiet_formula(node)),
        fold=partial(_fold, quiet_formula),
        window=lambda node, axis: Window(),
        types=show_types(types),
        formula=quiet_formula,
    )


def every_byte(dtype: DType) -> Array:
    """The value that each of the 256 bytes stands for."""
    stored = np.arange(256, dtype=np.uint8)
    return np.asarray(stored != 0) if dtype == DType.BOOL else stored.view(dtype.numpy)


def varying_inputs(node: Node) -> list[Tensor]:
    """The inputs of which each output element is the same function: none, unless all others are a single value."""
    inputs = [tensor for tensor in dict.fromkeys(node.reads) if node.reads == (tensor,) or not _is_uniform(tensor)]
    in_line = all(tensor.count == node.output.count for tensor in inputs)
    return inputs if in_line and (len(inputs) == 1 or not any(tensor.is_constant for tensor in inputs)) else []


def tabulate(node: Node, formula: Formula, values: Mapping[Tensor, Array]) -> Array | None:
    """The node's output for those values of its varying inputs."""
    operands = [values[tensor] if tensor in values else np.ravel(np.asarray(tensor.data))[:1] for tensor in node.reads]
    return _evaluate(node, formula, operands)


def lookup(node: Node, source: Tensor, output: Tensor, table: Array, units: int, cpu: Processor) -> Work:
    """The work that maps each byte of `source` through a table."""
    table = table.view(np.uint8)
    if np.array_equal(table, np.arange(256)):
        return Copy(node, source, output, output.size_bytes)
    return _map(node, source, output, Kernel(LOOKUP, {"table": table}), units, cpu)


def _infer(inputs: int, node: Node) -> list[Shape]:
    check_arity(node, inputs)
    rank = max(len(tensor.shape) for tensor in node.reads)
    padded = [(1,) * (rank - len(tensor.shape)) + tensor.shape for tensor in node.reads]
    sizes = [set(column) - {1} for column in zip(*padded, strict=True)]
    if any(len(distinct) > 1 for distinct in sizes):
        raise InputError(f"{node} cannot broadcast {' with '.join(map(str, node.reads))}")
    return [tuple(max(distinct, default=1) for distinct in sizes)]


def _is_uniform(tensor: Tensor) -> bool:
    if not tensor.is_constant:
        return False
    stored = np.ravel(np.asarray(tensor.data)).view(f"u{tensor.dtype.item_bytes}")
    return bool((stored == stored[0]).all())


def _evaluate(node: Node, formula: Formula, operands: Sequence[Array]) -> Array | None:
    with np.errstate(all="ignore"):
        values = formula.evaluate(*operands) if formula.evaluate else None
        return None if values is None else np.asarray(values).astype(node.output.dtype.numpy)


def _fold(formula: Callable[[Node], Formula], node: Node) -> list[Array] | None:
    if not all(tensor.is_constant for tensor in node.reads):
        return None
    if node.output.count > max(sum(tensor.count for tensor in node.reads), 4096):
        return None
    try:
        chosen = formula(node)
    except UnsupportedError:
        return None
    values = _evaluate(node, chosen, [np.atleast_1d(node.constant(slot)) for slot in range(len(node.inputs))])
    return None if values is None else [values.reshape(node.output.shape)]


def _lower(node: Node, lowering: Lowering, formula: Formula) -> list[Work]:
    output, rows = node.output, _rows(node, lowering)
    sources = varying_inputs(node)
    if len(sources) == 1 and sources[0].dtype.item_bytes == output.dtype.item_bytes == 1:
        table = tabulate(node, formula, {sources[0]: every_byte(sources[0].dtype)})
        if table is not None:
            return [lookup(node, sources[0], output, table, rows, lowering.cpu)]
    kernel = (formula.tuned and formula.tuned()) or formula.kernel
    if kernel is None:
        raise UnsupportedError(f"{node} on {node.input(0).dtype} values that are not constant")
    if kernel is SAME:
        return [Copy(node, node.input(0), output, output.size_bytes)]
    if len(node.inputs) == 1:
        return [_map(node, node.input(0), output, kernel, rows, lowering.cpu)]
    walk = Broadcast.of(node.reads, output, rows)
    cost = kernel.cost(lowering.cpu, *walk.counts)
    params = {"walk": walk.params, **kernel.params}
    return [Task(node, kernel.name, params, walk.reads, (walk.write,), cost)]


def _rows(node: Node, lowering: Lowering) -> int:
    """Those of a full-sized input. If all are broadcast, the output's first long axis, unless that is its last."""
    whole = [tensor for tensor in node.reads if not tensor.is_constant and tensor.count == node.output.count]
    if whole:
        return max(rows_of(tensor, lowering) for tensor in whole)
    return next((size for size in node.output.shape[:-1] if size > 1), 1)


def _map(node: Node, source: Tensor, output: Tensor, kernel: Kernel, units: int, cpu: Processor) -> Task:
    count = output.count // units
    read = Access.by_rows(source, units, in_step(source, output, count))
    params = {"count": count, **kernel.params}
    return Task(node, kernel.name, params, (read,), (Access.by_rows(output, units),), kernel.cost(cpu, 1, count))
