"""TRANSPOSE_CONV: each input pixel spreads over a window of the output."""

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape
from planner.ops.arguments import integers
from planner.ops.definition import Op
from planner.ops.window import Window


def _infer(node: Node) -> list[Shape]:
    shape, weights, source = integers(node, 0, 4), node.input(1), node.input(2)
    if len(source.shape) != 4 or len(weights.shape) != 4 or source.shape[3] != weights.shape[3]:
        raise InputError(f"{node} needs an input and weights of rank 4 with equal depth, not {source} and {weights}")
    if min(shape) < 0 or (shape[0], shape[3]) != (source.shape[0], weights.shape[0]):
        raise InputError(f"{node} cannot make the shape {list(shape)} from {source} and {weights}")
    if min(node.options.get("stride_h", 0), node.options.get("stride_w", 0), *weights.shape[1:3]) < 1:
        raise InputError(f"{node}: its strides and the size of {weights} must be positive")
    return [shape]


def spread_window(node: Node, axis: int) -> Window:
    """That of the convolution which leads from this operator's output to its input."""
    size, outputs = node.input(1).shape[axis], node.output.shape[axis]
    stride = node.options[f"stride_{'hw'[axis - 1]}"]
    total = max((outputs - 1) // stride * stride + size - outputs, 0)
    return Window(size, stride, before=total // 2 if node.options.get("padding", "SAME") == "SAME" else 0)


OPS = (Op("TRANSPOSE_CONV", _infer, types="int8, int16, uint8, float32"),)
