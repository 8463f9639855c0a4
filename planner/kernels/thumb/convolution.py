"""Int8 layers in Thumb-1 assembly: the constants that `ap_thumb.h` and its kernels describe, and their costs.

Weights take a byte each, as in the model. A layer that these loops cannot take exactly runs the portable kernels.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.graph import Array
from planner.ir.task import Task
from planner.kernels.int8 import work
from planner.kernels.int8.layer import STACK_SCRATCH_BYTES, STACK_TAPS, Int8Layer, Loops, pad_axis, round_up
from planner.kernels.portable import convolution as conv_portable
from planner.ops.numeric.clamping import activation_range

LANES = 4
"""The channels in a block of `ap_thumb_single` and `ap_thumb_depthwise`."""
PAIR_LANES = 2
PIXELS_TILE = 8
SCALE_BYTES = 12
INT32_MIN = -(1 << 31)


def tasks(layer: Int8Layer) -> list[Task]:
    """The ways to run a layer, fastest first."""
    scales = conv_portable.channel_scales(layer)
    if not conv_portable.is_merged(scales) or (scales[:, 0] < 0).any():
        return conv_portable.tasks(layer)
    thumb = _ThumbLayer(layer, scales)
    return thumb.depthwise() if layer.is_depthwise else thumb.convolution()


@dataclass(frozen=True, eq=False)
class _ThumbLayer:
    layer: Int8Layer
    scales: Array

    @property
    def span(self) -> int:
        """The output channels that one call of a loop computes."""
        return self.layer.out_channels // (1 if self.layer.is_depthwise else self.layer.groups)

    def depthwise(self) -> list[Task]:
        layer, channels = self.layer, self.layer.out_channels
        if channels != layer.groups or channels < LANES:
            return conv_portable.depthwise(layer)
        blocks = self._blocks(LANES)
        pixel = counts("thumb_depthwise", pixels=1, blocks=len(blocks), block_taps=len(blocks) * layer.taps)
        row = (pixel + self._signed_outputs(blocks)) * layer.sliding.out_width
        cost = work.tapping(layer, row, counts("thumb_depthwise", calls=1))
        loops = self._loops(blocks, self._weights[blocks].transpose(0, 2, 1), self._bias[blocks])
        loops, in_order = replace(loops, kernel="depthwise_thumb", cost=cost), channels % LANES == 0
        walks = (layer.by_taps(loops, in_order, holds) for holds in (False, True))
        fastest, holding = (self._shaped(task, LANES, channels, layer.taps) for task in walks)
        if layer.accumulates:
            return [fastest, conv_portable.depthwise_accumulate(layer)]
        return [fastest, holding, *([] if in_order else conv_portable.depthwise(layer))]

    def convolution(self) -> list[Task]:
        layer = self.layer
        pairs = self._pairs() if self._takes_pairs else []
        if self.span < LANES:
            return [*pairs, *conv_portable.tasks(layer)]
        if layer.accumulates:
            return [*self._taps()[:1], *conv_portable.tasks(layer)]
        if layer.is_pointwise:
            return [*pairs, self._pixels(), *([self._patches(False)] if layer.sliding.out_width > 1 else [])]
        patches = [self._patches(holds) for holds in (False, True)] if layer.groups == 1 else []
        in_place = self._taps() if layer.group_channels > 1 else []
        table_bytes = 4 * (layer.taps + layer.sliding.y.size)
        holds_as_much = table_bytes + STACK_SCRATCH_BYTES <= 4 * STACK_TAPS
        return [*pairs, *patches, *in_place, *([] if in_place and holds_as_much else conv_portable.by_blocks(layer))]

    @cached_property
    def _varies(self) -> Array:
        """For each channel, whether its output depends on its sum. The others must be given a sum of 0."""
        return np.asarray(self.scales[:, 0] != 0)

    @cached_property
    def _weights(self) -> Array:
        """[channel, input]"""
        return np.asarray(self.layer.weights.reshape(self.layer.out_channels, -1) * self._varies[:, None])

    @cached_property
    def _bias(self) -> Array:
        return np.asarray(self.layer.bias * self._varies)

    @cached_property
    def _is_signed(self) -> bool:
        return activation_range(self.layer.node)[0] < self.layer.node.output.zero_point

    def _blocks(self, lanes: int) -> Array:
        """[block, lane] channels. The last block of each span overlaps the one before it."""
        firsts = np.minimum(np.arange(0, self.span, lanes), self.span - lanes)
        spans = np.arange(0, self.layer.out_channels, self.span)
        return np.asarray((spans[:, None] + firsts).reshape(-1, 1) + np.arange(lanes))

    def _loops(self, blocks: Array, weights: Array, bias: Array) -> Loops:
        step = int((self.scales != self.scales[0]).any())
        scales = self.scales[blocks if step else blocks[0]]
        return Loops("", Cost(), np.ascontiguousarray(weights).ravel(), bias.ravel(), scales, step)

    def _shaped(self, task: Task, lanes: int, count: int, taps: int = 1) -> Task:
        shape = {
            "floor": INT32_MIN if self._is_signed else 0,
            "low": task.params["low"],
            "high": task.params["high"],
            "scales_back": 0 if task.params["scale_step"] else lanes * SCALE_BYTES,
            "last_block": self.span - lanes,
            "count": count,
            "taps": taps,
        }
        return replace(task, params={"conv": task.params, "shape": shape})

    def _signed_outputs(self, blocks: Array) -> Counts:
        return counts("thumb_outputs", signed=self._is_signed * blocks.size)

    @cached_property
    def _single_loops(self) -> Loops:
        blocks = self._blocks(LANES)
        weights = self._weights[blocks].transpose(0, 2, 1) ^ np.array([-128, -128, -128, 0], np.int8)
        totals = self._bias[blocks].view(np.uint32)
        for lane in reversed(range(LANES - 1)):
            totals[:, lane] += totals[:, lane + 1] << 8
        return self._loops(blocks, weights, totals)

    def _single(self, runs: int) -> Counts:
        """For a pixel."""
        layer, blocks = self.layer, self._blocks(LANES)
        block = counts("thumb_single", blocks=1, runs=runs, inputs=layer.depth)
        return counts("thumb_single", calls=layer.groups) + block * len(blocks) + self._signed_outputs(blocks)

    def _taps(self) -> list[Task]:
        layer = self.layer
        cost = work.tapping(layer, self._single(layer.taps) * layer.sliding.out_width, counts("thumb_taps", calls=1))
        loops = replace(self._single_loops, kernel="conv_thumb_taps", cost=cost)
        walks = (layer.by_taps(loops, holds=holds) for holds in (False, True))
        return [self._shaped(task, LANES, layer.group_channels, layer.taps) for task in walks]

    def _pixels(self) -> Task:
        layer = self.layer
        cost = self._walking_pixels + Cost(per_unit=self._single(1) * layer.sliding.out_width)
        loops = replace(self._single_loops, kernel="conv_thumb_pixels", cost=cost)
        return self._shaped(layer.by_pixels(loops), LANES, layer.depth)

    def _patches(self, holds: bool) -> Task:
        layer = self.layer
        cost = conv_portable.gathering(layer, 1, False) + Cost(per_unit=self._single(1) * layer.sliding.out_width)
        loops = replace(self._single_loops, kernel="conv_thumb_patches", cost=cost, run_depth=self._run_depth)
        return self._shaped(layer.by_patches(loops, layer.depth, alignment=1, holds=holds), LANES, layer.depth)

    @property
    def _run_depth(self) -> int:
        return self.layer.depth // self.layer.sliding.y.size

    @property
    def _walking_pixels(self) -> Cost:
        return Cost(counts("thumb_pixels", calls=1), counts("thumb_pixels", rows=1, pixels=self.layer.sliding.out_width))

    @cached_property
    def _paired_weights(self) -> Array:
        """[channel, pair of inputs, 2]"""
        return pad_axis(self._weights, 1, 2).reshape(self.layer.out_channels, -1, 2)

    @property
    def _takes_pairs(self) -> bool:
        layer = self.layer
        if layer.groups > 1 or layer.pixels == 1 or layer.accumulates or self.span < PAIR_LANES:
            return False
        return not (self._paired_weights.view("<u2") == 0x8080).any()

    def _pairs(self) -> list[Task]:
        """A pixel that is left over takes as long as two."""
        layer, blocks = self.layer, self._blocks(PAIR_LANES)
        steps, slot_bytes = self._paired_weights.shape[1], round_up(layer.depth, 4)
        pair = counts("thumb_pair", calls=1, inputs=layer.depth, blocks=len(blocks), steps=len(blocks) * steps)
        pair += self._signed_outputs(blocks) * 2
        cost = work.in_pairs(layer, 2, pair, pair)
        loops = self._loops(blocks, self._paired_weights[blocks].transpose(0, 2, 1, 3), self._bias[blocks])
        if layer.is_pointwise:
            loops = replace(loops, kernel="conv_thumb_pixels", cost=cost + self._walking_pixels, tile=PIXELS_TILE)
            return [self._shaped(layer.by_pixels(loops, 8 * steps), PAIR_LANES, layer.depth)]
        cost += conv_portable.gathering(layer, 2, is_aligned=True)
        loops = replace(loops, kernel="conv_thumb_patches", cost=cost, run_depth=self._run_depth, tile=2)
        loops = replace(loops, row_alignment=1 if layer.sliding.channels % 4 else 4)
        walks = (layer.by_patches(loops, 5 * slot_bytes, holds=holds) for holds in (False, True))
        return [self._shaped(task, PAIR_LANES, layer.depth) for task in walks]
