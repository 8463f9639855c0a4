"""Gives each operator that a user has declared its sizes, a variable for its state, and one for the context pointer."""

from dataclasses import replace

from passes.graph.walk import at_every_depth
from planner.ir import limits
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.control.custom import custom_code, declared_sizes, is_described, with_memory

_WORD = DType.UINT64
"""It aligns the state for any scalar, and holds a pointer on any processor."""


def equip_declared(graph: Graph) -> Graph:
    context = Tensor("custom operators' context", _WORD, (1,), is_variable=True)

    def equipped(node: Node) -> Node:
        if not is_described(node):
            return node
        _, state_bytes = sizes = declared_sizes(node)
        words = -(-state_bytes // _WORD.item_bytes)
        state = Tensor(f"{custom_code(node)}/state", _WORD, (words,), is_variable=True)
        limits.check_tensor(state)
        return with_memory(node, sizes, state if words else None, context)

    @at_every_depth
    def rewrite(each: Graph) -> Graph:
        return replace(each, nodes=tuple(map(equipped, each.nodes))) if any(map(is_described, each.nodes)) else each

    return rewrite(graph)
