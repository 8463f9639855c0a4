"""Values for the fields that many kernels' parameter structs share."""

from planner.ir.graph import DType, Node, Tensor
from planner.ir.task import Param
from planner.ops.numeric.clamping import float_range
from planner.ops.numeric.stored import INTEGERS

Params = dict[str, Param]


WORD_BYTES = 4
POINTER_BYTES = 8
"""The room for a pointer in scratch, so that one plan serves a 32-bit device and a 64-bit host."""


_TYPE_CODES = {dtype: code for code, dtype in enumerate((*INTEGERS, DType.FLOAT32, DType.BOOL))}


def type_code(tensor: Tensor) -> int:
    """Its `AP_TYPE_` number in `ap_element.h`."""
    return _TYPE_CODES[tensor.dtype]


def number_code(tensor: Tensor) -> int:
    """The same, for a kernel that takes a boolean as the number 0 or 1."""
    return _TYPE_CODES[DType.UINT8 if tensor.dtype == DType.BOOL else tensor.dtype]


def unsigning_bits(tensor: Tensor) -> int:
    """Those that turn its bytes into unsigned ones of the same order when flipped."""
    return 0x80 if tensor.dtype == DType.INT8 else 0


def stored_params(tensor: Tensor) -> Params:
    """An `ap_stored`."""
    return {"type": type_code(tensor), "zero_point": tensor.zero_point}


def result_params(output: Tensor, factor: tuple[int, int], limits: tuple[int, int]) -> Params:
    """An `ap_result`."""
    return stored_params(output) | {"multiplier": factor[0], "shift": factor[1], "low": limits[0], "high": limits[1]}


def float_limits(node: Node) -> dict[str, float]:
    low, high = float_range(node)
    return {"low": low, "high": high}
