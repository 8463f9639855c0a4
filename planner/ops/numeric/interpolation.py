"""A function on int16 as TensorFlow Lite holds it: 513 samples, with straight lines between them."""

from collections.abc import Callable

import numpy as np

from planner.ir.graph import Array
from planner.ops.numeric.fixed_point import round_half_away

f32 = np.float32
_Q15_SCALE = f32(2) / f32(65535)
_STEP_BITS = 7


def interpolation_table(
    curve: Callable[[Array], Array], scale: np.float32, zero_point: int, out_scale: np.float32 = _Q15_SCALE
) -> Array:
    """Over the int16 range, each sample offset by half the error midway to the next. All in float32."""
    first, last = scale * f32(-32768 - zero_point), scale * f32(32767 - zero_point)
    step = (last - first) / 512
    gain = 65536 / (out_scale * 32767 - out_scale * -32768)
    points = first + np.arange(513, dtype=f32) * step
    samples = round_half_away(curve(points[:-1]) * gain)
    interpolated = round_half_away((curve(points[1:]) * gain + samples) / 2)
    error = interpolated - round_half_away(curve(points[:-1] + step / 2) * gain)
    corrected = np.where(np.isfinite(error), samples - round_half_away(error / 2), samples)
    table = np.append(corrected, round_half_away(curve(np.array([last])) * gain))
    return np.asarray(np.clip(np.nan_to_num(table), -32768, 32767), np.int16)


def interpolate(table: Array, values: Array) -> Array:
    """As `ap_interpolate16` does."""
    entries, parts = np.divmod(values.astype(np.int64) + 32768, 1 << _STEP_BITS)
    wide = table.astype(np.int64)
    rise = wide[entries + 1] - wide[entries]
    return np.asarray(wide[entries] + ((rise * parts + (1 << _STEP_BITS >> 1)) >> _STEP_BITS))
