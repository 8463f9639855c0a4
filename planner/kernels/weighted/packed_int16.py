"""The constants of `ap_layer_s16_dsp.h`, the walks that it takes, and their cost."""

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.graph import Array
from planner.kernels.int8.layer import stream
from planner.kernels.lowering import unit_cost
from planner.kernels.weighted.general_walk import Form, Walk

KIND = "s16_dsp"
TILE = 2
_WORD = 4
_TURN_STEPS = 4
_PAIRED = (0, 2, 1, 3)


def suits(walk: Walk) -> bool:
    if walk.channels % _WORD or not walk.always_meets_image:
        return False
    if walk.form == Form.DEPTHWISE:
        return walk.channels == walk.groups
    if walk.form == Form.GATHERED:
        return walk.filter_size % _WORD == 0
    return walk.form == Form.SLIDING and walk.groups == walk.window["dilation_x"] == 1 and walk.depth % _WORD == 0


def constants(walk: Walk, weights: Array, bias: Array, scales: Array) -> Array:
    """From the model's weights, and scales in the form `AP_SHRINK_ONCE`."""
    words: Array
    if walk.form == Form.DEPTHWISE:
        lanes, words = _WORD, weights.reshape(-1, walk.channels // _WORD, _WORD).transpose(1, 0, 2)
    else:
        lanes, words = 2, weights.reshape(walk.channels // 2, 2, -1, _WORD).transpose(0, 2, 1, 3)
    multipliers, shifts = scales
    joined = multipliers | (shifts + 1)
    bias, joined = (values.astype("<i4").reshape(-1, lanes) for values in (bias, joined))
    return stream(bias, words[..., _PAIRED].astype(np.int8), joined)


def cost(walk: Walk) -> Cost:
    rows, columns, width = walk.mean_taps("y"), walk.mean_taps("x"), walk.window["out_width"]
    if walk.form == Form.DEPTHWISE:
        loop, blocks, taps = f"layer_{KIND} depthwise", walk.channels // _WORD, rows * columns
        pixel = counts(loop, pixels=1, pixel_rows=rows, taps=taps, blocks=blocks, block_taps=blocks * taps)
        return unit_cost(loop, rows=rows) + Cost(per_unit=pixel * width)
    loop, size = f"layer_{KIND}", walk.window["size_x"]
    if walk.form == Form.GATHERED:
        copying = counts(loop, gathered=1, copied_rows=rows, copied_values=rows * columns * walk.depth)
        row = (copying + _runs(walk, "single", 1, walk.filter_size)) * width
    else:
        pairs = len(walk.inside) // TILE * (walk.tile > 1)
        row = _runs(walk, "pair", rows, size * walk.depth) * pairs
        if alone := width - TILE * pairs:
            own_columns = (columns * width - TILE * pairs * size) / alone
            row += _runs(walk, "single", rows, own_columns * walk.depth) * alone
    return unit_cost(loop, rows=rows) + Cost(per_unit=row)


def _runs(walk: Walk, loop: str, runs: float, count: float) -> Counts:
    """Of one call of a loop, which takes four outputs at a time."""
    name, steps = f"layer_{KIND} {loop}", count / _WORD
    blocks = walk.channels * (TILE if loop == "pair" else 1) // _WORD
    run = counts(name, runs=1, steps=steps, turns=-(-steps // _TURN_STEPS))
    return counts(name, calls=1) + (counts(name, blocks=1) + run * runs) * blocks
