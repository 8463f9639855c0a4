"""Int8 layers by tiles of many pixels (`ap_conv_dsp_tile.h`), which buy speed with scratch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from planner.ir.cost import Cost, Counts, Tiles, counts
from planner.ir.graph import Array
from planner.ir.task import Task
from planner.kernels.dsp.blocks import LANES, Scaling, as_widened, covering, fast_sizes, in_words
from planner.kernels.int8.layer import STACK_ROWS, Int8Layer, pad_axis, round_up, stream

NARROW_STACK_BYTES = 176
"""`AP_NARROW_STACK_BYTES`"""
SCALE_BYTES = 48
"""Of a block's biases, multipliers and divisors."""
CACHED_BYTES = 112
"""A block this small stays in the eight lines of a typical flash cache, however it lies."""
LEAST_COPIED_PIXELS = 8
"""For fewer, copying a block takes longer than waiting for flash."""
SIZES = ((128, 12288), (12, 2048))
"""The most pixels, and the most bytes of scratch, of each tile on offer."""
TRIPLES_SIZE = (144, 16384)
MAX_TRIPLES_WEIGHT_SUM = ((1 << 20) - (1 << 12)) // 128
"""Of the magnitudes of a channel's weights, for its sum to fit a field of `ap_conv_dsp_triples.h`."""
LEAST_TRIPLES_DEPTH = 12
"""With fewer products in a sum, taking the fields apart costs what they save."""


def tasks(layer: Int8Layer, scaling: Scaling) -> list[Task]:
    """For an ungrouped layer whose pairs of channels are quick."""
    pairs = _Pairs(layer, scaling)
    if layer.out_channels < LANES or layer.sliding.y.size > STACK_ROWS or pairs.steps < 2:
        return []
    sizes = [*SIZES, (SIZES[0][0], NARROW_STACK_BYTES)] if pairs.is_narrow else SIZES
    cut_sizes = [(SIZES[0][0], size_bytes) for size_bytes in fast_sizes(layer, TRIPLES_SIZE[1])]
    triples = _Triples(layer, scaling).tasks([TRIPLES_SIZE, *cut_sizes]) if _suits_triples(layer) else []
    offers = [*triples, *pairs.tasks([*sizes, *cut_sizes])]
    return sorted(offers, key=lambda task: -task.scratch_bytes) if cut_sizes else offers


def _suits_triples(layer: Int8Layer) -> bool:
    weight_sums = np.abs(layer.weights.astype(np.int16)).sum((1, 2, 3))
    return layer.depth >= LEAST_TRIPLES_DEPTH and bool(weight_sums.max() <= MAX_TRIPLES_WEIGHT_SUM)


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Tiles of two lanes. A table has an entry for a pixel of each."""

    layer: Int8Layer
    scaling: Scaling

    lanes: ClassVar[int] = 2
    unroll: ClassVar[int] = 12
    loop: ClassVar[str] = "dsp_tile"

    def tasks(self, sizes: Sequence[tuple[int, int]]) -> list[Task]:
        tiles = dict.fromkeys(self._tile(*size) for size in sizes)
        return [self._task(tile) for tile in tiles if tile > self.lanes]

    @property
    def kernel(self) -> str:
        return "conv_dsp_narrow_tile" if self.is_narrow else "conv_dsp_tile"

    @property
    def stack_bytes(self) -> int:
        return NARROW_STACK_BYTES * self.is_narrow

    @property
    def is_narrow(self) -> bool:
        return self.layer.group_channels < 4

    @cached_property
    def column_steps(self) -> int:
        rows, channels = self.layer.sliding.y.size, self.layer.group_channels
        return -(-rows * channels // 2) if self.is_narrow else rows * round_up(channels, 4) // 2

    @cached_property
    def steps(self) -> int:
        return self.layer.sliding.x.size * self.column_steps

    @property
    def block_bytes(self) -> int:
        return 8 * self.steps + SCALE_BYTES

    @cached_property
    def _strips(self) -> dict[str, int]:
        """Neighbours share a strip unless a dilation makes their columns interleave, or a stride skips some."""
        x, width = self.layer.sliding.x, self.layer.sliding.out_width
        if x.size == 1:
            return {"spacing": x.stride, "advance": 1, "longest": width}
        if x.stride % x.dilation or x.stride > x.extent:
            return {"spacing": x.dilation, "advance": x.size, "longest": 1}
        return {"spacing": x.dilation, "advance": x.stride // x.dilation, "longest": width}

    @cached_property
    def _stream(self) -> Array:
        by_column = self.layer.weights.transpose(0, 2, 1, 3)
        if self.is_narrow:
            return self.scaling.pair_stream(pad_axis(by_column.reshape(*by_column.shape[:2], -1), 2, 2))
        return self.scaling.pair_stream(as_widened(in_words(by_column)))

    def _tile(self, most_pixels: int, most_bytes: int) -> int:
        """The pixels in the largest tile that is found to fit, or at most one for each lane."""
        pixels = min(most_pixels, round_up(self.layer.pixels, self.lanes * self.layer.sliding.out_width))
        while (tile := self._even_tile(pixels)) > self.lanes and self._scratch_bytes(tile) > most_bytes:
            pixels = min(tile, pixels) * 7 // 8
        return tile

    def _even_tile(self, pixels: int) -> int:
        """Near that size: whole rows for each lane, or one row, or else an equal part of one."""
        width = self.layer.sliding.out_width
        if pixels >= self.lanes * width:
            return pixels - pixels % (self.lanes * width)
        parts = -(-width // pixels)
        return width if parts == 1 else round_up(-(-width // parts), self.lanes)

    def _copy_bytes(self, tile: int) -> int:
        return self.block_bytes if self.block_bytes > CACHED_BYTES and tile >= LEAST_COPIED_PIXELS else 0

    def _scratch_bytes(self, tile: int) -> int:
        """A strip ends wherever any lane meets the end of a row, and each has the columns of a window to itself."""
        width, entries, advance = self.layer.sliding.out_width, -(-tile // self.lanes), self._strips["advance"]
        strips = 1 if width % tile == 0 else min(entries, 1 + self.lanes * -(-(entries - 1) // width))
        columns = entries * advance + strips * (self.layer.sliding.x.size - advance)
        return self._copy_bytes(tile) + 4 * (1 + self.lanes) * entries + 4 + 8 * self.column_steps * columns

    def _columns(self, count: float) -> Counts:
        rows, channels = self.layer.sliding.y.size, self.layer.group_channels
        if self.is_narrow:
            return counts(self.loop, narrow_pixels=rows, widened_bytes=rows * channels) * count
        return counts(self.loop, widened_pixels=rows, widened_words=self.column_steps // 2) * count

    def _entry(self, tile: int) -> Counts:
        """The work for a pixel of each lane."""
        steps, is_settled = self.steps, self.scaling.clamps
        block = counts(self.loop, blocks=1, steps=steps, turns=-(-(steps - 1) // self.unroll))
        block += counts(self.loop, signed_blocks=self.scaling.is_signed, settled_blocks=is_settled)
        if not self._copy_bytes(tile) and self.block_bytes > CACHED_BYTES:
            block += counts(self.loop, flash_steps=self.block_bytes // 8)
        listing = counts(self.loop, entries=1, settled_entries=is_settled)
        return listing + block * self.layer.blocks(LANES) + self._columns(self._strips["advance"])

    def _cost(self, tile: int) -> Cost:
        sliding, width, lanes = self.layer.sliding, self.layer.sliding.out_width, self.lanes
        start = counts(self.loop, block_starts=1, copied_steps=self._copy_bytes(tile) // 8)
        run = counts(self.loop, runs=1, run_rows=sliding.y.size)
        strip = counts(self.loop, strips=1) + run + self._columns(sliding.x.size - self._strips["advance"])
        edges = run * (bool(sliding.x.before) + bool(sliding.x.after))
        listing = counts(self.loop, lists=1, listed_rows=sliding.y.size)

        each_call, each_row, each_lane_row = counts(self.loop, calls=1), listing * lanes, Counts()
        each_tile, each_entry = counts(self.loop, tiles=1) + start * self.layer.blocks(LANES), self._entry(tile)
        if tile > width:
            each_call, each_row = each_call + listing * (lanes - 1), listing
        if self._strips["longest"] < width:
            each_entry += strip
        elif tile > width:
            each_lane_row = strip + edges
        else:
            each_tile += strip
            each_row += edges + strip * bool(width % tile)
        begun = (
            Tiles(width, size, Counts(), Counts(), work) for size, work in ((tile, each_tile), (lanes, each_entry))
        )
        return Cost(each_call, each_row, (*begun, Tiles(1, lanes, each_lane_row, each_lane_row)))

    def _task(self, tile: int) -> Task:
        loops = self.scaling.loops(self.kernel, self._cost(tile), self._stream, tile=tile)
        fills_in_a_row = tile <= self.layer.sliding.out_width  # else it would hide kernels that suit one row to a call
        task = self.layer.by_copies(loops, self._scratch_bytes(tile), self.stack_bytes * fills_in_a_row)
        shape = {"steps": self.steps, "column_steps": self.column_steps, "copy_bytes": self._copy_bytes(tile)}
        return replace(task, params={"conv": task.params, **self.scaling.flags, **shape, **self._strips})


class _Triples(_Pairs):
    """Tiles of three lanes, in which a step is one input (`ap_conv_dsp_triples.h`)."""

    lanes = 3
    unroll = 16
    loop = "dsp_triples"

    @property
    def kernel(self) -> str:
        return "conv_dsp_signed_triples" if self.scaling.is_signed else "conv_dsp_triples"

    @property
    def stack_bytes(self) -> int:
        return 0

    @cached_property
    def column_steps(self) -> int:
        return self.layer.sliding.y.size * self.layer.group_channels

    @cached_property
    def _stream(self) -> Array:
        layer, blocks = self.layer, covering(self.layer.out_channels)
        weights = layer.weights[blocks].transpose(0, 3, 2, 4, 1)
        scales = np.stack([layer.bias, self.scaling.multipliers, self.scaling.divisors], 1)[blocks]
        return stream(weights, scales.reshape(-1, 2, 2, 3).swapaxes(2, 3))

    def _copy_bytes(self, tile: int) -> int:
        return self.block_bytes

    def _columns(self, count: float) -> Counts:
        return counts(self.loop, spaced_pixels=self.layer.sliding.y.size, spaced_inputs=self.column_steps) * count
