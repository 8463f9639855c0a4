"""What the int8 layers for Arm's DSP extension share: blocks of channels, and the forms of their weights and scales."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.ir.cost import Cost
from planner.ir.graph import Array
from planner.kernels.int8.layer import Int8Layer, Loops, stream
from planner.ops.numeric.clamping import activation_range

LANES = 4
QUICK_WEIGHT_SUM = 1 << 16
"""While the magnitudes of a channel's weights add up to less, its sum fits in 24 bits."""
FAST_SHARES = (1.0, 0.88, 0.75, 0.6, 0.45, 0.3)
"""Of a small fast arena: further tiles are cut to each, and leave the rest of it to rows."""


def covering(count: int, size: int = 4) -> Array:
    """[group, size] indices that cover a count. The last group overlaps the one before, or repeats the last index."""
    starts = np.minimum(np.arange(0, count, size), max(count - size, 0))
    return np.asarray(np.minimum(starts[:, None] + np.arange(size), count - 1))


def in_words(weights: Array) -> Array:
    """The last axis as the words that are read of it. What an overlapping last word repeats is zero."""
    channels = weights.shape[-1]
    if channels % 4 == 0:
        return weights
    words = weights[..., covering(channels)]
    words[..., -1, : -channels % 4] = 0
    return np.asarray(words.reshape(*weights.shape[:-1], -1))


def as_widened(weights: Array) -> Array:
    """The last axis in the order that widening leaves a word's inputs in: 0, 2, 1, 3."""
    return weights.reshape(-1, 2, 2).swapaxes(1, 2).reshape(weights.shape)


def pairs_are_quick(weights: Array) -> bool:
    """For [block, lane, input]: each odd lane's sum fits in 24 bits, and its weights in 16 with the even lane's."""
    even, odd = weights[:, 0::2], weights[:, 1::2]
    if 128 * weights.shape[2] >= QUICK_WEIGHT_SUM and np.abs(odd.astype(np.int16)).sum(2).max() >= QUICK_WEIGHT_SUM:
        return False
    return not (even[odd == -128] < 0).any()


def paired(weights: Array, is_quick: bool = True) -> Array:
    """From [block, lane, input], a word for each two inputs of each two lanes, as `ap_conv_dsp_single.h` has them."""
    even, odd = weights[:, 0::2], weights[:, 1::2]
    halves = (odd - (even < 0) if is_quick else odd).astype("<i2") << 8 | even.view(np.uint8)
    return np.asarray(np.ascontiguousarray(halves).view("<i4").swapaxes(1, 2))


@dataclass(frozen=True, eq=False)
class Scaling:
    """The way from a layer's sums to its outputs. No multiplier may be negative."""

    layer: Int8Layer

    @cached_property
    def shifts_right(self) -> bool:
        """Every channel does, unless its multiplier is zero."""
        return bool(((self.layer.shifts < 0) | (self.layer.multipliers == 0)).all())

    @cached_property
    def is_signed(self) -> bool:
        return activation_range(self.layer.node)[0] < self.layer.node.output.zero_point

    @cached_property
    def clamps(self) -> bool:
        return activation_range(self.layer.node) != (-128, 127)

    @property
    def flags(self) -> dict[str, int]:
        return {"is_signed": int(self.is_signed), "settles": int(self.clamps)}

    def loops(self, kernel: str, cost: Cost, packed: Array, run_depth: int = 0, tile: int = 1) -> Loops:
        """For a kernel that loads its inputs as words, which is quicker where they are aligned."""
        row_alignment = 1 if self.layer.sliding.channels % 4 else 4
        return Loops(kernel, cost, packed, run_depth=run_depth, tile=tile, row_alignment=row_alignment)

    def pair_stream(self, weights: Array) -> Array:
        """The blocks of `ap_conv_dsp_tile.h`, from weights by output channel in the order of the widened inputs."""
        blocks = covering(self.layer.out_channels)
        words, bias = paired(weights.reshape(len(weights), -1)[blocks]), self.layer.bias[blocks]
        return stream(bias[:, 0::2], words, bias[:, 1::2], self.multipliers[blocks], self.divisors[blocks])

    @cached_property
    def multipliers(self) -> Array:
        """For `AP_SCALE`."""
        return np.asarray((2 * np.maximum(self.layer.multipliers, 1 << 30) - (1 << 32)).astype("<i4"))

    @cached_property
    def divisors(self) -> Array:
        """For `AP_DIVIDE`, if the layer `shifts_right`."""
        powers = 1 << np.clip(32 + self.layer.shifts, 0, 31)
        return np.where(self.layer.multipliers == 0, 0, -powers).astype("<i4")


def fast_sizes(layer: Int8Layer, below_bytes: int) -> list[int]:
    """The sizes of scratch to which a kernel should cut its tiles, if there are several arenas."""
    sizes = (int(share * layer.fast_bytes) for share in FAST_SHARES) if layer.fast_bytes else ()
    return [size_bytes for size_bytes in sizes if size_bytes < below_bytes]
