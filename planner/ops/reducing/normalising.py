"""SOFTMAX, LOG_SOFTMAX, L2_NORMALIZATION and arenaplan's own LAYER_NORM, each of which works along the last axis."""

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node, Shape
from planner.ops.arguments import check_arity
from planner.ops.definition import Op
from planner.ops.freedoms import Freedom, same_axes
from planner.ops.numeric.stored import BYTES, REAL, show_types
from planner.ops.window import Window

BYTES_OR_FLOAT = (*BYTES, DType.FLOAT32)
LAYER_NORM_TYPES = (DType.INT8, DType.FLOAT32)
MAX_LINE = 1 << 15
"""Of a LAYER_NORM, whose kernel sums squares in 32 bits. Its other two inputs are float gains and offsets."""


def _infer(node: Node) -> list[Shape]:
    check_arity(node, 3 if node.op == "LAYER_NORM" else 1)
    if not node.input(0).shape:
        raise InputError(f"{node} needs an axis to work along, and {node.input(0)} is a scalar")
    return [node.input(0).shape]


def _window(node: Node, axis: int) -> Window | None:
    return Window() if axis < len(node.input(0).shape) - 1 else None


def _freedoms(node: Node) -> list[Freedom]:
    return [same_axes(node, [0], lambda order: node if order[-1] == len(order) - 1 else None)]


OPS = (
    Op("SOFTMAX", _infer, window=_window, freedoms=_freedoms, types=show_types(REAL)),
    Op("LOG_SOFTMAX", _infer, window=_window, freedoms=_freedoms, types=show_types(BYTES_OR_FLOAT)),
    Op("LAYER_NORM", _infer, window=_window, freedoms=_freedoms, types=show_types(LAYER_NORM_TYPES)),
    Op("L2_NORMALIZATION", _infer, window=_window, freedoms=_freedoms, types=show_types(BYTES_OR_FLOAT)),
)
