"""The sliding windows of ONNX's convolutions and pools, in the terms of an NHWC image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from planner.frontends.onnx.builder import Builder
from planner.frontends.onnx.call import Call
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Shape, Tensor
from planner.ops.window import Window


def require_image(x: Tensor) -> Tensor:
    if len(x.shape) not in (3, 4):
        raise UnsupportedError(
            f"it runs over one or two spatial axes after the batch and the channels, which {x} does not have; "
            "make a third axis part of the channels or of the batch"
        )
    return x


def per_axis(call: Call, name: str, axes: int, least: int, count: int = 1) -> tuple[int, ...]:
    """An attribute with that many values for each spatial axis. They default to their least."""
    values = call.integers(name) or (least,) * axes * count
    if len(values) != axes * count or min(values) < least:
        raise InputError(f"its {name} must be {axes * count} numbers of at least {least}, not {list(values)}")
    return values


def auto_pad(call: Call) -> str:
    return call.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "") or "NOTSET"


def stated_windows(call: Call, kernel: Shape) -> list[Window]:
    """With the pads that the node lists."""
    axes = len(kernel)
    strides, dilations = (per_axis(call, name, axes, 1) for name in ("strides", "dilations"))
    pads = per_axis(call, "pads", axes, 0, 2) if auto_pad(call) == "NOTSET" else (0,) * 2 * axes
    return [Window(*each) for each in zip(kernel, strides, dilations, pads[:axes], pads[axes:], strict=True)]


def windows_of(call: Call, x: Tensor, kernel: Shape) -> list[Window]:
    """Along the height and the width. A line has a width of 1."""
    windows = stated_windows(call, kernel)
    if auto_pad(call).startswith("SAME"):
        windows = [_same(window, size) for window, size in zip(windows, x.shape[2:], strict=True)]
    if auto_pad(call) == "SAME_LOWER":
        windows = [replace(window, before=window.after, after=window.before) for window in windows]
    return [*windows, Window()][:2]


def _same(window: Window, size: int) -> Window:
    total = max((-(-size // window.stride) - 1) * window.stride + window.extent - size, 0)
    return replace(window, before=total // 2, after=total - total // 2)


def is_same(image: Tensor, windows: Sequence[Window]) -> bool:
    """Whether TFLite's SAME padding reads the same pixels."""
    return all(
        (window.before, window.outputs(size)) == (_same(window, size).before, _same(window, size).outputs(size))
        for window, size in zip(windows, image.shape[1:3], strict=True)
    )


def padded(b: Builder, image: Tensor, windows: Sequence[Window], value: float = 0) -> Tensor:
    return b.pad(image, [(0, 0), *((window.before, window.after) for window in windows), (0, 0)], value)


def stride_options(windows: Sequence[Window], padding: str) -> dict[str, Any]:
    return {"padding": padding, "stride_h": windows[0].stride, "stride_w": windows[1].stride}
