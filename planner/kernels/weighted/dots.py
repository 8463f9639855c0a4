"""What the kernels built on `ap_dot.h` share: the cost of its loops, and the constants that rescale their sums."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from planner.ir.cost import Counts, counts
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, Node
from planner.machine.processor import Feature, Processor
from planner.ops.numeric.fixed_point import quantize_multiplier

WIDE_KINDS = ("s16_wide", "s16x16")
"""Those whose sums have 64 bits."""
_HELIUM_LANES = {"s8": 8, "u8": 8, "s16": 8, "s16_wide": 8, "centred": 16, "f32": 4}


def chunks(kind: str, rows: int) -> int:
    """Rows are summed `AP_DOT_ROWS` or `AP_DOT_WIDE_ROWS` at a time."""
    return -(-rows // (8 if kind in WIDE_KINDS else 32))


def dot_counts(loop: str, kind: str, rows: int, count: float, cpu: Processor) -> Counts:
    """The calls that take `count` inputs through that many rows, and the turns of their loops, as work of `loop`."""
    if cpu.has(Feature.HELIUM) and kind in _HELIUM_LANES:
        steps, left = -(-count // _HELIUM_LANES[kind]), 0.0
    else:
        steps, left = divmod(count, 4)
    blocks, singles = divmod(rows, 4)
    per_block = counts(loop, blocks=1, block_steps=steps, block_left_over=left, block_tails=int(left > 0))
    per_single = counts(loop, singles=1, single_products=count)
    return counts(loop, dot_calls=chunks(kind, rows)) + per_block * blocks + per_single * singles


def scale_pairs(node: Node, multipliers: Iterable[float], is_wide: bool = False) -> Array:
    """For each real multiplier, the two arguments of `ap_rescale`, or of `ap_rescale_wide`."""
    pairs = [quantize_multiplier(real) for real in multipliers]
    limit = 14 if is_wide else 30
    if any(shift > limit for _, shift in pairs):
        raise UnsupportedError(f"{node} with scales that multiply its sums by 2**{limit} or more")
    return np.array([_wide_pair(*pair) for pair in pairs] if is_wide else pairs, np.int32)


def cut_multiplier(multiplier: ArrayLike) -> Array:
    """TensorFlow Lite rescales 64-bit sums by 15 bits of their multiplier."""
    return np.asarray(np.minimum((np.asarray(multiplier, np.int64) + (1 << 15)) >> 16, 0x7FFF))


def _wide_pair(multiplier: int, shift: int) -> tuple[int, int]:
    """32 bits select the kernel's fast path, whose multiplier has no sign."""
    multiplier, bits = int(cut_multiplier(multiplier)), 15 - shift
    wanted = 32 if multiplier >= 0 else 33
    return (multiplier << (wanted - bits), wanted) if wanted - 16 <= bits <= wanted else (multiplier, bits)
