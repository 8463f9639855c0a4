"""An int8 convolution, depthwise or dense layer in one form, and its tasks for each walk in `ap_conv.h`.

A processor's module brings `Loops`: a kernel, its packed constants and its cost. What a task reads, writes and may
overlap follows from the walk alone, so it is stated here, once.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.ir.cost import Cost, counts
from planner.ir.graph import Array, Node
from planner.ir.task import Access, Indices, Param, Sweep, Task
from planner.kernels.sliding import Sliding
from planner.ops.numeric.clamping import activation_range
from planner.ops.window import Window

STACK_TAPS = 60
"""`AP_STACK_TAPS`: a longer table of taps and rows is kept in scratch."""
STACK_ROWS = 11
"""`AP_STACK_ROWS`: a taller window looks its rows up for each pixel."""
STACK_SCRATCH_BYTES = 160
"""`AP_STACK_SCRATCH_BYTES`: patches and copied pixels that need no more than this take no room in the arena."""
PADDED_RUN_BYTES = 512
"""Zero points that stand in for a row above or below the image. More would save little time and cost flash."""


@dataclass(frozen=True)
class Loops:
    """One processor's inner loops for a layer. The fields from `weights` on are those of `ap_conv_params`."""

    kernel: str
    cost: Cost
    weights: Array
    bias: Array | None = None
    scales: Array | None = None
    scale_step: int = 1
    run_depth: int = 0
    tile: int = 1
    lag: int | None = None
    """For loops that read in place, one less than the pixels that they really take at once, if not the whole tile."""
    row_alignment: int = 1
    """What the loops would like of input rows. It must divide the channels."""
    has_vectors: bool = False


@dataclass(frozen=True, eq=False)
class Int8Layer:
    node: Node
    sliding: Sliding
    weights: Array
    """int8 [output channel, kernel row, tap, input channel of its group]."""
    bias: Array
    """int32 for each output channel, with the input's zero point folded in."""
    multipliers: Indices
    shifts: Indices
    fast_bytes: int | None = None
    """The size of the fastest of several arenas, for kernels that can cut their scratch to suit it."""

    @property
    def out_channels(self) -> int:
        return len(self.weights)

    @property
    def group_channels(self) -> int:
        """The input channels that one output channel reads."""
        return int(self.weights.shape[3])

    @property
    def groups(self) -> int:
        return self.sliding.channels // self.group_channels

    @property
    def taps(self) -> int:
        return self.sliding.y.size * self.sliding.x.size

    @property
    def depth(self) -> int:
        """The products in one output."""
        return self.taps * self.group_channels

    @property
    def is_depthwise(self) -> bool:
        """Each output channel reads one of several input channels. With only one, it is a plain convolution."""
        return self.groups > 1 and self.group_channels == 1

    @property
    def is_padded(self) -> bool:
        return any(window.before or window.after for window in (self.sliding.y, self.sliding.x))

    @property
    def is_pointwise(self) -> bool:
        return self.taps == 1 and self.groups == 1 and not self.is_padded

    @property
    def accumulates(self) -> bool:
        """The window covers the whole height, and its sums with one input row are smaller than the input."""
        sliding = self.sliding
        covers = sliding.units == 1 and sliding.y.size == sliding.y.extent == sliding.height and not sliding.y.before
        sum_bytes = 4 * sliding.out_width * self.out_channels
        return covers and sum_bytes < (sliding.height - 1) * sliding.width * sliding.channels

    @property
    def padded_run(self) -> int:
        """How many neighbours can share a table of taps in which some row is padding."""
        sliding = self.sliding
        if not (sliding.y.before or sliding.y.after):
            return 1
        return max(min(PADDED_RUN_BYTES // (sliding.channels * sliding.x.stride), sliding.out_width), 1)

    @property
    def pixels(self) -> int:
        return self.sliding.units * self.sliding.out_width

    @property
    def inside(self) -> range:
        """The output columns whose windows lie between the image's sides."""
        x = self.sliding.x
        return range(-(-x.before // x.stride), (self.sliding.width + x.before - x.extent) // x.stride + 1)

    @property
    def edge_pixels(self) -> int:
        return self.sliding.out_width - len(self.inside)

    @property
    def gathers_runs(self) -> bool:
        """Whether `ap_conv_by_patches` can copy each kernel row of an inside column at once."""
        return self.sliding.x.dilation == 1 and self.sliding.y.size <= STACK_ROWS

    @cached_property
    def scale_step(self) -> int:
        """0 if all channels have the same scale."""
        return int(bool(np.ptp(self.multipliers) or np.ptp(self.shifts)))

    def merged(self, count: int) -> Int8Layer:
        """The same layer with that many groups to each, and zeros for the weights between them."""
        own_group = np.arange(self.out_channels) // (self.out_channels // self.groups) % count
        weights = self.weights[:, :, :, None] * np.eye(count, dtype=np.int8)[own_group][:, None, None, :, None]
        return replace(self, weights=weights.reshape(*weights.shape[:3], -1))

    def with_strides_as_rows(self) -> Int8Layer:
        """For a plain convolution along one axis: each stride's pixels become one, and zeros fill out the window."""
        sliding, y = self.sliding, self.sliding.y
        lead = -y.before % y.stride
        weights = pad_axis(np.pad(self.weights, ((0, 0), (lead, 0), (0, 0), (0, 0))), 1, y.stride)
        height, size, before = sliding.height // y.stride, weights.shape[1] // y.stride, (y.before + lead) // y.stride
        window = Window(size, before=before, after=sliding.out_height - 1 + size - before - height)
        folded = replace(sliding, height=height, channels=sliding.channels * y.stride, y=window)
        return replace(self, sliding=folded, weights=weights.reshape(self.out_channels, size, 1, -1))

    def block_weights(self, lanes: int, multiple: int = 1) -> Array:
        """[block, lane, tap, run] for `ap_conv_by_blocks`, each tap padded to a multiple."""
        by_group = self.weights.reshape(self.groups, -1, self.taps, self.group_channels)
        padded = pad_axis(pad_axis(by_group, 1, lanes), 3, multiple)
        return padded.reshape(-1, lanes, *padded.shape[2:])

    def block_bias(self, lanes: int) -> Array:
        return pad_axis(self.bias.reshape(self.groups, -1), 1, lanes).ravel()

    def blocks(self, lanes: int) -> int:
        """How many blocks of that many output channels there are, where no block spans two groups."""
        return self.groups * -(-self.out_channels // self.groups // lanes)

    def by_patches(self, loops: Loops, scratch_bytes: int, alignment: int = 4, holds: bool = False) -> Task:
        """`holds` asks for the slower variant whose output overlaps further, if the stack has room for that."""
        task = _small_on_stack(self.by_rows(loops, self._sweep(-1), scratch_bytes, alignment))
        task = task if self.gathers_runs else replace(task, params={**task.params, "end_inside": 0})
        if not holds:
            return task
        by_row = replace(task, cost=task.cost.unit_by_unit())
        return self._holding(by_row, loops, STACK_SCRATCH_BYTES - (scratch_bytes - task.scratch_bytes))

    def by_pixels(self, loops: Loops, scratch_bytes: int = 0, alignment: int = 4) -> Task:
        """Loops that have scratch must copy a tile's inputs there before they write."""
        sweep = self._sweep(-1 if scratch_bytes else _lag(loops))
        return _small_on_stack(self.by_rows(loops, sweep, scratch_bytes, alignment))

    def by_copies(self, loops: Loops, scratch_bytes: int, stack_bytes: int) -> Task:
        """For a kernel that copies windows to scratch before it writes their pixels, and has that much on the stack."""
        return _small_on_stack(self.by_rows(loops, self._sweep(-1), scratch_bytes), stack_bytes)

    def by_neighbours(self, loops: Loops, room_bytes: int) -> list[Task]:
        """For a kernel that reads a tile's windows in place: as it is, then holding pixels if it has the room."""
        task = self.by_rows(loops, self._sweep(_lag(loops)))
        holding = self._holding(task, loops, room_bytes)
        return [task] if holding is task else [task, holding]

    def by_blocks(self, loops: Loops, holds: bool = False) -> Task:
        task = self.by_rows(loops, self._sweep(0), 0, 4)
        return self._holding(task, loops, STACK_SCRATCH_BYTES) if holds else task

    def by_taps(self, loops: Loops, in_channel_order: bool = False, holds: bool = False) -> Task:
        """`in_channel_order` is for depthwise loops that, once they write a channel of a pixel, have read it and all
        before it for the last time. Their output can lie right on the dying row, but for the left padding.
        """
        entries = self.taps + self.sliding.y.size
        table_bytes = 0 if entries <= STACK_TAPS else 8 * entries
        sweep = self._sweep(_lag(loops))
        if in_channel_order and self.out_channels == self.groups:
            sweep = Sweep(sweep.columns * self.out_channels, 1, 1, self.sliding.x.before * self.out_channels - 1)
        task = self.by_rows(loops, sweep, table_bytes, 8 if table_bytes else 4)
        return self._holding(task, loops, 4 * (STACK_TAPS - entries)) if holds else task

    def by_input_rows(self, loops: Loops, sums_per_pixel: int) -> Task:
        """For a layer that `accumulates`."""
        rows = self.sliding.height
        reads, writes = (Access.by_rows(self.sliding.source, rows),), (Access.at_end(self.node.output, rows),)
        sum_bytes = 4 * self.sliding.out_width * sums_per_pixel
        params = self._params(loops)
        return Task(self.node, loops.kernel, params, reads, writes, loops.cost, sum_bytes, keeps_scratch=True)

    def _holding(self, task: Task, loops: Loops, room_bytes: int) -> Task:
        """With enough pixels held back (`ap_conv_place`) that no output is written ahead of an input still wanted.

        A row that grows cannot take an input row's place, so it holds none.
        """
        (read,), width = task.reads, self.sliding.out_width
        assert read.sweep is not None
        pixel_step_bytes = read.sweep.read_bytes * self.out_channels // read.sweep.write_bytes
        lead_bytes = read.sweep.behind_bytes + read.sweep.read_bytes
        held = min(-(-lead_bytes // pixel_step_bytes), width)
        grows = read.sweep.write_bytes > read.sweep.read_bytes
        if grows or not 0 < held * self.out_channels <= room_bytes:
            return task
        sweep = replace(read.sweep, behind_bytes=-read.sweep.read_bytes)
        copied = "vector_bytes" if loops.has_vectors else "single_bytes" if self.out_channels % 4 else "word_bytes"
        release = counts("holding", rows=1, partial_rows=held < width, **{copied: width * self.out_channels})
        cost = task.cost + Cost(per_unit=release)
        return replace(task, params={**task.params, "held": held}, reads=(replace(read, sweep=sweep),), cost=cost)

    def _sweep(self, lag: int) -> Sweep:
        return self.sliding.sweep(replace(self.node.output, shape=(1, 1, 1, self.out_channels)), lag)

    def by_rows(self, loops: Loops, sweep: Sweep | None, scratch_bytes: int = 0, alignment: int = 4) -> Task:
        """For any walk whose units are output rows."""
        reads = (self.sliding.read(sweep, loops.row_alignment),)
        writes = (Access.by_rows(self.node.output, self.sliding.units),)
        params = self._params(loops)
        return Task(self.node, loops.kernel, params, reads, writes, loops.cost, scratch_bytes, alignment)

    def _params(self, loops: Loops) -> dict[str, Param]:
        low, high = activation_range(self.node)
        pixels = (self.padded_run - 1) * self.sliding.x.stride + (1 if self.is_depthwise else self.sliding.x.size)
        padding_bytes = pixels * self.sliding.channels
        return {
            "window": self.sliding.params(),
            "out_channels": self.out_channels,
            "groups": self.groups,
            "tile": loops.tile,
            "run_depth": loops.run_depth,
            "output_zero": self.node.output.zero_point,
            "low": low,
            "high": high,
            "scale_step": loops.scale_step,
            "padding": np.full(padding_bytes, self.sliding.source.zero_point, np.int8) if self.is_padded else None,
            "padded_run": self.padded_run,
            "first_inside": self.inside.start,
            "end_inside": self.inside.stop,
            "on_stack": 0,
            "held": 0,
            "weights": loops.weights,
            "bias": loops.bias,
            "scales": loops.scales,
        }


def _small_on_stack(task: Task, stack_bytes: int = STACK_SCRATCH_BYTES) -> Task:
    if 0 < task.scratch_bytes <= stack_bytes:
        return replace(task, scratch_bytes=0, params={**task.params, "on_stack": 1})
    return task


def _lag(loops: Loops) -> int:
    return loops.tile - 1 if loops.lag is None else loops.lag


def stream(*parts: Array) -> Array:
    """The bytes of each block's parts, block after block."""
    rows = [np.ascontiguousarray(part).reshape(len(part), -1).view(np.int8) for part in parts]
    return np.concatenate(rows, 1).ravel()


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def pad_axis(array: Array, axis: int, multiple: int) -> Array:
    """With zeros added along an axis, up to a multiple."""
    shape = list(array.shape)
    shape[axis] = -shape[axis] % multiple
    return np.concatenate([array, np.zeros(shape, array.dtype)], axis) if shape[axis] else array
