"""The geometry of a general layer, as `ap_layer.c` walks it, and what that walk costs."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.task import Param
from planner.kernels.lowering import unit_cost
from planner.kernels.params import POINTER_BYTES
from planner.kernels.weighted.dots import WIDE_KINDS, chunks, dot_counts
from planner.machine.processor import Feature, Processor

STACK_ROWS, STACK_TAPS = 7, 9
"""`AP_LAYER_STACK_ROWS` and `AP_LAYER_STACK_TAPS`: longer lists are kept in scratch."""
FLOAT_TILE = 3
"""`AP_TILE`."""
_TILE_ROWS = 8
_LISTED_TAP_BYTES = 8
_VALUE_BYTES = {"f32": 4, "s8": 1, "u8": 1, "s16": 2, "s16_wide": 2, "s16x16": 2}


class Form(IntEnum):
    SLIDING = 0
    TRANSPOSED = 1
    ACCUMULATING = 2
    DEPTHWISE = 3
    GATHERED = 4


def is_vectorised(kind: str, cpu: Processor) -> bool:
    """Whether Helium rescales the sums, and takes depthwise channels eight at a time."""
    return cpu.has(Feature.HELIUM) and kind in ("s8", "u8", "s16")


@dataclass(frozen=True)
class Walk:
    form: Form
    window: dict[str, int]
    """An `ap_window`."""
    channels: int
    """Of the output."""
    groups: int
    block_channels: int
    tile: int = 1

    @property
    def inside(self) -> range:
        """The output columns whose windows lie between the image's sides."""
        size, stride, dilation, pad = self._along("x")
        return range(-(-pad // stride), (self.window["width"] + pad - (size - 1) * dilation - 1) // stride + 1)

    @property
    def always_meets_image(self) -> bool:
        """Whether every window surely has a tap on the input."""

        def meets(axis: str, side: str) -> bool:
            size, stride, dilation, pad = self._along(axis)
            last_start = (self.window[f"out_{side}"] - 1) * stride - pad
            return dilation <= self.window[side] and pad <= (size - 1) * dilation and last_start < self.window[side]

        return meets("y", "height") and meets("x", "width")

    @property
    def depth(self) -> int:
        return self.window["channels"] // self.groups

    @property
    def filter_size(self) -> int:
        return self.window["size_y"] * self.window["size_x"] * self.depth

    def scratch_bytes(self, kind: str) -> int:
        """For a walk that slides."""
        rows, taps = self.window["size_y"], self.filter_size
        listed_bytes = _LISTED_TAP_BYTES * (taps > STACK_TAPS)
        spare = {Form.GATHERED: _VALUE_BYTES[kind], Form.DEPTHWISE: listed_bytes}.get(self.form, 0)
        return rows * POINTER_BYTES * (rows > STACK_ROWS) + taps * spare

    def params(self) -> dict[str, Param]:
        return {
            "window": self.window,
            "form": int(self.form),
            "out_channels": self.channels,
            "group_depth": self.depth,
            "group_filters": self.channels // self.groups,
            "filter_size": self.filter_size,
            "block_channels": self.block_channels,
            "tile": self.tile,
            "end_inside": self.inside.stop,
        }

    def cost(self, kind: str, cpu: Processor, has_weight_zero: bool) -> Cost:
        rows, columns = (1.0, 1.0) if self.form == Form.ACCUMULATING else map(self.mean_taps, "yx")
        if self.tile > 1:
            return unit_cost(f"layer_{kind}", rows=rows) + Cost(per_unit=self._tiled_row(kind, cpu, rows, columns))
        if self.form == Form.DEPTHWISE:
            loop = f"layer_{'s16_wide' if kind in WIDE_KINDS else kind} depthwise"
            per_pixel = self._depthwise_pixel(loop, kind, cpu, rows, rows * columns)
        else:
            loop = f"layer_{kind}"
            per_pixel = self._pixel(loop, kind, cpu, rows, columns, has_weight_zero)
        return unit_cost(loop, rows=rows) + Cost(per_unit=per_pixel * self.window["out_width"])

    def _tiled_row(self, kind: str, cpu: Processor, rows: float, columns: float) -> Counts:
        width, size = self.window["out_width"], self.window["size_x"]
        tiles, rest = divmod(len(self.inside), self.tile)
        rest *= rest > 1
        work = self._tile(kind, cpu, rows, self.tile) * tiles + self._tile(kind, cpu, rows, rest) * bool(rest)
        if alone := width - tiles * self.tile - rest:
            own_columns = (columns * width - (width - alone) * size) / alone
            work += self._pixel(f"layer_{kind}", kind, cpu, rows, own_columns, False) * alone
        return work

    def _tile(self, kind: str, cpu: Processor, rows: float, pixels: int) -> Counts:
        loop, filters, size = f"layer_{kind} tile", self.channels // self.groups, self.window["size_x"]
        is_one_run = self.groups == self.window["dilation_x"] == 1
        runs, count = (rows, size * self.depth) if is_one_run else (rows * size, self.depth)
        parts, (blocks, singles), (steps, left) = -(-filters // _TILE_ROWS), divmod(filters, 4), divmod(count, 4)
        per_block = counts(loop, blocks=1, steps=steps, left_over=left)
        per_block += counts(loop, pixel_blocks=1, pixel_steps=steps, pixel_left_over=left) * pixels
        per_run = counts(loop, dot_calls=parts) + per_block * blocks
        per_run += dot_counts(f"layer_{kind}", kind, singles, count, cpu) * pixels
        ends = counts(loop, tiles=1, pixel_chunks=pixels * parts * self.groups, outputs=pixels * self.channels)
        return ends + per_run * (self.groups * runs)

    def _depthwise_pixel(self, loop: str, kind: str, cpu: Processor, rows: float, taps: float) -> Counts:
        blocks = -(-self.block_channels // (8 if is_vectorised(kind, cpu) else 4))
        singles = self.channels - self.block_channels
        listing = counts(loop, pixels=1, pixel_rows=rows, taps=taps)
        summing = counts(loop, blocks=blocks, block_taps=blocks * taps, singles=singles, single_taps=singles * taps)
        return listing + summing + counts(loop, chunks=chunks(kind, self.channels), outputs=self.channels)

    def _pixel(
        self, loop: str, kind: str, cpu: Processor, rows: float, columns: float, has_weight_zero: bool
    ) -> Counts:
        filters = self.channels // self.groups
        work = counts(loop, chunks=self.groups * chunks(kind, filters))
        if self.form == Form.ACCUMULATING:
            work += counts(loop, carried_sums=self.channels, outputs=self.channels / self.window["height"])
        else:
            work += counts(loop, pixels=1, outputs=self.channels)
        if self.form == Form.GATHERED:
            copied_bytes = rows * columns * self.depth * _VALUE_BYTES[kind]
            work += counts(
                loop, copied_rows=rows, copied_bytes=copied_bytes, patch_values=self.filter_size * (rows > 0)
            )
            runs, count = 1.0, float(self.filter_size)
        elif self.groups == self.window["dilation_x"] == 1 and self.form == Form.SLIDING:
            runs, count = rows, columns * self.depth
        else:
            runs, count = rows * columns, self.depth
        per_run = dot_counts(loop, kind, filters, count, cpu)
        if has_weight_zero:
            per_run += counts(loop, centred_runs=1, centred_values=count)
        return work + per_run * (self.groups * runs)

    def _along(self, axis: str) -> list[int]:
        return [self.window[f"{name}_{axis}"] for name in ("size", "stride", "dilation", "pad")]

    def mean_taps(self, axis: str) -> float:
        """How many of the kernel's taps along an axis lie on the input, for the average output."""
        size, stride, dilation, pad = self._along(axis)
        inputs, outputs = (self.window[prefix + ("height" if axis == "y" else "width")] for prefix in ("", "out_"))
        slid, fixed = (inputs, outputs) if self.form == Form.TRANSPOSED else (outputs, inputs)
        offsets = np.arange(size) * dilation - pad
        first, end = (np.clip(-((offsets - edge) // stride), 0, slid) for edge in (0, fixed))
        return float((end - first).sum()) / outputs
