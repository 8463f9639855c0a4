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
from planner.kernels.int8.layer import STACK_SCRATCH_BYTES, STACK_TAPS, Int8Layer, Loops, pad_axis
from planner.kernels.portable import convolution as conv_portable
from planner.kernels.portable import pairs, runs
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
        paired = self._pairs() if self.span >= PAIR_LANES and pairs.suits(layer) else []
        if self.span < LANES:
            return [*paired, *conv_portable.tasks(layer)]
        if layer.accumulates:
            return [*self._taps()[:1], *conv_portable.tasks(layer)]
        if layer.is_pointwise:
            return [*paired, self._pixels(), *([self._patches(False)] if layer.sliding.out_width > 1 else [])]
        patches = [self._patches(holds) for holds in (False, True)] if layer.groups == 1 else []
        in_place = self._taps() if layer.group_channels > 1 else []
        table_bytes = 4 * (layer.taps + layer.sliding.y.size)
        holds_as_much = table_bytes + STACK_SCRATCH_BYTES <= 4 * STACK_TAPS
        return [*paired, *patches, *in_place, *([] if in_place and holds_as_much else conv_portable.by_blocks(layer))]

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

    def _single(self, count: int) -> Counts:
        """For a pixel."""
        layer, blocks = self.layer, self._blocks(LANES)
        block = counts("thumb_single", blocks=1, runs=count, inputs=layer.depth)
        return counts("thumb_single", calls=layer.groups) + block * len(blocks) + self._signed_outputs(blocks)

    def _taps(self) -> list[Task]:
        layer = self.layer
        cost = work.tapping(layer, self._single(layer.taps) * layer.sliding.out_width, counts("thumb_taps", calls=1))
        loops = replace(self._single_loops, kernel="conv_thumb_taps", cost=cost)
        walks = (layer.by_taps(loops, holds=holds) for holds in (False, True))
        return [self._shaped(task, LANES, layer.group_channels, layer.taps) for task in walks]

    def _pixels(self) -> Task:
        layer = self.layer
        cost = runs.walking_pixels(layer) + Cost(per_unit=self._single(1) * layer.sliding.out_width)
        loops = replace(self._single_loops, kernel="conv_thumb_pixels", cost=cost)
        return self._shaped(layer.by_pixels(loops), LANES, layer.depth)

    def _patches(self, holds: bool) -> Task:
        layer = self.layer
        cost = runs.gathering(layer, 1, "thumb_copy") + Cost(per_unit=self._single(1) * layer.sliding.out_width)
        run = layer.depth // layer.sliding.y.size
        loops = replace(self._single_loops, kernel="conv_thumb_patches", cost=cost, run_depth=run)
        return self._shaped(layer.by_patches(loops, layer.depth, alignment=1, holds=holds), LANES, layer.depth)

    def _pairs(self) -> list[Task]:
        """A pixel that is left over takes as long as two."""
        layer, blocks = self.layer, self._blocks(PAIR_LANES)
        weights = pad_axis(self._weights, 1, 2).reshape(layer.out_channels, -1, 2)[blocks].transpose(0, 2, 1, 3)
        steps = len(blocks) * weights.shape[1]
        pair = counts("thumb_pair", calls=1, inputs=layer.depth, blocks=len(blocks), steps=steps)
        pair += self._signed_outputs(blocks) * 2
        loops = replace(self._loops(blocks, weights, self._bias[blocks]), kernel="conv_thumb")
        loops = replace(loops, cost=work.in_pairs(layer, 2, pair, pair), tile=PIXELS_TILE if layer.is_pointwise else 2)
        return [self._shaped(task, PAIR_LANES, layer.depth) for task in pairs.tasks(layer, loops, "thumb_copy")]
