"""Int8 layers whose rows are single pixels, eight channels at a time (`ap_dense_dsp.h`)."""

from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, counts
from planner.ir.task import Task
from planner.kernels.dsp.blocks import Scaling, as_widened, covering, in_words, paired, pairs_are_quick
from planner.kernels.int8.layer import Int8Layer, stream

LANES = 8
UNROLL = 6
STACK_BYTES = 324
"""`AP_DENSE_STACK_BYTES`"""


def tasks(layer: Int8Layer, scaling: Scaling) -> list[Task]:
    """For an ungrouped layer that shifts right."""
    sliding = layer.sliding
    has_single_pixels = sliding.width == sliding.out_width == sliding.x.size == 1 and not sliding.x.before
    if not has_single_pixels or layer.out_channels < LANES or sliding.channels < 4:
        return []
    blocks = covering(layer.out_channels, LANES)
    weights = as_widened(in_words(layer.weights)).reshape(layer.out_channels, -1)[blocks]
    if not pairs_are_quick(weights):
        return []
    bias, words, has_scales = layer.bias[blocks], weights.shape[2] // 4, bool(layer.scale_step)
    scales = [np.stack([scaling.multipliers, scaling.divisors], 1)[blocks]] * has_scales
    packed = stream(bias[:, 0::2], paired(weights), bias[:, 1::2], *scales)

    block = counts("dsp_dense", blocks=1, words=words, turns=-(-words // UNROLL), scaled_blocks=has_scales)
    block += counts("dsp_dense", signed_blocks=scaling.is_signed and not has_scales)
    work = counts("dsp_dense", pixels=1, taps=layer.taps, widened_words=words) + block * len(blocks)
    work += counts("dsp_outputs", settled=scaling.clamps * layer.out_channels)
    kernel = "dense_dsp_by_channel" if has_scales else "dense_dsp"
    loops = scaling.loops(kernel, Cost(counts("dsp_dense", calls=1), work), packed)
    task = layer.by_copies(loops, 8 * words + 4, STACK_BYTES)
    shape = {
        "multiplier": int(scaling.multipliers[0]),
        "divisor": int(scaling.divisors[0]),
        "output_zero": layer.node.output.zero_point,
        "last_block": layer.out_channels - LANES,
        "first_word": -(-words % UNROLL),
    }
    return [replace(task, params={"conv": task.params, "shape": shape, **scaling.flags})]
