"""Arithmetic on two broadcast inputs: quantised, plain integer and float."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from planner.ir.graph import Array, DType, Node
from planner.ops.definition import Op
from planner.ops.elementwise import quantized
from planner.ops.elementwise.formula import FloatFunction, Formula, elementwise
from planner.ops.numeric.clamping import activation_limits, float_range
from planner.ops.numeric.stored import INTEGERS, QUANTIZED, common_type

_PLAIN = (DType.INT32, DType.INT64)
Function = Callable[[Array, Array], Array]


class Operation(IntEnum):
    """As in `ap_operation.h`."""

    ADD = 0
    SUB = 1
    MUL = 2
    DIV = 3
    SQUARED_DIFFERENCE = 4
    MAXIMUM = 5
    MINIMUM = 6
    PRELU = 7
    FLOOR_DIV = 8
    FLOOR_MOD = 9


@dataclass(frozen=True, eq=False)
class OnFloats(Formula):
    operation: Operation
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class OnIntegers(Formula):
    operation: Operation
    low: float
    high: float


def _divide(a: Array, b: Array) -> Array:
    """Integers round towards zero."""
    return np.asarray(a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b)


def _floor_divide(a: Array, b: Array) -> Array:
    return np.asarray(np.floor(a.astype(np.float64) / b) if a.dtype.kind == "f" else a // b)


def _floor_modulo(a: Array, b: Array) -> Array:
    rest = np.fmod(a, b)
    return np.where((rest != 0) & ((b < 0) != (rest < 0)), rest + b, rest)


_FUNCTIONS: dict[Operation, Function] = {
    Operation.ADD: np.add,
    Operation.SUB: np.subtract,
    Operation.MUL: np.multiply,
    Operation.DIV: _divide,
    Operation.SQUARED_DIFFERENCE: lambda a, b: np.square(a - b),
    Operation.MAXIMUM: lambda a, b: np.where(a > b, a, b),
    Operation.MINIMUM: lambda a, b: np.where(a < b, a, b),
    Operation.PRELU: lambda a, b: np.where(a >= 0, a, a * b),
    Operation.FLOOR_DIV: _floor_divide,
    Operation.FLOOR_MOD: _floor_modulo,
}
DIVIDING = (Operation.DIV, Operation.FLOOR_DIV, Operation.FLOOR_MOD)
WITH_ACTIVATION = (Operation.ADD, Operation.SUB, Operation.MUL, Operation.DIV)


def _on_floats(operation: Operation, node: Node) -> Formula:
    if operation in (Operation.FLOOR_DIV, Operation.FLOOR_MOD):
        return FloatFunction(_FUNCTIONS[operation], operation.name.lower())
    low, high = float_range(node) if operation in WITH_ACTIVATION else (-math.inf, math.inf)

    def evaluate(a: Array, b: Array) -> Array:
        result = _FUNCTIONS[operation](a, b)
        return np.where(result < low, np.float32(low), np.where(result > high, np.float32(high), result))

    return OnFloats(evaluate, operation, low, high)


def on_integers(operation: Operation, node: Node) -> Formula:
    """Stored values, as they are. Results wrap around, and a divisor of zero ends the inference."""
    output = node.output
    low, high = activation_limits(node) if operation in WITH_ACTIVATION else (-math.inf, math.inf)
    if operation == Operation.ADD and output.dtype == DType.INT32:
        low, high = -math.inf, math.inf  # TFLite Micro ignores this one activation

    def evaluate(a: Array, b: Array) -> Array | None:
        if operation in DIVIDING and not b.all():
            return None
        result = _FUNCTIONS[operation](a, b)
        return (
            result
            if math.isinf(low)
            else np.clip(result.astype(np.int64), int(low), None if math.isinf(high) else int(high))
        )

    return OnIntegers(evaluate, operation, low, high)


def _binary(operation: Operation, on_scaled: Callable[[Node], Formula] | None, integers: tuple[DType, ...]) -> Op:
    types = (*(QUANTIZED if on_scaled else ()), *integers, DType.FLOAT32)

    def formula(node: Node) -> Formula:
        has_narrow_slopes = operation == Operation.PRELU and node.output.dtype == DType.INT16
        dtype = common_type(node, types, *node.reads[: 1 if has_narrow_slopes else 2], node.output)
        if dtype == DType.FLOAT32:
            return _on_floats(operation, node)
        return on_scaled(node) if on_scaled and dtype in QUANTIZED else on_integers(operation, node)

    return elementwise(operation.name, 2, formula, types)


def _power(node: Node) -> Formula:
    common_type(node, (DType.FLOAT32,), *node.reads, node.output)
    return FloatFunction(partial(np.power, dtype=np.float64), "pow")


OPS = (
    _binary(Operation.ADD, partial(quantized.add, 1), _PLAIN),
    _binary(Operation.SUB, partial(quantized.add, -1), _PLAIN),
    _binary(Operation.MUL, quantized.multiply, (*_PLAIN, DType.UINT32)),
    _binary(Operation.DIV, quantized.divide, _PLAIN),
    _binary(Operation.SQUARED_DIFFERENCE, quantized.squared_difference, _PLAIN),
    _binary(Operation.PRELU, quantized.prelu, ()),
    _binary(Operation.MAXIMUM, None, INTEGERS),
    _binary(Operation.MINIMUM, None, INTEGERS),
    _binary(Operation.FLOOR_DIV, None, (DType.INT8, DType.INT16, *_PLAIN)),
    _binary(Operation.FLOOR_MOD, None, (DType.INT8, DType.INT16, *_PLAIN)),
    elementwise("POW", 2, _power, (DType.FLOAT32,)),
)
