"""The portable kernels for int8 layers: `ap_conv_portable.c` and `ap_depthwise.c`. They take every layer."""

from collections.abc import Callable

import numpy as np

from planner.ir.graph import Array
from planner.ir.task import Task
from planner.ops.conv_layer import Layer, Loops, round_up

LANES = 4


def tasks(layer: Layer) -> list[Task]:
    """The ways to run a layer, fastest first. The last needs no scratch, unless for sums or a long table of taps."""
    if layer.is_depthwise:
        return [_depthwise(layer)]
    if layer.accumulates:
        return [_accumulate(layer)]
    if layer.is_pointwise:
        return [_pixels(layer)]
    if layer.groups > 1:
        return [_blocks(layer)]
    return [_patches(layer), _blocks(layer)]


def portable_loops(
    layer: Layer, kernel: str, instructions: Callable[[int], float], weights: Array, run_depth: int = 0
) -> Loops:
    """For loops that end in `ap_conv_finish`."""
    scales = np.stack([layer.multipliers, layer.shifts], 1).astype(np.int32)[: None if layer.scale_step else 1]
    bias = layer.bias if layer.is_depthwise else layer.block_bias(LANES)
    return Loops(kernel, instructions, np.ascontiguousarray(weights).ravel(), bias, scales, layer.scale_step, run_depth)


def _interleaved(layer: Layer) -> Array:
    return layer.block_weights(LANES).transpose(0, 2, 3, 1)


def _blocks_per_pixel(layer: Layer) -> int:
    return layer.groups * round_up(layer.out_channels // layer.groups, LANES) // LANES


def _multiply_cost(layer: Layer) -> float:
    return 40 + _blocks_per_pixel(layer) * (45 + 10 * layer.depth) + 27 * layer.out_channels


def _per_pixel(layer: Layer, cost: float) -> Callable[[int], float]:
    return lambda units: 40 + units * (40 + layer.sliding.out_width * cost)


def _patches(layer: Layer) -> Task:
    cost = _per_pixel(layer, _multiply_cost(layer) + 50 * layer.sliding.y.size + 4 * layer.depth)
    loops = portable_loops(layer, "conv_patches", cost, _interleaved(layer), layer.depth // layer.sliding.y.size)
    return layer.by_patches(loops, layer.depth, alignment=1)


def _pixels(layer: Layer) -> Task:
    cost = _per_pixel(layer, _multiply_cost(layer))
    return layer.by_pixels(portable_loops(layer, "conv_pixels", cost, _interleaved(layer), layer.depth))


def _blocks(layer: Layer) -> Task:
    cost = _per_pixel(layer, _multiply_cost(layer) + _blocks_per_pixel(layer) * (40 + 80 * layer.sliding.y.size))
    return layer.by_blocks(portable_loops(layer, "conv_blocks", cost, _interleaved(layer), layer.group_channels))


def _accumulate(layer: Layer) -> Task:
    blocks = layer.sliding.out_width * _blocks_per_pixel(layer)
    row_cost = blocks * (80 + 10 * layer.depth / layer.sliding.height)

    def cost(units: int) -> float:
        return 80 + 40 * blocks + units * row_cost

    loops = portable_loops(layer, "conv_accumulate", cost, _interleaved(layer), layer.group_channels)
    return layer.by_input_rows(loops, LANES * _blocks_per_pixel(layer))


def _depthwise(layer: Layer) -> Task:
    channels, weights = layer.out_channels, layer.weights.reshape(layer.out_channels, -1).T
    if layer.accumulates and channels == layer.groups:
        row_cost = layer.sliding.out_width * (20 + layer.sliding.x.size * (20 + 7 * channels))
        loops = portable_loops(layer, "depthwise_accumulate", lambda units: 60 + units * row_cost, weights)
        return layer.by_input_rows(loops, channels)
    cost = _per_pixel(layer, 60 + channels * (35 + layer.taps * (4.5 if channels == layer.groups else 8)))
    return layer.by_taps(portable_loops(layer, "depthwise", cost, weights), in_channel_order=True)
