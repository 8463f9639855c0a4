"""Helium's inner loops for int8 layers: which of them suit a layer, their packed constants and their cost.

`ap_helium.h` and `ap_helium_lanes.h` give the order of the constants. The few layers that these loops would get wrong
go to those for the DSP extension, which every processor with Helium has.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from planner.ir.graph import Array
from planner.ir.task import Indices, Task
from planner.kernels.dsp import convolution as conv_m4
from planner.kernels.int8.layer import ENTRY_COST, Layer, Loops, pad_axis, round_up, stream
from planner.kernels.portable import convolution as conv_portable
from planner.ops.fixed_point import activation_range

STEP = 16
"""The bytes in a vector."""
BLOCK = 4
"""The 32-bit sums in a vector."""
MAX_TILE = 8
MAX_PERIOD_BYTES = 128
"""Depthwise constants are repeated for several pixels only up to this many lanes."""
MAX_SLOWDOWN = 1.5
"""Taps of a few channels leave most lanes empty, in time and in flash. Past this, one small patch is the least used."""


def tasks(layer: Layer) -> list[Task]:
    """The ways to run a layer, fastest first."""
    if layer.is_depthwise:
        return _depthwise(layer) if _suits_lanes(layer) else conv_m4.tasks(layer)
    if layer.accumulates:
        fills_lanes = _shifts_right(layer) and layer.group_channels >= STEP
        return [*(_taps(layer)[:1] if fills_lanes else ()), _accumulate(layer)]
    if not _shifts_right(layer):
        return conv_m4.tasks(layer)
    if layer.is_pointwise:
        return _pixels(layer)
    taps = _taps(layer)
    if layer.groups > 1:
        return taps
    patches = _patches(layer)
    worthwhile = [task for task in taps if task.cost(1) <= MAX_SLOWDOWN * patches[-1].cost(1)]
    return sorted(patches + worthwhile, key=lambda task: task.cost(4))


def _shifts(layer: Layer) -> Indices:
    """A multiplier of 0 gives 0 whatever its shift."""
    return np.where(layer.multipliers == 0, -1, layer.shifts)


def _shifts_right(layer: Layer) -> bool:
    """Whether one may be taken from every negative value before its shift, to round its half away from zero."""
    drops_negatives = activation_range(layer.node)[0] >= layer.node.output.zero_point
    return bool(_shifts(layer).max() < drops_negatives)


def _ending(layer: Layer) -> int:
    """The `scale_step` of `ap_helium.h`: 0 if the layer is rectified, 2 if it needs left shifts, or else 1."""
    is_rectified = (layer.node.output.zero_point, *activation_range(layer.node)) == (-128, -128, 127)
    return int(not is_rectified) if _shifts_right(layer) else 2


def _loops(
    layer: Layer, kernel: str, cost: Callable[[int], float], constants: Array, run_depth: int, tile: int
) -> Loops:
    return Loops(kernel, cost, constants, None, None, _ending(layer), run_depth, tile, has_vectors=True)


def _in_steps(blocks: Array) -> Array:
    """From [block, channel, run, input] to [block, run, step, channel, lane]."""
    padded = pad_axis(blocks, 3, STEP)
    return padded.reshape(*padded.shape[:3], -1, STEP).transpose(0, 2, 3, 1, 4)


def _block_constants(layer: Layer, runs: int) -> Array:
    def by_block(values: Array, dtype: str) -> Array:
        return pad_axis(values.reshape(layer.groups, -1), 1, BLOCK).reshape(-1, BLOCK).astype(dtype)

    weights = layer.block_weights(BLOCK)
    weights = _in_steps(weights.reshape(len(weights), BLOCK, runs, -1))
    scales = by_block(layer.multipliers, "<i4"), by_block(_shifts(layer), "i1")
    return stream(by_block(layer.bias, "<i4"), weights, *scales)


def _steps(count: int) -> int:
    return round_up(count, STEP) // STEP


def _blocks(layer: Layer) -> int:
    return layer.groups * round_up(layer.out_channels // layer.groups, BLOCK) // BLOCK


def _pair_cost(layer: Layer, runs: int, between_runs: int = 0) -> float:
    steps = _steps(layer.depth // runs)
    return _blocks(layer) * (31 + runs * (4 + between_runs + 14 * steps + 2 * ((steps - 1) // 2)))


def _single_cost(layer: Layer, runs: int, between_runs: int = 0) -> float:
    return _blocks(layer) * (16 + runs * (1 + between_runs + 10 * _steps(layer.depth // runs)))


def _multiply_cost(layer: Layer, pixels: int, tile: int) -> float:
    """Of `ap_helium_multiply`, over that many pixels in tiles."""
    pairs = pixels // 2 if tile > 1 else 0
    pair = 14 + (_pair_cost(layer, 1) if layer.depth > STEP else 36 * _blocks(layer))
    pair -= 0 if _ending(layer) else 3.5 * _blocks(layer)
    return -(-pixels // tile) * 44 + pairs * pair + (pixels - 2 * pairs) * (14 + _single_cost(layer, 1))


def _pixels(layer: Layer) -> list[Task]:
    width, slot_bytes = layer.sliding.out_width, round_up(layer.depth, 4)

    def in_place(units: int) -> float:
        return 30 + units * (50 + 13 * width) + _multiply_cost(layer, units * width, MAX_TILE)

    loops = _loops(layer, "helium_pixels", in_place, _block_constants(layer, 1), layer.depth, MAX_TILE)
    loops = replace(loops, lag=1)

    def copying(tile: int) -> Task:
        pixel = (24 if tile > 1 else 70) + 3 * _steps(layer.depth)

        def cost(units: int) -> float:
            return 60 + units * (50 + width * pixel) + _multiply_cost(layer, units * width, min(tile, 2))

        copied = replace(loops, kernel="helium_copied_pixels", instructions=cost, tile=tile)
        return layer.by_pixels(copied, min(tile, 2) * slot_bytes)

    return [layer.by_pixels(loops), *map(copying, (MAX_TILE, 1) if layer.pixels > 1 else ())]


def _patches(layer: Layer) -> list[Task]:
    constants = _block_constants(layer, 1)

    def tiled(tile: int, holds: bool = False) -> Task:
        row = layer.gathering_cost(tile, lambda count: 5 + 3 * _steps(count), 9)

        def cost(units: int) -> float:
            return ENTRY_COST + units * row + _multiply_cost(layer, units * layer.sliding.out_width, tile)

        loops = _loops(layer, "helium_patches", cost, constants, layer.depth // layer.sliding.y.size, tile)
        return layer.by_patches(loops, tile * round_up(layer.depth, 4), holds=holds)

    return [tiled(MAX_TILE), tiled(4), tiled(2), tiled(2, holds=True), tiled(1), tiled(1, holds=True)]


def _taps(layer: Layer) -> list[Task]:
    sliding, inside = layer.sliding, layer.sliding.out_width - layer.edge_pixels
    joins = inside > 1 and layer.groups == 1 and sliding.x.dilation == 1 and sliding.channels % STEP == 0
    runs, call = sliding.y.size if joins else layer.taps, 42 * layer.groups
    row = layer.edge_pixels * (call + _single_cost(layer, layer.taps, 5))
    row += inside // 2 * (call + _pair_cost(layer, runs, 8)) + inside % 2 * (call + _single_cost(layer, runs, 5))
    cost, constants = layer.tapping_cost(row / sliding.out_width, 80), _block_constants(layer, layer.taps)
    loops = _loops(layer, "helium_taps", cost, constants, layer.group_channels, tile=2)
    return [layer.by_taps(loops, holds=holds) for holds in (False, True)]


def _accumulate(layer: Layer) -> Task:
    weights, run_depth = _in_steps(layer.block_weights(BLOCK)), round_up(layer.group_channels, STEP)
    cost = conv_portable.blocks_cost(layer, run_depth, lambda count: 6 + 10 * _steps(count), 17)
    loops = conv_portable.portable_loops(layer, "helium_accumulate", cost, weights, run_depth)
    return layer.by_input_rows(loops, BLOCK * _blocks(layer))


def _suits_lanes(layer: Layer) -> bool:
    """One output for each input channel, no two products that pass 16 bits, and no sum that would wrap."""
    weights = layer.weights.reshape(layer.out_channels, -1)
    pairs = weights[:, layer.taps % 2 :].reshape(layer.out_channels, -1, 2)
    reach = np.abs(layer.bias.astype(np.int64)) + 128 * 128 * layer.taps
    return layer.out_channels == layer.groups and not (pairs == -128).all(2).any() and reach.max() < 1 << 31


def _lane_constants(layer: Layer, tile: int, shifts_left: bool) -> Array:
    def by_block(values: Array) -> Array:
        """From [channel, ...] to [block, lane, ...]."""
        lanes = pad_axis(np.concatenate([values] * tile), 0, STEP)
        return lanes.reshape(-1, STEP, *values.shape[1:])

    def by_vector(values: Array, dtype: str) -> Array:
        """[block and vector of sums, element]."""
        return by_block(values).reshape(-1, 4, 4).transpose(0, 2, 1)[:, (0, 2, 1, 3)].reshape(-1, 4).astype(dtype)

    shifts, weights = _shifts(layer), by_block(layer.weights.reshape(layer.out_channels, -1)).transpose(0, 2, 1)
    scales = [by_vector(layer.multipliers, "<i4"), by_vector(np.minimum(shifts, 0), "i1")]
    if shifts_left:
        scales.insert(0, by_vector(np.maximum(shifts, 0), "i1"))
    bias = by_vector(layer.bias, "<i4").reshape(len(weights), -1)
    return stream(bias, weights, stream(*scales).reshape(len(weights), -1))


def _depthwise(layer: Layer) -> list[Task]:
    channels, sliding, ending = layer.out_channels, layer.sliding, _ending(layer)
    tile = STEP // math.gcd(channels, STEP)
    if sliding.x.stride > 1 or sliding.out_width < 2 * tile or tile * channels > MAX_PERIOD_BYTES:
        tile = 1
    if layer.taps == 9 and channels % 4 == 0 and not ending:
        kernel, block_cost = "helium_depthwise9", 107
    else:
        kernel, block_cost = "helium_depthwise", (37, 50, 63)[ending] + 22 * (layer.taps // 2) + 13 * (layer.taps % 2)

    def run_cost(pixels: int) -> int:
        periods, rest = divmod(pixels, tile)
        blocks = periods * _steps(tile * channels) + _steps(rest * channels)
        return blocks * block_cost + -(-pixels // tile) * (12 if sliding.x.stride == 1 else 20)

    row = layer.edge_pixels * run_cost(1) + run_cost(sliding.out_width - layer.edge_pixels)
    cost, constants = layer.tapping_cost(row / sliding.out_width, 55), _lane_constants(layer, tile, ending == 2)
    loops = _loops(layer, kernel, cost, constants, 0, tile)
    if layer.accumulates:
        return [layer.by_taps(loops, in_channel_order=True), _depthwise_accumulate(layer)]
    return [layer.by_taps(loops, in_channel_order=True, holds=holds) for holds in (False, True)]


def _depthwise_accumulate(layer: Layer) -> Task:
    sliding, channels = layer.sliding, layer.out_channels
    row_cost = 25 + sliding.x.size * (25 + 7 * -(-channels // BLOCK)) + 20 * channels / sliding.height

    def cost(units: int) -> float:
        return 60 + units * sliding.out_width * row_cost

    weights = layer.weights.reshape(channels, -1).T
    return layer.by_input_rows(
        conv_portable.portable_loops(layer, "helium_depthwise_accumulate", cost, weights), channels
    )
