"""Kernels that resize images by following tables of rows and columns. A unit is an output row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, DType, Node
from planner.ir.limits import TALL_ROWS
from planner.ir.task import Access, Param, Sweep, Task, Work
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.movement.pieces import lower_pieces
from planner.kernels.movement.runs import line_counts, run_alignment
from planner.kernels.rows import rising_access
from planner.machine.processor import Feature
from planner.ops.movement.repetition import repeated
from planner.ops.movement.resize import BILINEAR_TAPS, Taps, nearest_picks

_VECTOR_CHANNELS = 4
_EDGE_ROWS = 32
"""At each end of a tall output, where rows may be clamped."""
_MAX_PERIOD = 1024
"""Fixed-point positions count in 1024ths of a row, so they repeat within this many."""


def _task(
    node: Node,
    kernel: str,
    rows: tuple[Array, Array],
    left: Array,
    tables: dict[str, Param],
    per_pixel: Counts,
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
    cost = unit_cost(kernel) + Cost(per_unit=per_pixel * out_width)
    return Task(node, kernel, params, (read,), (write,), cost)


def _lower_nearest(node: Node, lowering: Lowering) -> Sequence[Work]:
    batches, height, width, channels = node.input(0).shape
    rows, columns = nearest_picks(node, 1), nearest_picks(node, 2)
    down, across = len(rows) // height, len(columns) // width
    if np.array_equal(rows, np.arange(height).repeat(down)) and np.array_equal(
        columns, np.arange(width).repeat(across)
    ):
        once, spread = (batches, height, 1, width, 1, channels), (batches, height, down, width, across, channels)
        return lower_pieces(node, repeated(node, once, spread), lowering)
    pixel_bytes = channels * node.output.dtype.item_bytes
    tables: dict[str, Param] = {**_row_table(rows.astype(np.int32)[:, None]), "columns": columns.astype(np.int32)}
    tables["pixel_bytes"] = pixel_bytes
    alignment = run_alignment(pixel_bytes)
    per_pixel = counts("resize_nearest", pixels=1) + line_counts(1, pixel_bytes, alignment)
    return [_task(node, "resize_nearest", (rows, rows), columns, tables, per_pixel, alignment)]


def _lower_bilinear(node: Node, lowering: Lowering) -> list[Task]:
    dtype, channels = node.output.dtype, node.output.shape[3]
    if dtype not in BILINEAR_TAPS:
        raise UnsupportedError(f"{node} on {dtype}")
    taps_of, kernel = BILINEAR_TAPS[dtype], f"resize_bilinear_{dtype}"
    rows, columns = taps_of(node, 1), taps_of(node, 2)
    tables: dict[str, Param] = {**_row_table(_tap_table(rows)), "columns": _tap_table(columns), "channels": channels}
    is_vectorised = dtype is DType.INT8 and lowering.cpu.has(Feature.HELIUM)
    vectors, singles = divmod(channels, _VECTOR_CHANNELS) if is_vectorised else (0, channels)
    per_pixel = counts(kernel, pixels=1, vector_pixels=min(vectors, 1), vectors=vectors, elements=singles)
    return [_task(node, kernel, rows[:2], columns[0], tables, per_pixel)]


def _tap_table(taps: Taps) -> Array:
    """As `ap_resize_tap[]`."""
    low, high, weights = taps
    return np.stack([low, high, weights.view(np.int32)], axis=1).astype(np.int32)


def _row_table(table: Array) -> dict[str, Param]:
    """With an `ap_resize_repeat`. The first two columns of `table` are input rows, and a third is a weight."""
    middle = table[_EDGE_ROWS:-_EDGE_ROWS] if len(table) > TALL_ROWS else table[:0]
    for period in range(1, min(_MAX_PERIOD, len(middle) // 2) + 1):
        advance = int(middle[period, 0] - middle[0, 0])
        step = np.array([advance, advance, 0][: table.shape[1]])
        if (middle[period] - middle[0] == step).all() and (middle[period:] - middle[:-period] == step).all():
            laps = len(middle) // period - 1
            rest = table[_EDGE_ROWS + laps * period :] - laps * step
            rows = np.concatenate([table[:_EDGE_ROWS], rest]).astype(np.int32)
            return {"rows": rows, "repeat": {"first": _EDGE_ROWS, "period": period, "laps": laps, "advance": advance}}
    return {"rows": table, "repeat": dict.fromkeys(("first", "period", "laps", "advance"), 0)}


LOWERINGS = {"RESIZE_NEAREST_NEIGHBOR": _lower_nearest, "RESIZE_BILINEAR": _lower_bilinear}
