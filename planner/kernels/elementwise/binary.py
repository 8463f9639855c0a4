"""The kernel for each kind of formula whose inputs, two or three, are broadcast."""

import math

from planner.ir.graph import DType, Node, Tensor
from planner.kernels.elementwise.kernel import ElementKernel
from planner.kernels.elementwise.quantized import addend_params, quantized_kernel
from planner.kernels.lowering import Lowering
from planner.kernels.params import Params, type_code, unsigning_bits
from planner.ops.elementwise.arithmetic import DIVIDING, WITH_ACTIVATION, OnFloats, OnIntegers, Operation
from planner.ops.elementwise.formula import FloatFunction, Formula
from planner.ops.elementwise.logic import Comparison, Selection


def broadcasting_kernel(node: Node, formula: Formula, lowering: Lowering) -> ElementKernel | None:
    match formula:
        case FloatFunction():
            return ElementKernel(f"{formula.name}_float")
        case OnFloats(operation=operation):
            params: Params = {"operation": int(operation), "low": formula.low, "high": formula.high}
            return ElementKernel("binary_float", params, "clamped" if operation in WITH_ACTIVATION else "")
        case OnIntegers():
            return _on_integers(node.output, formula)
        case Comparison():
            return _comparison(node.input(0), formula)
        case Selection():
            item_bytes = node.output.dtype.item_bytes
            return ElementKernel("select", {"item_bytes": item_bytes}, str(item_bytes))
    return quantized_kernel(node, formula, lowering)


def _on_integers(output: Tensor, formula: OnIntegers) -> ElementKernel:
    operation, low, high = formula.operation, formula.low, formula.high
    if operation in (Operation.MAXIMUM, Operation.MINIMUM) and output.dtype.item_bytes == 1:
        flip = unsigning_bits(output) ^ (0xFF if operation == Operation.MINIMUM else 0)
        return ElementKernel("extreme_bytes", {"flip": flip})
    params: Params = {"operation": int(operation), "type": type_code(output)}
    for name, limit in (("low", low), ("high", high)):
        params |= {f"has_{name}": math.isfinite(limit), name: int(limit) if math.isfinite(limit) else 0}
    return ElementKernel("binary_integer", params, "dividing" if operation in DIVIDING else "")


def _comparison(source: Tensor, formula: Comparison) -> ElementKernel:
    params: Params = {"accepted": int(formula.accepted)}
    if formula.scalings:
        return ElementKernel("compare_scaled", params | {"addend": [*map(addend_params, formula.scalings)]})
    variant = "float" if source.dtype == DType.FLOAT32 else ""
    return ElementKernel("compare", params | {"type": type_code(source)}, variant)
