"""Complex numbers, TensorFlow's lists and its Flex operators. Each is read only where the compiler can follow it."""

import re
from collections.abc import Sequence

from planner.ir.errors import UnsupportedError
from planner.ir.graph import DType, Node, Tensor
from planner.ops.control.lists import ARITIES
from planner.ops.families import RESHAPES

_MOVES = (*RESHAPES, "SHAPE", "SLICE", "STRIDED_SLICE", "TRANSPOSE", "CONCATENATION")
_TAKERS = {
    DType.COMPLEX64: ("RFFT2D", "COMPLEX_ABS", "REAL", "IMAG", *_MOVES),
    DType.VARIANT: ("WHILE", *ARITIES),
}
_ADVICE = {
    DType.COMPLEX64: "take the spectrum's magnitude, or its real and imaginary parts, first",
    DType.VARIANT: "convert the model again with a fixed batch size",
}


def flex_node(custom_code: str, index: int) -> Node | None:
    """The bare node of a list operator. Any other Flex operator is refused, and a user's own gives None."""
    if custom_code in ARITIES:
        return Node(custom_code, (), (), index=index)
    if re.match(r"Flex[A-Z]", custom_code):
        raise UnsupportedError(
            f"operator {index} {custom_code!r} is a Flex operator, which needs TensorFlow itself to run; convert with "
            "converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS], without SELECT_TF_OPS, and "
            "replace any layer that the converter then names"
        )
    return None


def check_rare_types(node: Node) -> None:
    for tensor in (*node.reads, *node.outputs):
        is_stored = tensor.is_constant or tensor.is_variable
        if tensor.dtype in _TAKERS and (is_stored or node.op not in _TAKERS[tensor.dtype]):
            raise UnsupportedError(f"{node} on {tensor} is not supported; {_ADVICE[tensor.dtype]}")


def check_rare_ports(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
    """Only a spectrum that the model computes can be a port."""
    for port in (*inputs, *outputs):
        is_spectrum = port.dtype is DType.COMPLEX64 and port.data is None and not port.is_variable
        if port.dtype in _TAKERS and (port in inputs or not is_spectrum):
            raise UnsupportedError(f"the type of {port} is not supported for a port; {_ADVICE[port.dtype]}")
