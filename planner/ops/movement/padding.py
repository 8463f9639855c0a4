"""Operators that put a border around a tensor: of one value, or of its own mirror image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ops.arguments import index_constant, integer_pairs
from planner.ops.bands import Banding, BandRows
from planner.ops.freedoms import Freedom, permuted, same_axes
from planner.ops.movement.pieces import Piece, View, as_scalar, at, mover, zero_of
from planner.ops.window import Window


def paddings(node: Node) -> tuple[tuple[int, int], ...]:
    """(before, after) for each axis."""
    return integer_pairs(node, 1, len(node.input(0).shape))


def pad_value(node: Node) -> Tensor:
    value = node.optional(2) or zero_of(node.output)
    if value.count != 1:
        raise InputError(f"{node} needs one value to pad with, not {value}")
    return value


def pad_node(source: Tensor, pairs: Sequence[tuple[int, int]], name: str) -> Node:
    """A PAD, whose output has that name."""
    shape = tuple(size + sum(pair) for size, pair in zip(source.shape, pairs, strict=True))
    padded = Tensor(name, source.dtype, shape, source.quantization)
    return Node("PAD", (source, index_constant("paddings", pairs)), (padded,))


def with_paddings(node: Node, pairs: Sequence[tuple[int, int]]) -> Node:
    return replace(node, inputs=(node.inputs[0], index_constant("paddings", pairs), *node.inputs[2:]))


def around(inside: Sequence[slice], shape: Shape, first_axis: int = 0) -> Iterator[View]:
    """The boxes that lie around the box `inside`, on its axes from `first_axis` on."""
    for axis in range(first_axis, len(inside)):
        for side in (slice(0, inside[axis].start), slice(inside[axis].stop, shape[axis])):
            if side.start < side.stop:
                yield at(*inside[:axis], side)


def _padded(node: Node) -> list[Shape]:
    return [tuple(size + sum(pair) for size, pair in zip(node.input(0).shape, paddings(node), strict=True))]


def _pad(node: Node) -> list[Piece]:
    source = node.input(0)
    inside = [slice(before, before + size) for size, (before, _) in zip(source.shape, paddings(node), strict=True)]
    value = pad_value(node)
    border = [Piece(value, node.output, as_scalar, box) for box in around(inside, node.output.shape)]
    return [Piece(source, node.output, put=at(*inside)), *border]


def _pad_window(node: Node, axis: int) -> Window:
    before, after = paddings(node)[axis]
    return Window(before=before, after=after)


class _PadBanding(Banding):
    def reach(self, wanted: BandRows, standard: bool) -> tuple[BandRows, BandRows]:
        """A band that lies wholly in the border still reads a row, since no tensor may be empty."""
        if self.window.is_pointwise:
            return wanted, wanted
        (first, end), before = self.under_windows(wanted), self.window.before
        read = BandRows(np.minimum(first, self.height - 1), np.maximum(end, 1))
        return read, wanted.hull(BandRows(read.first + before, read.end + before))

    def fitted(self, band: Node, margins: tuple[int, int], standard: bool) -> Node | None:
        pairs = [margins if axis == self.axis else pair for axis, pair in enumerate(paddings(self.node))]
        is_idle = not np.any(pairs) and band.input(0).quantization == band.output.quantization
        return None if is_idle else with_paddings(band, pairs)


def _pad_banding(node: Node, axis: int) -> Banding:
    return _PadBanding(node, axis, _pad_window(node, axis), (node.input(0),))


def _mirror_pad(node: Node) -> Iterator[Piece]:
    sizes = node.input(0).shape
    zones = [_mirror_zones(node, size, *pair) for size, pair in zip(sizes, paddings(node), strict=True)]
    for zone in product(*zones):
        yield Piece(node.input(0), node.output, at(*(take for take, _ in zone)), at(*(put for _, put in zone)))


def _mirror_zones(node: Node, size: int, before: int, after: int) -> list[tuple[slice, slice]]:
    """Along one axis, what is read and where it goes. REFLECT leaves out the edge itself; SYMMETRIC repeats it."""
    skip = int(node.options.get("mode", "REFLECT") == "REFLECT")
    if max(before, after) > max(size - skip, 0):
        raise InputError(f"{node} cannot mirror {max(before, after)} of the {size} items on an axis of {node.input(0)}")
    zones = [(slice(None), slice(before, before + size))]
    if before:
        zones.append((slice(before + skip - 1, 0 if skip else None, -1), slice(0, before)))
    if after:
        zones.append((slice(-1 - skip, -1 - skip - after, -1), slice(before + size, None)))
    return zones


def _freedoms(node: Node) -> list[Freedom]:
    return [same_axes(node, [0], lambda order: with_paddings(node, permuted(paddings(node), order)))]


OPS = (
    mover("PAD", _padded, _pad, _pad_window, _pad_banding, _freedoms),
    mover("PADV2", _padded, _pad, _pad_window, _pad_banding, _freedoms),
    mover("MIRROR_PAD", _padded, _mirror_pad, freedoms=_freedoms),
)
