"""Cuts a layer into layers of a few output channels each, whose unpacked weights are small enough for scratch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planner.ir.graph import Node, Tensor
from planner.ops.weighted import compact

BLOCK_WEIGHTS = (512, 2048)
"""The least and the most in a block, if its channels allow. Between those, it has one for so many activations:"""
ACTIVATIONS_PER_WEIGHT = 8
MAX_BLOCK_BYTES = 16 << 10


def channel_parts(node: Node) -> Iterator[Node]:
    """The layer for each block of its output channels."""
    weights, source, output = node.input(1), node.input(compact.source_slot(node)), node.output
    channels, axis = output.shape[-1], compact.channel_axis(node, weights)
    size = _block_channels(weights, channels, source.count + output.count) if _is_divisible(node) else channels
    if size >= channels:
        yield node
        return
    for first in range(0, channels, size):
        kept = np.arange(first, min(first + size, channels))
        new = {weights: weights.channels(kept, axis), output: output.channels(kept)}
        if bias := node.optional(compact.bias_slot(node)):
            new[bias] = replace(bias, shape=(channels,), data=np.ravel(np.asarray(bias.data))).channels(kept)
        yield node.substitute(new)


def _is_divisible(node: Node) -> bool:
    """Whether each output channel reads the whole input, with constants of its own."""
    if node.op not in ("CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV", "BATCH_MATMUL"):
        return False
    weights, bias = node.input(1), node.optional(compact.bias_slot(node))
    if node.op == "CONV_2D" and node.input(0).shape[-1] != weights.shape[-1]:
        return False
    return bias is None or (bias.is_constant and bias.count == node.output.shape[-1])


def _block_channels(weights: Tensor, channels: int, activations: int) -> int:
    """In eights or fours, which the kernels take at a time, unless that would make too large a block."""
    depth = weights.count // channels
    wanted = int(np.clip(activations // ACTIVATIONS_PER_WEIGHT, *BLOCK_WEIGHTS))
    fitting = wanted // depth * (2 if weights.dtype.item_bytes == 1 else 1)
    if fitting >= 8:
        return fitting // 8 * 8
    return next((size for size in (4, 2) if size * depth * weights.dtype.item_bytes <= MAX_BLOCK_BYTES), 1)
