"""Gives each operator that a user has declared its sizes, a variable for its state, and one for the context pointer."""

from dataclasses import replace

from passes.graph.walk import at_every_depth
from planner.ir import limits
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.control.custom import DECLARATION, custom_code, declared_bytes, is_described

_WORD = DType.UINT64
"""It aligns the state for any scalar, and holds a pointer on any processor."""


def equip_declared(graph: Graph) -> Graph:
    context = Tensor("custom operators' context", _WORD, (1,), is_variable=True)

    def equipped(node: Node) -> Node:
        if not is_described(node):
            return node
        declared = node.options[DECLARATION]
        sizes = {name: declared_bytes(node, getattr(declared, name)) for name in ("scratch_bytes", "state_bytes")}
        words = -(-sizes["state_bytes"] // _WORD.item_bytes)
        state = Tensor(f"{custom_code(node)}/state", _WORD, (words,), is_variable=True)
        limits.check_tensor(state)
        inputs = (*node.inputs, state if words else None, context)
        return replace(node, inputs=inputs, options={**node.options, **sizes})

    @at_every_depth
    def rewrite(each: Graph) -> Graph:
        return replace(each, nodes=tuple(map(equipped, each.nodes))) if any(map(is_described, each.nodes)) else each

    return rewrite(graph)
