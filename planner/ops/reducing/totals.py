"""ADD_N and CUMSUM: sums of many terms on one scale."""

from functools import partial

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node, Shape
from planner.ops.arguments import axis_within, check_arity, integers
from planner.ops.definition import Op
from planner.ops.freedoms import Freedom, pointwise, same_axes, with_listed_axes
from planner.ops.numeric.stored import show_types
from planner.ops.window import Window

TOTAL_TYPES = (DType.INT8, DType.INT32, DType.FLOAT32)


def _infer_add_n(node: Node) -> list[Shape]:
    check_arity(node, max(len(node.inputs), 2))
    for tensor in node.reads:
        if tensor.shape != node.input(0).shape:
            raise InputError(f"{node} needs inputs of one shape, not {node.input(0)} and {tensor}")
    return [node.input(0).shape]


def cumsum_axis(node: Node) -> int:
    return axis_within(node, integers(node, 1, 1)[0], len(node.input(0).shape))


def _infer_cumsum(node: Node) -> list[Shape]:
    check_arity(node, 2)
    cumsum_axis(node)
    return [node.input(0).shape]


def _cumsum_window(node: Node, axis: int) -> Window | None:
    return None if axis == cumsum_axis(node) else Window()


def _cumsum_freedoms(node: Node) -> list[Freedom]:
    return [same_axes(node, [0], partial(with_listed_axes, node, 1))]


OPS = (
    Op("ADD_N", _infer_add_n, window=lambda node, axis: Window(), types=show_types(TOTAL_TYPES), freedoms=pointwise),
    Op("CUMSUM", _infer_cumsum, window=_cumsum_window, types=show_types(TOTAL_TYPES), freedoms=_cumsum_freedoms),
)
