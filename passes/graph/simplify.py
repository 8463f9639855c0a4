"""Resolves all that is known when planning: every shape is inferred, constants are folded and dead operators go.

The result has only operators that the input had, each with its `index`. A tensor about which nothing changes stays the
same object. Every operator is visited a fixed number of times.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from passes.graph.walk import rewrite_subgraphs
from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import Graph, Node, Tensor
from planner.ops import definitions
from planner.ops.definition import Op

SMALL_CONSTANT_ITEMS = 256
"""A fold may always make this many items. Beyond that it may make no more than it reads, to spare flash."""


Stays = Callable[[Node], bool]


def simplify(graph: Graph, stays: Stays = lambda _: False) -> Graph:
    """No operator is folded that `stays`."""
    return _simplify(graph, {}, limits.Allowance(limits.MAX_FOLDED_BYTES, "bytes of folded constants"), stays)


def drop_dead(graph: Graph) -> Graph:
    """The graph without the operators that neither an output nor any state depends on."""
    wanted = set(graph.outputs)
    kept = []
    for node in reversed(graph.nodes):
        if not wanted.isdisjoint(node.outputs) or has_effects(node):
            kept.append(node)
            wanted.update(node.reads)
    return replace(graph, nodes=tuple(reversed(kept)))


def has_effects(node: Node) -> bool:
    op = definitions().get(node.op)
    if op.has_effects if op else not node.outputs:
        return True
    only_computes = op is not None and op.fold is not None
    if not only_computes and any(tensor.is_variable for tensor in node.reads):
        return True
    return any(has_effects(inner) for subgraph in node.subgraphs for inner in subgraph.nodes)


def _simplify(graph: Graph, resolved: dict[Tensor, Tensor], allowance: limits.Allowance, stays: Stays) -> Graph:
    """`resolved` gives the inputs that have new shapes, and grows by each tensor that changes."""
    inputs = tuple(resolved.get(tensor, tensor) for tensor in graph.inputs)
    for tensor in inputs:
        limits.check_tensor(tensor)
    nodes = []
    for stored in drop_dead(graph).nodes:
        node = _with_shapes(_with_simple_subgraphs(stored.substitute(resolved), allowance, stays))
        constants = None if stays(node) else _folded(node, allowance)
        if constants is None:
            nodes.append(node)
        resolved.update(zip(stored.outputs, constants or node.outputs, strict=True))
    outputs = tuple(resolved.get(tensor, tensor) for tensor in graph.outputs)
    return drop_dead(replace(graph, nodes=tuple(nodes), inputs=inputs, outputs=outputs))


def _with_simple_subgraphs(node: Node, allowance: limits.Allowance, stays: Stays) -> Node:
    """A subgraph receives the node's last operands: IF keeps its condition to itself."""

    def simple(subgraph: Graph) -> Graph:
        passed = zip(reversed(subgraph.inputs), reversed(node.reads), strict=False)
        resized = {own: replace(own, shape=given.shape) for own, given in passed if own.shape != given.shape}
        if any(own.data is not None or own.is_variable for own in resized):
            raise InputError(f"{node} passes an operand of another shape to a constant or variable of its subgraph")
        return _simplify(subgraph, resized, allowance, stays)

    return rewrite_subgraphs(node, simple)


def _with_shapes(node: Node) -> Node:
    """An operator without a definition keeps its stored shapes, to be refused later together with its like."""
    op = definitions().get(node.op)
    shapes = op.infer(node) if op else [tensor.shape for tensor in node.outputs]
    if len(shapes) != len(node.outputs):
        raise InputError(f"{node} has {len(node.outputs)} outputs, and should have {len(shapes)}")
    outputs = []
    for tensor, shape in zip(node.outputs, shapes, strict=True):
        outputs.append(tensor if tensor.shape == tuple(shape) else replace(tensor, shape=tuple(map(int, shape))))
        _check_output(node, outputs[-1])
    return replace(node, outputs=tuple(outputs))


def _check_output(node: Node, tensor: Tensor) -> None:
    if -1 in tensor.shape:
        raise InputError(
            f"{node} is dynamic: the shape of {tensor} is known only at run time; "
            "convert the model again with fixed shapes"
        )
    try:
        limits.check_tensor(tensor)
    except InputError as error:
        raise InputError(f"{node}: {error}") from None


def _folded(node: Node, allowance: limits.Allowance) -> tuple[Tensor, ...] | None:
    """The node's outputs as constants, if they are known and worth storing."""
    op = definitions().get(node.op)
    if op is None or op.fold is None or op.has_effects or not _worth_folding(node, op):
        return None
    size_bytes = sum(tensor.size_bytes for tensor in node.outputs)
    if op.always_folds:  # it may make much from little, so the limit comes first
        allowance.spend(size_bytes)
    values = op.fold(node)
    if values is None:
        return None
    if not op.always_folds:
        allowance.spend(size_bytes)
    compact = node.op == "DEQUANTIZE" or any(tensor.came_compact for tensor in node.reads)
    return tuple(
        replace(tensor, data=np.asarray(data, tensor.dtype.numpy, order="C").reshape(tensor.shape), is_compact=compact)
        for tensor, data in zip(node.outputs, values, strict=True)
    )


def _worth_folding(node: Node, op: Op) -> bool:
    read = sum(tensor.count for tensor in dict.fromkeys(node.reads) if tensor.is_constant)
    return op.always_folds or sum(tensor.count for tensor in node.outputs) <= max(read, SMALL_CONSTANT_ITEMS)
