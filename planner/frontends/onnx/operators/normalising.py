"""Normalisations and Softmax."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from planner.frontends.onnx.builder import Builder, constant, values_of
from planner.frontends.onnx.call import Call, Translator
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Tensor
from planner.ops.reducing.normalising import MAX_LINE

_SOFTMAX_ON_ONE_AXIS = 13
"""Before this opset, Softmax works over all the axes from its own on."""
_GROUP_SCALES_BY_CHANNEL = 21


def _by_channel(call: Call, slot: int, x: Tensor) -> Tensor:
    values = call.real(slot)
    if values.shape != x.shape[1:2]:
        raise InputError(f"it needs a value for each channel of {x}, not {values}")
    return call.b.reshape(values, (values.count, *[1] * (len(x.shape) - 2)))


def _batch_norm(call: Call) -> Tensor:
    b, x = call.b, call.real(0)
    if call.get("training_mode", 0):
        raise UnsupportedError("it is in training mode; call eval() on the model before exporting it")
    scale, bias, mean, variance = (_by_channel(call, slot, x) for slot in range(1, 5))
    gain = b.emit("MUL", scale, b.emit("RSQRT", b.emit("ADD", variance, call.get("epsilon", 1e-5))))
    return b.emit("ADD", b.emit("MUL", x, gain), b.emit("SUB", bias, b.emit("MUL", mean, gain)))


def _inverse_size(call: Call, x: Tensor, axes: Sequence[int]) -> Tensor:
    """One over the root of the mean square."""
    b = call.b
    return b.emit("RSQRT", b.emit("ADD", b.reduce("MEAN", b.emit("SQUARE", x), axes), call.get("epsilon", 1e-5)))


def _standardised(call: Call, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
    """The result, the mean, and one over the deviation."""
    mean = call.b.reduce("MEAN", x, axes)
    centred = call.b.emit("SUB", x, mean)
    inverse = _inverse_size(call, centred, axes)
    return call.b.emit("MUL", centred, inverse), mean, inverse


def _scaled(b: Builder, x: Tensor, scale: Tensor, bias: Tensor | None) -> Tensor:
    x = b.emit("MUL", x, scale)
    return b.emit("ADD", x, bias) if bias else x


def _last_axes(call: Call, x: Tensor) -> range:
    return range(call.axis(len(x.shape), -1), len(x.shape))


def _layer_norm(call: Call) -> list[Tensor]:
    b, x, scale = call.b, call.real(0), call.real(1)
    bias = call.real(2) if call.value(2) else None
    axes = _last_axes(call, x)
    line, terms = x.shape[axes.start :], [scale, bias or constant(0, DType.FLOAT32)]
    is_plain = (
        all(term.is_constant and len(term.shape) <= len(line) for term in terms) and 0 < math.prod(line) <= MAX_LINE
    )
    if is_plain and not (b.shared.builtins_only or call.wants(1) or call.wants(2)):
        terms = [constant(np.broadcast_to(values_of(term), line).ravel(), DType.FLOAT32, term.name) for term in terms]
        lines = b.reshape(x, (*x.shape[: axes.start], math.prod(line)))
        return [b.reshape(b.emit("LAYER_NORM", lines, *terms, epsilon=call.get("epsilon", 1e-5)), x.shape)]
    result, mean, inverse = _standardised(call, x, axes)
    return [_scaled(b, result, scale, bias), mean, inverse]


def _rms_norm(call: Call) -> Tensor:
    x = call.real(0)
    return _scaled(call.b, call.b.emit("MUL", x, _inverse_size(call, x, _last_axes(call, x))), call.real(1), None)


def _instance_norm(call: Call) -> Tensor:
    x = call.real(0, 3, 4, 5)
    result, _, _ = _standardised(call, x, range(2, len(x.shape)))
    return _scaled(call.b, result, _by_channel(call, 1, x), _by_channel(call, 2, x))


def _group_norm(call: Call) -> Tensor:
    b, x, groups = call.b, call.real(0, 2, 3, 4, 5), call.get("num_groups", 1)
    if groups < 1 or x.shape[1] % groups:
        raise InputError(f"the channels of {x} make no {groups} equal groups")
    result, _, _ = _standardised(call, b.reshape(x, (x.shape[0], groups, math.prod(x.shape[1:]) // groups)), [2])
    result = b.reshape(result, x.shape) if call.opset >= _GROUP_SCALES_BY_CHANNEL else result
    return b.reshape(_scaled(b, result, _by_channel(call, 1, result), _by_channel(call, 2, result)), x.shape)


def _lp_norm(call: Call) -> Tensor:
    b, x, order = call.b, call.real(0), call.get("p", 2)
    if order not in (1, 2):
        raise InputError(f"its p must be 1 or 2, not {order}")
    total = b.reduce("SUM", b.emit("ABS" if order == 1 else "SQUARE", x), [call.axis(len(x.shape), -1)])
    length = total if order == 1 else b.emit("SQRT", total)
    return b.emit("DIV", x, b.select(b.compare("GREATER", length, 0), length, 1))


def _softmax(op: str, call: Call) -> Tensor:
    b, x = call.b, call.real(0)
    along_last = partial(b.emit, op, beta=1.0) if op == "SOFTMAX" else partial(b.emit, op)
    if call.opset < _SOFTMAX_ON_ONE_AXIS:
        axis = call.axis(len(x.shape), 1)
        return b.reshape(along_last(b.reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:])))), x.shape)
    axis = call.axis(len(x.shape), -1)
    return b.move_axis(along_last(b.move_axis(x, axis, -1)), -1, axis)


softmax = partial(_softmax, "SOFTMAX")

OPERATORS: dict[str, Translator] = {
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "LogSoftmax": partial(_softmax, "LOG_SOFTMAX"),
    "LpNormalization": _lp_norm,
    "RMSNormalization": _rms_norm,
    "Softmax": softmax,
}
