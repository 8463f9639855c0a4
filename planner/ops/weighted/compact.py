"""Weights that are stored in fewer bits than the floats that they meet, as in dynamic-range models."""

from dataclasses import replace

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node, Quantization, Tensor
from planner.ops.recurrent import lstm, svdf
from planner.ops.weighted.batch_matmul import transposed_operands

LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
WEIGHT_SLOTS = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV", "BATCH_MATMUL"), (1,)),
    "SVDF": (svdf.FEATURE, svdf.TIME),
    LSTM: (*lstm.INPUT_WEIGHTS, *lstm.RECURRENT_WEIGHTS),
}
_STEPPED = (DType.INT4, DType.INT8, DType.UINT8)


def source_slot(node: Node) -> int:
    return 2 if node.op == "TRANSPOSE_CONV" else 0


def bias_slot(node: Node) -> int:
    """Of a layer that has one tensor of weights."""
    return 3 if node.op == "TRANSPOSE_CONV" else 2


def channel_axis(node: Node, weights: Tensor) -> int:
    """The axis of the weights that counts output channels."""
    if node.op == "BATCH_MATMUL":
        return len(weights.shape) - (2 if transposed_operands(node).right else 1)
    return 3 if node.op == "DEPTHWISE_CONV_2D" else 0


def is_stepped(tensor: Tensor | None) -> bool:
    """Whether it is a constant of at most 8 bits with scales."""
    return tensor is not None and tensor.is_constant and tensor.dtype in _STEPPED and tensor.quantization is not None


def stepped_weights(node: Node) -> list[Tensor]:
    """Those that it multiplies by floats. A layer that has any is *hybrid*."""
    source = node.optional(source_slot(node)) if node.op in WEIGHT_SLOTS else None
    if source is None or source.dtype is not DType.FLOAT32:
        return []
    return [node.input(slot) for slot in WEIGHT_SLOTS[node.op] if is_stepped(node.optional(slot))]


def scaling(tensor: Tensor) -> Quantization:
    quantization = tensor.quantization
    if quantization is None:
        raise InputError(f"{tensor} has no quantisation scale")
    return quantization


def scales_and_zeros(tensor: Tensor) -> tuple[Array, Array]:
    """Both broadcast against its values."""
    quantization = scaling(tensor)
    along = (-1, *[1] * (len(tensor.shape) - quantization.axis - 1)) if len(quantization.scales) > 1 else ()
    return np.array(quantization.scales, np.float32).reshape(along), np.reshape(quantization.zero_points, along)


def in_steps(tensor: Tensor) -> Tensor:
    """A stepped constant's distances from its zero point, as floats."""
    return _floats(tensor, np.asarray(tensor.data) - scales_and_zeros(tensor)[1])


def in_reals(tensor: Tensor) -> Tensor:
    return _floats(tensor, np.asarray(in_steps(tensor).data) * scales_and_zeros(tensor)[0])


def _floats(tensor: Tensor, values: Array) -> Tensor:
    data = values.astype(np.float32)
    return replace(tensor, dtype=DType.FLOAT32, quantization=None, data=data, index=None, is_compact=True)


def scales_by_channel(node: Node, weights: Tensor) -> bool:
    """Whether no scale changes within an output channel."""
    quantization = scaling(weights)
    return len(quantization.scales) == 1 or quantization.axis == channel_axis(node, weights)
