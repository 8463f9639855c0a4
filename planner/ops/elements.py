"""What elementwise, pooling and reducing operators share: checks on types, exact rounding, and rows to work in."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Tensor
from planner.ir.task import Indices, Param, Sweep
from planner.ops.definition import Lowering
from planner.ops.fixed_point import activation_limits, activation_range, quantize_multiplier

Params = dict[str, Param]

BYTES = (DType.INT8, DType.UINT8)
QUANTIZED = (*BYTES, DType.INT16)
REAL = (*QUANTIZED, DType.FLOAT32)
INTEGERS = (*QUANTIZED, DType.INT32, DType.INT64, DType.UINT16, DType.UINT32)
FLOAT_MAX = float(np.finfo(np.float32).max)

_ENOUGH_ROWS = 512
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


def show_types(types: Collection[DType]) -> str:
    return ", ".join(types)


def check_arity(node: Node, inputs: int) -> None:
    if len(node.inputs) != inputs or len(node.reads) != inputs or len(node.outputs) != 1:
        raise InputError(f"{node} needs {inputs} inputs and 1 output, not {len(node.reads)} and {len(node.outputs)}")


def common_type(node: Node, allowed: Collection[DType], *tensors: Tensor) -> DType:
    """The one type of those operands, for which there must be a kernel."""
    first = tensors[0]
    for tensor in tensors:
        if tensor.dtype != first.dtype:
            raise UnsupportedError(f"{node} on mixed types: {first} and {tensor}")
    if first.dtype not in allowed:
        raise UnsupportedError(f"{node} on {first.dtype}: it has kernels for {show_types(allowed)}")
    return first.dtype


def stored_limits(tensor: Tensor) -> tuple[int, int]:
    limits = np.iinfo(tensor.dtype.numpy)
    return limits.min, limits.max


def check_quantized(node: Node, *tensors: Tensor) -> None:
    """Each has one positive scale, and a zero point that its type can hold."""
    for tensor in tensors:
        if tensor.quantization is None:
            raise InputError(f"{node} needs a quantisation scale on {tensor}")
        if len(set(tensor.quantization.scales)) > 1 or len(set(tensor.quantization.zero_points)) > 1:
            raise UnsupportedError(f"{node} with per-channel scales on {tensor}")
        low, high = stored_limits(tensor)
        if not (0 < tensor.scale < math.inf and low <= tensor.zero_point <= high):
            raise InputError(f"{node}: {tensor} has scale {tensor.scale} and zero point {tensor.zero_point}")


def multiplier(node: Node, real: float | np.floating) -> tuple[int, int]:
    """A quantised multiplier whose shift a 32-bit kernel can make."""
    if not abs(float(real)) < 2.0**30:
        raise InputError(f"{node}: its quantisation scales give a multiplier of {real:g}, which is past 2^30")
    return quantize_multiplier(float(real))


def stored_range(node: Node) -> tuple[int, int]:
    """The values that an integer output may take under the node's fused activation."""
    if activation_limits(node) != (-math.inf, math.inf):
        check_quantized(node, node.output)
    return activation_range(node)


def float_range(node: Node) -> tuple[float, float]:
    """The same for a float output. TensorFlow Lite clamps infinities to the largest finite value."""
    low, high = activation_limits(node)
    return max(float(low), -FLOAT_MAX), min(float(high), FLOAT_MAX)


def centred(tensor: Tensor, values: Array) -> Indices:
    """Stored values less their zero point."""
    return np.asarray(values.astype(np.int64) - tensor.zero_point)


def round_half_away(values: ArrayLike) -> Array:
    """C's `roundf`, on float32 values."""
    wide = np.asarray(values, np.float64)
    return np.asarray(np.trunc(wide + np.copysign(0.5, wide)), np.float32)


def rows_of(tensor: Tensor, lowering: Lowering) -> int:
    """The rows to work in. Thousands of them are joined into longer ones, since each call spans several anyway."""
    rows = lowering.rows(tensor)
    return next((rows // joined for joined in range(rows // _ENOUGH_ROWS, 1, -1) if rows % joined == 0), rows)


def split_rows(rows: int, sizes: Sequence[int]) -> list[int]:
    """How many ways to cut each of these axes, so that the pieces are contiguous and as near as can be to `rows`."""
    cuts = []
    for size in sizes:
        cuts.append(math.gcd(rows, size))
        rows = rows // size if cuts[-1] == size else 1
    return cuts


def in_step(source: Tensor, output: Tensor, columns: int) -> Sweep | None:
    """For a kernel that is done with elements 0 to c of an input row when it writes element c of the output row.

    A C compiler may reorder accesses of two types, unless one is a character type or the store depends on the load.
    """
    read_bytes, write_bytes = source.dtype.item_bytes, output.dtype.item_bytes
    if read_bytes != write_bytes and min(read_bytes, write_bytes) > 1:
        return None
    return Sweep(columns, write_bytes, read_bytes, -read_bytes)
