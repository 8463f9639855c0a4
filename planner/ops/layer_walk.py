"""The geometry of a general layer, as `ap_layer.c` walks it, and what that walk costs."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from planner.ir.options import Cpu
from planner.ir.task import Param
from planner.ops.dots import DOT_ROWS, POINTER_BYTES, dot_instructions

_FINISH_INSTRUCTIONS = {"f32": 14, "s8": 30, "u8": 30, "s16": 28, "s16x16": 30}
_QUAD_TAP_INSTRUCTIONS = {"f32": 22, "s8": 30, "u8": 30, "s16": 17, "s16x16": 17}
"""For one tap of four depthwise channels."""
_FASTER_QUAD_TAPS = {
    Cpu.CORTEX_M4: {"s8": 19, "u8": 19, "s16": 15},
    Cpu.CORTEX_M55: {"s8": 17, "u8": 17, "s16": 16, "f32": 9},
}
_LISTED_TAP_BYTES = 8
_VALUE_BYTES = {"f32": 4, "s8": 1, "u8": 1, "s16": 2, "s16x16": 2}


class Form(IntEnum):
    SLIDING = 0
    TRANSPOSED = 1
    ACCUMULATING = 2
    DEPTHWISE = 3
    GATHERED = 4


@dataclass(frozen=True)
class Walk:
    form: Form
    window: dict[str, int]
    """An `ap_window`."""
    channels: int
    """Of the output."""
    groups: int
    quad_channels: int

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
            "quad_channels": self.quad_channels,
        }

    def unit_instructions(self, kind: str, cpu: Cpu, has_weight_zero: bool) -> float:
        finish = self.channels * _FINISH_INSTRUCTIONS[kind]
        if self.form == Form.ACCUMULATING:
            mixing = self._mix(kind, cpu, has_weight_zero, 1, 1, self.depth)
            return 60 + 14 * self.channels + mixing + finish / self.window["height"]
        rows, columns = self._mean_taps("y"), self._mean_taps("x")
        if self.form == Form.DEPTHWISE:
            taps, quad_tap = rows * columns, (_QUAD_TAP_INSTRUCTIONS | _FASTER_QUAD_TAPS.get(cpu, {}))[kind]
            pixel = 40 + rows * 12 + taps * 6 + self.quad_channels / 4 * (25 + taps * quad_tap)
            pixel += (self.channels - self.quad_channels) * (25 + taps * 8)
        elif self.form == Form.GATHERED:
            copying = 60 + rows * self._copy_instructions(kind, columns)
            pixel = copying + self._mix(kind, cpu, has_weight_zero, 1, 1, self.filter_size)
        elif self.groups == self.window["dilation_x"] == 1 and self.form == Form.SLIDING:
            pixel = self._mix(kind, cpu, has_weight_zero, rows, 1, columns * self.depth)
        else:
            pixel = self._mix(kind, cpu, has_weight_zero, rows, columns, self.depth)
        return 60 + rows * 20 + self.window["out_width"] * (120 + pixel + finish)

    def _copy_instructions(self, kind: str, columns: float) -> float:
        """The C library copies by words only where all is aligned."""
        tap_bytes = self.depth * _VALUE_BYTES[kind]
        return 35 + columns * tap_bytes * (4 if tap_bytes % 4 or columns * tap_bytes < 16 else 0.9)

    def _mix(self, kind: str, cpu: Cpu, has_weight_zero: bool, rows: float, runs: float, count: float) -> float:
        filters = self.channels // self.groups
        walking = -(-filters // DOT_ROWS) * (70 + rows * (18 + runs * 12))
        each_run = dot_instructions(kind, filters, count, cpu) + has_weight_zero * (20 + 5 * count)
        return self.groups * (walking + rows * runs * each_run)

    def _mean_taps(self, axis: str) -> float:
        """How many of the kernel's taps along an axis lie on the input, for the average output."""
        size, stride, dilation, pad = (self.window[f"{name}_{axis}"] for name in ("size", "stride", "dilation", "pad"))
        inputs, outputs = (self.window[prefix + ("height" if axis == "y" else "width")] for prefix in ("", "out_"))
        slid, fixed = (inputs, outputs) if self.form == Form.TRANSPOSED else (outputs, inputs)
        offsets = np.arange(size) * dilation - pad
        first, end = (np.clip(-((offsets - edge) // stride), 0, slid) for edge in (0, fixed))
        return float((end - first).sum()) / outputs
