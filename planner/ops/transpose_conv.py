"""TRANSPOSE_CONV, gathered: each output pixel sums the inputs that would spread to it, so rows stream as they are."""

from dataclasses import replace

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Node, Shape
from planner.ir.task import Access, Task
from planner.ops.arguments import integers
from planner.ops.definition import Lowering, Op
from planner.ops.layer import Layer, layer_task
from planner.ops.layer_walk import Form
from planner.ops.window import Sliding, Window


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


def _lower(node: Node, lowering: Lowering) -> list[Task]:
    source = node.input(2)
    if not source.count:
        raise UnsupportedError(f"{node} with an empty input")
    batches, height, width, depth = source.shape
    sliding = Sliding(source, batches, height, width, depth, spread_window(node, 1), spread_window(node, 2))
    _, out_height, out_width, channels = node.output.shape
    if sliding.height == out_height == sliding.y.size == 1:
        sliding = replace(sliding, height=sliding.width, width=1, y=sliding.x, x=Window())
        out_height, out_width = out_width, 1
    window = sliding.params() | {"out_height": out_height, "out_width": out_width}
    layer = Layer(node, source, node.input(1), node.optional(3), channels)
    return [layer_task(layer, Form.TRANSPOSED, window, _read(sliding, out_height), lowering.cpu)]


def _read(sliding: Sliding, out_height: int) -> Access:
    batch, row = np.divmod(np.arange(sliding.batches * out_height), out_height)
    edges = ((row + sliding.y.before - behind) // sliding.y.stride + 1 for behind in (sliding.y.size, 0))
    first, end = (batch * sliding.height + np.clip(edge, 0, sliding.height) for edge in edges)
    return Access(sliding.source, sliding.source.size_bytes // (sliding.batches * sliding.height), first, end)


OPS = (Op("TRANSPOSE_CONV", _infer, _lower, types="int8, int16, uint8, float32"),)
