"""Operators that trade blocks of pixels for channels or for batch entries."""

import math
from collections.abc import Iterator
from itertools import product

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, Node, Shape
from planner.ops.arguments import integer_pairs, integers, ranked
from planner.ops.bands import Banding, Upsampling, whole_factor
from planner.ops.movement.padding import around
from planner.ops.movement.pieces import Piece, at, mover, zero_of
from planner.ops.window import Window

MAX_BLOCK_PIXELS = 4096


def _checked_block(node: Node, block: Shape) -> Shape:
    if min(block) < 1:
        raise InputError(f"{node}: the block size {list(block)} must be positive")
    if math.prod(block) > MAX_BLOCK_PIXELS:
        raise UnsupportedError(f"{node} with a block of {list(block)}, over the limit of {MAX_BLOCK_PIXELS} pixels")
    return block


def _side(node: Node) -> int:
    return _checked_block(node, (node.options.get("block_size", 0),) * 2)[0]


def _divided(node: Node, size: int, parts: int) -> int:
    if size % parts:
        raise InputError(f"{node} on {node.input(0)}: a size of {size} is no multiple of its block's {parts}")
    return size // parts


def _spread(node: Node) -> list[Shape]:
    (batches, height, width, channels), side = ranked(node, 4).shape, _side(node)
    return [(batches, height * side, width * side, _divided(node, channels, side * side))]


def _stacked(node: Node) -> list[Shape]:
    (batches, height, width, channels), side = ranked(node, 4).shape, _side(node)
    return [(batches, _divided(node, height, side), _divided(node, width, side), channels * side * side)]


def _depth_to_space(node: Node) -> list[Piece]:
    (batches, height, width, _), side = node.input(0).shape, _side(node)

    def take(items: Array) -> Array:
        return items.reshape(batches, height, width, side, -1).swapaxes(2, 3)

    return [Piece(node.input(0), node.output, take, lambda items: items.reshape(batches, height, side, width, -1))]


def _spread_banding(node: Node, axis: int) -> Banding | None:
    side = whole_factor(node.input(0), node.output, axis)
    return None if side is None else Upsampling(node, axis, Window(side, side), (node.input(0),))


def _space_to_depth(node: Node) -> list[Piece]:
    """One piece for each row of a block, since those rows lie apart."""
    (batches, height, width, _), side = node.output.shape, _side(node)

    def block_row(y: int) -> Piece:
        return Piece(
            node.input(0),
            node.output,
            take=lambda items: items[:, y::side].reshape(batches, height, width, -1),
            put=lambda items: items.reshape(batches, height, width, side, -1)[:, :, :, y],
        )

    return [block_row(y) for y in range(side)]


def block_and_margins(node: Node) -> tuple[Shape, tuple[tuple[int, int], ...]]:
    """For each spatial axis, the block's size and the padding or cropping."""
    axes = node.input(1).count
    if not 0 < axes < len(ranked(node, 3, 4).shape):
        raise InputError(f"{node}: a block of {axes} axes does not suit {node.input(0)}")
    return _checked_block(node, integers(node, 1)), integer_pairs(node, 2, axes)


def _batched(node: Node) -> list[Shape]:
    shape, (block, margins) = node.input(0).shape, block_and_margins(node)
    space = (
        _divided(node, size + sum(pair), side) for size, side, pair in zip(shape[1:], block, margins, strict=False)
    )
    return [(shape[0] * math.prod(block), *space, *shape[1 + len(block) :])]


def _unbatched(node: Node) -> list[Shape]:
    shape, (block, margins) = node.input(0).shape, block_and_margins(node)
    space = [size * side - sum(pair) for size, side, pair in zip(shape[1:], block, margins, strict=False)]
    if min(space) < 0:
        raise InputError(f"{node} crops {list(margins)}, which is more than {node.input(0)} has")
    return [(_divided(node, shape[0], math.prod(block)), *space, *shape[1 + len(block) :])]


def _phases(node: Node, image: Shape) -> Iterator[tuple[list[slice], list[slice]]]:
    """For each place in the block: its pixels in the image, and the box that they make in the batched tensor."""
    block, margins = block_and_margins(node)
    for entry, place in enumerate(product(*map(range, block))):
        pixels, box = [slice(None)], [slice(entry * image[0], (entry + 1) * image[0])]
        for offset, side, (before, _), size in zip(place, block, margins, image[1:], strict=False):
            first = (offset - before) % side
            start = (first + before) // side
            pixels.append(slice(first, None, side))
            box.append(slice(start, start + len(range(first, size, side))))
        yield pixels, box


def _space_to_batch(node: Node) -> Iterator[Piece]:
    zero = zero_of(node.output)
    for pixels, box in _phases(node, node.input(0).shape):
        yield Piece(node.input(0), node.output, at(*pixels), at(*box))
        yield from (Piece(zero, node.output, put=side) for side in around(box, node.output.shape, first_axis=1))


def _batch_to_space(node: Node) -> list[Piece]:
    return [
        Piece(node.input(0), node.output, at(*box), at(*pixels)) for pixels, box in _phases(node, node.output.shape)
    ]


OPS = (
    mover("DEPTH_TO_SPACE", _spread, _depth_to_space, banding=_spread_banding),
    mover("SPACE_TO_DEPTH", _stacked, _space_to_depth),
    mover("SPACE_TO_BATCH_ND", _batched, _space_to_batch),
    mover("BATCH_TO_SPACE_ND", _unbatched, _batch_to_space),
)
