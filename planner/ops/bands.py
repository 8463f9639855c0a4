"""How an operator computes a band: some of its output's indices along one axis, which are called rows here.

Every row that a band is asked for has exactly the values that the whole operator gives it. A *standard* band uses
only what a .tflite file can state, and may compute rows in vain; any other states its padding itself.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.ir.graph import Array, Node, Tensor
from planner.ops.window import Window, has_explicit_padding, is_same_padded, with_windows


class BandRows(NamedTuple):
    """A range of rows for each band. `first` depends only on where a band starts, and `end` on where it ends."""

    first: Array
    end: Array

    def hull(self, other: BandRows) -> BandRows:
        return BandRows(np.minimum(self.first, other.first), np.maximum(self.end, other.end))

    def of(self, band: int) -> range:
        return range(int(self.first[band]), int(self.end[band]))


@dataclass(frozen=True, eq=False)
class Banding:
    """An operator's geometry along an axis. In this plainest kind, each row comes from the same row of its sources."""

    node: Node
    axis: int
    window: Window
    sources: tuple[Tensor, ...]
    """The inputs that are cut. Every band reads the others whole."""

    @property
    def height(self) -> int:
        """Of its sources."""
        return self.sources[0].shape[self.axis]

    def reach(self, wanted: BandRows, standard: bool) -> tuple[BandRows, BandRows]:
        """The rows that it reads to give the wanted ones, and all those that it then writes."""
        return wanted, wanted

    def fitted(self, band: Node, margins: tuple[int, int], standard: bool) -> Node | None:
        """The node on a band's tensors, with its arguments to suit them. None if its input is already its result.

        `margins` are how far its windows pass the first and the last row that it reads.
        """
        return band

    def rows_for(self, wanted: range) -> tuple[range, range]:
        """`reach` for one band that states its own padding."""
        read, written = self.reach(BandRows(np.array([wanted.start]), np.array([wanted.stop])), standard=False)
        return read.of(0), written.of(0)

    def band(self, node: Node, read: range, written: range) -> Node:
        """`fitted` for such a band, given the node on its tensors."""
        top, bottom = self.window.span(written.start, written.stop)
        fitted = self.fitted(node, (read.start - top, bottom - read.stop), standard=False)
        return fitted or Node("RESHAPE", node.inputs[:1], node.outputs, index=node.index)

    def under_windows(self, wanted: BandRows) -> BandRows:
        window = self.window
        first = wanted.first * window.stride - window.before
        end = (wanted.end - 1) * window.stride - window.before + window.extent
        return BandRows(np.maximum(first, 0), np.minimum(end, self.height))


def with_rows(tensor: Tensor, axis: int, rows: range) -> Tensor:
    shape = (*tensor.shape[:axis], len(rows), *tensor.shape[axis + 1 :])
    name = f"{tensor.name[-24:]}[{rows.start}:{rows.stop}]"
    return Tensor(name, tensor.dtype, shape, tensor.quantization)


def row_for_row(node: Node, axis: int) -> Banding | None:
    """Cuts the operands that have the output's rows; None unless all the others are broadcast along the axis."""
    shape, sources = node.output.shape, []
    for tensor in dict.fromkeys(node.reads):
        own_axis = axis + min(len(tensor.shape) - len(shape), 0)
        if own_axis < 0 or tensor.shape[own_axis] == 1:
            continue
        if own_axis != axis or tensor.shape[axis] != shape[axis] or tensor.is_constant:
            return None
        sources.append(tensor)
    return Banding(node, axis, Window(), tuple(sources)) if sources else None


@dataclass(frozen=True, eq=False)
class SlidingBanding(Banding):
    """Of a convolution or pool."""

    image_windows: tuple[Window, Window]

    @staticmethod
    def of(node: Node, axis: int, y: Window, x: Window) -> Banding | None:
        window = {1: y, 2: x}.get(axis, Window())
        sees_only_padding = max(window.before, window.after) >= window.extent
        return None if sees_only_padding else SlidingBanding(node, axis, window, (node.input(0),), (y, x))

    def reach(self, wanted: BandRows, standard: bool) -> tuple[BandRows, BandRows]:
        if self.window.is_pointwise:
            return wanted, wanted
        (first, end), stride = self.under_windows(wanted), self.window.stride
        if not (standard and is_same_padded(self.node)):
            return BandRows(first, end), wanted
        # SAME pads a band as it pads the whole if only whole strides are cut off. The rows at the cuts come out wrong.
        read = BandRows(first - first % stride, end + (self.height - end) % stride)
        return read, BandRows(read.first // stride, -(-read.end // stride))

    def fitted(self, band: Node, margins: tuple[int, int], standard: bool) -> Node:
        if standard and not has_explicit_padding(band):
            return band
        cut = replace(self.window, before=margins[0], after=margins[1])
        y, x = self.image_windows
        return with_windows(band, cut if self.axis == 1 else y, cut if self.axis == 2 else x)


class Upsampling(Banding):
    """By a whole factor. Its window is the other way round: it gives the output rows that an input row reaches."""

    def reach(self, wanted: BandRows, standard: bool) -> tuple[BandRows, BandRows]:
        window = self.window
        first = np.maximum((wanted.first + window.before - window.size) // window.stride + 1, 0)
        end = np.minimum((wanted.end - 1 + window.before) // window.stride + 1, self.height)
        return BandRows(first, end), BandRows(first * window.stride, end * window.stride)


def whole_factor(source: Tensor, output: Tensor, axis: int) -> int | None:
    """How many output rows there are for each input row, if the axis is one of an image's two and they divide."""
    factor, rest = divmod(output.shape[axis], source.shape[axis])
    return factor if axis in (1, 2) and not rest else None
