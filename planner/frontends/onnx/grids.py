"""Finds the integers behind dequantised weights.

On their way to a layer, weights are transposed, reshaped and scaled as plain floats. A channel that was quantised still
holds whole multiples of one step, and that step is recovered here. So no operator has to carry scales along, and
weights that an exporter rounded but stored as floats are found too. Other weights have no such step, and stay floats.
"""

from dataclasses import dataclass

import numpy as np

from planner.frontends.onnx.builder import constant, values_of
from planner.ir.graph import Array, DType, Quantization, Tensor

INT8_MIN, INT8_MAX, INT8_SPAN = -128, 127, 255
_TOLERANCE_STEPS = 2e-4
"""Several float32 roundings of a value of 255 steps."""
_CANDIDATES = np.array([*range(INT8_MAX, 0, -1), *range(INT8_MAX + 1, INT8_SPAN + 1)])
"""The steps in a row's largest value, best first: the finest grid that fits int8, and else the coarsest."""


@dataclass(frozen=True)
class Grid:
    """Row r is `steps[r] * scales[r]`."""

    steps: Array
    scales: Array


def find_grid(rows: Array) -> Grid | None:
    """Each round tries the best grid that is left for a row, and strikes out all that its worst value rules out."""
    largest = np.abs(rows).max(axis=1).astype(float)
    if not np.isfinite(largest).all():
        return None
    largest[largest == 0] = largest.max() or 1
    shares = rows / largest[:, None]
    possible = np.ones((len(rows), len(_CANDIDATES)), bool)
    counts, unsettled = np.zeros(len(rows)), np.arange(len(rows))
    while len(unsettled):
        if not possible[unsettled].any(axis=1).all():
            return None
        counts[unsettled] = _CANDIDATES[possible[unsettled].argmax(axis=1)]
        misses = _off_grid(shares[unsettled] * counts[unsettled, None])
        worst = shares[unsettled, misses.argmax(axis=1)]
        possible[unsettled] &= _off_grid(worst[:, None] * _CANDIDATES) <= _TOLERANCE_STEPS
        unsettled = unsettled[misses.max(axis=1) > _TOLERANCE_STEPS]
    scales = (largest / counts).astype(np.float32)
    return Grid(np.rint(shares * counts[:, None]).astype(np.int16), scales) if scales.all() else None


def _off_grid(steps: Array) -> Array:
    return np.asarray(np.abs(steps - np.rint(steps)))


def rounded_to_int8(tensor: Tensor) -> Tensor:
    """The nearest values on the finest grid that spans them and 0."""
    values = values_of(tensor).astype(float)
    low, high = values.min(initial=0), values.max(initial=0)
    scale = float(np.float32((high - low) / (INT8_SPAN - 1))) or 1.0
    zero_point = INT8_MIN - round(low / scale)
    return constant(
        np.rint(values / scale) + zero_point, DType.INT8, tensor.name, Quantization((scale,), (zero_point,))
    )


def as_int8(tensor: Tensor, axis: int | None = None) -> Tensor | None:
    """The same values exactly, with one scale and zero point in all or for each index of that axis."""
    values = values_of(tensor)
    moved = values[None] if axis is None else np.moveaxis(values, axis, 0)
    grid = find_grid(moved.reshape(len(moved), -1))
    if grid is None:
        return None
    low, high = grid.steps.min(axis=1), grid.steps.max(axis=1)
    if (high - low).max() > INT8_SPAN:
        return None
    zero_points = np.maximum(INT8_MIN - low, 0) - np.maximum(high - INT8_MAX, 0)
    stored = (grid.steps + zero_points[:, None]).reshape(moved.shape)
    quantization = Quantization(tuple(grid.scales.tolist()), tuple(zero_points.tolist()), axis or 0)
    return constant(stored[0] if axis is None else np.moveaxis(stored, 0, axis), DType.INT8, tensor.name, quantization)
