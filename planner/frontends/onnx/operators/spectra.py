"""STFT and DFT of real signals. A complex value is a last axis of two floats, as ONNX has it."""

import numpy as np

from planner.frontends.onnx.builder import Builder, constant, indices
from planner.frontends.onnx.call import Call, Translator, within
from planner.frontends.onnx.operators.layers import dense
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Tensor

_DFT_AXIS_IS_AN_INPUT = 20


def _real_signal(call: Call) -> Tensor:
    """Without its last axis. PyTorch's first exporter leaves that out of an STFT's input."""
    x = call.real(0)
    if call.operator.kind == "STFT" and len(x.shape) == 2:
        return x
    if x.shape[-1:] != (1,):
        raise UnsupportedError(f"it takes a real signal, with a last axis of 1, and not {x}")
    return call.b.reshape(x, x.shape[:-1])


def _spectrum(b: Builder, lines: Tensor, is_one_sided: bool) -> Tensor:
    """Along the last axis. Only half of a power of two has a fast transform; any other is a dense layer."""
    *outer, length = lines.shape
    bins = length // 2 + 1 if is_one_sided else length
    if is_one_sided and length > 1 and length.bit_count() == 1 and not b.shared.builtins_only:
        planes = b.emit("RFFT2D", b.reshape(lines, (*outer, 1, length)), indices((1, length)), result=DType.COMPLEX64)
        parts = (b.emit(op, planes, result=DType.FLOAT32) for op in ("REAL", "IMAG"))
        return b.concatenate([b.reshape(part, (*outer, bins, 1)) for part in parts], len(outer) + 1)
    b.shared.made_bytes.spend(2 * bins * length * np.dtype(float).itemsize)
    angles = -2 * np.pi / length * np.outer(np.arange(bins), np.arange(length))
    waves = np.stack([np.cos(angles), np.sin(angles)], 1).reshape(2 * bins, length)
    return b.reshape(dense(b, lines, constant(waves, DType.FLOAT32, "waves")), (*outer, bins, 2))


def _resized(b: Builder, x: Tensor, length: int) -> Tensor:
    """Its last axis is cut short, or filled out with zeros."""
    last = len(x.shape) - 1
    kept = b.part(x, last, 0, min(length, x.shape[last]))
    return b.pad(kept, [*[(0, 0)] * last, (0, length - kept.shape[last])])


def _frames(b: Builder, signal: Tensor, length: int, step: int) -> Tensor:
    """A row is one step of the signal, and a frame joins a few rows, so the frames stream and need no indices."""
    batches, samples = signal.shape
    count = (samples - length) // step + 1
    widths = [min(step, length - start) for start in range(0, length, step)]
    rows = count + len(widths) - 1
    steps = b.reshape(_resized(b, signal, rows * step), (batches, rows, step))
    return b.concatenate([b.box(steps, (0, row, 0), (batches, count, width)) for row, width in enumerate(widths)], 2)


def _stft(call: Call) -> Tensor:
    b, signal, (step,) = call.b, _real_signal(call), call.required("frame_step", 1)
    window = call.real(2, 1) if call.value(2) else None
    (length,) = call.integers("frame_length", 3) or (window or signal).shape[-1:]
    if step < 1 or not 0 < length <= signal.shape[-1] or (window and window.count != length):
        raise InputError(f"frames of {length} at steps of {step} do not suit {signal} and its window")
    frames = _frames(b, signal, length, step)
    return _spectrum(b, b.emit("MUL", frames, window) if window else frames, bool(call.get("onesided", 1)))


def _dft(call: Call) -> Tensor:
    if call.get("inverse", 0):
        raise UnsupportedError("an inverse transform is not supported; export the model without it")
    b, signal = call.b, _real_signal(call)
    (stated,) = call.integers("axis", 2) or (-2,) if call.opset >= _DFT_AXIS_IS_AN_INPUT else (call.get("axis", 1),)
    axis = within(stated, len(signal.shape) + 1)
    (length,) = call.integers("dft_length", 1) or (signal.shape[axis],)
    if length < 1:
        raise InputError(f"its length must be positive, not {length}")
    lines = _resized(b, b.move_axis(signal, axis, -1), length)
    return b.move_axis(_spectrum(b, lines, bool(call.get("onesided", 0))), -2, axis)


OPERATORS: dict[str, Translator] = {"DFT": _dft, "STFT": _stft}
