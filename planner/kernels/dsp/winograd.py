"""Int8 3x3 convolution by Winograd's method (`ap_conv_dsp_winograd.h`), in tiles that are cut to a size of scratch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.ir.cost import Cost, Counts, Tiles, counts
from planner.ir.task import Task
from planner.kernels.dsp.blocks import LANES, Scaling, covering, fast_sizes
from planner.kernels.int8.layer import Int8Layer, round_up, stream
from planner.machine.processor import Processor

QUAD = 4
SLICE = 8
WEIGHT_BYTES = 1152
"""Of a slice of one block's weights, in all planes."""
COLUMN_BYTES = 96
"""Of a slice of a quad's column of inputs, and also of one block's sums for it."""
MAX_DEPTH = (1 << 28) // 128**2 - 1
"""The products in a sum that is certain to be below 2**28."""
LEAST_CHANNELS = 8
"""With fewer inputs or outputs, the transforms cost what the products save."""
TILE_COLUMNS = range(4, 66, 2)
"""In all the quads of a tile. The most make light of transforming the weights."""
MOST_BYTES = 24576
ONE_QUAD_BYTES = (12288, 6144, 3840)
"""The sizes on offer for calls of four rows."""


class _Tile(NamedTuple):
    quads: int
    columns: int
    blocks: int

    @property
    def scratch_bytes(self) -> int:
        return WEIGHT_BYTES + COLUMN_BYTES * self.quads * (self.columns + 2 + self.columns * self.blocks)


def tasks(layer: Int8Layer, scaling: Scaling, cpu: Processor) -> list[Task]:
    """For an ungrouped layer that shifts right."""
    sliding = layer.sliding
    is_plain = all((window.size, window.stride, window.dilation) == (3, 1, 1) for window in (sliding.y, sliding.x))
    is_wide = min(sliding.channels, layer.out_channels) >= LEAST_CHANNELS and sliding.channels % 4 == 0
    if not (is_plain and is_wide and sliding.batches == 1 and sliding.units >= QUAD and layer.depth <= MAX_DEPTH):
        return []
    blocks = covering(layer.out_channels)
    words = np.ascontiguousarray(layer.weights).view("<i4")[blocks].transpose(0, 4, 3, 1, 2)
    packed = stream(words, layer.bias[blocks], scaling.multipliers[blocks], scaling.divisors[blocks])
    offers = []
    for tile in _fastest_tiles(layer, scaling, cpu):
        loops = scaling.loops("conv_dsp_winograd", _cost(layer, scaling, tile), packed, tile=tile.quads)
        task = layer.by_rows(loops, None, tile.scratch_bytes)
        shape = {"tile_columns": tile.columns, "tile_blocks": tile.blocks}
        offers.append(replace(task, params={"conv": task.params, "settles": int(scaling.clamps), **shape}))
    return offers


def _fastest_tiles(layer: Int8Layer, scaling: Scaling, cpu: Processor) -> list[_Tile]:
    """One for each size on offer that holds any."""
    limits = [(size_bytes, 1) for size_bytes in ONE_QUAD_BYTES]
    limits += [(size_bytes, layer.sliding.units) for size_bytes in (MOST_BYTES, *fast_sizes(layer, MOST_BYTES))]
    prices: dict[_Tile, float] = {}
    fastest = []
    for size_bytes, most_quads in limits:
        tiles = [tile for tile in _fullest_tiles(layer, size_bytes) if tile.quads <= most_quads]
        for tile in set(tiles) - prices.keys():
            prices[tile] = cpu.call_price(_cost(layer, scaling, tile), layer.sliding.units)
        fastest += sorted(tiles, key=prices.__getitem__)[:1]
    return list(dict.fromkeys(fastest))


def _fullest_tiles(layer: Int8Layer, size_bytes: int) -> Iterator[_Tile]:
    """Whole quads, or equal parts of one, each with as many blocks as fit. Those of one slice gain nothing by more."""
    width, blocks = round_up(layer.sliding.out_width, 2), layer.blocks(LANES)
    quads = -(-layer.sliding.units // QUAD)
    shapes = ((_evened(quads, max(most // width, 1)), 2 * _evened(width // 2, most // 2)) for most in TILE_COLUMNS)
    for shape in dict.fromkeys(shapes):
        bare, single = (_Tile(*shape, count).scratch_bytes for count in (0, 1))
        if (most_blocks := (size_bytes - bare) // (single - bare)) > 0:
            yield _Tile(*shape, _evened(blocks, most_blocks) if layer.sliding.channels > SLICE else 1)


def _evened(count: int, most: int) -> int:
    """The smallest part that cuts a count into as few as parts of `most` do."""
    return -(-count // -(-count // most))


def _cost(layer: Int8Layer, scaling: Scaling, tile: _Tile) -> Cost:
    width, words, slices = layer.sliding.out_width, layer.sliding.channels // 4, -(-layer.sliding.channels // SLICE)
    pairs, parts, blocks = -(-width // 2), -(-width // tile.columns), layer.blocks(LANES)
    sweeps = -(-blocks // tile.blocks)
    inputs = counts("dsp_winograd", strips=parts * slices, input_words=(width + 2 * parts) * words)
    pair = counts("dsp_winograd", pairs=1, pair_slices=slices, pair_words=words)
    quad = inputs * (sweeps if slices > 1 else 1) + pair * (pairs * blocks)
    quad += counts("dsp_winograd", quads=sweeps, quad_slices=blocks * slices) * parts
    weights = counts("dsp_winograd", block_slices=slices, weight_words=words) * (blocks * parts)
    settled = counts("dsp_outputs", settled=scaling.clamps * width * layer.out_channels)
    begun = ((QUAD, quad), (QUAD * tile.quads, weights))
    tiles = tuple(Tiles(1, size, Counts(), Counts(), work) for size, work in begun)
    return Cost(counts("dsp_winograd", calls=1), settled, tiles)
