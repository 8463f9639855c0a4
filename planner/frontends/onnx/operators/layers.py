"""Convolutions and matrix products. A bias or a factor that follows one is a separate operator until `fusion`."""

import math
from collections.abc import Sequence
from dataclasses import replace

from planner.frontends.onnx.builder import Builder, indices
from planner.frontends.onnx.call import Call, Translator
from planner.frontends.onnx.operators.windows import (
    auto_pad,
    is_same,
    padded,
    per_axis,
    require_image,
    stated_windows,
    stride_options,
    windows_of,
)
from planner.ir.errors import InputError
from planner.ir.graph import Tensor
from planner.ops.window import Window


def convolve(b: Builder, image: Tensor, filters: Tensor, bias: Tensor | None, windows: Sequence[Window]) -> Tensor:
    """`filters` are [outputs, height, width, channels of a group]."""
    has_margins = any(window.before or window.after for window in windows)
    padding = "SAME" if has_margins and is_same(image, windows) else "VALID"
    image = image if padding == "SAME" else padded(b, image, windows)
    options = stride_options(windows, padding)
    options |= {"dilation_h_factor": windows[0].dilation, "dilation_w_factor": windows[1].dilation}
    channels = image.shape[3]
    if filters.shape[3] == 1 and channels > 1:
        options["depth_multiplier"] = filters.shape[0] // channels
        return b.emit("DEPTHWISE_CONV_2D", image, b.transpose(filters, (3, 1, 2, 0)), bias, **options)
    return b.emit("CONV_2D", image, filters, bias, **options)


def _operands(call: Call) -> tuple[Tensor, Tensor, Tensor | None]:
    x = require_image(call.real(0))
    weights = call.real(1, len(x.shape))
    if call.integers("kernel_shape") not in (None, weights.shape[2:]):
        raise InputError(f"its kernel_shape is not that of {weights}")
    return x, weights, call.real(2, 1) if call.value(2) else None


def conv(call: Call) -> Tensor:
    b, (x, weights, bias), groups = call.b, _operands(call), call.get("group", 1)
    if x.shape[1] != groups * weights.shape[1]:
        raise InputError(f"the channels of {x} are not those of {weights} in {groups} groups")
    result = convolve(b, b.to_image(x), b.to_image(weights), bias, windows_of(call, x, weights.shape[2:]))
    return b.from_image(result, len(x.shape))


def _spread_windows(call: Call, x: Tensor, weights: Tensor) -> list[Window]:
    """Each margin is what is cut from the full result. A negative one adds to it."""
    axes, mode, windows = len(x.shape) - 2, auto_pad(call), []
    extras, asked = per_axis(call, "output_padding", axes, 0), (call.integers("output_shape") or ())[-axes:]
    for axis, window in enumerate(stated_windows(call, weights.shape[2:])):
        size = x.shape[2 + axis]
        full = (size - 1) * window.stride + window.extent
        if asked or mode.startswith("SAME"):
            outputs = asked[axis] if asked else size * window.stride
            total = max(full + extras[axis] - outputs, 0)
            before = total // 2 if mode == "SAME_UPPER" else total - total // 2
            windows.append(replace(window, before=before, after=full - before - outputs))
        else:
            windows.append(replace(window, after=window.after - extras[axis]))
    return [*windows, Window()][:2]


def _conv_transpose(call: Call) -> Tensor:
    b, (x, weights, bias), groups = call.b, _operands(call), call.get("group", 1)
    if x.shape[1] != weights.shape[0] or groups < 1 or x.shape[1] % groups:
        raise InputError(f"the channels of {x} are not those of {weights} in {groups} groups")
    windows, (channels, group_outputs, *kernel) = _spread_windows(call, x, weights), weights.shape
    grouped = b.move_axis(b.reshape(weights, (groups, channels // groups, group_outputs, *kernel)), 1, 2)
    filters = b.to_image(b.reshape(grouped, (groups * group_outputs, channels // groups, *kernel)))
    is_plain = groups == 1 and all(window.dilation == 1 for window in windows)
    spread = _spread if is_plain else _spread_by_zeros
    return b.from_image(spread(b, b.to_image(x), filters, bias, windows), len(x.shape))


def _spread_sizes(image: Tensor, windows: Sequence[Window]) -> list[int]:
    pairs = zip(image.shape[1:3], windows, strict=True)
    sizes = [(size - 1) * window.stride + window.extent - window.before - window.after for size, window in pairs]
    if min(sizes) < 1:
        raise InputError("its pads leave no output")
    return sizes


def _spread(b: Builder, image: Tensor, filters: Tensor, bias: Tensor | None, windows: Sequence[Window]) -> Tensor:
    shape = (image.shape[0], *_spread_sizes(image, windows), filters.shape[0])
    padding = "SAME" if is_same(replace(image, shape=shape), windows) else "VALID"
    cut = (0, *(window.before * (padding == "VALID") for window in windows), 0)
    whole = indices([size + before for size, before in zip(shape, cut, strict=True)])
    result = b.emit("TRANSPOSE_CONV", whole, filters, image, bias, result=image, **stride_options(windows, padding))
    return b.box(result, cut, shape)


def _spread_by_zeros(
    b: Builder, image: Tensor, filters: Tensor, bias: Tensor | None, windows: Sequence[Window]
) -> Tensor:
    """As a convolution with mirrored filters, over the input with zeros between its pixels."""
    sizes = _spread_sizes(image, windows)
    for axis, window in enumerate(windows, start=1):
        outer, inner = math.prod(image.shape[: axis + 1]), math.prod(image.shape[axis + 1 :])
        apart = b.pad(b.reshape(image, (outer, inner)), [(0, 0), (0, (window.stride - 1) * inner)])
        image = b.reshape(apart, (*image.shape[:axis], image.shape[axis] * window.stride, *image.shape[axis + 1 :]))
    margins = [
        Window(window.size, 1, window.dilation, window.extent - 1, max(window.extent - window.stride - window.after, 0))
        for window in windows
    ]
    result = convolve(b, image, b.emit("REVERSE_V2", filters, indices((1, 2))), bias, margins)
    return b.box(result, (0, *(window.before for window in windows), 0), (image.shape[0], *sizes, filters.shape[0]))


def dense(b: Builder, x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """`weights` are [outputs, inputs]."""
    return b.emit(
        "FULLY_CONNECTED", x, weights, bias, keep_num_dims=len(x.shape) != 2 or x.shape[1] != weights.shape[1]
    )


def matmul(call: Call) -> Tensor:
    b, left, right = call.b, call.real(0), call.real(1)
    if not left.shape or not right.shape:
        raise InputError(f"it cannot multiply {left} by {right}")
    rows = b.reshape(left, (1, *left.shape)) if len(left.shape) == 1 else left
    columns = b.reshape(right, (*right.shape, 1)) if len(right.shape) == 1 else right
    if columns.is_constant and len(columns.shape) == 2:
        product = dense(b, rows, b.transpose(columns, (1, 0)))
    else:
        product = b.emit("BATCH_MATMUL", rows, columns)
    return b.reshape(product, (*product.shape[:-2], *left.shape[-2:-1], *right.shape[1:][-1:]))


def gemm(call: Call) -> Tensor:
    b, left, right = call.b, call.real(0), call.real(1, 2)
    left = b.move_axis(left, -2, -1) if call.get("transA", 0) and len(left.shape) > 1 else left
    product = dense(b, left, right if call.get("transB", 0) else b.transpose(right, (1, 0)))

    def scaled(x: Tensor, name: str) -> Tensor:
        return x if call.get(name, 1.0) == 1 else b.emit("MUL", x, call.get(name, 1.0))

    product = scaled(product, "alpha")
    return b.emit("ADD", product, scaled(call.real(2), "beta")) if call.value(2) and call.get("beta", 1.0) else product


OPERATORS: dict[str, Translator] = {"Conv": conv, "ConvTranspose": _conv_transpose, "Gemm": gemm, "MatMul": matmul}
