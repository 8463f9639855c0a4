"""A window over an image as kernels see it, and the rows that it makes them read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from planner.ir.graph import Node, Tensor
from planner.ir.task import Access, Indices, Sweep
from planner.ops.window import Window, image_windows


@lru_cache(4)
def _rows_under(y: Window, batches: int, height: int) -> tuple[Indices, Indices]:
    """Each unit's first and end row. All the kernels that are offered for a layer share them."""
    batch, row = np.divmod(np.arange(batches * y.outputs(height)), y.outputs(height))
    top = row * y.stride - y.before
    first, end = (batch * height + np.clip(edge, 0, height) for edge in (top, top + y.extent))
    first.flags.writeable = end.flags.writeable = False
    return first, end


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
        y, x = image_windows(node, kernel_height, kernel_width)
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
        first, end = _rows_under(self.y, self.batches, self.height)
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
