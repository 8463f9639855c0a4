"""Makes each TensorFlow list a plain tensor, with its items along a new first axis.

Keras leaves such lists around a recurrent layer whose batch is dynamic. The file does not give an item's shape, so each
list is measured by inferring shapes as far as the operator that first fills it. The loops that result are the scans of
`passes.graph.scans`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import networkx as nx
import numpy as np

from passes.graph.list_updates import update_lists
from passes.graph.simplify import drop_dead, simplify
from passes.graph.walk import at_every_depth
from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.arguments import check_arity, index_constant, index_tensor, integers
from planner.ops.control.lists import ARITIES, FROM_TENSOR, GET_ITEM, LENGTH, RESERVE, SET_ITEM, STACK
from planner.ops.movement.boxes import update_node
from planner.ops.movement.concatenation import concatenation_node
from planner.ops.movement.gather import entry_node
from planner.ops.movement.reshape import reshape_node

MAX_LISTS = 64
"""Each takes one inference of the graph's shapes."""
_FIXED_BATCH = "convert the model again with a fixed batch size"


def has_lists(graph: Graph) -> bool:
    return any(node.op in ARITIES for node in _nodes(graph))


def without_lists(graph: Graph) -> Graph:
    """The inputs must have their final shapes. A graph with no list is returned as it is."""
    if not has_lists(graph):
        return graph
    graph = at_every_depth(drop_dead)(graph)
    lists = _lists(graph)
    limits.Allowance(MAX_LISTS, "lists").spend(len(set(lists.values())))
    while filler := next((node for node in _nodes(graph) if node.op in (FROM_TENSOR, SET_ITEM)), None):
        forms = lists[filler.output]
        graph = _replaced(graph, forms, _measured(graph, filler, forms))
    if left := next((node for node in _nodes(graph) if node.op in ARITIES), None):
        raise UnsupportedError(f"{left} is on a list that nothing fills; {_FIXED_BATCH}")
    return graph


def _nodes(graph: Graph) -> Iterator[Node]:
    """At every depth, in the order in which they first run."""
    for node in graph.nodes:
        yield node
        for subgraph in node.subgraphs:
            yield from _nodes(subgraph)


def _lists(graph: Graph) -> dict[Tensor, frozenset[Tensor]]:
    """For each variant, all those that are forms of the same list."""
    same: nx.utils.UnionFind[Tensor] = nx.utils.UnionFind()
    for node in _nodes(graph):
        if node.op in ARITIES:
            _check(node)
            same.union(*_variants((*node.reads, *node.outputs)))
        elif node.op == "WHILE":
            condition, body = node.subgraphs
            for slot in zip(node.reads, condition.inputs, body.inputs, body.outputs, node.outputs, strict=False):
                same.union(*_variants(slot))
    return {tensor: forms for forms in map(frozenset, same.to_sets()) for tensor in forms}


def _variants(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor.dtype is DType.VARIANT]


def _check(node: Node) -> None:
    check_arity(node, ARITIES[node.op])
    taken = [] if node.op in (RESERVE, FROM_TENSOR) else [node.input(0)]
    given = [node.output] if node.op in (RESERVE, FROM_TENSOR, SET_ITEM) else []
    if _variants((*node.reads, node.output)) != taken + given:
        raise InputError(f"{node} has lists for the wrong operands; {_FIXED_BATCH}")


def _measured(graph: Graph, filler: Node, forms: frozenset[Tensor]) -> Tensor:
    """A tensor like the one that stands for the list."""
    last = next(at for at, node in enumerate(graph.nodes) if filler in _nodes(Graph((node,), (), ())))
    start = replace(graph, nodes=graph.nodes[: last + 1], outputs=graph.nodes[last].outputs)
    # Variants keep their stored shapes, so simplifying leaves them the same objects.
    makers = [node for node in _nodes(simplify(update_lists(start))) if node.op in ARITIES and node.output in forms]
    kinds = [node.op for node in makers]
    if kinds[:1] == [FROM_TENSOR] and makers[0].input(0).shape:
        item, shape = makers[0].input(0), makers[0].input(0).shape
    elif kinds[:2] == [RESERVE, SET_ITEM]:
        item = makers[1].input(2)
        shape = (*integers(makers[0], 1, 1), *item.shape)
    else:
        raise UnsupportedError(f"{filler} is on a list whose size cannot be found; {_FIXED_BATCH}")
    if kinds.count(RESERVE) + kinds.count(FROM_TENSOR) > 1:
        raise UnsupportedError(f"{filler} is on a list that is made in several places; {_FIXED_BATCH}")
    like = Tensor(filler.output.name, item.dtype, shape, item.quantization)
    limits.check_tensor(like)
    return like


def _replaced(graph: Graph, forms: frozenset[Tensor], like: Tensor) -> Graph:
    plain = {form: replace(like, name=form.name) for form in forms}

    @at_every_depth
    def rewrite(part: Graph) -> Graph:
        nodes: list[Node] = []
        for node in part.nodes:
            is_ours = node.op in ARITIES and not forms.isdisjoint((*node.reads, *node.outputs))
            nodes += _builtins(node.substitute(plain), like) if is_ours else [node]
        return replace(part, nodes=tuple(nodes)).substitute(plain)

    return rewrite(graph)


def _builtins(node: Node, like: Tensor) -> list[Node]:
    output = node.output
    if node.op == RESERVE:
        zero = replace(like, shape=(), data=np.array(like.zero_point, like.dtype.numpy))
        return [Node("FILL", (index_constant("shape", like.shape), zero), (output,), index=node.index)]
    if node.op == LENGTH:
        return [reshape_node(index_constant("length", like.shape[:1]), output, node.index)]
    if node.op == GET_ITEM:
        return [entry_node(node.input(0), node.input(1), output, node.index)]
    if node.op in (FROM_TENSOR, STACK):
        whole = (node.input(0), index_constant("shape", like.shape))
        return [Node("RESHAPE", whole, (output,), index=node.index)]
    return _set_item(node, like)


def _set_item(node: Node, like: Tensor) -> list[Node]:
    name, rank, turn = node.output.name, len(like.shape), index_tensor(node, 1)
    entry = replace(like, name=f"{name} (entry)", shape=(1, *like.shape[1:]))
    first, corner = (Tensor(f"{name} (corner)", turn.dtype, (size,)) for size in (1, rank))
    zeros = Tensor("zeros", turn.dtype, (rank - 1,), data=np.zeros(rank - 1, turn.dtype.numpy))
    return [
        reshape_node(node.input(2), entry, node.index),
        reshape_node(turn, first, node.index),
        concatenation_node((first, zeros), corner, 0, node.index),
        update_node(node.input(0), entry, corner, node.output, node.index),
    ]
