"""Lowers every elementwise operator. Whatever maps one byte to one byte is a table, for which one kernel serves."""

import numpy as np

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, Node, Tensor
from planner.ir.task import Access, Copy, Task, Work
from planner.kernels.elementwise.binary import broadcasting_kernel
from planner.kernels.elementwise.broadcast import Broadcast
from planner.kernels.elementwise.kernel import ElementKernel
from planner.kernels.elementwise.unary import unary_kernel
from planner.kernels.lowering import Lowering, for_each
from planner.kernels.rows import in_step, rows_of
from planner.ops.elementwise.formula import Elementwise, Unchanged, tabulate, varying_inputs
from planner.ops.numeric.stored import every_byte

LOOKUP = "lookup"


def lookup(node: Node, source: Tensor, output: Tensor, table: Array, units: int) -> Work:
    """The work that maps each byte of `source` through a table."""
    table = table.view(np.uint8)
    if np.array_equal(table, np.arange(256)):
        return Copy(node, source, output, output.size_bytes)
    return _map(node, source, output, ElementKernel(LOOKUP, {"table": table}), units)


def _lower(op: Elementwise, node: Node, lowering: Lowering) -> list[Work]:
    formula = op.formula(node)
    output, rows = node.output, _rows(node, lowering)
    sources = varying_inputs(node)
    if len(sources) == 1 and sources[0].dtype.item_bytes == output.dtype.item_bytes == 1:
        table = tabulate(node, formula, {sources[0]: every_byte(sources[0].dtype)})
        if table is not None:
            return [lookup(node, sources[0], output, table, rows)]
    if isinstance(formula, Unchanged):
        return [Copy(node, node.input(0), output, output.size_bytes)]
    kernel = unary_kernel(node, formula) if len(node.inputs) == 1 else broadcasting_kernel(node, formula, lowering)
    if kernel is None:
        raise UnsupportedError(f"{node} on {node.input(0).dtype} values that are not constant")
    if len(node.inputs) == 1:
        return [_map(node, node.input(0), output, kernel, rows)]
    walk = Broadcast.of(node.reads, output, rows)
    cost = kernel.cost(**walk.amounts)
    params = {"walk": walk.params, **kernel.params}
    return [Task(node, kernel.name, params, walk.reads, (walk.write,), cost)]


def _rows(node: Node, lowering: Lowering) -> int:
    """Those of a full-sized input. If all are broadcast, the output's first long axis, unless that is its last."""
    whole = [tensor for tensor in node.reads if not tensor.is_constant and tensor.count == node.output.count]
    if whole:
        return max(rows_of(tensor, lowering) for tensor in whole)
    return next((size for size in node.output.shape[:-1] if size > 1), 1)


def _map(node: Node, source: Tensor, output: Tensor, kernel: ElementKernel, units: int) -> Task:
    count = output.count // units
    read = Access.by_rows(source, units, in_step(source, output, count))
    params = {"count": count, **kernel.params}
    return Task(node, kernel.name, params, (read,), (Access.by_rows(output, units),), kernel.cost(elements=count))


LOWERINGS = for_each(Elementwise, _lower)
