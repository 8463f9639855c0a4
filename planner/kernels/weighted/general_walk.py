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

    @property
    def depth(self) -> int:
        return self.window["channels"] // self.groups

    @property
    def filter_size(self) -> int:
        return self.window["size_y"] * self.window["size_x"] * self.depth

    def scratch_bytes(self, kind: str) -> int:
        """For a walk that slides."""
        spare = {Form.GATHERED: _VALUE_BYTES[kind], Form.DEPTHWISE: _LISTED_TAP_BYTES}.get(self.form, 0)
        return self.window["size_y"] * POINTER_BYTES + self.filter_size * spare

    def params(self) -> dict[str, Param]:
        return {
            "window": self.window,
            "form": int(self.form),
            "out_channels": self.channels,
            "group_depth": self.depth,
            "group_filters": self.channels // self.groups,
            "filter_size": self.filter_size,
            "block_channels": self.block_channels,
        }

    def cost(self, kind: str, cpu: Processor, has_weight_zero: bool) -> Cost:
        rows, columns = (1.0, 1.0) if self.form == Form.ACCUMULATING else map(self._mean_taps, "yx")
        if self.form == Form.DEPTHWISE:
            loop = f"layer_{'s16_wide' if kind in WIDE_KINDS else kind} depthwise"
            per_pixel = self._depthwise_pixel(loop, kind, cpu, rows, rows * columns)
        else:
            loop = f"layer_{kind}"
            per_pixel = self._pixel(loop, kind, cpu, rows, columns, has_weight_zero)
        return unit_cost(loop, rows=rows) + Cost(per_unit=per_pixel * self.window["out_width"])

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

    def _mean_taps(self, axis: str) -> float:
        """How many of the kernel's taps along an axis lie on the input, for the average output."""
        size, stride, dilation, pad = (self.window[f"{name}_{axis}"] for name in ("size", "stride", "dilation", "pad"))
        inputs, outputs = (self.window[prefix + ("height" if axis == "y" else "width")] for prefix in ("", "out_"))
        slid, fixed = (inputs, outputs) if self.form == Form.TRANSPOSED else (outputs, inputs)
        offsets = np.arange(size) * dilation - pad
        first, end = (np.clip(-((offsets - edge) // stride), 0, slid) for edge in (0, fixed))
        return float((end - first).sum()) / outputs
