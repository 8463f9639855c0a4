"""TRANSPOSE_CONV: each input pixel spreads over a window of the output."""

from dataclasses import replace

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ops.arguments import index_constant, integers
from planner.ops.bands import Banding, Upsampling, whole_factor
from planner.ops.definition import Op
from planner.ops.window import Window, is_same_padded, strides, with_windows


def transpose_conv_node(
    inputs: tuple[Tensor, ...], target: Tensor, padding: str, steps: tuple[int, int], index: int | None
) -> Node:
    """`inputs` are the output's shape, the weights, the source and the bias. `steps` go down, then across."""
    options = {"padding": padding, "stride_h": steps[0], "stride_w": steps[1]}
    return Node("TRANSPOSE_CONV", inputs, (target,), options, index=index)


def _infer(node: Node) -> list[Shape]:
    shape, weights, source = integers(node, 0, 4), node.input(1), node.input(2)
    if len(source.shape) != 4 or len(weights.shape) != 4 or source.shape[3] != weights.shape[3]:
        raise InputError(f"{node} needs an input and weights of rank 4 with equal depth, not {source} and {weights}")
    if min(shape) < 0 or (shape[0], shape[3]) != (source.shape[0], weights.shape[0]):
        raise InputError(f"{node} cannot make the shape {list(shape)} from {source} and {weights}")
    if min(*strides(node), *weights.shape[1:3]) < 1:
        raise InputError(f"{node}: its strides and the size of {weights} must be positive")
    return [shape]


def spread_window(node: Node, axis: int) -> Window:
    """That of the convolution which leads from this operator's output to its input."""
    size, outputs = node.input(1).shape[axis], node.output.shape[axis]
    stride = strides(node)[axis - 1]
    total = max((outputs - 1) // stride * stride + size - outputs, 0)
    return Window(size, stride, before=total // 2 if is_same_padded(node) else 0)


def as_convolution(node: Node, weights: Tensor, bias: Tensor | None, y: Window, x: Window) -> Node:
    """A CONV_2D from the same input to the same output, with the same activation."""
    return with_windows(replace(node, op="CONV_2D", inputs=(node.input(2), weights, bias)), y, x)


class _Spreading(Upsampling):
    def fitted(self, band: Node, margins: tuple[int, int], standard: bool) -> Node:
        return replace(band, inputs=(index_constant("size", band.output.shape), *band.inputs[1:]))


def _banding(node: Node, axis: int) -> Banding | None:
    source = node.input(2)
    factor = whole_factor(source, node.output, axis)
    if factor is None or factor != strides(node)[axis - 1]:
        return None
    size = max(node.input(1).shape[axis], factor)
    before = (size - factor) // 2 if is_same_padded(node) else 0
    return _Spreading(node, axis, Window(size, factor, before=before), (source,))


OPS = (Op("TRANSPOSE_CONV", _infer, banding=_banding, types="int8, int16, uint8, float32"),)
