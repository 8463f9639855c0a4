"""The portable kernels for int8 layers: `ap_conv_portable.c` and `ap_depthwise.c`. They take every layer.

Costs are those of RV32IMC, which also serve to rank the host's choices.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.ir.graph import Array
from planner.ir.task import Task
from planner.kernels.int8.layer import ENTRY_COST, Layer, Loops
from planner.ops.fixed_point import activation_range, rescale

LANES = 4
HOST_LANES = 16
FINISH_CHANNELS = 16


def tasks(layer: Layer, lanes: int = LANES) -> list[Task]:
    """The ways to run a layer, fastest first."""
    if layer.is_depthwise:
        return depthwise(layer)
    convolution = _Convolution(layer, lanes)
    if layer.accumulates:
        return [convolution.accumulate()]
    if layer.groups > 1:
        return convolution.blocks()
    tiles = (2, 1) if lanes == LANES and layer.pixels > 1 else (1,)
    if not layer.is_pointwise:
        return [*(convolution.patches(tile, holds) for tile in tiles for holds in (False, True)), *convolution.blocks()]
    leaner = convolution.patches if layer.sliding.out_width > 1 else convolution.pixels
    return [convolution.pixels(tiles[0]), *map(leaner, tiles)]


def portable_loops(
    layer: Layer, kernel: str, instructions: Callable[[int], float], weights: Array, run_depth: int = 0
) -> Loops:
    """For loops that end in `ap_conv_finish`."""
    scales = _scales(layer)
    step = int((scales != scales[0]).any())
    bias = layer.bias if layer.is_depthwise else layer.block_bias(LANES)
    packed = np.ascontiguousarray(weights).ravel()
    return Loops(kernel, instructions, packed, bias, scales[: None if step else 1], step, run_depth)


def _uncosted(units: int) -> float:
    """For loops whose cost depends on their packed scales, and so is put in afterwards."""
    raise AssertionError(f"no cost was given for {units} units")


def _scales(layer: Layer) -> Array:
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


def _finish_cost(loops: Loops, channels: int, at_once: int = FINISH_CHANNELS) -> float:
    is_merged = loops.scales is not None and loops.scales[0, 2]
    return (19 if is_merged else 31) * channels + 25 * -(-channels // at_once)


def _dot_cost(count: int) -> float:
    return 26 + 55 * (count // 4) + 16 * (count % 4)


@dataclass(frozen=True, eq=False)
class _Convolution:
    layer: Layer
    lanes: int

    @cached_property
    def _loops(self) -> Loops:
        weights = self.layer.block_weights(self.lanes).transpose(0, 2, 3, 1)
        return replace(portable_loops(self.layer, "", _uncosted, weights), bias=self.layer.block_bias(self.lanes))

    @property
    def _blocks(self) -> int:
        return self.layer.groups * -(-self.layer.out_channels // self.layer.groups // LANES)

    def _multiply_cost(self, pixels: int, tile: int) -> float:
        depth, finish = self.layer.depth, _finish_cost(self._loops, self.layer.out_channels)
        pairs = pixels // 2 if tile == 2 else 0
        pair = 135 + 2 * finish + self._blocks * (35 + 24 * depth)
        return pairs * pair + (pixels - 2 * pairs) * (175 + finish + self._blocks * (9 + _dot_cost(depth)))

    def pixels(self, tile: int) -> Task:
        layer = self.layer

        def cost(units: int) -> float:
            pixels = units * layer.sliding.out_width
            return 50 + 45 * units + 15 * pixels + self._multiply_cost(pixels, tile)

        loops = replace(self._loops, kernel="conv_pixels", instructions=cost, run_depth=layer.depth, tile=tile)
        return layer.by_pixels(loops)

    def patches(self, tile: int, holds: bool = False) -> Task:
        layer, run = self.layer, self.layer.depth // self.layer.sliding.y.size
        row = layer.gathering_cost(tile, lambda count: 12 + 11 * (count // 4) + 5 * (count % 4))

        def cost(units: int) -> float:
            return ENTRY_COST + units * row + self._multiply_cost(units * layer.sliding.out_width, tile)

        loops = replace(self._loops, kernel="conv_patches", instructions=cost, run_depth=run, tile=tile)
        return layer.by_patches(loops, tile * layer.depth, alignment=1, holds=holds)

    def blocks(self) -> list[Task]:
        return [self.layer.by_blocks(self._by_blocks("conv_blocks"), holds) for holds in (False, True)]

    def accumulate(self) -> Task:
        loops = self._by_blocks("conv_accumulate")
        return self.layer.by_input_rows(loops, len(self.layer.block_bias(self.lanes)))

    def _by_blocks(self, kernel: str) -> Loops:
        run = self.layer.group_channels
        return replace(
            self._loops,
            kernel=kernel,
            instructions=blocks_cost(self.layer, run, lambda count: 8 + _dot_cost(count), 21),
            run_depth=run,
        )


def blocks_cost(layer: Layer, run_depth: int, dot: Callable[[int], float], finish: float) -> Callable[[int], float]:
    """Of `ap_conv_by_blocks` with four lanes, given what a dot over so many inputs and finishing an output cost."""
    sliding, x = layer.sliding, layer.sliding.x
    blocks = layer.groups * -(-layer.out_channels // layer.groups // LANES)
    if layer.groups == 1 and run_depth == layer.group_channels and x.dilation == 1:
        kernel_row = 40 + 30 + dot(x.size * run_depth) + layer.edge_pixels / sliding.out_width * (55 + dot(0))
    else:
        kernel_row = 40 + x.size * (30 + dot(layer.group_channels))
    ends = 40 * blocks + finish * layer.out_channels
    if layer.accumulates:
        return lambda units: (
            110 + sliding.out_width * (blocks * (35 + units * kernel_row) + ends * units / sliding.height)
        )
    pixel = 30 + blocks * (35 + sliding.y.size * kernel_row) + ends
    return lambda units: 90 + units * (25 + sliding.out_width * pixel)


def depthwise(layer: Layer, product_cost: float = 2) -> list[Task]:
    """`product_cost` is lower where one instruction multiplies and adds."""
    channels = layer.out_channels
    loops = portable_loops(layer, "depthwise", _uncosted, layer.weights.reshape(channels, -1).T)
    is_plain = channels == layer.groups
    fours, ones = divmod(channels, LANES) if is_plain or channels // layer.groups % 2 == 0 else (0, channels)
    four = 22 + (13 + 4 * product_cost) * layer.taps if is_plain else 30 + (12 + 4 * product_cost) * layer.taps
    one = 14 + (5.5 + 1.5 * product_cost) * layer.taps
    pixel = 25 + fours * four + ones * one + _finish_cost(loops, channels)
    loops = replace(loops, instructions=layer.tapping_cost(pixel, 40))
    if layer.accumulates and is_plain:
        return [layer.by_taps(loops, in_channel_order=True), depthwise_accumulate(layer)]
    return [layer.by_taps(loops, in_channel_order=True, holds=holds) for holds in (False, True)]


def depthwise_accumulate(layer: Layer) -> Task:
    sliding, channels = layer.sliding, layer.out_channels
    loops = portable_loops(layer, "depthwise_accumulate", _uncosted, layer.weights.reshape(channels, -1).T)
    ends = _finish_cost(loops, channels, channels) + 20 * channels
    row = sliding.out_width * (30 + sliding.x.size * (40 + 6.3 * channels) + ends / sliding.height)
    return layer.by_input_rows(replace(loops, instructions=lambda units: 90 + units * row), channels)
