"""Read one tensor of a .tflite file: its type, shape, quantisation and values, each checked against the others."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from planner import schema
from planner.frontends.tflite import sparse
from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Quantization, Tensor

_ZERO_POINT_RANGES = {
    DType.INT4: range(-8, 8),
    DType.INT8: range(-128, 128),
    DType.UINT8: range(256),
    DType.INT16: range(-(2**15), 2**15),
    DType.UINT16: range(2**16),
}
_WIDE_ZERO_POINT_RANGE = range(-(2**31), 2**31)
_LEAST_SCALE = float(np.finfo(np.float32).smallest_subnormal)


class TensorReader:
    def __init__(self, file: bytes, root: Any, decoder: schema.Decoder) -> None:
        self._file = file
        self._root = root
        self._decoder = decoder
        self._constant_bytes = limits.Allowance(limits.MAX_CONSTANT_BYTES, "bytes of constants")

    def describe(self, table: Any, index: int) -> Tensor:
        """The tensor without values. Its shape is as stored, which for an operator's output may be stale."""
        name = self._decoder.text(table.Name())
        tensor = Tensor(
            name,
            _dtype(table.Type(), f"tensor {index} {name!r}"),
            self._decoder.vector(table, "Shape"),
            is_variable=table.IsVariable(),
            signature=self._decoder.vector(table, "ShapeSignature") or None,
            index=index,
        )
        limits.check_rank(tensor)
        return replace(tensor, quantization=self._quantization(tensor, table.Quantization()))

    def stored_bytes(self, tensor: Tensor, table: Any) -> Array:
        """A view of the tensor's buffer, which is empty for an activation."""
        number, buffers = table.Buffer(), self._root.BuffersLength()
        if number == buffers == 0:
            return np.zeros(0, np.uint8)
        if number >= buffers:
            raise InputError(f"{tensor} names buffer {number}, but the file has {buffers} buffers; it is damaged")
        buffer = self._root.Buffers(number)
        if buffer.DataLength():
            return np.asarray(buffer.DataAsNumpy())
        return self.appended_bytes(buffer.Offset(), buffer.Size())

    def appended_bytes(self, offset: int, size: int) -> Array:
        """Bytes that follow the flatbuffer. The schema keeps offsets 0 and 1 to mean that there are none."""
        if offset <= 1:
            return np.zeros(0, np.uint8)
        return np.frombuffer(self._file, np.uint8, size, offset)

    def constant(self, tensor: Tensor, table: Any) -> Tensor | None:
        """The tensor with its values, or None if the file holds none."""
        limits.check_tensor(tensor)
        stored = self.stored_bytes(tensor, table)
        sparsity = table.Sparsity()
        if tensor.count and not len(stored) and sparsity is None:
            return None
        self._constant_bytes.spend(max(tensor.size_bytes, len(stored)))
        values = _values(stored, tensor.dtype)
        if sparsity is not None:
            values = sparse.densify(tensor, values, sparsity, self._decoder)
        if len(values) < tensor.count:
            raise InputError(
                f"{tensor} has {tensor.count} elements, but its buffer of {len(stored)} bytes is too short for them; "
                "the file is damaged or its weights are compressed, so convert the model again"
            )
        return replace(tensor, data=values[: tensor.count].reshape(tensor.shape), is_compact=sparsity is not None)

    def with_zero_scale(self, constant: Tensor, table: Any, is_factor: bool) -> Tensor:
        """Quantising nothing but zeros gives the scale 0. The least positive one has the same results, and divides.

        A factor's stored values can be anything, since the converter made them by dividing by that scale.
        """
        stored = table.Quantization()
        if constant.quantization or constant.dtype not in _ZERO_POINT_RANGES or not stored or not stored.ScaleLength():
            return constant
        zero_points = set(_zero_points(constant, self._decoder.vector(stored, "ZeroPoint"), stored.ScaleLength()))
        zeros = np.full(constant.shape, min(zero_points), constant.dtype.numpy)
        if len(zero_points) > 1 or not (is_factor or np.array_equal(np.asarray(constant.data), zeros)):
            return constant
        return replace(constant, data=zeros, quantization=Quantization((_LEAST_SCALE,), tuple(zero_points)))

    def variable(self, tensor: Tensor) -> Tensor:
        """State starts as in TFLite Micro: zeros, or an int8 zero point, whatever its buffer holds."""
        limits.check_tensor(tensor)
        if tensor.dtype is not DType.INT8 or tensor.zero_point == 0:
            return tensor
        self._constant_bytes.spend(tensor.size_bytes)
        return replace(tensor, data=np.full(tensor.shape, tensor.zero_point, np.int8))

    def _quantization(self, tensor: Tensor, table: Any) -> Quantization | None:
        if table is None or tensor.dtype.numpy.kind not in "iu":
            return None
        if table.DetailsType():
            raise UnsupportedError(f"{tensor} has custom or blockwise quantisation; quantise it by tensor or channel")
        scales = self._decoder.vector(table, "Scale")
        if not any(scales):  # Converters write a scale of 0 for a tensor that is not quantised.
            return None
        for scale in scales:
            # One channel's scale may be 0 or negative: pruning and folded batch normalisation leave such weights.
            if not math.isfinite(scale) or (scale < 0 and len(scales) == 1):
                raise InputError(f"{tensor} has the impossible scale {scale}; quantise the model again")
        zero_points = _zero_points(tensor, self._decoder.vector(table, "ZeroPoint"), len(scales))
        return Quantization(scales, zero_points, _channel_axis(tensor, table.QuantizedDimension(), len(scales)))


def _dtype(code: int, label: str) -> DType:
    name = schema.enum_names("TensorType").get(code, f"number {code}")
    if name not in DType.__members__:
        raise UnsupportedError(
            f"{label} has the type {name.lower()}, which is not supported; convert the model to int8, int16 or float32"
        )
    return DType[name]


def _values(stored: Array, dtype: DType) -> Array:
    """All the whole elements of a buffer. Only int4 and bool are copied."""
    if dtype is DType.INT4:
        return schema.unpack_int4(stored)
    if dtype is DType.BOOL:
        return stored.astype(bool)
    return stored[: len(stored) - len(stored) % dtype.item_bytes].view(dtype.numpy)


def _zero_points(tensor: Tensor, stored: tuple[int, ...], channels: int) -> tuple[int, ...]:
    if len(stored) not in (0, 1, channels):
        raise InputError(f"{tensor} has {channels} scales but {len(stored)} zero points; quantise the model again")
    allowed = _ZERO_POINT_RANGES.get(tensor.dtype, _WIDE_ZERO_POINT_RANGE)
    for zero_point in stored:
        if zero_point not in allowed:
            raise InputError(f"{tensor} has the zero point {zero_point}, outside its type; quantise the model again")
    return stored if len(stored) == channels else (stored or (0,)) * channels


def _channel_axis(tensor: Tensor, stored: int, channels: int) -> int:
    if channels == 1:
        return 0
    axis = 0 if len(tensor.shape) == 1 else stored  # Old converters gave a depthwise bias its filter's axis.
    if axis not in range(len(tensor.shape)) or tensor.shape[axis] != channels:
        raise InputError(f"{tensor} has {channels} scales, which do not match axis {axis}; quantise the model again")
    return axis
