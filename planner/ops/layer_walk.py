"""The geometry of a general layer, as `ap_layer.c` walks it, and what that walk costs."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from planner.ir.options import Cpu
from planner.ir.task import Param
from planner.ops.dots import DOT_ROWS, dot_instructions

_FINISH_INSTRUCTIONS = {"f32": 14, "s8": 35, "u8": 35, "s16": 45, "s16x16": 48}
_QUAD_INSTRUCTIONS = {"f32": (25, 10, 19), "s8": (40, 18, 25), "u8": (40, 18, 25), "s16": (35, 16, 16)}
"""For four depthwise channels: to start, for each row, and for each tap."""
_HELIUM_QUAD_INSTRUCTIONS = {"f32": (20, 8, 8), "s8": (40, 14, 24), "u8": (40, 14, 24), "s16": (10, 9, 15)}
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
            quads = _HELIUM_QUAD_INSTRUCTIONS if cpu == Cpu.CORTEX_M55 else _QUAD_INSTRUCTIONS
            start, row, tap = quads.get(kind, quads["s16"])
            pixel = self.quad_channels / 4 * (start + rows * (row + columns * tap))
            pixel += (self.channels - self.quad_channels) * (
                25 + rows * (14 + columns * (7.5 if cpu == Cpu.CORTEX_M55 else 9))
            )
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
