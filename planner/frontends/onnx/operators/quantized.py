"""QuantizeLinear, DequantizeLinear, and the operators that have those built in.

Each is spelt out as its definition: dequantise, the float operator, quantise. So QDQ and QOperator files become one
graph. A dynamically quantised layer runs in float, on the values that its rounded input stands for.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from onnx import TensorProto

from planner.frontends.onnx.builder import constant, values_of
from planner.frontends.onnx.call import Call, Translator
from planner.frontends.onnx.codes import (
    SIGNED,
    Code,
    Coded,
    Value,
    decode,
    dynamic_code,
    dynamically_rounded,
    encode,
    plain,
)
from planner.frontends.onnx.file import PORT_TYPES, inner_type
from planner.frontends.onnx.idioms import DYNAMIC_CONV
from planner.frontends.onnx.operators import elementwise, layers, movement, normalising, pooling, recurrent, reductions
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Tensor

_ONE = constant(1, DType.FLOAT32)
_KEEP_CODES = {
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "DepthToSpace", "SpaceToDepth"),
    *("Slice", "Split", "Gather", "Concat", "Pad", "Expand", "Tile", "Resize", "Upsample"),
    *("MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin"),
}
"""What a QOperator file applies to the integers themselves. On their real values these give the same."""


def on_codes(translator: Translator, call: Call) -> Sequence[Value | None]:
    """The translator's results. An operator that only picks among quantised values gives values with their code."""
    first, real = call.value(0), _on_real_values(call)
    results = translator(real or call)
    listed = [results] if isinstance(results, Tensor | Coded) else list(results)
    if real and isinstance(first, Coded):
        interpolates = call.operator.kind in ("Resize", "Upsample") and call.get("mode", "nearest") != "nearest"
        wrap = partial(encode, call.b) if interpolates else Coded
        return [wrap(each, first.code) if isinstance(each, Tensor) else each for each in listed]
    return listed


def _on_real_values(call: Call) -> Call | None:
    first, kind = call.value(0), call.operator.kind
    if kind == "Cast" and isinstance(first, Coded) and PORT_TYPES.get(call.get("to", 0)) is first.code.dtype:
        return call.on(first.real, to=TensorProto.FLOAT)  # PyTorch writes this idle cast after each QuantizeLinear
    if kind not in _KEEP_CODES or not isinstance(first, Coded):
        return None
    if kind == "Concat":
        alike = [each.real for each in call.values if isinstance(each, Coded) and each.code == first.code]
        return call.on(*alike) if len(alike) == len(call.values) else None
    if kind == "Pad":
        stored = call.constant(2).item() if call.value(2) else 0
        border = constant(np.float32(stored - first.code.zero_point) * np.float32(first.code.scale), DType.FLOAT32)
        return call.on(first.real, call.value(1), border, call.value(3))
    return call.on(first.real, *call.values[1:])


def _code(dtype: DType, scale: Tensor, zero: Tensor | None) -> Code | None:
    """None unless there is one constant scale, for a type that the kernels take."""
    if dtype not in SIGNED or not all(each.is_constant and each.count == 1 for each in (scale, zero or scale)):
        return None
    step = values_of(scale).item()
    if not 0 < step < math.inf:
        raise InputError(f"its scale must be a positive number, not {step}")
    return Code(dtype, step, values_of(zero).item() if zero else 0)


def _spread(call: Call, parameter: Tensor, x: Tensor, axis: int) -> Tensor:
    """A scale or zero point as a float that broadcasts over x: one in all, or for each index or block along an axis."""
    b, rank = call.b, len(x.shape)
    parameter = b.cast(parameter, DType.FLOAT32)
    if parameter.count == 1:
        return b.reshape(parameter, ())
    if block := call.get("block_size", 0):
        return b.gather(parameter, axis, np.arange(x.shape[axis]) // block)
    if len(parameter.shape) > 1:
        return parameter
    if not -rank <= axis < rank or parameter.count != x.shape[axis]:
        raise InputError(f"{parameter} has no value for each index on axis {axis} of {x}")
    return b.reshape(parameter, (parameter.count, *[1] * (rank - 1 - axis % rank)))


def _dequantized(call: Call, value: Value | None, scale: Tensor, zero: Tensor | None, axis: int = 1) -> Tensor:
    b = call.b
    if value is None:
        raise InputError("it lacks an operand")
    dtype = value.code.dtype if isinstance(value, Coded) else value.dtype
    if dtype is DType.FLOAT32 or scale.dtype is not DType.FLOAT32 or (zero and zero.dtype != dtype):
        raise InputError(f"it needs integers, a float scale and a zero point of their type, not {dtype} and {scale}")
    b.shared.has_quantized_weights |= isinstance(value, Tensor) and value.is_constant
    code = None if isinstance(value, Tensor) and value.is_constant else _code(dtype, scale, zero)
    if isinstance(value, Coded) and value.code == code:
        return value.real
    x = plain(b, value) if isinstance(value, Coded) else value
    if code and dtype.item_bytes == 1:
        return decode(b, x, code)
    real = b.cast(x, DType.FLOAT32)
    if zero and not (zero.is_constant and not values_of(zero).any()):
        real = b.emit("SUB", real, _spread(call, zero, x, axis))
    return b.emit("MUL", real, _spread(call, scale, x, axis))


def _quantized(call: Call, x: Tensor, scale: Tensor, zero: Tensor | None, dtype: DType, axis: int = 1) -> Value:
    b, dtype = call.b, zero.dtype if zero else dtype
    if dtype not in SIGNED or scale.dtype is not DType.FLOAT32:
        raise UnsupportedError(f"it quantises to {dtype} by {scale}; use 8 or 16 bits, and a float scale")
    if not x.is_constant and (code := _code(dtype, scale, zero)):
        return encode(b, x, code)
    steps = b.emit("ROUND", b.emit("DIV", x, _spread(call, scale, x, axis)))
    steps = b.emit("ADD", steps, _spread(call, zero, x, axis)) if zero else steps
    limits = np.iinfo(dtype.numpy)
    return b.cast(b.clamp(steps, limits.min, limits.max), dtype)


def _operand(call: Call, slot: int, axis: int = 1) -> Tensor:
    """The real values of the input in that slot, whose scale and zero point follow it."""
    return _dequantized(call, call.value(slot), call.input(slot + 1), call.optional(slot + 2), axis)


def _result(call: Call, real: Value | Sequence[Value | None], slot: int, source: int = 0) -> Value:
    """Quantised by the scale in that slot. Without a zero point, it has the type of the source."""
    assert isinstance(real, Tensor)
    return _quantized(call, real, call.input(slot), call.optional(slot + 1), call.input(source).dtype)


def _quantize_linear(call: Call) -> Value:
    stated = call.get("output_dtype", 0)
    dtype = inner_type(stated, "its result") if stated else DType.UINT8
    x = call.b.cast(call.input(0), DType.FLOAT32)
    return _quantized(call, x, call.input(1), call.optional(2), dtype, call.get("axis", 1))


def _bias(call: Call, slot: int, factor: float = 1.0) -> Tensor | None:
    """Its scale is the product of those in slots 1 and 4."""
    bias, b = call.optional(slot), call.b
    if bias is None:
        return None
    scale = b.emit("MUL", b.emit("MUL", call.real(1), call.real(4)), factor)
    return _dequantized(call, bias, scale, None, -1)


def _qlinear_conv(call: Call) -> Value:
    return _result(call, layers.conv(call.on(_operand(call, 0), _operand(call, 3, 0), _bias(call, 8))), 6)


def _qlinear_matmul(call: Call) -> Value:
    return _result(call, layers.matmul(call.on(_operand(call, 0, -2), _operand(call, 3, -1))), 6)


def _qgemm(call: Call) -> Value:
    weights = _operand(call, 3, 0 if call.get("transB", 0) else 1)
    real = layers.gemm(call.on(_operand(call, 0), weights, _bias(call, 6, call.get("alpha", 1.0))))
    return _result(call, real, 7) if call.value(7) else real


def _qlinear(translator: Translator, operands: int, call: Call) -> Value:
    """Each operand with its scale and zero point, and then those of the result."""
    b, values = call.b, [_operand(call, 3 * number) for number in range(operands)]
    inner = replace(call, opset=call.get("opset", call.opset))
    if not call.get("channels_last", 0):
        return _result(call, translator(inner.on(*values)), 3 * operands)
    real = translator(inner.on(b.move_axis(values[0], -1, 1)))
    assert isinstance(real, Tensor)
    return _result(call, b.move_axis(real, 1, -1), 3 * operands)


def _qlinear_concat(call: Call) -> Value:
    parts = [_operand(call, slot) for slot in range(2, len(call.values), 3)]
    return _result(call, movement.OPERATORS["Concat"](call.on(*parts)), 0, source=2)


def _qlinear_where(call: Call) -> Value:
    return _result(call, call.b.select(call.input(0), _operand(call, 1), _operand(call, 4)), 7, source=1)


def _on_integers(translator: Translator, axes: tuple[int, int], call: Call) -> Tensor:
    """The sums are made in float32, so they are exact up to 2^24."""
    operands = (_dequantized(call, call.value(slot), _ONE, call.optional(slot + 2), axes[slot]) for slot in (0, 1))
    sums = translator(call.on(*operands))
    assert isinstance(sums, Tensor)
    return call.b.cast(sums, DType.INT32)


def _dynamic_quantize(call: Call) -> list[Value]:
    scale, zero_point = dynamic_code(call.b, call.real(0))
    zero = call.b.cast(zero_point, DType.UINT8)
    return [_quantized(call, call.real(0), scale, zero, DType.UINT8), scale, zero]


def _dynamic_conv(call: Call) -> Tensor:
    return layers.conv(call.on(dynamically_rounded(call.b, call.real(0)), _operand(call, 1, 0)))


def _dynamic_matmul(call: Call) -> Tensor:
    product = layers.matmul(call.on(dynamically_rounded(call.b, call.real(0)), _operand(call, 1, -1)))
    return call.b.emit("ADD", product, call.real(4)) if call.value(4) else product


def _dynamic_lstm(call: Call) -> list[Tensor | None]:
    """Its weights are [directions, inputs, gates], with a scale for each direction or for each of its columns."""
    b = call.b

    def weights(slot: int, first: int) -> Tensor:
        stored = call.input(slot)
        directions = stored.shape[0]
        scale, zero = (
            b.reshape(t, (directions, 1, t.count // directions)) for t in map(call.input, (first, first + 1))
        )
        return b.transpose(_dequantized(call, stored, scale, zero), (0, 2, 1))

    x = dynamically_rounded(b, call.real(0))
    return recurrent.dynamic_lstm(call.on(x, weights(1, 8), weights(2, 10), *call.values[3:8]))


_QLINEAR: dict[str, tuple[Translator, int]] = {
    "Add": (elementwise.OPERATORS["Add"], 2),
    "AveragePool": (pooling.average_pool, 1),
    "GlobalAveragePool": (pooling.global_average, 1),
    "LeakyRelu": (elementwise.OPERATORS["LeakyRelu"], 1),
    "Mul": (elementwise.OPERATORS["Mul"], 2),
    "ReduceMean": (reductions.reduce_mean, 1),
    "Sigmoid": (elementwise.OPERATORS["Sigmoid"], 1),
    "Softmax": (normalising.softmax, 1),
}
_CONVERSIONS: dict[str, Translator] = {
    "DequantizeLinear": lambda call: _operand(call, 0, call.get("axis", 1)),
    "QuantizeLinear": _quantize_linear,
}

OPERATORS: dict[str, Translator] = {
    **_CONVERSIONS,
    **{f"com.microsoft.{kind}": translator for kind, translator in _CONVERSIONS.items()},
    **{f"com.microsoft.QLinear{kind}": partial(_qlinear, *entry) for kind, entry in _QLINEAR.items()},
    "ConvInteger": partial(_on_integers, layers.conv, (1, 0)),
    "DynamicQuantizeLinear": _dynamic_quantize,
    "MatMulInteger": partial(_on_integers, layers.matmul, (-2, -1)),
    "QLinearConv": _qlinear_conv,
    "QLinearMatMul": _qlinear_matmul,
    "com.microsoft.DynamicQuantizeLSTM": _dynamic_lstm,
    "com.microsoft.DynamicQuantizeMatMul": _dynamic_matmul,
    "com.microsoft.QGemm": _qgemm,
    "com.microsoft.QLinearConcat": _qlinear_concat,
    "com.microsoft.QLinearWhere": _qlinear_where,
    DYNAMIC_CONV: _dynamic_conv,
}
