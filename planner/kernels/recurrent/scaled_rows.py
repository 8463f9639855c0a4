"""Weights and scales in the forms of `ap_scaled_rows.h` and `ap_shrink.h`, wherever those are exact."""

import numpy as np

from planner.ir.cost import Counts, counts
from planner.ir.graph import Array
from planner.kernels.int8.layer import pad_axis, stream
from planner.kernels.params import Params
from planner.machine.processor import Feature, Processor

CHUNK = 32
"""`AP_SCALED_ROWS`."""
_BLOCK = _WORD = 4
_UNROLL = 8
_SUM_BITS = 8
"""The sums are held this much too high."""
_SPARE_BITS = 7
"""Those of a sum's product with its multiplier that TFLite's first rounding drops."""
_SHIFTS = range(-23, _SPARE_BITS)


def packs_rows(cpu: Processor) -> bool:
    return cpu.has(Feature.DSP) and not cpu.has(Feature.HELIUM)


def scaled_rows(weights: Array, bias: Array, multiplier: int, shift: int) -> Params | None:
    """An `ap_scaled_rows` for [row, input]. The bias includes the input's zero point."""
    depth = weights.shape[1]
    reach = 128 * np.abs(weights.astype(np.int16)).sum(1, np.int64) + np.abs(bias.astype(np.int64))
    fits = reach.max() < 1 << (31 - _SUM_BITS)
    if depth <= _WORD or not fits or multiplier <= 0 or shift not in _SHIFTS:
        return None
    blocks = _blocks(pad_axis(weights.astype(np.int16), 0, _BLOCK), pad_axis(bias.astype(np.int64), 0, _BLOCK))
    first_half, bits = 1 << (_SPARE_BITS - 1), _SPARE_BITS - shift
    return {
        "multiplier": multiplier,
        "half": (1 << (bits - 1)) + first_half * (shift < 0),
        "away": -(1 << _SPARE_BITS) * (shift < 0),
        "shift": bits,
        "depth": depth,
        "block_bytes": blocks.size // -(-len(weights) // _BLOCK),
        "blocks": blocks,
    }


def _blocks(weights: Array, bias: Array) -> Array:
    rows, depth = weights.shape
    whole = (depth - 1) // _WORD * _WORD
    last = np.pad(weights[:, whole:], ((0, 0), (whole + _WORD - depth, 0)))
    pairs = np.concatenate([last, weights[:, :whole]], 1).reshape(rows, -1, 2)
    upper, lower = pairs[..., 0], 127 - pairs[..., 1]
    start = ((bias + 129 * upper.sum(1, np.int64)) << _SUM_BITS) + 258 * lower.sum(1, np.int64)
    words = (256 * upper + lower).astype("<i2").reshape(rows // _BLOCK, _BLOCK, -1, 2).transpose(0, 2, 1, 3)
    return stream(words[:, 0], start.astype("<i4").reshape(-1, _BLOCK), words[:, 1:])


def shrink(multiplier: int, shift: int) -> Params | None:
    """An `ap_shrink`."""
    if multiplier < 1 << 30 or shift >= 0:
        return None
    return {"multiplier": 2 * multiplier - (1 << 32), "shift": -shift - 1}


def row_counts(rows: int, depth: int) -> Counts:
    blocks, steps = -(-rows // _BLOCK), (depth - 1) // _WORD
    per_block = counts("scaled_rows", blocks=1, steps=steps, turns=-(-steps // _UNROLL))
    return counts("scaled_rows", calls=-(-rows // CHUNK)) + per_block * blocks
