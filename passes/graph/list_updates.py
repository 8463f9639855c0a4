"""Gives fixed shapes to the loops that the converter makes of recurrent layers which return their whole sequence.

It spells `items[i] = item` as CONCATENATION(items[:i], item, items[i + 1:]), whose two slices change size with each
turn. That is one DYNAMIC_UPDATE_SLICE, for every i that lies within the list.
"""

from dataclasses import replace

import numpy as np

from passes.graph.simplify import drop_dead
from passes.graph.walk import at_every_depth
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.movement.boxes import update_node
from planner.ops.movement.concatenation import joined_axis
from planner.ops.numeric.clamping import has_activation


@at_every_depth
def update_lists(graph: Graph) -> Graph:
    """It comes before `simplify`, so no operator has been checked yet. A graph with no list is returned as it is."""
    nodes: list[Node] = []
    for node in graph.nodes:
        nodes += _as_update(graph, node) or [node]
    return graph if tuple(nodes) == graph.nodes else drop_dead(replace(graph, nodes=tuple(nodes)))


def _as_update(graph: Graph, node: Node) -> list[Node] | None:
    if not _is_joining(node, 3) or len({tensor.quantization for tensor in (*node.reads, node.output)}) > 1:
        return None
    head, item, tail = _operands(graph, node.input(0), "SLICE"), node.input(1), _operands(graph, node.input(2), "SLICE")
    if len(head) != 3 or len(tail) != 3 or head[0] is not tail[0] or head[0].is_variable:
        return None
    items, rank = head[0], len(head[0].shape)
    if item.shape != (1, *items.shape[1:]) or not _holds(head[1], [0] * rank) or not _holds(tail[2], [-1] * rank):
        return None
    index, following = _leading(graph, head[2], [-1] * (rank - 1)), _leading(graph, tail[1], [0] * (rank - 1))
    if index is None or following is None or not _is_next(graph, following, index):
        return None
    zeros = Tensor("zeros", DType.INT32, (rank - 1,), data=np.zeros(rank - 1, np.int32))
    corner = Tensor(f"{node.output.name} (corner)", DType.INT32, (rank,))
    return [
        replace(node, inputs=(index, zeros), outputs=(corner,)),
        update_node(items, item, corner, node.output, node.index),
    ]


def _is_joining(node: Node, parts: int) -> bool:
    has_operands = len(node.reads) == len(node.inputs) == parts and len(node.outputs) == 1
    return node.op == "CONCATENATION" and has_operands and joined_axis(node) == 0 and not has_activation(node)


def _operands(graph: Graph, tensor: Tensor, op: str) -> tuple[Tensor, ...]:
    """Those of the tensor's producer, if that is such an operator."""
    node = graph.producer(tensor)
    return node.reads if node and node.op == op and not has_activation(node) else ()


def _holds(tensor: Tensor, values: list[int]) -> bool:
    return tensor.is_constant and tensor.dtype == DType.INT32 and np.ravel(np.asarray(tensor.data)).tolist() == values


def _leading(graph: Graph, vector: Tensor, rest: list[int]) -> Tensor | None:
    """The first entry of a vector whose others are those constants."""
    node = graph.producer(vector)
    return node.input(0) if node and _is_joining(node, 2) and _holds(node.input(1), rest) else None


def _is_next(graph: Graph, following: Tensor, index: Tensor) -> bool:
    following, index = ((*_operands(graph, tensor, "RESHAPE"), tensor)[0] for tensor in (following, index))
    terms = _operands(graph, following, "ADD")
    return len(terms) == 2 and any(one is index and _holds(other, [1]) for one, other in (terms, terms[::-1]))
