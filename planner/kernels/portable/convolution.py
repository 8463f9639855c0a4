"""The portable kernels for int8 layers: `ap_conv_portable.c` and `ap_depthwise.c`. They take every layer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.graph import Array
from planner.ir.task import Task
from planner.kernels.int8 import work
from planner.kernels.int8.layer import STACK_SCRATCH_BYTES, Int8Layer, Loops, pad_axis
from planner.kernels.portable import pairs, runs
from planner.ops.numeric.clamping import activation_range
from planner.ops.numeric.fixed_point import rescale

LANES = 4
HOST_LANES = 16
HOST_DEPTHWISE_LANES = 8
FINISH_CHANNELS = 16


def tasks(layer: Int8Layer, lanes: int = LANES) -> list[Task]:
    """The ways to run a layer, fastest first."""
    if layer.is_depthwise:
        return depthwise(layer, LANES if lanes == LANES else HOST_DEPTHWISE_LANES)
    convolution = _PortableConvolution(layer, lanes)
    if layer.accumulates:
        return [convolution.accumulate()]
    if layer.groups > 1:
        return convolution.blocks()
    tiles = (2, 1) if lanes == LANES and layer.pixels > 1 else (1,)
    packed = convolution.packed() if lanes == LANES and pairs.suits(layer) else []
    if not layer.is_pointwise:
        tiles = (1,) if packed and 2 * layer.depth > STACK_SCRATCH_BYTES else tiles
        patches = (convolution.patches(tile, holds) for tile in tiles for holds in (False, True))
        return [*packed, *patches, *convolution.blocks()]
    leaner = convolution.patches if layer.sliding.out_width > 1 else convolution.pixels
    # A sequence's step that is copied to the stack first can be replaced where it lies.
    is_sequence = layer.sliding.out_width == 1 < layer.pixels and layer.depth <= STACK_SCRATCH_BYTES
    in_place = [convolution.patches(1)] if is_sequence else []
    return [*packed, convolution.pixels(tiles[0]), *map(leaner, tiles), *in_place]


def by_blocks(layer: Int8Layer) -> list[Task]:
    """The ways that need no scratch, whatever the window."""
    return _PortableConvolution(layer, LANES).blocks()


def portable_loops(layer: Int8Layer, kernel: str, cost: Cost, weights: Array, run_depth: int = 0) -> Loops:
    """For loops that end in `ap_conv_finish`."""
    scales = channel_scales(layer)
    step = int((scales != scales[0]).any())
    bias = layer.bias if layer.is_depthwise else layer.block_bias(LANES)
    packed = np.ascontiguousarray(weights).ravel()
    return Loops(kernel, cost, packed, bias, scales[: None if step else 1], step, run_depth)


def channel_scales(layer: Int8Layer) -> Array:
    """An `ap_scale` for each channel, in the merged form if that is exact for all of them.

    A channel whose output is the same for every sum that can occur, as pruned ones are, gets it from its offset alone.
    """
    multipliers, rights, zero = layer.multipliers, -layer.shifts, layer.node.output.zero_point
    reach = 128 * np.abs(layer.weights.reshape(layer.out_channels, -1).astype(np.int16)).sum(1)
    ends = layer.bias + np.stack([-reach, reach])
    fits = (np.abs(ends).max(0) < 1 << 29) & (rights > 0) & (rights < 22)
    outputs = np.clip(rescale(ends, multipliers, layer.shifts) + zero, *activation_range(layer.node))
    constant = ~fits & (np.abs(ends).max(0) < 1 << 31) & (rights >= 0) & (outputs[0] == outputs[1])
    if not (fits | constant).all():
        return np.stack([multipliers, layer.shifts, 0 * rights], 1).astype(np.int32)
    merged = [multipliers, rights + 1, 1 + ((2 * zero + 1) << rights)]
    fixed = [0 * rights, 0 * rights + 1, 2 * outputs[0] + 1]
    return np.where(constant, fixed, merged).T.astype(np.int32, order="C")


def is_merged(scales: Array | None) -> bool:
    return scales is not None and bool(scales[0, 2])


def _finishing(loops: Loops, channels: int, at_once: int = FINISH_CHANNELS) -> Counts:
    outputs = "merged_outputs" if is_merged(loops.scales) else "outputs"
    return counts("portable_finish", calls=-(-channels // at_once), **{outputs: channels})


def _dot(count: int) -> Counts:
    return counts("portable_dot", calls=1, words=count // 4, bytes=count % 4)


def _block_dot(count: int) -> Counts:
    return counts("portable_blocks", dots=1) + _dot(count)


@dataclass(frozen=True, eq=False)
class _PortableConvolution:
    layer: Int8Layer
    lanes: int

    @cached_property
    def _loops(self) -> Loops:
        weights = self.layer.block_weights(self.lanes).transpose(0, 2, 3, 1)
        return replace(portable_loops(self.layer, "", Cost(), weights), bias=self.layer.block_bias(self.lanes))

    def _multiplying(self, tile: int) -> Cost:
        layer, blocks = self.layer, self.layer.blocks(LANES)
        finish = _finishing(self._loops, layer.out_channels)
        pair = counts("portable_pair", calls=1, blocks=blocks, steps=blocks * layer.depth) + finish * 2
        single = counts("portable_single", calls=1, blocks=blocks) + _dot(layer.depth) * blocks + finish
        return work.in_pairs(layer, tile, pair, single)

    def packed(self) -> list[Task]:
        layer, blocks = self.layer, self.layer.blocks(LANES)
        weights = pad_axis(self._loops.weights.reshape(blocks, -1, LANES), 1, 2)
        pair = counts("portable_packed", calls=1, inputs=layer.depth, blocks=blocks, steps=weights.size // (2 * LANES))
        finish = _finishing(self._loops, layer.out_channels)
        cost = work.in_pairs(layer, 2, pair + finish * 2, pair + finish)
        loops = replace(self._loops, kernel="conv_packed", cost=cost, weights=weights.ravel(), tile=2)
        return pairs.tasks(layer, loops)

    def pixels(self, tile: int) -> Task:
        layer = self.layer
        cost = runs.walking_pixels(layer) + self._multiplying(tile)
        return layer.by_pixels(replace(self._loops, kernel="conv_pixels", cost=cost, run_depth=layer.depth, tile=tile))

    def patches(self, tile: int, holds: bool = False) -> Task:
        layer, run = self.layer, self.layer.depth // self.layer.sliding.y.size
        cost = runs.gathering(layer, tile) + self._multiplying(tile)
        loops = replace(self._loops, kernel="conv_patches", cost=cost, run_depth=run, tile=tile)
        return layer.by_patches(loops, tile * layer.depth, alignment=1, holds=holds)

    def blocks(self) -> list[Task]:
        return [self.layer.by_blocks(self._by_blocks("conv_blocks"), holds) for holds in (False, True)]

    def accumulate(self) -> Task:
        loops = self._by_blocks("conv_accumulate")
        return self.layer.by_input_rows(loops, len(self.layer.block_bias(self.lanes)))

    def _by_blocks(self, kernel: str) -> Loops:
        run = self.layer.group_channels
        cost = work.by_blocks(self.layer, run, _block_dot, counts("portable_blocks", outputs=1))
        return replace(self._loops, kernel=kernel, cost=cost, run_depth=run)


def depthwise(layer: Int8Layer, lanes: int = LANES) -> list[Task]:
    channels = layer.out_channels
    weights = pad_axis(layer.weights, 0, lanes).reshape(-1, lanes, layer.taps).transpose(0, 2, 1)
    loops = portable_loops(layer, "depthwise", Cost(), weights)
    is_plain = channels == layer.groups
    fours, ones = divmod(channels, LANES) if is_plain or channels // layer.groups % 2 == 0 else (0, channels)
    four_loop = "portable_depthwise" if is_plain else "portable_depthwise_multiplied"
    pixel = counts(four_loop, blocks=fours, block_taps=fours * layer.taps)
    pixel += counts("portable_depthwise", pixels=1, singles=ones, single_taps=ones * layer.taps)
    pixel += _finishing(loops, channels)
    cost = work.tapping(layer, pixel * layer.sliding.out_width, counts("portable_depthwise", calls=1))
    loops = replace(loops, cost=cost)
    if layer.accumulates and is_plain:
        return [layer.by_taps(loops, in_channel_order=True), depthwise_accumulate(layer)]
    return [layer.by_taps(loops, in_channel_order=True, holds=holds) for holds in (False, True)]


def depthwise_accumulate(layer: Int8Layer) -> Task:
    sliding, channels = layer.sliding, layer.out_channels
    loops = portable_loops(layer, "depthwise_accumulate", Cost(), layer.weights.reshape(channels, -1).T)
    loop = "portable_depthwise_accumulate"
    ends = _finishing(loops, channels, channels) + counts(loop, outputs=channels)
    pixel = counts(loop, pixels=1, taps=sliding.x.size, products=sliding.x.size * channels) + ends * (
        1 / sliding.height
    )
    cost = Cost(counts(loop, calls=1), pixel * sliding.out_width)
    return layer.by_input_rows(replace(loops, cost=cost), channels)
