"""The types that values are stored in, and checks on their quantisation."""

import math
from collections.abc import Collection

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Tensor

BYTES = (DType.INT8, DType.UINT8)
QUANTIZED = (*BYTES, DType.INT16)
REAL = (*QUANTIZED, DType.FLOAT32)
INTEGERS = (*QUANTIZED, DType.INT32, DType.INT64, DType.UINT16, DType.UINT32)


def show_types(types: Collection[DType]) -> str:
    return ", ".join(types)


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


def centred(tensor: Tensor, values: Array) -> Array:
    """Stored values less their zero point."""
    return np.asarray(values.astype(np.int64) - tensor.zero_point)


def every_byte(dtype: DType) -> Array:
    """The value that each of the 256 bytes stands for."""
    stored = np.arange(256, dtype=np.uint8)
    return np.asarray(stored != 0) if dtype == DType.BOOL else stored.view(dtype.numpy)


def require_one_scale(node: Node, *activations: Tensor) -> None:
    for tensor in activations:
        if tensor.quantization is None or len(tensor.quantization.scales) != 1:
            raise InputError(f"{node} needs one quantisation scale on {tensor}")


def require_symmetric_int16(node: Node, *operands: Tensor) -> None:
    if node.output.dtype == DType.INT16 and any(tensor.zero_point for tensor in operands):
        raise UnsupportedError(f"{node} on int16 with a zero point other than 0")
