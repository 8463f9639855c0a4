"""Merges the transposes around a BATCH_MATMUL, so that attention streams its scores a query at a time.

The kernel wants the summed axis last in both operands, and one TRANSPOSE gets each there. A product whose result is
transposed is the product of the transposes in the other order, with the same bytes.
"""

from collections.abc import Callable
from dataclasses import replace

from passes.graph.simplify import drop_dead
from passes.graph.walk import at_every_depth
from planner.ir.graph import Graph, Node, Tensor
from planner.ops.arguments import index_constant
from planner.ops.weighted.batch_matmul import SUMS_LAST, Transposed, transposed_operands, with_operands


@at_every_depth
def fold_transposes(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    return _rewritten(_rewritten(graph, _swapped), _with_sums_last)


def _rewritten(graph: Graph, rule: Callable[[Graph, Node], list[Node]]) -> Graph:
    """A product may take over the result of a later operator, which then goes."""
    nodes: list[Node] = []
    made: set[Tensor] = set()
    for node in graph.nodes:
        if node.op == "BATCH_MATMUL":
            nodes += rule(graph, node)
            made.add(nodes[-1].output)
        elif made.isdisjoint(node.outputs):
            nodes.append(node)
    return drop_dead(replace(graph, nodes=tuple(nodes))) if tuple(nodes) != graph.nodes else graph


def _order(transpose: Node) -> list[int]:
    return [int(axis) % len(transpose.output.shape) for axis in transpose.constant(1).ravel()]


def _turned(order: list[int]) -> list[int]:
    return [*order[:-2], order[-1], order[-2]]


def _is_transpose(node: Node) -> bool:
    """One whose result stands for the same numbers whenever it is made."""
    if node.op != "TRANSPOSE" or node.input(0).is_variable:
        return False
    return (node.input(0).dtype, node.input(0).quantization) == (node.output.dtype, node.output.quantization)


def _swapped(graph: Graph, product: Node) -> list[Node]:
    """Constants stay on the right, where the kernel takes weights."""
    left, right, result = product.input(0), product.input(1), product.output
    if not graph.is_private(result) or right.is_constant or left.dtype != right.dtype:
        return [product]
    (reader,) = graph.readers(result)
    if not _is_transpose(reader) or _order(reader) != _turned(list(range(len(result.shape)))):
        return [product]
    given = transposed_operands(product)
    turned = Transposed(left=not given.right, right=not given.left)
    return [with_operands(replace(product, outputs=reader.outputs), right, left, turned)]


def _with_sums_last(graph: Graph, product: Node) -> list[Node]:
    """The product comes last."""
    nodes, operands, turned = [], [product.input(0), product.input(1)], list(transposed_operands(product))
    for slot, wanted in enumerate(SUMS_LAST):
        maker = graph.producer(operands[slot])
        if turned[slot] != wanted and maker and _is_transpose(maker) and graph.is_private(maker.output):
            order = _turned(_order(maker))
            shape = tuple(maker.input(0).shape[axis] for axis in order)
            operands[slot], turned[slot] = replace(maker.output, shape=shape, signature=None, index=None), wanted
            permutation = index_constant("permutation", order)
            nodes.append(replace(maker, inputs=(maker.input(0), permutation), outputs=(operands[slot],)))
    return [*nodes, with_operands(product, operands[0], operands[1], Transposed(*turned))]
