"""Resize and Upsample, in every mode.

Each axis becomes a table of the inputs that each output takes, and how much of each. Where one of TFLite's two image
operators takes the same, that runs. Any other table is a weighted sum of gathers, one axis after another.
"""

import math
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from planner.frontends.onnx.builder import Builder, constant, indices
from planner.frontends.onnx.call import Call, Translator, all_within
from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Tensor

f32 = np.float32
_WITH_COORDINATE_MODES = 11
_PLACE_TOLERANCE = 1e-4
_CROP = "tf_crop_and_resize"
_TFLITE_GRIDS = {
    "asymmetric": {"align_corners": False, "half_pixel_centers": False},
    "half_pixel": {"align_corners": False, "half_pixel_centers": True},
    "align_corners": {"align_corners": True, "half_pixel_centers": False},
}


@dataclass(frozen=True)
class _Axis:
    number: int
    inputs: int
    outputs: int
    scale: float
    region: tuple[float, float] = (0.0, 1.0)

    def places(self, grid: str) -> Array:
        """Where each output lies among the inputs. It is float32 arithmetic, which decides the ties."""
        steps, scale, last = np.arange(self.outputs, dtype=f32), f32(self.scale), f32(self.inputs - 1)
        start, end = map(f32, self.region)
        centres = (steps + f32(0.5)) / scale - f32(0.5)
        match grid:
            case "asymmetric":
                return steps / scale
            case "tf_half_pixel_for_nn":
                return (steps + f32(0.5)) / scale
            case "half_pixel_symmetric":
                return centres + f32(self.inputs / 2 * (1 - self.outputs / (self.scale * self.inputs)))
            case "pytorch_half_pixel" if self.outputs == 1:
                return steps
            case "align_corners":
                return steps * last / f32(max(self.outputs - 1, 1))
            case "tf_crop_and_resize" if self.outputs == 1:
                return steps + (start + end) / 2 * last
            case "tf_crop_and_resize":
                return start * last + steps * (end - start) * last / f32(self.outputs - 1)
        return centres

    def inside(self, places: Array) -> Array:
        return np.asarray(np.clip(places, 0, self.inputs - 1))


def _listed(call: Call, slot: int) -> list[float]:
    return call.constant(slot).ravel().tolist() if call.value(slot) else []


def _axes(call: Call, x: Tensor, grid: str) -> list[_Axis]:
    numbers = all_within(call.integers("axes") or range(len(x.shape)), len(x.shape))
    inputs = [x.shape[number] for number in numbers]
    is_old = call.opset < _WITH_COORDINATE_MODES
    scales = list(call.several("scales", float)) or _listed(call, 1 if is_old else 2)
    if sizes := call.integers("sizes", 3):
        scales = [size / old for size, old in zip(sizes, inputs, strict=True)]
        policy = call.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
        if policy != "stretch":
            scales = [min(scales) if policy == "not_larger" else max(scales)] * len(scales)
            sizes = tuple(math.floor(scales[0] * old + 0.5) for old in inputs)
    elif len(scales) == len(numbers):
        sizes = tuple(int(f32(scale) * f32(old)) for scale, old in zip(scales, inputs, strict=True))
    if not sizes or min(sizes) < 1:
        raise InputError(f"it needs a positive size or scale for each of {len(numbers)} axes of {x}")
    limits.check_tensor(replace(x, shape=sizes))
    region = _listed(call, 1) if grid == _CROP else [0.0] * len(numbers) + [1.0] * len(numbers)
    regions = zip(region[: len(numbers)], region[len(numbers) :], strict=True)
    return [_Axis(*each) for each in zip(numbers, inputs, sizes, scales, regions, strict=True)]


def _nearest(call: Call, axis: _Axis, places: Array) -> Array:
    if call.opset < _WITH_COORDINATE_MODES:
        rounding = "ceil" if axis.scale < 1 else "floor"
    else:
        rounding = call.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    shifted = places + {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(rounding, 0)
    return axis.inside(np.ceil(shifted) if rounding in ("ceil", "round_prefer_floor") else np.floor(shifted))


def _tflite_places(axis: _Axis, grid: str, is_nearest: bool) -> Array:
    spans = axis.inputs, axis.outputs
    inputs, outputs = (span - (grid == "align_corners" and axis.outputs > 1) for span in spans)
    half = f32(0.5 if grid == "half_pixel" else 0)
    centres = (np.arange(axis.outputs, dtype=f32) + half) * (f32(inputs) / f32(outputs))
    return axis.inside(np.floor(centres + (0.5 if grid == "align_corners" else 0)) if is_nearest else centres - half)


def _as_image(b: Builder, x: Tensor, places: dict[_Axis, Array], is_nearest: bool) -> Tensor | None:
    """With one of TFLite's operators, if the axes are an image's and one of its grids has those places."""
    sizes = {axis.number: axis.outputs for axis in places}
    is_planar = len(x.shape) in (3, 4) and min(sizes) >= 2
    if not is_planar and not (len(x.shape) == 4 and sizes.keys() <= {1, 2}):
        return None
    for grid, options in _TFLITE_GRIDS.items():
        gaps = (np.abs(_tflite_places(axis, grid, is_nearest) - axis.inside(own)) for axis, own in places.items())
        if all(gap.max() <= _PLACE_TOLERANCE for gap in gaps):
            image = b.to_image(x) if is_planar else x
            size = indices([sizes.get(side + is_planar, image.shape[side]) for side in (1, 2)])
            op = "RESIZE_NEAREST_NEIGHBOR" if is_nearest else "RESIZE_BILINEAR"
            result = b.emit(op, image, size, result=image, **options)
            return b.from_image(result, len(x.shape)) if is_planar else result
    return None


def _cubic(a: float, distance: Array) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = ((distance - 5) * distance + 8) * distance * a - 4 * a
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _along(values: Array, x: Tensor, axis: _Axis, dtype: DType) -> Tensor:
    return constant(values.reshape(-1, *[1] * (len(x.shape) - axis.number - 1)), dtype)


def _interpolated(call: Call, x: Tensor, axis: _Axis, places: Array, is_cubic: bool) -> Tensor:
    """Antialiasing widens the filter when it shrinks."""
    b, stretch = call.b, min(axis.scale, 1) if call.get("antialias", 0) else 1
    reach = math.ceil((2 if is_cubic else 1) / stretch)
    b.shared.made_bytes.spend(2 * reach * places.nbytes)
    taps = np.floor(places.astype(float))[:, None] + np.arange(1 - reach, reach + 1)
    distance = np.abs(taps - places[:, None]) * stretch
    weights = _cubic(call.get("cubic_coeff_a", -0.75), distance) if is_cubic else np.maximum(1 - distance, 0)
    if call.get("exclude_outside", 0):
        weights = weights * (taps == axis.inside(taps))
    weights = np.nan_to_num(weights / weights.sum(axis=1, keepdims=True))
    terms = (
        b.emit("MUL", b.gather(x, axis.number, axis.inside(picks)), _along(shares, x, axis, DType.FLOAT32))
        for picks, shares in zip(taps.T, weights.T, strict=True)
    )
    return reduce(partial(b.emit, "ADD"), terms)


def _grid(call: Call) -> str:
    if call.opset < _WITH_COORDINATE_MODES:
        return "asymmetric"
    others = "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", _CROP
    return call.choice("coordinate_transformation_mode", "half_pixel", *others)


def _resize(call: Call) -> Tensor:
    b, x, grid = call.b, call.input(0), _grid(call)
    mode = call.choice("mode", "nearest", "linear", "bilinear", "cubic")
    changed = (axis for axis in _axes(call, x, grid) if axis.scale != 1 or axis.region != (0, 1))
    places = {axis: axis.places(grid) for axis in changed}
    if not places:
        return x
    picks = {axis: _nearest(call, axis, own) for axis, own in places.items()} if mode == "nearest" else None
    is_blurred = call.get("antialias", 0) and any(axis.scale < 1 for axis in places)
    y = x if picks else b.cast(x, DType.FLOAT32)
    if (
        mode != "cubic"
        and not is_blurred
        and grid != _CROP
        and (image := _as_image(b, y, picks or places, bool(picks)))
    ):
        return b.cast(image, x.dtype)
    for axis, own in places.items():
        y = b.gather(y, axis.number, picks[axis]) if picks else _interpolated(call, y, axis, own, mode == "cubic")
    for axis, own in places.items():
        if grid == _CROP and (own != axis.inside(own)).any():
            y = b.select(_along(own == axis.inside(own), y, axis, DType.BOOL), y, call.get("extrapolation_value", 0.0))
    return b.cast(y, x.dtype)


OPERATORS: dict[str, Translator] = {"Resize": _resize, "Upsample": _resize}
