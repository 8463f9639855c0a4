"""Int8 layers two neighbouring pixels at a time, without scratch (`ap_conv_dsp_direct.h`)."""

from dataclasses import replace

from planner.ir.cost import Cost, Counts, counts
from planner.ir.task import Task
from planner.kernels.dsp.blocks import LANES, Scaling, as_widened
from planner.kernels.int8.layer import STACK_ROWS, Int8Layer, Loops

STACK_WORDS = 72
"""`AP_DIRECT_WORDS`"""
UNROLL = 6


def tasks(layer: Int8Layer, scaling: Scaling) -> list[Task]:
    """For an ungrouped layer whose pairs of channels are quick."""
    sliding = layer.sliding
    has_words = sliding.channels % 4 == 0 and layer.out_channels >= LANES
    room_bytes = 4 * (STACK_WORDS - 2 * layer.taps)
    if not has_words or room_bytes < 0 or sliding.y.size > STACK_ROWS or sliding.out_width == 1:
        return []
    inside = layer.inside if sliding.x.dilation == 1 else range(0)
    packed = scaling.pair_stream(as_widened(layer.weights))
    loops = Loops("conv_dsp_direct", _cost(layer, scaling, inside), packed, tile=2, row_alignment=4)
    columns = {"first_inside": inside.start, "end_inside": inside.stop}
    walks = layer.by_neighbours(loops, room_bytes)
    return [replace(task, params={"conv": {**task.params, **columns}, **scaling.flags}) for task in walks]


def _cost(layer: Int8Layer, scaling: Scaling, inside: range) -> Cost:
    sliding, width = layer.sliding, layer.sliding.out_width
    words, pairs = layer.depth // 4, -(-width // 2)

    def pair(runs: int) -> Counts:
        turns = runs * -(-words // runs // UNROLL)
        block = counts("dsp_direct", blocks=1, signed_blocks=scaling.is_signed, runs=runs, turns=turns, words=words)
        return counts("dsp_direct", pairs=1) + block * -(-layer.out_channels // LANES)

    inner = len(range(inside.start + inside.start % 2, inside.stop - (inside.stop < width), 2))
    row = counts("dsp_direct", rows=1, listed_rows=sliding.y.size)
    row += (pair(sliding.y.size) + counts("dsp_direct", inside_runs=sliding.y.size)) * inner
    row += (pair(layer.taps) + counts("dsp_direct", edge_pairs=1, edge_runs=layer.taps)) * (pairs - inner)
    row += counts("dsp_outputs", settled=scaling.clamps * width * layer.out_channels)
    return Cost(counts("dsp_direct", calls=1), row)
