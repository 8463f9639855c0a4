"""What the kernels built on `ap_dot.h` share: the cost of its loops, and the constants that rescale their sums."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Tensor
from planner.ir.options import Cpu
from planner.ops.fixed_point import activation_limits, quantize_multiplier

POINTER_BYTES = 8
"""The room for a pointer in scratch, so that one plan serves a 32-bit device and a 64-bit host."""

FLOAT_MAX = float(np.finfo(np.float32).max)
DOT_ROWS = 16
"""`AP_DOT_ROWS`."""


@dataclass(frozen=True)
class _Loop:
    """Instructions for a block of rows: to start and end it, for each `width` inputs, and for each that is left."""

    block: float
    width: int
    step: float
    tail: float = 0
    tail_start: float = 0

    def instructions(self, count: float) -> float:
        steps, left = divmod(count, self.width)
        return self.block + steps * self.step + left * self.tail + bool(left) * self.tail_start


_Loops = tuple[float, _Loop, _Loop]
"""The cost of a call, the loop over four rows, and that over one."""

_PORTABLE: dict[str, _Loops] = {
    "s8": (25, _Loop(25, 1, 12.5), _Loop(15, 1, 6)),
    "s16": (45, _Loop(40, 1, 12), _Loop(20, 1, 5)),
    "s16x16": (15, _Loop(48, 1, 20), _Loop(12, 1, 5)),
    "f32": (25, _Loop(20, 1, 15), _Loop(10, 1, 6)),
}
_FPU: _Loops = (25, _Loop(25, 4, 23, 15), _Loop(10, 1, 6))
_LOOPS: dict[Cpu, dict[str, _Loops]] = {
    Cpu.CORTEX_M4: {
        "s8": (25, _Loop(40, 4, 24, 13, 8), _Loop(20, 4, 10, 6, 4)),
        "s16": (45, _Loop(58, 4, 25, 12, 8), _Loop(25, 4, 11, 5, 4)),
        "f32": _FPU,
    },
    Cpu.CORTEX_M55: {
        "s8": (25, _Loop(35, 8, 16, 0, 25), _Loop(20, 8, 6, 0, 10)),
        "s16": (55, _Loop(55, 8, 16, 0, 25), _Loop(25, 8, 5, 0, 10)),
        "s16x16": (15, _Loop(36, 1, 16), _Loop(9, 1, 4)),
        "f32": _FPU,
    },
}


def dot_instructions(kind: str, rows: int, count: float, cpu: Cpu) -> float:
    """For the calls that take `count` inputs through that many rows of weights."""
    call, four, one = (_PORTABLE | _LOOPS.get(cpu, {}))["s8" if kind == "u8" else kind]
    return -(-rows // DOT_ROWS) * call + rows // 4 * four.instructions(count) + rows % 4 * one.instructions(count)


def float_limits(node: Node) -> dict[str, float]:
    low, high = activation_limits(node)
    return {"low": float(max(low, -FLOAT_MAX)), "high": float(min(high, FLOAT_MAX))}


def require_one_scale(node: Node, *activations: Tensor) -> None:
    for tensor in activations:
        if tensor.quantization is None or len(tensor.quantization.scales) != 1:
            raise InputError(f"{node} needs one quantisation scale on {tensor}")


def require_symmetric_int16(node: Node, *operands: Tensor) -> None:
    if node.output.dtype == DType.INT16 and any(tensor.zero_point for tensor in operands):
        raise UnsupportedError(f"{node} on int16 with a zero point other than 0")


def scale_pairs(node: Node, multipliers: Iterable[float], is_wide: bool = False) -> Array:
    """For each real multiplier, the two arguments of `ap_rescale`, or of `ap_rescale_wide`."""
    pairs = [quantize_multiplier(real) for real in multipliers]
    limit = 14 if is_wide else 30
    if any(shift > limit for _, shift in pairs):
        raise UnsupportedError(f"{node} with scales that multiply its sums by 2**{limit} or more")
    return np.array([_wide_pair(*pair) for pair in pairs] if is_wide else pairs, np.int32)


def _wide_pair(multiplier: int, shift: int) -> tuple[int, int]:
    """32 bits select the kernel's fast path, whose multiplier has no sign."""
    multiplier, bits = min((multiplier + (1 << 15)) >> 16, 0x7FFF), 15 - shift
    wanted = 32 if multiplier >= 0 else 33
    return (multiplier << (wanted - bits), wanted) if wanted - 16 <= bits <= wanted else (multiplier, bits)
