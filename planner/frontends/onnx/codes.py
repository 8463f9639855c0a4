"""Quantised activations, while a model is being translated.

ONNX attaches a scale to an operator, and arenaplan to a tensor. So the result of a QuantizeLinear is kept as the real
values that it stands for, and every operator is first built in float. `integers` then takes the floats out again.
Unsigned activations are held as signed ones with a lower zero point, which is what the fast kernels take.
"""

from dataclasses import dataclass

import numpy as np

from planner.frontends.onnx.builder import Builder
from planner.ir.graph import DType, Quantization, Tensor

SIGNED = {DType.INT8: DType.INT8, DType.UINT8: DType.INT8, DType.INT16: DType.INT16, DType.UINT16: DType.INT16}


@dataclass(frozen=True)
class Code:
    """real = scale * (stored - zero_point), for stored values of that type."""

    dtype: DType
    scale: float
    zero_point: int

    @property
    def lift(self) -> int:
        """How far its stored values lie above the signed ones."""
        return int(np.iinfo(self.dtype.numpy).min - np.iinfo(SIGNED[self.dtype].numpy).min)

    @property
    def as_stated(self) -> Tensor:
        return Tensor("", self.dtype, (), Quantization((self.scale,), (self.zero_point,)))

    @property
    def as_signed(self) -> Tensor:
        return Code(SIGNED[self.dtype], self.scale, self.zero_point - self.lift).as_stated


@dataclass(frozen=True)
class Coded:
    """An integer tensor of the model, as the real values that it stands for."""

    real: Tensor
    code: Code


Value = Tensor | Coded


def encode(b: Builder, real: Tensor, code: Code) -> Coded:
    stored = b.emit("QUANTIZE", real, result=code.as_signed)
    return Coded(b.emit("DEQUANTIZE", stored, result=DType.FLOAT32), code)


def decode(b: Builder, integers: Tensor, code: Code) -> Tensor:
    """For 8-bit values that no QuantizeLinear made, as in a model's input."""
    stored = b.emit("CAST", integers, result=code.as_stated)
    signed = b.emit("QUANTIZE", stored, result=code.as_signed) if code.lift else stored
    return b.emit("DEQUANTIZE", signed, result=DType.FLOAT32)


def stored(b: Builder, value: Coded) -> Tensor:
    """The model's own integers, with their scale and zero point."""
    code = value.code
    signed = b.emit("QUANTIZE", value.real, result=code.as_signed)
    if code.dtype is DType.UINT16:
        return b.emit("CAST", b.emit("ADD", b.cast(signed, DType.INT32), code.lift), result=code.as_stated)
    return b.emit("QUANTIZE", signed, result=code.as_stated) if code.lift else signed


def plain(b: Builder, value: Coded) -> Tensor:
    """The same integers, for an operator that takes them as numbers."""
    return b.emit("CAST", stored(b, value), result=value.code.dtype)


DYNAMIC_STEPS = 255


def dynamic_code(b: Builder, x: Tensor) -> tuple[Tensor, Tensor]:
    """The scale and zero point, both floats, with which uint8 spans 0 and all of x's values at run time."""
    axes = range(len(x.shape))
    low = b.emit("MINIMUM", b.reduce("REDUCE_MIN", x, axes, keeps_axes=False), 0)
    high = b.emit("MAXIMUM", b.reduce("REDUCE_MAX", x, axes, keeps_axes=False), 0)
    scale = b.emit("DIV", b.emit("SUB", high, low), DYNAMIC_STEPS)
    scale = b.select(b.compare("GREATER", scale, 0), scale, 1)
    return scale, b.emit("ROUND", b.emit("DIV", b.emit("NEG", low), scale))


def dynamically_rounded(b: Builder, x: Tensor) -> Tensor:
    """The real values of x in that code. Leaving the rounding out moves some models' outputs by a tenth."""
    scale, zero_point = dynamic_code(b, x)
    steps = b.emit("MINIMUM", b.emit("ROUND", b.emit("DIV", x, scale)), b.emit("SUB", DYNAMIC_STEPS, zero_point))
    return b.emit("MUL", steps, scale)
