"""Sliding windows: the geometry that convolutions and pools share, and the rows that it makes them read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ir.task import Access, Sweep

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

    def outputs(self, inputs: int) -> int:
        return (inputs + self.before + self.after - self.extent) // self.stride + 1

    def span(self, first: int, end: int) -> tuple[int, int]:
        """The inputs that outputs `first` up to `end` read, padding included: it may pass either edge."""
        return first * self.stride - self.before, (end - 1) * self.stride - self.before + self.extent


def window_of(node: Node, axis: int, size: int) -> Window:
    """The window of a convolution or pool with a kernel of that size along axis 1 or 2 of its NHWC input.

    `options["explicit_padding"]`, which only passes set, is ((top, bottom), (left, right)) and overrides `padding`.
    """
    side, inputs = "hw"[axis - 1], node.input(0).shape[axis]
    stride, dilation = node.options.get(f"stride_{side}", 0), node.options.get(f"dilation_{side}_factor", 1)
    if min(size, stride, dilation) < 1:
        raise InputError(f"{node}: kernel size {size}, stride {stride} and dilation {dilation} must all be positive")
    extent = Window(size, stride, dilation).extent
    if "explicit_padding" in node.options:
        before, after = node.options["explicit_padding"][axis - 1]
    elif node.options.get("padding", "SAME") == "SAME":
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


@dataclass(frozen=True)
class Sliding:
    """A window over an NHWC tensor as kernels see it (`ap_window`). A unit is an output row of one batch entry."""

    source: Tensor
    batches: int
    height: int
    width: int
    channels: int
    y: Window
    x: Window

    @staticmethod
    def of(node: Node, kernel_height: int, kernel_width: int) -> Sliding:
        """A one-row image is turned on its side, which moves no byte of data or weights, so that it has rows."""
        source = node.input(0)
        y, x = _windows(node, kernel_height, kernel_width)
        batches, height, width, channels = source.shape
        if height == 1 and y.size == 1 and y.before == y.after == 0:
            return Sliding(source, batches, width, 1, channels, x, Window())
        return Sliding(source, batches, height, width, channels, y, x)

    @property
    def out_height(self) -> int:
        return self.y.outputs(self.height)

    @property
    def out_width(self) -> int:
        return self.x.outputs(self.width)

    @property
    def units(self) -> int:
        return self.batches * self.out_height

    def read(self, sweep: Sweep | None = None, alignment: int = 1) -> Access:
        batch, row = np.divmod(np.arange(self.units), self.out_height)
        top = row * self.y.stride - self.y.before
        first, end = (batch * self.height + np.clip(edge, 0, self.height) for edge in (top, top + self.y.extent))
        row_bytes = self.width * self.channels * self.source.dtype.item_bytes
        return Access(self.source, row_bytes, first, end, alignment=alignment, sweep=sweep)

    def sweep(self, output: Tensor, lag: int) -> Sweep:
        """For a kernel that, once it writes to pixel c of a row, reads only for pixels from `c - lag` on.

        That is 0 for one pixel at a time, n - 1 for tiles of n, and -1 if each window is first copied elsewhere.
        """
        pixel_bytes = self.channels * self.source.dtype.item_bytes
        return Sweep(
            columns=self.out_width,
            write_bytes=output.shape[3] * output.dtype.item_bytes,
            read_bytes=self.x.stride * pixel_bytes,
            behind_bytes=(self.x.before + lag * self.x.stride) * pixel_bytes,
        )

    def params(self) -> dict[str, int]:
        sizes = {"height": self.height, "width": self.width, "channels": self.channels}
        sizes |= {"out_height": self.out_height, "out_width": self.out_width}
        for axis, window in (("y", self.y), ("x", self.x)):
            sizes |= {f"size_{axis}": window.size, f"stride_{axis}": window.stride}
            sizes |= {f"dilation_{axis}": window.dilation, f"pad_{axis}": window.before}
        return sizes


def slid_shape(node: Node, kernel_height: int, kernel_width: int, channels: int) -> Shape:
    """The output shape of a convolution or pool."""
    y, x = _windows(node, kernel_height, kernel_width)
    batches, height, width, _ = node.input(0).shape
    return batches, y.outputs(height), x.outputs(width), channels


def _windows(node: Node, kernel_height: int, kernel_width: int) -> tuple[Window, Window]:
    if len(node.input(0).shape) != 4:
        raise InputError(f"{node} needs an input of rank 4, not {node.input(0)}")
    return window_of(node, 1, kernel_height), window_of(node, 2, kernel_width)
