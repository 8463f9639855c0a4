"""Sliding windows: the geometry that convolutions and pools share."""

from dataclasses import dataclass, replace
from typing import Literal

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape

MAX_SPAN_BYTES = (1 << 31) - 1
"""Kernels find a pixel by a signed 32-bit offset."""


@dataclass(frozen=True)
class Window:
    """Along one axis, output index i reads `size` inputs, `dilation` apart, from `i * stride - before`."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def extent(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def is_pointwise(self) -> bool:
        """Each output reads the input at its own index, and no other."""
        return self.extent == self.stride == 1 and self.before == self.after == 0

    def outputs(self, inputs: int) -> int:
        return (inputs + self.before + self.after - self.extent) // self.stride + 1

    def span(self, first: int, end: int) -> tuple[int, int]:
        """The inputs that outputs `first` up to `end` read, padding included: it may pass either edge."""
        return first * self.stride - self.before, (end - 1) * self.stride - self.before + self.extent


def strides(node: Node) -> tuple[int, int]:
    """Down and across."""
    return node.options.get("stride_h", 0), node.options.get("stride_w", 0)


def has_explicit_padding(node: Node) -> bool:
    return "explicit_padding" in node.options


def is_same_padded(node: Node) -> bool:
    return not has_explicit_padding(node) and node.options.get("padding", "SAME") == "SAME"


def with_windows(node: Node, y: Window, x: Window) -> Node:
    """The convolution or pool with their strides, dilations and margins. No .tflite file can state the result."""
    options = {**node.options, "stride_h": y.stride, "stride_w": x.stride}
    options |= {"dilation_h_factor": y.dilation, "dilation_w_factor": x.dilation}
    return replace(node, options=options | {"explicit_padding": ((y.before, y.after), (x.before, x.after))})


def with_padding(node: Node, padding: Literal["SAME", "VALID"]) -> Node:
    options = {name: value for name, value in node.options.items() if name != "explicit_padding"}
    return replace(node, options=options | {"padding": padding})


def window_of(node: Node, axis: int, size: int) -> Window:
    """The window of a convolution or pool with a kernel of that size along axis 1 or 2 of its NHWC input.

    `options["explicit_padding"]`, which no .tflite file has, is ((top, bottom), (left, right)) and overrides `padding`.
    """
    side, inputs = "hw"[axis - 1], node.input(0).shape[axis]
    stride, dilation = strides(node)[axis - 1], node.options.get(f"dilation_{side}_factor", 1)
    if min(size, stride, dilation) < 1:
        raise InputError(f"{node}: kernel size {size}, stride {stride} and dilation {dilation} must all be positive")
    extent = Window(size, stride, dilation).extent
    if has_explicit_padding(node):
        before, after = node.options["explicit_padding"][axis - 1]
    elif is_same_padded(node):
        total = max((-(-inputs // stride) - 1) * stride + extent - inputs, 0)
        before, after = total // 2, total - total // 2
    else:
        before = after = 0
    if inputs + before + after < extent:
        raise InputError(f"{node}: its window of {extent} does not fit axis {axis} of {node.input(0)}")
    pixel_bytes = node.input(0).shape[-1] * node.input(0).dtype.item_bytes
    if (span_bytes := (inputs + before + after + stride) * pixel_bytes) > MAX_SPAN_BYTES:
        raise InputError(
            f"{node}: its padding and stride along axis {axis} span {span_bytes:,} bytes, and the limit is "
            f"{MAX_SPAN_BYTES:,}; use a smaller stride or dilation"
        )
    return Window(size, stride, dilation, before, after)


def slid_shape(node: Node, kernel_height: int, kernel_width: int, channels: int) -> Shape:
    """The output shape of a convolution or pool."""
    y, x = image_windows(node, kernel_height, kernel_width)
    batches, height, width, _ = node.input(0).shape
    return batches, y.outputs(height), x.outputs(width), channels


def image_windows(node: Node, kernel_height: int, kernel_width: int) -> tuple[Window, Window]:
    if len(node.input(0).shape) != 4:
        raise InputError(f"{node} needs an input of rank 4, not {node.input(0)}")
    return window_of(node, 1, kernel_height), window_of(node, 2, kernel_width)
