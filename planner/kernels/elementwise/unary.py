"""The kernel for each kind of formula that has one input."""

from planner.ir.graph import Node
from planner.kernels.elementwise.kernel import ElementKernel
from planner.kernels.params import Params, result_params, stored_params, type_code
from planner.ops.elementwise.activations import IntegerSign, Interpolated, InverseRoot, Root16, SimpleFloat
from planner.ops.elementwise.complex_parts import ComplexPart
from planner.ops.elementwise.conversions import Casting, Dequantizing, Quantizing, Slopes
from planner.ops.elementwise.formula import FloatFunction, Formula
from planner.ops.elementwise.sigmoid16 import Sigmoid16, sigmoid_table
from planner.ops.numeric.stored import stored_limits


def unary_kernel(node: Node, formula: Formula) -> ElementKernel | None:
    source, output = node.input(0), node.output
    params: Params
    match formula:
        case FloatFunction():
            return ElementKernel(f"{formula.name}_float")
        case SimpleFloat():
            params = {"operation": int(formula.operation), "low": formula.low, "high": formula.high}
            return ElementKernel("unary_float", params, formula.operation.name.lower())
        case InverseRoot():
            result = result_params(output, formula.factor, stored_limits(output))
            return ElementKernel("rsqrt_scaled", {"input": stored_params(source), "result": result})
        case IntegerSign():
            return ElementKernel("negate", {"type": type_code(source), "keeps_positive": int(formula.keeps_positive)})
        case Sigmoid16():
            params = {"table": sigmoid_table(), "multiplier": formula.multiplier, "shift": formula.shift}
            return ElementKernel("squash16", params | {"is_tanh": int(formula.is_tanh)})
        case Interpolated():
            return ElementKernel("curve16", {"table": formula.table})
        case Root16():
            return ElementKernel("sqrt16", {"in_scale": source.scale, "out_scale": output.scale})
        case ComplexPart():
            return ElementKernel("complex_part", {"part": int(formula.part)}, formula.part.name.lower())
        case Slopes():
            params = {"input": stored_params(source), "above": result_params(output, formula.above, formula.limits)}
            params |= {"below_multiplier": formula.below[0], "below_shift": formula.below[1]}
            return ElementKernel("slopes", params | {"below_sign": formula.below_sign})
        case Quantizing():
            params = {"scale": output.scale, "low": float(formula.low), "high": float(formula.high)}
            params |= {"zero_point": output.zero_point, "out_bytes": output.dtype.item_bytes}
            return ElementKernel("quantize", params, str(output.dtype.item_bytes))
        case Dequantizing():
            params = {"in_type": type_code(source), "zero_point": source.zero_point, "scale": source.scale}
            return ElementKernel("dequantize", params)
        case Casting():
            return ElementKernel("cast", {"in_type": type_code(source), "out_type": type_code(output)})
    return None
