"""The work of the walks in `ap_conv.h`, which every instruction set's int8 loops share."""

from collections.abc import Callable

from planner.ir.cost import Cost, Counts, Tiles, counts
from planner.kernels.int8.layer import STACK_ROWS, Int8Layer

LANES = 4
"""The channels in a block of `ap_conv_by_blocks`."""

RunCounts = Callable[[int], Counts]
"""The work on a run of so many bytes."""


def in_pairs(layer: Int8Layer, tile: int, pair: Counts, single: Counts) -> Cost:
    """Of loops that take two pixels at a time if the tile allows, and else one."""
    width = layer.sliding.out_width
    return Cost(tiles=(Tiles(width, 2, pair, single),)) if tile > 1 else Cost(per_unit=single * width)


def gathering(layer: Int8Layer, tile: int, copy: RunCounts, row_start: Counts | None = None) -> Cost:
    """Of `ap_conv_by_patches`. `row_start` is the work to start on a kernel row for neighbouring pixels."""
    sliding, rows, start = layer.sliding, layer.sliding.y.size, row_start or Counts()
    run_bytes = sliding.x.size * sliding.channels
    lists = -(-rows // STACK_ROWS)
    listing = counts("patches", lists=lists, listed_rows=rows)

    inside = len(layer.inside) if layer.gathers_runs else 0
    each_tile = counts("patches", tiles=1) + start * rows
    each_inside = counts("patches", pixels=1) + copy(run_bytes) * rows

    pieces = _edge_pieces(layer)
    each_piece = counts("patches", piece_lists=lists) + (start * 0.5 + copy(-(-run_bytes // pieces))) * rows
    each_edge = counts("patches", edge_pixels=1) + each_piece * pieces + listing * (lists > 1)

    row = counts("patches", rows=1) + listing * (lists == 1)
    row += each_tile * -(-inside // tile) + each_inside * inside + each_edge * (sliding.out_width - inside)
    return Cost(counts("patches", calls=1), row)


def _edge_pieces(layer: Int8Layer) -> int:
    """In how many runs a kernel row is copied where it cannot be one: a tap each, or padding and image in turn."""
    x = layer.sliding.x
    if x.dilation > 1:
        return x.size
    if not layer.edge_pixels:
        return 1
    return 2 if x.size <= layer.sliding.width else 3


def tapping(layer: Int8Layer, row: Counts, multiply: Counts) -> Cost:
    """Of `ap_conv_by_taps`, given the work of its `ap_multiply_taps` for a whole row, and for each call of it."""
    sliding, y = layer.sliding, layer.sliding.y
    tables = min(layer.edge_pixels + 1, sliding.out_width)
    listing = counts("taps", lists=1, listed_columns=sliding.x.size, listed_taps=layer.taps)
    if sliding.x.size == tables == 1:  # only a row with padding needs a table then
        listing *= min((y.before + y.after) / y.stride / sliding.out_height, 1)
    each_table = counts("taps", tables=1) + multiply + listing
    return Cost(counts("taps", calls=1), counts("taps", rows=1, kernel_rows=y.size) + each_table * tables + row)


def by_blocks(layer: Int8Layer, run_depth: int, dot: RunCounts, output: Counts) -> Cost:
    """Of `ap_conv_by_blocks`, given the work of a dot and that of finishing one output."""
    sliding, x = layer.sliding, layer.sliding.x
    blocks = layer.blocks(LANES)
    kernel_row = counts("blocks", kernel_rows=1)
    if layer.groups == 1 and run_depth == layer.group_channels and x.dilation == 1:
        kernel_row += counts("blocks", runs=1) + dot(x.size * run_depth)
        kernel_row += (counts("blocks", padded_runs=1) + dot(0)) * (layer.edge_pixels / sliding.out_width)
    else:
        kernel_row += (counts("blocks", runs=1) + dot(layer.group_channels)) * x.size
    starts = counts("blocks", starts=blocks)
    ends = counts("blocks", ends=blocks) + output * layer.out_channels
    if layer.accumulates:
        pixel = kernel_row * blocks + ends * (1 / sliding.height)
        return Cost(counts("blocks", accumulating_calls=1) + starts * sliding.out_width, pixel * sliding.out_width)
    pixel = counts("blocks", pixels=1) + starts + kernel_row * (blocks * sliding.y.size) + ends
    return Cost(counts("blocks", calls=1), counts("blocks", rows=1) + pixel * sliding.out_width)
