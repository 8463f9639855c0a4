"""What SVDF and the LSTM share: checked weights and state."""

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor, show_shape
from planner.ir.task import Access, Indices


def require_shape(node: Node, slot: int, shape: Shape) -> None:
    if node.input(slot).shape != shape:
        raise InputError(f"{node} needs the shape {show_shape(shape)} in input {slot}, not {node.input(slot)}")


def require_state(node: Node, slot: int, count: int) -> None:
    state = node.input(slot)
    if not state.is_variable or state.count != count or node.inputs.count(state) > 1:
        raise InputError(f"{node} needs a variable of its own with {count} values in input {slot}, not {state}")


def weights(node: Node, slot: int, *dtypes: DType) -> Array:
    """The values of weights or a bias, which must be constant, symmetric, and of one of these types."""
    tensor = node.input(slot)
    if not tensor.is_constant:
        raise UnsupportedError(f"{node} with weights that are empty or not constant, such as {tensor}")
    if tensor.dtype not in dtypes:
        raise UnsupportedError(f"{node} on {node.input(0).dtype} with {tensor.dtype} weights or bias")
    quantization = tensor.quantization
    if quantization and (len(quantization.scales) > 1 or any(quantization.zero_points)):
        raise UnsupportedError(f"{node} with weights that have a zero point, or a scale for each channel")
    return node.constant(slot)


def require_types(node: Node, *pairs: tuple[Tensor, DType]) -> None:
    for tensor, dtype in pairs:
        if tensor.dtype != dtype:
            raise UnsupportedError(f"{node} on {node.input(0).dtype} with {tensor}, which is not {dtype}")


def state_access(state: Tensor, batch: Indices) -> Access:
    """Each unit updates the row of its batch entry."""
    return Access(state, state.size_bytes // (int(np.max(batch)) + 1), batch, batch + 1)
