"""Image resizing: which input pixels each output pixel takes, and how much of each, in TensorFlow Lite's arithmetic."""

from dataclasses import replace

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node, Shape
from planner.ops.arguments import index_constant, integers, ranked, require_same_type
from planner.ops.bands import Banding, Upsampling, whole_factor
from planner.ops.definition import Op
from planner.ops.window import Window

MAX_SIDE = 1 << 16
_MAX_BANDED_FACTOR = 512
_ONE = 1 << 10
"""Of the fixed-point positions that signed integers are interpolated at."""
Taps = tuple[Array, Array, Array]
"""For each output index along an axis: the two inputs that it lies between, and the weight of the second."""


def _resized(node: Node) -> list[Shape]:
    source, (height, width) = ranked(node, 4), integers(node, 1, 2)
    if min(height, width, *source.shape[1:3]) < 1 or max(height, width) > MAX_SIDE:
        raise InputError(f"{node} cannot resize {source} to {height}x{width}: sides must be from 1 to {MAX_SIDE}")
    if node.op == "RESIZE_BILINEAR" and node.options.get("align_corners") and node.options.get("half_pixel_centers"):
        raise InputError(f"{node} has both align_corners and half_pixel_centers, which contradict each other")
    require_same_type(node, source, node.output)
    return [(source.shape[0], height, width, source.shape[3])]


def _spans(node: Node, axis: int) -> tuple[int, int]:
    """The input and output lengths whose ratio is the step between samples."""
    inputs, outputs = node.input(0).shape[axis], node.output.shape[axis]
    return (inputs - 1, outputs - 1) if node.options.get("align_corners") and outputs > 1 else (inputs, outputs)


def _centres(node: Node, axis: int) -> Array:
    inputs, outputs = _spans(node, axis)
    half = np.float32(0.5 if node.options.get("half_pixel_centers") else 0)
    return (np.arange(node.output.shape[axis], dtype=np.float32) + half) * (np.float32(inputs) / np.float32(outputs))


def nearest_picks(node: Node, axis: int) -> Array:
    rounding = 0.5 if node.options.get("align_corners") else 0
    picks = np.floor(_centres(node, axis).astype(np.float64) + rounding).astype(np.int64)
    return np.minimum(picks, node.input(0).shape[axis] - 1)


def float_taps(node: Node, axis: int) -> Taps:
    places = _centres(node, axis) - np.float32(0.5 if node.options.get("half_pixel_centers") else 0)
    last = node.input(0).shape[axis] - 1
    low, high = (np.clip(edge(places), 0, last) for edge in (np.floor, np.ceil))
    return low.astype(np.int64), high.astype(np.int64), (places - low).astype(np.float32)


def fixed_taps(node: Node, axis: int) -> Taps:
    inputs, outputs = _spans(node, axis)
    step = (_ONE * inputs + outputs // 2) // outputs
    places = np.arange(node.output.shape[axis]) * step
    if node.options.get("half_pixel_centers"):
        places += step // 2 - _ONE // 2
    places = np.clip(places, 0, (node.input(0).shape[axis] - 1) * _ONE)
    return places // _ONE, -(-places // _ONE), (places % _ONE).astype(np.int32)


BILINEAR_TAPS = {DType.INT8: fixed_taps, DType.INT16: fixed_taps, DType.UINT8: float_taps, DType.FLOAT32: float_taps}


class _Resizing(Upsampling):
    def fitted(self, band: Node, margins: tuple[int, int], standard: bool) -> Node:
        return replace(band, inputs=(band.inputs[0], index_constant("size", band.output.shape[1:3])))


def _banding(node: Node, axis: int) -> Banding | None:
    """Only for a power of two does a resize weigh its source rows alike in every band."""
    factor = whole_factor(node.input(0), node.output, axis)
    if factor is None or factor.bit_count() != 1 or factor > _MAX_BANDED_FACTOR or node.options.get("align_corners"):
        return None
    if node.op != "RESIZE_BILINEAR" or factor == 1:
        window = Window(factor, factor)
    elif node.options.get("half_pixel_centers"):
        window = Window(2 * factor, factor, before=factor // 2)
    else:
        window = Window(2 * factor - 1, factor, before=factor - 1)
    return _Resizing(node, axis, window, (node.input(0),))


OPS = (
    Op("RESIZE_NEAREST_NEIGHBOR", _resized, banding=_banding, types="any"),
    Op("RESIZE_BILINEAR", _resized, banding=_banding, types="int8, int16, uint8, float32"),
)
