"""Helium's inner loops for int8 layers: which of them suit a layer, their packed constants and their cost.

`ap_helium.h` and `ap_helium_lanes.h` give the order of the constants. The few layers that these loops would get wrong
go to those for the DSP extension, which every processor with Helium has.
"""

import math
from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, Counts, Tiles, counts
from planner.ir.graph import Array
from planner.ir.task import Indices, Task
from planner.kernels.dsp import convolution as conv_dsp
from planner.kernels.int8 import work
from planner.kernels.int8.layer import Int8Layer, Loops, pad_axis, round_up, stream
from planner.kernels.portable import convolution as conv_portable
from planner.machine.processor import Processor
from planner.ops.numeric.clamping import activation_range

STEP = 16
"""The bytes in a vector."""
BLOCK = 4
"""The 32-bit sums in a vector."""
MAX_TILE = 8
MAX_PERIOD_BYTES = 128
"""Depthwise constants are repeated for several pixels only up to this many lanes."""
_SPARE_BYTES = 2 * STEP
"""After the last block, since the end of each loads the start of the next."""
_UNROLL = 8
TYPICAL_BAND = 4
"""The rows to a call at which loops are ranked."""
MAX_SLOWDOWN = 1.5
"""Taps of a few channels leave most lanes empty, in time and in flash. Past this, one small patch is the least used."""


def tasks(layer: Int8Layer, cpu: Processor) -> list[Task]:
    """The ways to run a layer, fastest first."""
    if layer.is_depthwise:
        return _depthwise(layer) if _suits_lanes(layer) else conv_dsp.tasks(layer, cpu)
    if layer.accumulates:
        fills_lanes = _shifts_right(layer) and layer.group_channels >= STEP
        return [*(_taps(layer)[:1] if fills_lanes else ()), _accumulate(layer)]
    if not _shifts_right(layer):
        return conv_dsp.tasks(layer, cpu)
    if layer.is_pointwise:
        return _pixels(layer)
    taps = _taps(layer)
    if layer.groups > 1:
        return taps
    patches = _patches(layer)
    limit = MAX_SLOWDOWN * cpu.call_price(patches[-1].cost, 1)
    worthwhile = [task for task in taps if cpu.call_price(task.cost, 1) <= limit]
    return sorted(patches + worthwhile, key=lambda task: cpu.call_price(task.cost, TYPICAL_BAND))


def _shifts(layer: Int8Layer) -> Indices:
    """A multiplier of 0 gives 0 whatever its shift."""
    return np.where(layer.multipliers == 0, -1, layer.shifts)


def _shifts_right(layer: Int8Layer) -> bool:
    """Whether one may be taken from every negative value before its shift, to round its half away from zero."""
    drops_negatives = activation_range(layer.node)[0] >= layer.node.output.zero_point
    return bool(_shifts(layer).max() < drops_negatives)


def _ending(layer: Int8Layer) -> int:
    """The `scale_step` of `ap_helium.h`: 0 if the layer is rectified, 2 if it needs left shifts, or else 1."""
    is_rectified = (layer.node.output.zero_point, *activation_range(layer.node)) == (-128, -128, 127)
    return int(not is_rectified) if _shifts_right(layer) else 2


def _loops(layer: Int8Layer, kernel: str, cost: Cost, constants: Array, run_depth: int, tile: int) -> Loops:
    return Loops(kernel, cost, constants, None, None, _ending(layer), run_depth, tile, has_vectors=True)


def _in_steps(blocks: Array) -> Array:
    """From [block, channel, run, input] to [block, run, step, channel, lane]."""
    padded = pad_axis(blocks, 3, STEP)
    return padded.reshape(*padded.shape[:3], -1, STEP).transpose(0, 2, 3, 1, 4)


def _block_constants(layer: Int8Layer, runs: int) -> Array:
    def by_block(values: Array, dtype: str) -> Array:
        return pad_axis(values.reshape(layer.groups, -1), 1, BLOCK).reshape(-1, BLOCK).astype(dtype)

    weights = layer.block_weights(BLOCK)
    weights = _in_steps(weights.reshape(len(weights), BLOCK, runs, -1))
    scales = by_block(layer.multipliers, "<i4"), by_block(_shifts(layer), "i1")
    return np.pad(stream(by_block(layer.bias, "<i4"), weights, *scales), (0, _SPARE_BYTES))


def _steps(count: int) -> int:
    return round_up(count, STEP) // STEP


def _pair(layer: Int8Layer, runs: int) -> Counts:
    steps = _steps(layer.depth // runs)
    run = counts("helium_pair", runs=1, steps=steps, turns=(steps - 1) // 2)
    return (counts("helium_pair", blocks=1) + run * runs) * layer.blocks(BLOCK)


def _single(layer: Int8Layer, runs: int) -> Counts:
    run = counts("helium_single", runs=1, steps=_steps(layer.depth // runs))
    return (counts("helium_single", blocks=1) + run * runs) * layer.blocks(BLOCK)


def _multiplying(layer: Int8Layer, tile: int) -> Cost:
    """Of `ap_helium_multiply`."""
    loop, steps, clamps = "helium_multiply", _steps(layer.depth) - 1, bool(_ending(layer))
    pair_block = counts(loop, pair_blocks=1, pair_steps=steps, pair_turns=-(-steps // _UNROLL), pair_clamps=clamps)
    single_block = counts(loop, single_blocks=1, single_steps=steps, single_clamps=clamps)
    pair = counts(loop, pairs=1) + pair_block * layer.blocks(BLOCK)
    single = counts(loop, singles=1) + single_block * layer.blocks(BLOCK)
    calls = Tiles(layer.sliding.out_width, tile, Counts(), Counts(), begun=counts("helium_multiply", calls=1))
    return Cost(tiles=(calls,)) + work.in_pairs(layer, tile, pair, single)


def _pixels(layer: Int8Layer) -> list[Task]:
    width, slot_bytes = layer.sliding.out_width, round_up(layer.depth, 4)
    walk = Cost(counts("helium_pixels", calls=1), counts("helium_pixels", rows=1, pixels=width))
    cost = walk + _multiplying(layer, MAX_TILE)
    loops = replace(_loops(layer, "helium_pixels", cost, _block_constants(layer, 1), layer.depth, MAX_TILE), lag=1)

    def copying(tile: int) -> Task:
        kernel = "helium_copied_pixels"
        pixel = counts(kernel, tiled_pixels=tile > 1, lone_pixels=tile == 1, steps=_steps(layer.depth))
        cost = Cost(counts(kernel, calls=1), counts(kernel, rows=1) + pixel * width) + _multiplying(layer, min(tile, 2))
        return layer.by_pixels(replace(loops, kernel=kernel, cost=cost, tile=tile), min(tile, 2) * slot_bytes)

    return [layer.by_pixels(loops), *map(copying, (MAX_TILE, 1) if layer.pixels > 1 else ())]


def _copy(count: int) -> Counts:
    return counts("helium_copy", runs=1, steps=_steps(count))


def _patches(layer: Int8Layer) -> list[Task]:
    constants = _block_constants(layer, 1)

    def tiled(tile: int, holds: bool = False) -> Task:
        cost = work.gathering(layer, tile, _copy, counts("helium_copy", starts=1)) + _multiplying(layer, tile)
        loops = _loops(layer, "helium_patches", cost, constants, layer.depth // layer.sliding.y.size, tile)
        return layer.by_patches(loops, tile * round_up(layer.depth, 4), holds=holds)

    return [tiled(MAX_TILE), tiled(4), tiled(2), tiled(2, holds=True), tiled(1), tiled(1, holds=True)]


def _taps(layer: Int8Layer) -> list[Task]:
    sliding, blocks = layer.sliding, layer.blocks(BLOCK)
    inside = sliding.out_width - layer.edge_pixels
    joins = inside > 1 and layer.groups == 1 and sliding.x.dilation == 1 and sliding.channels % STEP == 0
    runs = sliding.y.size if joins else layer.taps

    def single(runs: int) -> Counts:
        return counts("helium_taps", groups=layer.groups, single_runs=blocks * runs) + _single(layer, runs)

    pair = counts("helium_taps", groups=layer.groups, pair_runs=blocks * runs) + _pair(layer, runs)
    row = single(layer.taps) * layer.edge_pixels + pair * (inside // 2) + single(runs) * (inside % 2)
    cost = work.tapping(layer, row, counts("helium_taps", calls=1))
    loops = _loops(layer, "helium_taps", cost, _block_constants(layer, layer.taps), layer.group_channels, tile=2)
    return [layer.by_taps(loops, holds=holds) for holds in (False, True)]


def _accumulating_dot(count: int) -> Counts:
    return counts("helium_accumulate", dots=1, steps=_steps(count))


def _accumulate(layer: Int8Layer) -> Task:
    weights, run_depth = _in_steps(layer.block_weights(BLOCK)), round_up(layer.group_channels, STEP)
    cost = work.by_blocks(layer, run_depth, _accumulating_dot, counts("helium_accumulate", outputs=1))
    loops = conv_portable.portable_loops(layer, "helium_accumulate", cost, weights, run_depth)
    return layer.by_input_rows(loops, BLOCK * layer.blocks(BLOCK))


def _suits_lanes(layer: Int8Layer) -> bool:
    """One output for each input channel, no two products that pass 16 bits, and no sum that would wrap."""
    weights = layer.weights.reshape(layer.out_channels, -1)
    pairs = weights[:, layer.taps % 2 :].reshape(layer.out_channels, -1, 2)
    reach = np.abs(layer.bias.astype(np.int64)) + 128 * 128 * layer.taps
    return layer.out_channels == layer.groups and not (pairs == -128).all(2).any() and reach.max() < 1 << 31


def _lane_constants(layer: Int8Layer, tile: int, shifts_left: bool) -> Array:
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


def _depthwise(layer: Int8Layer) -> list[Task]:
    channels, sliding, ending = layer.out_channels, layer.sliding, _ending(layer)
    tile = STEP // math.gcd(channels, STEP)
    if sliding.x.stride > 1 or sliding.out_width < 2 * tile or tile * channels > MAX_PERIOD_BYTES:
        tile = 1
    if layer.taps == 9 and channels % 4 == 0 and not ending:
        kernel = "helium_depthwise9"
        block = counts(kernel, blocks=1)
    else:
        kernel = "helium_depthwise"
        block = counts(kernel, blocks=1, ending_stages=ending, pairs=layer.taps // 2, last_taps=layer.taps % 2)
    tile_start = counts("helium_depthwise", tiles=1, strided_tiles=sliding.x.stride > 1)

    def run(pixels: int) -> Counts:
        periods, rest = divmod(pixels, tile)
        blocks = periods * _steps(tile * channels) + _steps(rest * channels)
        return block * blocks + tile_start * -(-pixels // tile)

    row = run(1) * layer.edge_pixels + run(sliding.out_width - layer.edge_pixels)
    cost = work.tapping(layer, row, counts("helium_depthwise", calls=1))
    constants = _lane_constants(layer, tile, ending == 2)
    loops = _loops(layer, kernel, cost, constants, 0, tile)
    if layer.accumulates:
        return [layer.by_taps(loops, in_channel_order=True), _depthwise_accumulate(layer)]
    return [layer.by_taps(loops, in_channel_order=True, holds=holds) for holds in (False, True)]


def _depthwise_accumulate(layer: Int8Layer) -> Task:
    sliding, channels = layer.sliding, layer.out_channels
    kernel, taps = "helium_depthwise_accumulate", sliding.x.size
    pixel = counts(kernel, pixels=1, taps=taps, steps=taps * -(-channels // BLOCK), outputs=channels / sliding.height)
    cost = Cost(counts(kernel, calls=1), pixel * sliding.out_width)
    weights = layer.weights.reshape(channels, -1).T
    return layer.by_input_rows(conv_portable.portable_loops(layer, kernel, cost, weights), channels)
