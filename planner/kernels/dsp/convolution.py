"""Int8 layers for Arm's DSP extension: the streams of constants that `ap_conv_dsp.h` describes, and their costs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.graph import Array
from planner.ir.task import Task
from planner.kernels.dsp import dense, direct, lines, tiles, winograd
from planner.kernels.dsp.blocks import (
    LANES,
    Scaling,
    as_widened,
    covering,
    in_words,
    paired,
    pairs_are_quick,
)
from planner.kernels.int8 import work
from planner.kernels.int8.layer import Int8Layer, pad_axis, round_up, stream
from planner.kernels.portable import convolution as conv_portable
from planner.machine.processor import Processor

TILE = 8
"""The pixels that `conv_dsp_pixels` lists before it multiplies them, two at a time."""
NEGLIGIBLE_SHARE = 0.02
"""Of the rows under a window. A slower kernel that saves no more is not offered."""


def tasks(layer: Int8Layer, cpu: Processor) -> list[Task]:
    """The ways to run a layer, fastest first."""
    if (layer.multipliers < 0).any():
        return conv_portable.tasks(layer)
    if layer.is_depthwise:
        own = _Depthwise(layer)
        general = own.tasks() if layer.out_channels == layer.groups >= LANES else conv_portable.depthwise(layer)
        return _ahead_of(general, lines.tasks(layer, own) if own.shifts_right else [], cpu)
    plain = _DspConvolution(layer)
    if layer.accumulates:
        return [*(plain.taps()[:1] if layer.group_channels >= 4 else []), _accumulate(layer)]
    if layer.groups > 1:
        return plain.taps() if layer.group_channels >= 4 else conv_portable.tasks(layer)
    return _ahead_of(plain.tasks(cpu), plain.special_tasks(cpu), cpu)


def _ahead_of(general: list[Task], special: list[Task], cpu: Processor) -> list[Task]:
    """The general tasks, after those of the special ones that are faster."""

    def price(task: Task) -> float:
        return cpu.call_price(task.cost, task.units)

    ranked = sorted([general[0], *special], key=price) if special else general[:1]
    return [*ranked[: ranked.index(general[0])], *general]


@dataclass(frozen=True, eq=False)
class _Streamed(Scaling):
    """What the layers with a stream share: blocks of channels, and the way from their sums to outputs."""

    @cached_property
    def span(self) -> int:
        return self.layer.out_channels // (1 if self.layer.is_depthwise else self.layer.groups)

    @cached_property
    def blocks(self) -> Array:
        starts = np.arange(0, self.layer.out_channels, self.span)
        return np.asarray((starts[:, None, None] + covering(self.span)).reshape(-1, LANES))

    @cached_property
    def is_quick(self) -> bool:
        return self.shifts_right

    @cached_property
    def settles(self) -> bool:
        return self.span < LANES or self.clamps

    @cached_property
    def scales(self) -> list[Array]:
        """The end of each block's stream. Any sum shifted right by 32 bits or more rounds to zero."""
        multipliers, shifts = self.layer.multipliers[self.blocks], self.layer.shifts[self.blocks]
        rights = np.where(multipliers == 0, 40, np.maximum(-shifts, 0)).astype(np.int8)
        doubled = self.multipliers[self.blocks]
        return [rights, doubled] if self.is_quick else [np.maximum(shifts, 0).astype(np.int8), rights, doubled]

    @property
    def slow_outputs(self) -> Counts:
        """What a pixel's outputs take beyond the least."""
        outputs = LANES * len(self.blocks)
        kinds = {"signed": self.is_quick and self.is_signed, "shifted": not self.is_quick, "settled": self.settles}
        return counts("dsp_outputs", **kinds) * outputs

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
        by_pair = weights[:, :, : 2 * pairs].reshape(len(weights), LANES, pairs, 2).transpose(0, 2, 1, 3)
        last = weights[:, [0, 2, 1, 3], 2 * pairs :]
        packed = stream(layer.bias[self.blocks], *(part for part in (by_pair, last) if part.size), *self.scales)
        block = counts("dsp_depthwise", blocks=1, pairs=pairs, turns=-(-pairs // 4), last_taps=has_last)
        pixel = counts("dsp_depthwise", pixels=1) + block * len(self.blocks) + self.slow_outputs
        cost = work.tapping(layer, pixel * layer.sliding.out_width, counts("dsp_depthwise", calls=1))
        loops = self.loops("depthwise_dsp", cost, packed)
        skipped_bytes = (layer.sliding.x.stride - 1) * channels
        walks = (layer.by_taps(loops, channels % LANES == 0, holds) for holds in (False, True))
        fastest, holding = (self.with_shape(task, pairs, layer.taps, skipped_bytes) for task in walks)
        return [fastest, conv_portable.depthwise_accumulate(layer) if layer.accumulates else holding]


class _DspConvolution(_Streamed):
    """A layer that is not depthwise, for the loops of `ap_conv_dsp_single.h` and `ap_conv_dsp_pair.h`."""

    @cached_property
    def is_quick(self) -> bool:
        return self.shifts_right and pairs_are_quick(self._weights)

    @cached_property
    def _weights(self) -> Array:
        """[block, lane, input]"""
        return np.asarray(self.layer.weights.reshape(self.layer.out_channels, -1)[self.blocks])

    def _pack(self, weights: Array) -> Array:
        """From [block, lane, input], with the inputs in the words in which they are read."""
        bias = self.layer.bias[self.blocks]
        later = bias[:, 1::2] if self.is_quick else bias[:, 1::2] - bias[:, 0::2]
        return stream(bias[:, 0::2], paired(as_widened(weights), self.is_quick), later, *self.scales)

    @cached_property
    def _patch_stream(self) -> Array:
        return self._pack(pad_axis(self._weights, 2, 4))

    @cached_property
    def _tap_stream(self) -> Array:
        """For inputs that are read where they lie, each tap as a run."""
        channels = self.layer.group_channels
        if channels % 4 == 0:
            return self._patch_stream
        words = in_words(self._weights.reshape(-1, LANES, self.layer.taps, channels))
        return self._pack(words.reshape(len(words), LANES, -1))

    def special_tasks(self, cpu: Processor) -> list[Task]:
        """Those that buy speed with much scratch."""
        layer = self.layer
        if not self.shifts_right:
            return []
        tiled = tiles.tasks(layer, self) if layer.pixels > 1 and self.is_quick else []
        return [*winograd.tasks(layer, self, cpu), *tiled]

    def tasks(self, cpu: Processor) -> list[Task]:
        layer = self.layer
        pairs = direct.tasks(layer, self) if self.is_quick else []
        if layer.group_channels < 4:
            patches = [self._patches(2, holds) for holds in (False, True)]
            singles = [self._patches(1, holds) for holds in (False, True)]
            return _ahead_of(singles, [*patches, *pairs], cpu)
        if layer.is_pointwise and layer.sliding.out_width > 1:
            return _ahead_of(_ahead_of([self._pixels(1)], pairs, cpu), [self._pixels(TILE)], cpu)
        if pairs and layer.group_channels % 4 == 0:
            return pairs if self._overlaps_enough(pairs[-1]) else _ahead_of(self.taps(), pairs, cpu)
        singles = _ahead_of(self.taps(), dense.tasks(layer, self) if self.shifts_right else [], cpu)
        if layer.pixels == 1:
            return singles
        copied = [self._pixels(TILE)] if layer.is_pointwise else [self._patches(2, holds) for holds in (False, True)]
        return _ahead_of(singles, [*pairs, *copied], cpu)

    def _overlaps_enough(self, pair: Task) -> bool:
        """Whether single pixels could save only a negligible share of the rows under the window."""
        (read,), sliding = pair.reads, self.layer.sliding
        assert read.sweep is not None
        growth_bytes = max(pair.writes[0].row_bytes - read.row_bytes, 0)
        window_bytes = min(sliding.y.extent, sliding.height) * read.row_bytes + growth_bytes
        single_lead_bytes = (sliding.x.before + sliding.x.stride) * sliding.channels * bool(growth_bytes)
        return read.sweep.distance_bytes - growth_bytes - single_lead_bytes <= NEGLIGIBLE_SHARE * window_bytes

    def _words(self, loop: str, words: int) -> Counts:
        return counts(loop, quick_words=words) if self.is_quick else counts(loop, words=words)

    def _single(self, runs: int, words: int) -> Counts:
        turns = -(-(words - 1) // (8 if self.is_quick else 4))
        run = counts("dsp_single", runs=1, turns=turns) + self._words("dsp_single", words)
        block = counts("dsp_single", blocks=1) + run * runs
        group = counts("dsp_single", calls=1, settling_calls=self.settles)
        return group * self.layer.groups + block * len(self.blocks) + self.slow_outputs

    def _pair(self, words: int) -> Counts:
        block = counts("dsp_pair", blocks=1, turns=-(-words // 4)) + self._words("dsp_pair", words)
        call = counts("dsp_pair", calls=1, widened_words=words, settling_calls=self.settles)
        return call + block * len(self.blocks) + self.slow_outputs * 2

    def taps(self) -> list[Task]:
        layer, channels = self.layer, self.layer.group_channels
        words = -(-channels // 4)
        row = self._single(layer.taps, words) * layer.sliding.out_width
        cost = work.tapping(layer, row, counts("dsp_taps", calls=1))
        loops = self.loops("conv_dsp_taps", cost, self._tap_stream, run_depth=channels)
        walks = (layer.by_taps(loops, holds=holds) for holds in (False, True))
        return [self.with_shape(task, words, layer.taps, channels - 4) for task in walks]

    def _pixels(self, tile: int) -> Task:
        layer, words = self.layer, -(-self.layer.depth // 4)
        pair = self._pair(words) + counts("dsp_pixels", pairs=1)
        single = self._single(1, words) + counts("dsp_pixels", singles=1, copied_words=words)
        walking = Cost(counts("dsp_pixels", calls=1), counts("dsp_pixels", rows=1))
        cost = walking + work.in_pairs(layer, tile, pair, single)
        loops = self.loops("conv_dsp_pixels", cost, self._tap_stream, tile=tile)
        return self.with_shape(layer.by_pixels(loops, (16 if tile > 1 else 4) * words), words, 1, layer.depth - 4)

    def _patches(self, tile: int, holds: bool) -> Task:
        layer, sliding, words = self.layer, self.layer.sliding, -(-self.layer.depth // 4)
        run = layer.depth // sliding.y.size
        pair = self._pair(words) + counts("dsp_patches", pairs=1)
        single = self._single(1, words) + counts("dsp_patches", singles=1)
        cost = work.gathering(layer, tile, _copy) + work.in_pairs(layer, tile, pair, single)
        loops = self.loops("conv_dsp_patches", cost, self._patch_stream, run_depth=run, tile=tile)
        task = layer.by_patches(loops, 4 * words * (tile + 3 if tile > 1 else 1), holds=holds)
        return self.with_shape(task, words, 1, 4 * words - 4)


def _copy(count: int) -> Counts:
    """A run of up to three words takes no loop."""
    if count > 12:
        return counts("dsp_copy", runs=1, looped_bytes=count)
    return counts("dsp_copy", runs=1, third_words=count > 8)


def _accumulating_dot(count: int) -> Counts:
    return counts("dsp_accumulate", dots=1, words=count // 4, bytes=count % 4)


def _accumulate(layer: Int8Layer) -> Task:
    run, weights = round_up(layer.group_channels, 4), layer.block_weights(LANES, 4)
    weights = weights.reshape(len(weights), LANES, -1, 4).transpose(0, 2, 1, 3)
    cost = work.by_blocks(layer, run, _accumulating_dot, counts("dsp_accumulate", outputs=1))
    loops = conv_portable.portable_loops(layer, "conv_dsp_accumulate", cost, weights, run)
    return layer.by_input_rows(loops, LANES * len(weights))
