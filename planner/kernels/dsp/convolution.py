"""Int8 layers for Arm's DSP extension: the streams of constants that `ap_conv_m4.h` describes, and their costs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.ir.graph import Array
from planner.ir.task import Task
from planner.kernels.int8.layer import ENTRY_COST, Layer, Loops, pad_axis, round_up, stream
from planner.kernels.portable import convolution as conv_portable
from planner.ops.fixed_point import activation_range

LANES = 4
TILE = 8


def tasks(layer: Layer) -> list[Task]:
    """The ways to run a layer, fastest first."""
    if (layer.multipliers < 0).any():
        return conv_portable.tasks(layer)
    if layer.is_depthwise:
        is_plain = layer.out_channels == layer.groups >= LANES
        return _Depthwise(layer).tasks() if is_plain else conv_portable.depthwise(layer, product_cost=1.5)
    if layer.accumulates:
        whole = _Convolution(layer).taps()[:1] if layer.group_channels >= 4 else []
        return [*whole, _accumulate(layer)]
    if layer.groups > 1:
        return _Convolution(layer).taps() if layer.group_channels >= 4 else conv_portable.tasks(layer)
    return _Convolution(layer).tasks()


def _fours(count: int) -> Array:
    """[group, 4] indices that cover a count. The last group overlaps the one before it, or repeats the last index."""
    starts = np.minimum(np.arange(0, count, 4), max(count - 4, 0))
    return np.asarray(np.minimum(starts[:, None] + np.arange(4), count - 1))


@dataclass(frozen=True, eq=False)
class _Streamed:
    """What the layers with a stream share: blocks of channels, and the way from their sums to outputs."""

    layer: Layer

    @cached_property
    def span(self) -> int:
        return self.layer.out_channels // (1 if self.layer.is_depthwise else self.layer.groups)

    @cached_property
    def blocks(self) -> Array:
        starts = np.arange(0, self.layer.out_channels, self.span)
        return np.asarray((starts[:, None, None] + _fours(self.span)).reshape(-1, LANES))

    @cached_property
    def is_quick(self) -> bool:
        """Every channel shifts right, unless its multiplier is zero."""
        return bool(((self.layer.shifts < 0) | (self.layer.multipliers == 0)).all())

    @cached_property
    def is_signed(self) -> bool:
        return activation_range(self.layer.node)[0] < self.layer.node.output.zero_point

    @cached_property
    def settles(self) -> bool:
        return self.span < LANES or activation_range(self.layer.node) != (-128, 127)

    @property
    def row_alignment(self) -> int:
        return 1 if self.layer.sliding.channels % 4 else 4

    @cached_property
    def scales(self) -> list[Array]:
        """The end of each block's stream. Any sum shifted right by 32 bits or more rounds to zero."""
        multipliers, shifts = self.layer.multipliers[self.blocks], self.layer.shifts[self.blocks]
        rights = np.where(multipliers == 0, 40, np.maximum(-shifts, 0)).astype(np.int8)
        doubled = (2 * np.maximum(multipliers, 1 << 30) - (1 << 32)).astype("<i4")
        return [rights, doubled] if self.is_quick else [np.maximum(shifts, 0).astype(np.int8), rights, doubled]

    @property
    def output_cost(self) -> float:
        """What an output costs beyond the least."""
        return (self.is_signed if self.is_quick else 6) + 2.5 * self.settles

    def with_shape(self, task: Task, steps: int, taps: int, last_word: int) -> Task:
        shape = {"is_signed": int(self.is_signed), "output_zero": self.layer.node.output.zero_point}
        shape |= {"last_block": max(self.span - LANES, 0), "steps": steps, "taps": taps, "last_word": last_word}
        flags = {"is_quick": int(self.is_quick), "settles": int(self.settles)}
        weights = np.asarray(task.params["weights"])
        spans = {"span": self.span, "span_bytes": weights.size * self.span // self.layer.out_channels}
        return replace(task, params={"conv": task.params, "shape": shape, **flags, **spans})


class _Depthwise(_Streamed):
    def tasks(self) -> list[Task]:
        layer, channels = self.layer, self.layer.out_channels
        pairs, has_last = divmod(layer.taps, 2)
        weights = layer.weights.reshape(channels, -1)[self.blocks].astype("<i2")
        paired = weights[:, :, : 2 * pairs].reshape(len(weights), LANES, pairs, 2).transpose(0, 2, 1, 3)
        last = weights[:, [0, 2, 1, 3], 2 * pairs :]
        packed = stream(layer.bias[self.blocks], *(part for part in (paired, last) if part.size), *self.scales)
        block = 33 + 14 * pairs + 3 * -(-pairs // 4) + 9 * has_last + LANES * self.output_cost
        loops = Loops("depthwise_m4", layer.tapping_cost(10 + len(self.blocks) * block, 40), packed)
        loops, gap = replace(loops, row_alignment=self.row_alignment), (layer.sliding.x.stride - 1) * channels
        walks = (layer.by_taps(loops, channels % LANES == 0, holds) for holds in (False, True))
        fastest, holding = (self.with_shape(task, pairs, layer.taps, gap) for task in walks)
        return [fastest, conv_portable.depthwise_accumulate(layer) if layer.accumulates else holding]


class _Convolution(_Streamed):
    @cached_property
    def is_quick(self) -> bool:
        """Also, each odd channel's sum fits in 24 bits, and its weights in 16 when the even channel's are added."""
        if not super().is_quick:
            return False
        even, odd = self._weights[:, 0::2], self._weights[:, 1::2]
        if self.layer.depth > 512 and np.abs(odd.astype(np.int16)).sum(2).max() >= 1 << 16:
            return False
        return not (even[odd == -128] < 0).any()

    @cached_property
    def _weights(self) -> Array:
        """[block, lane, input]"""
        return np.asarray(self.layer.weights.reshape(self.layer.out_channels, -1)[self.blocks])

    def _pack(self, weights: Array) -> Array:
        """From [block, lane, input], with the inputs in the words in which they are read."""
        even, odd = weights[:, 0::2], weights[:, 1::2]
        halves = (odd - (even < 0) if self.is_quick else odd).astype("<i2") << 8 | even.view(np.uint8)
        ordered = halves.reshape(len(weights), 2, -1, 2, 2).transpose(0, 2, 4, 1, 3)
        bias = self.layer.bias[self.blocks]
        later = bias[:, 1::2] if self.is_quick else bias[:, 1::2] - bias[:, 0::2]
        return stream(bias[:, 0::2], ordered, later, *self.scales)

    @cached_property
    def _patch_stream(self) -> Array:
        return self._pack(pad_axis(self._weights, 2, 4))

    @cached_property
    def _tap_stream(self) -> Array:
        """For inputs that are read where they lie, each tap as a run."""
        channels = self.layer.group_channels
        if channels % 4 == 0:
            return self._patch_stream
        words = self._weights.reshape(-1, LANES, self.layer.taps, channels)[..., _fours(channels)]
        words[..., -1, : -channels % 4] = 0
        return self._pack(words.reshape(len(words), LANES, -1))

    def tasks(self) -> list[Task]:
        layer = self.layer
        if layer.group_channels < 4:
            return [self._patches(tile, holds) for tile in (2, 1) for holds in (False, True)]
        if layer.pixels == 1:
            return self.taps()
        if layer.is_pointwise:
            return [self._pixels(TILE), *([self._pixels(1)] if layer.sliding.out_width > 1 else self.taps())]
        return [self._patches(2, False), self._patches(2, True), *self.taps()]

    def _single_cost(self, runs: int, words: int) -> float:
        run = 7 + words * (16 if self.is_quick else 21) + 2 * -(-(words - 1) // (8 if self.is_quick else 4))
        block = 38 + runs * run + LANES * self.output_cost
        return self.layer.groups * (60 + 25 * self.settles) + len(self.blocks) * block

    def _pair_cost(self, words: int) -> float:
        block = 59 + words * (24 if self.is_quick else 30) + 3 * -(-words // 4) + 2 * LANES * self.output_cost
        return 50 + 8 * words + len(self.blocks) * block + 70 * self.settles

    def taps(self) -> list[Task]:
        layer, channels = self.layer, self.layer.group_channels
        words = -(-channels // 4)
        cost = layer.tapping_cost(self._single_cost(layer.taps, words), 15)
        loops = Loops("conv_m4_taps", cost, self._tap_stream, run_depth=channels, row_alignment=self.row_alignment)
        walks = (layer.by_taps(loops, holds=holds) for holds in (False, True))
        return [self.with_shape(task, words, layer.taps, channels - 4) for task in walks]

    def _pixels(self, tile: int) -> Task:
        layer, width, words = self.layer, self.layer.sliding.out_width, -(-self.layer.depth // 4)
        pair, single = self._pair_cost(words) + 32, self._single_cost(1, words) + 30 + 3 * words

        def cost(units: int) -> float:
            pairs, odd = divmod(units * width, 2) if tile > 1 else (0, units * width)
            return 50 + 45 * units + pairs * pair + odd * single

        loops = Loops("conv_m4_pixels", cost, self._tap_stream, tile=tile, row_alignment=self.row_alignment)
        return self.with_shape(layer.by_pixels(loops, (16 if tile > 1 else 4) * words), words, 1, layer.depth - 4)

    def _patches(self, tile: int, holds: bool) -> Task:
        layer, sliding, words = self.layer, self.layer.sliding, -(-self.layer.depth // 4)
        run = layer.depth // sliding.y.size
        pair, single = self._pair_cost(words) + 30, self._single_cost(1, words) + 15
        row = layer.gathering_cost(tile, lambda count: 12 + 0.8 * count if count > 12 else 12 + 2 * (count > 8))

        def cost(units: int) -> float:
            pixels = units * sliding.out_width
            pairs = pixels // 2 if tile > 1 else 0
            return ENTRY_COST + units * row + pairs * pair + (pixels - 2 * pairs) * single

        loops = Loops("conv_m4_patches", cost, self._patch_stream, run_depth=run, tile=tile)
        loops = replace(loops, row_alignment=self.row_alignment)
        task = layer.by_patches(loops, 4 * words * (tile + 3 if tile > 1 else 1), holds=holds)
        return self.with_shape(task, words, 1, 4 * words - 4)


def _accumulate(layer: Layer) -> Task:
    run, weights = round_up(layer.group_channels, 4), layer.block_weights(LANES, 4)
    weights = weights.reshape(len(weights), LANES, -1, 4).transpose(0, 2, 1, 3)
    cost = conv_portable.blocks_cost(layer, run, lambda count: 22 + 26 * (count // 4) + 13 * (count % 4), 17)
    loops = conv_portable.portable_loops(layer, "conv_m4_accumulate", cost, weights, run)
    return layer.by_input_rows(loops, LANES * len(weights))
