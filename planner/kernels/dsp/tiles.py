"""Int8 layers by tiles of many pixels (`ap_conv_dsp_tile.h`), which buy speed with scratch."""

from dataclasses import dataclass, replace
from functools import cached_property

from planner.ir.cost import Cost, Counts, Tiles, counts
from planner.ir.graph import Array
from planner.ir.task import Task
from planner.kernels.dsp.blocks import LANES, Scaling, as_widened, in_words, row_alignment
from planner.kernels.int8.layer import STACK_ROWS, Int8Layer, Loops, pad_axis, round_up

NARROW_STACK_BYTES = 208
"""`AP_NARROW_STACK_BYTES`"""
UNROLL = 12
PAIR_BYTES = 12
"""Of an entry in the table of pairs."""
SCALE_BYTES = 48
"""Of a block's biases, multipliers and divisors."""
CACHED_BYTES = 112
"""A block this small stays in the eight lines of a typical flash cache, however it lies."""
LEAST_COPIED_PIXELS = 8
"""For fewer, copying a block takes longer than waiting for flash."""
SIZES = ((128, 12288), (12, 2048))
"""The most pixels, and the most bytes of scratch, of each tile on offer."""


@dataclass(frozen=True, eq=False)
class TiledConvolution:
    """For an ungrouped layer whose pairs of channels are quick."""

    layer: Int8Layer
    scaling: Scaling

    def tasks(self) -> list[Task]:
        layer = self.layer
        if layer.out_channels < LANES or layer.sliding.y.size > STACK_ROWS or self.steps < 2:
            return []
        sizes = [*SIZES, (SIZES[0][0], NARROW_STACK_BYTES)] if self.is_narrow else SIZES
        tiles = dict.fromkeys(self._tile(*size) for size in sizes)
        return [self._task(tile) for tile in tiles if tile > 2]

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
        """Pairs of whole rows, or else equal parts of one."""
        width = self.layer.sliding.out_width
        pixels = min(most_pixels, round_up(self.layer.pixels, 2 * width))
        while True:
            parts = -(-width // pixels)
            tile = pixels - pixels % (2 * width) or (width if parts == 1 else round_up(-(-width // parts), 2))
            if tile <= 2 or self._scratch_bytes(tile) <= most_bytes:
                return tile
            pixels = min(tile, pixels) * 3 // 4

    def _copy_bytes(self, tile: int) -> int:
        block_bytes = 8 * self.steps + SCALE_BYTES
        return block_bytes if block_bytes > CACHED_BYTES and tile >= LEAST_COPIED_PIXELS else 0

    def _scratch_bytes(self, tile: int) -> int:
        """A strip ends wherever either lane meets the end of a row, and each has the columns of a window to itself."""
        width, pairs, advance = self.layer.sliding.out_width, -(-tile // 2), self._strips["advance"]
        strips = 1 if width % tile == 0 else min(pairs, 1 + 2 * -(-(pairs - 1) // width))
        columns = pairs * advance + strips * (self.layer.sliding.x.size - advance)
        return self._copy_bytes(tile) + PAIR_BYTES * pairs + 4 + 8 * self.column_steps * columns

    def _columns(self, count: float) -> Counts:
        rows, channels = self.layer.sliding.y.size, self.layer.group_channels
        if self.is_narrow:
            return counts("dsp_tile", narrow_pixels=rows, widened_bytes=rows * channels) * count
        return counts("dsp_tile", widened_pixels=rows, widened_words=self.column_steps // 2) * count

    def _cost(self, tile: int) -> Cost:
        sliding, steps = self.layer.sliding, self.steps
        width, advance, blocks = sliding.out_width, self._strips["advance"], -(-self.layer.out_channels // LANES)
        block = counts("dsp_tile", blocks=1, steps=steps, turns=-(-(steps - 1) // UNROLL))
        block += counts("dsp_tile", signed_blocks=self.scaling.is_signed, settled_blocks=self.scaling.clamps)
        is_copied = bool(self._copy_bytes(tile))
        if not is_copied and 8 * steps + SCALE_BYTES > CACHED_BYTES:
            block += counts("dsp_tile", flash_steps=steps + SCALE_BYTES // 8)
        pair = counts("dsp_tile", pairs=1, settled_pairs=self.scaling.clamps) + block * blocks + self._columns(advance)
        start = counts("dsp_tile", block_starts=1, copied_steps=is_copied * (steps + SCALE_BYTES // 8))
        begun = counts("dsp_tile", tiles=1) + start * blocks

        run = counts("dsp_tile", runs=1, run_rows=sliding.y.size)
        strip = counts("dsp_tile", strips=1) + run + self._columns(sliding.x.size - advance)
        edges = run * (bool(sliding.x.before) + bool(sliding.x.after))
        row, by_rows = counts("dsp_tile", rows=1, listed_rows=sliding.y.size), Counts()
        if self._strips["longest"] < width:
            pair += strip
        elif tile > width:
            by_rows = strip + edges
        else:
            begun += strip
            row += edges + strip * bool(width % tile)
        tiles = (
            Tiles(width, tile, Counts(), Counts(), begun),
            Tiles(width, 2, pair, pair),
            Tiles(1, 2, by_rows, by_rows),
        )
        return Cost(counts("dsp_tile", calls=1), row, tiles)

    def _task(self, tile: int) -> Task:
        kernel = "conv_dsp_narrow_tile" if self.is_narrow else "conv_dsp_tile"
        loops = Loops(kernel, self._cost(tile), self._stream, tile=tile, row_alignment=row_alignment(self.layer))
        task = self.layer.by_copies(loops, self._scratch_bytes(tile), NARROW_STACK_BYTES * self.is_narrow)
        shape = {"steps": self.steps, "column_steps": self.column_steps, "copy_bytes": self._copy_bytes(tile)}
        return replace(task, params={"conv": task.params, **self.scaling.flags, **shape, **self._strips})
