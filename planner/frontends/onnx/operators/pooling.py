"""Pools over one or two spatial axes, and global pools over any number."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from planner.frontends.onnx.builder import Builder, constant
from planner.frontends.onnx.call import Call, Translator
from planner.frontends.onnx.operators.layers import convolve
from planner.frontends.onnx.operators.windows import (
    auto_pad,
    is_same,
    padded,
    per_axis,
    require_image,
    stride_options,
    windows_of,
)
from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Tensor
from planner.ops.window import Window


def _windows(call: Call, x: Tensor) -> tuple[list[Window], list[Window]]:
    """As stated, and with the further margins that ceil_mode adds."""
    call.required("kernel_shape")
    stated = windows_of(call, x, per_axis(call, "kernel_shape", len(x.shape) - 2, 1))
    if not call.get("ceil_mode", 0) or auto_pad(call) != "NOTSET":
        return stated, stated
    return stated, [_rounded_up(window, size) for window, size in zip(stated, (*x.shape[2:], 1), strict=False)]


def _rounded_up(window: Window, size: int) -> Window:
    """One more window takes what is left over, unless it would start in the padding."""
    spare = (size + window.before + window.after - window.extent) % window.stride
    start, end = window.span(window.outputs(size), window.outputs(size) + 1)
    return replace(window, after=end - size) if spare and start < size else window


def _pool(b: Builder, op: str, image: Tensor, windows: Sequence[Window], padding: str) -> Tensor:
    return b.emit(
        op, image, filter_height=windows[0].size, filter_width=windows[1].size, **stride_options(windows, padding)
    )


def _is_dilated(windows: Sequence[Window]) -> bool:
    return any(window.extent != window.size for window in windows)


def _max_pool(call: Call) -> Tensor:
    b, dtype = call.b, call.input(0).dtype
    x = require_image(b.cast(call.input(0), DType.FLOAT32))
    image, (_, windows) = b.to_image(x), _windows(call, x)
    if _is_dilated(windows):
        image = padded(b, image, windows, -math.inf)
        for axis, window in enumerate(windows, start=1):
            starts = range(0, image.shape[axis] - window.extent + 1, window.stride)
            offsets = range(0, window.extent, window.dilation)
            taps = (b.pick(image, axis, range(at, starts.stop + at, starts.step)) for at in offsets)
            image = reduce(partial(b.emit, "MAXIMUM"), taps)
    elif any(window.before or window.after for window in windows) and is_same(image, windows):
        image = _pool(b, "MAX_POOL_2D", image, windows, "SAME")
    else:
        image = _pool(b, "MAX_POOL_2D", padded(b, image, windows, -math.inf), windows, "VALID")
    return b.cast(b.from_image(image, len(x.shape)), dtype)


def _taps(window: Window, size: int, before: int = 0, after: int = 0) -> Array:
    """For each output, how many of its taps lie within the input and those margins."""
    starts = np.arange(window.outputs(size)) * window.stride - window.before
    below, within = (np.clip(-((starts - edge) // window.dilation), 0, window.size) for edge in (-before, size + after))
    return np.asarray(within - below)


def average_pool(call: Call) -> Tensor:
    b, x = call.b, require_image(call.real(0))
    image, (stated, windows) = b.to_image(x), _windows(call, x)
    sizes, counts_pads = image.shape[1:3], call.get("count_include_pad", 0)
    if all(window == Window(size, window.stride) for window, size in zip(windows, sizes, strict=True)):
        return global_average(call)
    with_zeros = padded(b, image, windows)
    divisors = [
        _taps(window, size, *((given.before, given.after) if counts_pads else ()))
        for window, given, size in zip(windows, stated, sizes, strict=True)
    ]
    if not all(taps.size and taps.all() for taps in divisors):
        raise InputError(f"some of its windows hold nothing of {x}")
    area = windows[0].size * windows[1].size
    correction = area / np.outer(*divisors)[..., None]
    needs_correction = bool((correction != 1).any())
    if _is_dilated(windows):
        b.shared.made_bytes.spend(area * image.shape[3] * DType.FLOAT32.item_bytes)
        filters = constant(np.full((image.shape[3], windows[0].size, windows[1].size, 1), 1 / area), DType.FLOAT32)
        result = convolve(b, image, filters, None, windows)
    elif needs_correction and not counts_pads and is_same(image, windows):
        result, needs_correction = _pool(b, "AVERAGE_POOL_2D", image, windows, "SAME"), False
    else:
        result = _pool(b, "AVERAGE_POOL_2D", with_zeros, windows, "VALID")
    if needs_correction:
        result = b.emit("MUL", result, constant(correction, DType.FLOAT32))
    return b.from_image(result, len(x.shape))


def _global(op: str, call: Call) -> Tensor:
    x = call.real(0)
    return call.b.reduce(op, x, range(2, len(x.shape)))


global_average = partial(_global, "MEAN")

OPERATORS: dict[str, Translator] = {
    "AveragePool": average_pool,
    "GlobalAveragePool": global_average,
    "GlobalMaxPool": partial(_global, "REDUCE_MAX"),
    "MaxPool": _max_pool,
}
