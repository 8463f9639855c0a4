"""Activations, arithmetic, comparisons and casts."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from planner.frontends.onnx.builder import Builder, constant, values_of
from planner.frontends.onnx.call import Call, Translator, same_type
from planner.frontends.onnx.file import inner_type
from planner.ir.errors import UnsupportedError
from planner.ir.graph import DType, Tensor

_WIDER = {
    DType.INT8: DType.INT32,
    DType.UINT8: DType.INT32,
    DType.INT16: DType.INT32,
    DType.UINT16: DType.INT32,
    DType.UINT32: DType.INT64,
}
"""Arithmetic on the narrow types means quantised arithmetic to the kernels."""
_FLOAT_MAX = float(np.finfo(np.float32).max)


def on_numbers(b: Builder, compute: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """Computes on floats or plain integers of one type. A narrow integer result wraps around."""
    dtype = same_type(*operands)[0].dtype
    return b.cast(compute(*(b.cast(each, _WIDER.get(dtype, dtype)) for each in operands)), dtype)


def _real(op: str, call: Call) -> Tensor:
    return call.b.emit(op, call.real(0))


def _signed(op: str, call: Call) -> Tensor:
    return on_numbers(call.b, partial(call.b.emit, op), call.input(0))


def _binary(op: str, call: Call) -> Tensor:
    return on_numbers(call.b, partial(call.b.emit, op), call.input(0), call.input(1))


def _chained(op: str, call: Call) -> Tensor:
    return reduce(partial(call.b.emit, op), call.inputs)


def _comparison(op: str, call: Call) -> Tensor:
    return call.b.compare(op, *same_type(call.input(0), call.input(1)))


def _mod(call: Call) -> Tensor:
    b = call.b

    def towards_zero(x: Tensor, y: Tensor) -> Tensor:
        rest = b.emit("FLOOR_MOD", b.emit("ABS", x), b.emit("ABS", y))
        return b.select(b.compare("LESS", x, 0), b.emit("NEG", rest), rest)

    compute = towards_zero if call.get("fmod", 0) else partial(b.emit, "FLOOR_MOD")
    return on_numbers(b, compute, call.input(0), call.input(1))


def _pow(call: Call) -> Tensor:
    b, base, exponent = call.b, call.input(0), call.input(1)
    known = values_of(exponent).item() if exponent.is_constant and exponent.count == 1 else None
    base = b.reshape(base, (1,) * (len(exponent.shape) - len(base.shape)) + base.shape)
    if known in (1, 2, 3, 4):
        return on_numbers(b, lambda x: reduce(partial(b.emit, "MUL"), [x] * int(known)), base)
    real = b.cast(base, DType.FLOAT32)
    if known in (0.5, -0.5):
        return b.cast(b.emit("SQRT" if known > 0 else "RSQRT", real), base.dtype)
    return b.cast(b.emit("POW", real, b.cast(exponent, DType.FLOAT32)), base.dtype)


def _clip(call: Call) -> Tensor:
    b, x = call.b, call.input(0)
    bounds = [call.get("min", -math.inf), call.get("max", math.inf)]
    computed: list[tuple[str, Tensor]] = []
    for side, op in enumerate(("MAXIMUM", "MINIMUM")):
        bound = call.optional(side + 1)
        if bound and bound.is_constant and not computed:
            bounds[side] = values_of(bound).item()
        elif bound:
            computed.append((op, b.reshape(same_type(x, bound)[1], ())))
    x = b.clamp(x, *(math.copysign(math.inf, bound) if abs(bound) == _FLOAT_MAX else bound for bound in bounds))
    for op, bound in computed:
        x = b.emit(op, x, bound)
    return x


def hard_sigmoid(b: Builder, x: Tensor, alpha: float, beta: float) -> Tensor:
    return b.clamp(b.emit("ADD", b.emit("MUL", x, alpha), beta), 0, 1)


def elu(b: Builder, x: Tensor, alpha: float) -> Tensor:
    return b.emit("ELU", x) if alpha == 1 else b.emit("PRELU", b.emit("ELU", x), alpha)


def softplus(b: Builder, x: Tensor) -> Tensor:
    """max(x, 0) + log(1 + exp(-|x|)), which cannot overflow."""
    small = b.emit("EXP", b.emit("NEG", b.emit("ABS", x)))
    return b.emit("ADD", b.emit("RELU", x), b.emit("LOG", b.emit("ADD", small, 1)))


def softsign(b: Builder, x: Tensor) -> Tensor:
    return b.emit("DIV", x, b.emit("ADD", b.emit("ABS", x), 1))


def _selu(call: Call) -> Tensor:
    curve = elu(call.b, call.real(0), call.get("alpha", 1.6732631921768188))
    return call.b.emit("MUL", curve, call.get("gamma", 1.0507010221481323))


def _celu(call: Call) -> Tensor:
    b, alpha = call.b, call.get("alpha", 1.0)
    if alpha <= 0:
        raise UnsupportedError("its alpha must be positive")
    return b.emit("MUL", b.emit("ELU", b.emit("DIV", call.real(0), alpha)), alpha)


def _swish(call: Call) -> Tensor:
    b, x = call.b, call.real(0)
    return b.emit("MUL", x, b.emit("LOGISTIC", b.emit("MUL", x, call.get("alpha", 1.0))))


def _thresholded(call: Call) -> Tensor:
    x = call.real(0)
    return call.b.select(call.b.compare("GREATER", x, call.get("alpha", 1.0)), x, 0)


def _sign(call: Call) -> Tensor:
    b = call.b

    def sign(x: Tensor) -> Tensor:
        return b.emit("SUB", *(b.cast(b.compare(op, x, 0), x.dtype) for op in ("GREATER", "LESS")))

    return on_numbers(b, sign, call.input(0))


def _gelu(call: Call) -> Tensor:
    b, x = call.b, call.real(0)
    is_approximate = call.choice("approximate", "none", "tanh") == "tanh"
    if not b.shared.builtins_only:
        return b.emit("GELU", x, approximate=is_approximate)
    if is_approximate:
        cubic = b.emit("MUL", x, b.emit("ADD", b.emit("MUL", b.emit("SQUARE", x), 0.044715), 1))
        gate = b.emit("TANH", b.emit("MUL", cubic, math.sqrt(2 / math.pi)))
    else:
        gate = _erf(b, b.emit("MUL", x, math.sqrt(0.5)))
    return b.emit("MUL", b.emit("MUL", b.emit("ADD", gate, 1), 0.5), x)


_ERF_SERIES = (1.42305055e-7, -5.68477495e-6, 8.7824136e-5, -6.20619365e-4, -1.90328312e-4, 0.102768084, 1.12837942)
"""Highest power first: atanh(erf(x)) / x as a polynomial in x * x, fitted by least squares for |x| up to 4."""
_ERF_REACH = 4.0


def _erf(b: Builder, x: Tensor) -> Tensor:
    """No runtime has an operator for it. This is within 3e-7, from operators that they all have."""
    return b.emit("TANH", _odd_polynomial(b, b.clamp(x, -_ERF_REACH, _ERF_REACH), _ERF_SERIES))


def _odd_polynomial(b: Builder, x: Tensor, series: Sequence[float]) -> Tensor:
    square, total = b.emit("SQUARE", x), constant(series[0], DType.FLOAT32)
    for term in series[1:]:
        total = b.emit("ADD", b.emit("MUL", square, total), term)
    return b.emit("MUL", x, total)


_ATAN_SERIES = (-0.0046684103, 0.024164905, -0.059365289, 0.099059672, -0.14016536, 0.19969226, -0.33331959, 0.9999999)
"""Highest power first: atan(x) / x as a polynomial in x * x, fitted by least squares for |x| up to 1."""


def _atan(call: Call) -> Tensor:
    """No runtime has an operator for it. Beyond 1, it is a right angle less that of the reciprocal."""
    b, x = call.b, call.real(0)
    size = b.emit("ABS", x)
    angle = _odd_polynomial(b, b.emit("MINIMUM", size, b.emit("DIV", 1, size)), _ATAN_SERIES)
    angle = b.select(b.compare("GREATER", size, 1), b.emit("SUB", math.pi / 2, angle), angle)
    return b.select(b.compare("LESS", x, 0), b.emit("NEG", angle), angle)


def _is_infinite(call: Call) -> Tensor:
    b, x = call.b, call.real(0)
    low, high = (math.inf if call.get(f"detect_{side}", 1) else math.nan for side in ("negative", "positive"))
    return b.emit("LOGICAL_OR", b.compare("EQUAL", x, -low), b.compare("EQUAL", x, high))


def _cast(call: Call) -> Tensor:
    return _cast_to(call, inner_type(call.get("to", 0), "its result"))


def _cast_to(call: Call, dtype: DType) -> Tensor:
    if dtype is DType.INT4:
        raise UnsupportedError("it cannot make four-bit values")
    return call.b.cast(call.input(0), dtype)


def _dropout(call: Call) -> list[Tensor]:
    if call.value(2) is not None and call.constant(2).any() and (call.value(1) is None or call.constant(1).any()):
        raise UnsupportedError("it is in training mode; call eval() on the model before exporting it")
    x = call.input(0)
    return [x, constant(np.ones(x.shape), DType.BOOL)] if call.wants(1) else [x]


_REAL = {"Sigmoid": "LOGISTIC", "HardSwish": "HARD_SWISH"} | {
    kind: kind.upper() for kind in ("Ceil", "Cos", "Exp", "Floor", "Log", "Round", "Sin", "Sqrt", "Tanh")
}
_COMPARISONS = {
    "Equal": "EQUAL",
    "Less": "LESS",
    "LessOrEqual": "LESS_EQUAL",
    "Greater": "GREATER",
    "GreaterOrEqual": "GREATER_EQUAL",
    "And": "LOGICAL_AND",
    "Or": "LOGICAL_OR",
    "Xor": "NOT_EQUAL",
}

OPERATORS: dict[str, Translator] = {
    **{kind: partial(_real, op) for kind, op in _REAL.items()},
    **{kind: partial(_comparison, op) for kind, op in _COMPARISONS.items()},
    **{kind: partial(_binary, kind.upper()) for kind in ("Add", "Sub", "Mul", "Div")},
    "Abs": partial(_signed, "ABS"),
    "Atan": _atan,
    "Cast": _cast,
    "CastLike": lambda call: _cast_to(call, call.input(1).dtype),
    "Celu": _celu,
    "Clip": _clip,
    "Dropout": _dropout,
    "Elu": lambda call: elu(call.b, call.real(0), call.get("alpha", 1.0)),
    "Erf": lambda call: _erf(call.b, call.real(0)),
    "Gelu": _gelu,
    "HardSigmoid": lambda call: hard_sigmoid(call.b, call.real(0), call.get("alpha", 0.2), call.get("beta", 0.5)),
    "IsInf": _is_infinite,
    "IsNaN": lambda call: call.b.compare("NOT_EQUAL", call.real(0), call.real(0)),
    "LeakyRelu": lambda call: call.b.emit("LEAKY_RELU", call.real(0), alpha=call.get("alpha", 0.01)),
    "Max": partial(_chained, "MAXIMUM"),
    "Mean": lambda call: call.b.emit("DIV", _chained("ADD", call), len(call.values)),
    "Min": partial(_chained, "MINIMUM"),
    "Mish": lambda call: call.b.emit("MUL", call.real(0), call.b.emit("TANH", softplus(call.b, call.real(0)))),
    "Mod": _mod,
    "Neg": partial(_signed, "NEG"),
    "Not": lambda call: call.b.emit("LOGICAL_NOT", call.input(0)),
    "PRelu": lambda call: call.b.emit("PRELU", call.real(0), call.real(1)),
    "Pow": _pow,
    "Reciprocal": lambda call: call.b.emit("DIV", 1, call.real(0)),
    "Relu": lambda call: call.b.clamp(call.input(0), 0, math.inf),
    "Selu": _selu,
    "Sign": _sign,
    "Softplus": lambda call: softplus(call.b, call.real(0)),
    "Softsign": lambda call: softsign(call.b, call.real(0)),
    "Sum": partial(_chained, "ADD"),
    "Swish": _swish,
    "ThresholdedRelu": _thresholded,
    "Where": lambda call: call.b.select(call.input(0), *same_type(call.input(1), call.input(2))),
    "com.microsoft.Gelu": _gelu,
}
