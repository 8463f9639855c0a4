"""The values of a recipe's constant operands, for every numeric type."""

import math
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from planner import schema
from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Shape, Tensor

_TRUTH = {"t": 1, "true": 1, "f": 0, "false": 0}
_CHUNK_ELEMENTS = 1 << 20


def _shape(operand: Any) -> Shape:
    """An explicit list of several values gives its length to an operand with no dimensions."""
    listed = len(operand.filler.arg) if operand.filler.tag == "explicit" else 1
    return tuple(operand.shape.dim) or ((listed,) if listed > 1 else ())


def fill(operand: Any, seed: int, filled_bytes: limits.Allowance) -> Array:
    """The operand's values, in its shape."""
    type_name = schema.enum_names("TensorType")[operand.type]
    if type_name not in DType.__members__:
        raise UnsupportedError(f"operand {operand.name!r} has the type {type_name}; use an integer or float type")
    tensor = Tensor(operand.name, DType[type_name], _shape(operand))
    limits.check_tensor(tensor)
    filled_bytes.spend(tensor.size_bytes)
    tag, arguments = operand.filler.tag, list(operand.filler.arg)
    values = np.zeros(tensor.count, tensor.dtype.numpy)
    with np.errstate(all="ignore"):
        if tag == "explicit" and len(arguments) <= tensor.count:
            values[: len(arguments)] = [_element(tensor, argument) for argument in arguments]
        elif tag == "constant" and arguments:
            values[:] = _element(tensor, arguments[0])
        elif tag == "gaussian" and len(arguments) == 2:
            mean, deviation = (float(_number(tensor, argument)) for argument in arguments)
            _draw(tensor, values, mean, deviation, seed)
        else:
            raise InputError(
                f"{tensor} has the filler {tag!r} with {len(arguments)} values; use 'explicit' with at most "
                f"{tensor.count}, 'constant' with one, or 'gaussian' with a mean and a standard deviation"
            )
    return values.reshape(tensor.shape)


def to_bytes(operand: Any, values: Array) -> bytes:
    is_packed = operand.type == schema.enum_values("TensorType")["INT4"]
    return schema.pack_int4(values) if is_packed else values.tobytes()


def _number(tensor: Tensor, text: str) -> Decimal:
    try:
        number = Decimal(_TRUTH.get(text.lower(), text))
    except InvalidOperation:
        raise InputError(f"{tensor} is filled with {text!r}, which is not a number; correct that arg") from None
    return Decimal("nan") if number.is_nan() else number


def _element(tensor: Tensor, text: str) -> float:
    number = _number(tensor, text)
    if tensor.dtype.numpy.kind == "f":
        return float(number)
    lowest, highest = _range(tensor.dtype)
    if not (number.is_finite() and lowest <= number <= highest):
        raise InputError(f"{tensor} is filled with {text!r}; use values from {lowest} to {highest}")
    return int(number)


def _range(dtype: DType) -> tuple[float, float]:
    if dtype is DType.BOOL:
        return 0, 1
    if dtype is DType.INT4:
        return -8, 7
    if dtype.numpy.kind == "f":
        return float(np.finfo(dtype.numpy).min), float(np.finfo(dtype.numpy).max)
    return int(np.iinfo(dtype.numpy).min), int(np.iinfo(dtype.numpy).max)


def _draw(tensor: Tensor, values: Array, mean: float, deviation: float, seed: int) -> None:
    """Normal values, saturated to the type and, for integers, rounded towards zero."""
    if not (math.isfinite(mean) and 0 <= deviation < math.inf):
        raise InputError(f"{tensor} has mean {mean} and deviation {deviation}; use finite values, and a deviation >= 0")
    lowest, highest = _range(tensor.dtype)
    ceiling = float(highest) if float(highest) <= highest else math.nextafter(highest, 0)
    random = np.random.RandomState(seed)  # Unlike Generator's, its stream is the same in every numpy release.
    for start in range(0, len(values), _CHUNK_ELEMENTS):
        chunk = values[start : start + _CHUNK_ELEMENTS]
        chunk[:] = random.normal(mean, abs(deviation), len(chunk)).clip(float(lowest), ceiling)
