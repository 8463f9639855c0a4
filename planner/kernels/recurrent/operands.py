"""What the kernels of SVDF and the LSTM share: the weights and the types that they take."""

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, DType, Node, Tensor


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
