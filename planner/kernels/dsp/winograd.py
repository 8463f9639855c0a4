"""Int8 3x3 convolution by Winograd's method (`ap_conv_dsp_winograd.h`), where scratch is plentiful."""

from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, Counts, Tiles, counts
from planner.ir.task import Task
from planner.kernels.dsp.blocks import LANES, Scaling, covering
from planner.kernels.int8.layer import Int8Layer, Loops, stream

QUAD = 4
PLANES = 6
UNROLL = 12
MAX_DEPTH = (1 << 28) // 128**2 - 1
"""The products in a sum that is certain to be below 2**28."""
LEAST_CHANNELS = 8
"""With fewer inputs or outputs, the transforms cost what the products save."""
TILE_PIXELS = 128
"""Enough to make light of transforming the weights."""


def tasks(layer: Int8Layer, scaling: Scaling) -> list[Task]:
    """For an ungrouped layer that shifts right."""
    sliding = layer.sliding
    is_plain = all((window.size, window.stride, window.dilation) == (3, 1, 1) for window in (sliding.y, sliding.x))
    is_wide = min(sliding.channels, layer.out_channels) >= LEAST_CHANNELS and sliding.channels % 4 == 0
    if not (is_plain and is_wide and sliding.batches == 1 and sliding.units >= QUAD and layer.depth <= MAX_DEPTH):
        return []
    blocks = covering(layer.out_channels)
    words = np.ascontiguousarray(layer.weights).view("<i4")[blocks].transpose(0, 3, 4, 1, 2)
    scales = np.stack([layer.bias, scaling.multipliers, scaling.divisors], 1)[blocks]
    packed = stream(words, scales)
    column_steps, columns = sliding.channels // 2, -(-sliding.out_width // 2) + 2
    most_quads = min(-(-TILE_PIXELS // (QUAD * sliding.out_width)), -(-sliding.units // QUAD))
    offers = []
    for quads in dict.fromkeys((most_quads, 1)):
        scratch_bytes = 4 * PLANES * column_steps * (3 * LANES + 2 * columns * quads)
        loops = Loops("conv_dsp_winograd", _cost(layer, scaling, quads), packed, tile=quads, row_alignment=4)
        task = layer.by_rows(loops, None, scratch_bytes)
        offers.append(replace(task, params={"conv": task.params, **scaling.flags}))
    return offers


def _cost(layer: Int8Layer, scaling: Scaling, quads: int) -> Cost:
    words, pairs = layer.sliding.channels // 4, -(-layer.sliding.out_width // 2)
    blocks, steps = -(-layer.out_channels // LANES), 6 * words
    pair = counts("dsp_winograd", pairs=1, signed_pairs=scaling.is_signed, steps=steps, turns=-(-steps // UNROLL))
    inputs = counts("dsp_winograd", columns=1, input_words=words) * (pairs + 2)
    quad = counts("dsp_winograd", quads=1, quad_blocks=blocks) + inputs + pair * (pairs * blocks)
    tile = counts("dsp_winograd", blocks=1, weight_words=words) * blocks
    settled = counts("dsp_outputs", settled=scaling.clamps * layer.sliding.out_width * layer.out_channels)
    tiles = tuple(Tiles(1, size, Counts(), Counts(), work) for size, work in ((QUAD, quad), (QUAD * quads, tile)))
    return Cost(counts("dsp_winograd", calls=1), settled, tiles)
