"""Int8 layers two neighbouring pixels at a time, without scratch (`ap_conv_dsp_direct.h`)."""

from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.task import Task
from planner.kernels.dsp.blocks import LANES, Scaling, as_widened
from planner.kernels.int8.layer import STACK_ROWS, Int8Layer, pad_axis, round_up

STACK_WORDS = 72
"""`AP_DIRECT_WORDS`"""
UNROLL = 6


def tasks(layer: Int8Layer, scaling: Scaling) -> list[Task]:
    """For an ungrouped layer whose pairs of channels are quick."""
    sliding = layer.sliding
    x, rows, run_bytes = sliding.x, sliding.y.size, _run_bytes(layer)
    copies = bool(sliding.channels % 4)
    room_bytes = 4 * STACK_WORDS - (2 * rows * (4 + run_bytes) if copies else 8 * layer.taps)
    suits_window = rows <= STACK_ROWS and sliding.out_width > 1 and not (copies and x.dilation > 1)
    if room_bytes < 0 or layer.out_channels < LANES or not suits_window:
        return []
    last_inside = (sliding.width + x.before - -(-run_bytes // sliding.channels)) // x.stride
    inside = range(layer.inside.start, last_inside + 1 if x.dilation == 1 else 0)
    packed = scaling.pair_stream(as_widened(pad_axis(layer.weights.reshape(layer.out_channels, rows, -1), 2, 4)))
    cost = _cost(layer, scaling, inside)
    loops = scaling.loops("conv_dsp_direct", cost, packed, run_depth=run_bytes, tile=2)
    padding = np.full(run_bytes, sliding.source.zero_point, np.int8) if copies or layer.is_padded else None
    own = {"first_inside": inside.start, "end_inside": inside.stop, "padding": padding}
    walks = layer.by_neighbours(loops, room_bytes)
    return [replace(task, params={"conv": {**task.params, **own}, **scaling.flags}) for task in walks]


def _run_bytes(layer: Int8Layer) -> int:
    return round_up(layer.sliding.x.size * layer.sliding.channels, 4)


def _cost(layer: Int8Layer, scaling: Scaling, inside: range) -> Cost:
    sliding, width = layer.sliding, layer.sliding.out_width
    words, pairs = sliding.y.size * _run_bytes(layer) // 4, -(-width // 2)
    blocks = layer.blocks(LANES)

    def pair(runs: int) -> Counts:
        turns = runs * -(-words // runs // UNROLL)
        block = counts("dsp_direct", blocks=1, signed_blocks=scaling.is_signed, runs=runs, turns=turns, words=words)
        return counts("dsp_direct", pairs=1) + block * blocks

    inner = len(range(inside.start + inside.start % 2, inside.stop - (inside.stop < width), 2))
    row = counts("dsp_direct", rows=1, listed_rows=sliding.y.size)
    row += (pair(sliding.y.size) + counts("dsp_direct", inside_runs=sliding.y.size)) * inner
    if sliding.channels % 4:
        copying = counts("dsp_direct", copied_pairs=1, copied_runs=sliding.y.size, copied_words=words)
        edge = pair(sliding.y.size) + copying
        row += counts("dsp_direct", unaligned_words=words * blocks * inner)
    else:
        edge = pair(layer.taps) + counts("dsp_direct", edge_pairs=1, edge_runs=layer.taps)
    row += edge * (pairs - inner)
    row += counts("dsp_outputs", settled=scaling.clamps * width * layer.out_channels)
    return Cost(counts("dsp_direct", calls=1), row)
