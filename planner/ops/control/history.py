"""The two operators by which a sliding window uses its history. Passes make them, and no file can state them."""

from planner.ir.graph import Node, Tensor
from planner.ir.history import Span
from planner.ops.arguments import stored_shapes
from planner.ops.definition import Op

RECALL, REMEMBER = "RECALL", "REMEMBER"


def recall_node(computed: Tensor, span: Span, at_byte: int, target: Tensor) -> Node:
    """The target is the computed bytes, with the span put in among them at that byte."""
    inputs = (computed if computed.count else None, span.history.variable)
    return Node(RECALL, inputs, (target,), {"span": span, "at_byte": at_byte})


def remember_node(value: Tensor, span: Span, row_bytes: int) -> Node:
    """It writes the value, which is made in rows of that size (0 if it is there whole), to the span."""
    return Node(REMEMBER, (value, span.history.variable), (), {"span": span, "row_bytes": row_bytes})


def span_of(node: Node) -> Span:
    span: Span = node.options["span"]
    return span


def recalled_at(node: Node) -> int:
    return int(node.options["at_byte"])


def remembered_row_bytes(node: Node) -> int:
    return int(node.options["row_bytes"])


OPS = (Op(RECALL, stored_shapes, types="any"), Op(REMEMBER, stored_shapes, types="any", has_effects=True))
