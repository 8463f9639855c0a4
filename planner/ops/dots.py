"""What the kernels built on `ap_dot.h` share: the cost of its loops, and the constants that rescale their sums."""

from collections.abc import Iterable

import numpy as np

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, Node
from planner.ir.options import Cpu
from planner.ops.fixed_point import quantize_multiplier

POINTER_BYTES = 8
"""The room for a pointer in scratch, so that one plan serves a 32-bit device and a 64-bit host."""

_PORTABLE = {"s8": (22, 13.0), "u8": (22, 13.0), "s16": (70, 12.0), "s16x16": (70, 24.0), "f32": (20, 15.0)}


def dot_instructions(kind: str, count: float, cpu: Cpu) -> float:
    """For one call, which takes `count` inputs through four rows of weights."""
    fixed, each = _PORTABLE[kind]
    return fixed + each * count


def scale_pairs(node: Node, multipliers: Iterable[float], is_wide: bool = False) -> Array:
    """For each real multiplier, the two arguments of `ap_rescale`, or of `ap_rescale_wide`."""
    pairs = np.array([quantize_multiplier(real) for real in multipliers], np.int64).reshape(-1, 2)
    multiplier, shift = pairs.T
    limit = 14 if is_wide else 30
    if shift.max(initial=0) > limit:
        raise UnsupportedError(f"{node} with scales that multiply its sums by 2**{limit} or more")
    if is_wide:
        pairs = np.column_stack([np.minimum((multiplier + (1 << 15)) >> 16, 0x7FFF), 15 - shift])
    return pairs.astype(np.int32)
