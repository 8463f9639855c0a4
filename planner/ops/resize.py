"""Image resizing. Which input pixels each output pixel takes, and how much of each, is worked out here in the very
arithmetic of TensorFlow Lite; the kernels only follow the tables. A unit is an output row.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape
from planner.ir.task import Access, Indices, Param, Sweep, Task, Work
from planner.machine.processor import Feature
from planner.ops.arguments import integers, ranked, require_same_type
from planner.ops.definition import Lowering, Op
from planner.ops.move_kernel import line_instructions, rising_access, run_alignment
from planner.ops.movement import lower_pieces
from planner.ops.repetition import repeated

MAX_SIDE = 1 << 16
_ONE = 1 << 10
"""Of the fixed-point positions that signed integers are interpolated at."""

_Taps = tuple[Indices, Indices, Array]
"""For each output index along an axis: the two inputs that it lies between, and the weight of the second."""


def _resized(node: Node) -> list[Shape]:
    source, (height, width) = ranked(node, 4), integers(node, 1, 2)
    if min(height, width, *source.shape[1:3]) < 1 or max(height, width) > MAX_SIDE:
        raise InputError(f"{node} cannot resize {source} to {height}x{width}: sides must be from 1 to {MAX_SIDE}")
    if node.op == "RESIZE_BILINEAR" and node.options.get("align_corners") and node.options.get("half_pixel_centers"):
        raise InputError(f"{node} has both align_corners and half_pixel_centers, which contradict each other")
    require_same_type(node, source, node.output)
    return [(source.shape[0], height, width, source.shape[3])]


def _spans(node: Node, axis: int) -> tuple[int, int]:
    """The input and output lengths whose ratio is the step between samples."""
    inputs, outputs = node.input(0).shape[axis], node.output.shape[axis]
    return (inputs - 1, outputs - 1) if node.options.get("align_corners") and outputs > 1 else (inputs, outputs)


def _centres(node: Node, axis: int) -> Array:
    inputs, outputs = _spans(node, axis)
    half = np.float32(0.5 if node.options.get("half_pixel_centers") else 0)
    return (np.arange(node.output.shape[axis], dtype=np.float32) + half) * (np.float32(inputs) / np.float32(outputs))


def _nearest(node: Node, axis: int) -> Indices:
    rounding = 0.5 if node.options.get("align_corners") else 0
    picks = np.floor(_centres(node, axis).astype(np.float64) + rounding).astype(np.int64)
    return np.minimum(picks, node.input(0).shape[axis] - 1)


def _float_taps(node: Node, axis: int) -> _Taps:
    places = _centres(node, axis) - np.float32(0.5 if node.options.get("half_pixel_centers") else 0)
    last = node.input(0).shape[axis] - 1
    low, high = (np.clip(edge(places), 0, last) for edge in (np.floor, np.ceil))
    return low.astype(np.int64), high.astype(np.int64), (places - low).astype(np.float32)


def _fixed_taps(node: Node, axis: int) -> _Taps:
    inputs, outputs = _spans(node, axis)
    step = (_ONE * inputs + outputs // 2) // outputs
    places = np.arange(node.output.shape[axis]) * step
    if node.options.get("half_pixel_centers"):
        places += step // 2 - _ONE // 2
    places = np.clip(places, 0, (node.input(0).shape[axis] - 1) * _ONE)
    return places // _ONE, -(-places // _ONE), (places % _ONE).astype(np.int32)


def _task(
    node: Node,
    kernel: str,
    rows: tuple[Indices, Indices],
    left: Indices,
    tables: dict[str, Param],
    per_pixel: float,
    alignment: int = 1,
) -> Task:
    """`rows` are the lowest and highest input row of each output row, and `left` the lowest column of each column."""
    source, (batches, out_height, out_width, channels) = node.input(0), node.output.shape
    _, height, width, _ = source.shape
    pixel_bytes = channels * source.dtype.item_bytes
    pace = width * pixel_bytes // out_width
    sweep = Sweep(out_width, pixel_bytes, pace, int((np.arange(out_width) * pace - left * pixel_bytes).max()))
    low, high = (np.add.outer(np.arange(batches) * height, edge).ravel() for edge in rows)
    read = replace(rising_access(source, width * channels, low, high + 1), alignment=alignment, sweep=sweep)
    params = {"height": height, "out_height": out_height, "out_width": out_width, **tables}
    write = replace(Access.by_rows(node.output, batches * out_height), alignment=alignment)
    return Task(node, kernel, params, (read,), (write,), lambda units: 20 + units * (60 + out_width * per_pixel))


def _lower_nearest(node: Node, lowering: Lowering) -> Sequence[Work]:
    batches, height, width, channels = node.input(0).shape
    rows, columns = _nearest(node, 1), _nearest(node, 2)
    down, across = len(rows) // height, len(columns) // width
    if np.array_equal(rows, np.arange(height).repeat(down)) and np.array_equal(
        columns, np.arange(width).repeat(across)
    ):
        once, spread = (batches, height, 1, width, 1, channels), (batches, height, down, width, across, channels)
        return lower_pieces(node, repeated(node, once, spread), lowering)
    pixel_bytes = channels * node.output.dtype.item_bytes
    tables: dict[str, Param] = {"rows": rows.astype(np.int32), "columns": columns.astype(np.int32)}
    tables["pixel_bytes"] = pixel_bytes
    alignment = run_alignment(pixel_bytes)
    per_pixel = 15 + line_instructions(lowering.cpu, 1, pixel_bytes, alignment)
    return [_task(node, "resize_nearest", (rows, rows), columns, tables, per_pixel, alignment)]


_BILINEAR: dict[DType, tuple[Callable[[Node, int], _Taps], int]] = {  # and the instructions for each value
    DType.INT8: (_fixed_taps, 14),
    DType.INT16: (_fixed_taps, 20),
    DType.UINT8: (_float_taps, 29),
    DType.FLOAT32: (_float_taps, 19),
}


def _lower_bilinear(node: Node, lowering: Lowering) -> list[Task]:
    dtype, channels = node.output.dtype, node.output.shape[3]
    if dtype not in _BILINEAR:
        raise UnsupportedError(f"{node} on {dtype}")
    taps_of, per_value = _BILINEAR[dtype]
    rows, columns = taps_of(node, 1), taps_of(node, 2)
    tables: dict[str, Param] = {"rows": _tap_table(rows), "columns": _tap_table(columns), "channels": channels}
    per_pixel = (28 if taps_of is _fixed_taps else 20) + channels * per_value
    if dtype is DType.INT8 and lowering.cpu.has(Feature.HELIUM):
        per_pixel = (70 if channels >= 4 else 45) + 19 * (channels // 4) + 13 * (channels % 4)
    return [_task(node, f"resize_bilinear_{dtype}", rows[:2], columns[0], tables, per_pixel)]


def _tap_table(taps: _Taps) -> Array:
    """As `ap_resize_tap[]`."""
    low, high, weights = taps
    return np.stack([low, high, weights.view(np.int32)], axis=1).astype(np.int32).ravel()


OPS = (
    Op("RESIZE_NEAREST_NEIGHBOR", _resized, _lower_nearest, types="any"),
    Op("RESIZE_BILINEAR", _resized, _lower_bilinear, types="int8, int16, uint8, float32"),
)
