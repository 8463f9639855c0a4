"""Layers with random weights, scaled so that results use their type's range and seldom saturate.

Each follows its input's type: int8, uint8, int16 (with int8 weights) or float32. Sizes, strides and dilations are a
number or (height, width). `scale` and `zero_point` override the output's quantisation.
"""

from __future__ import annotations

import math

import numpy as np

from tests.support.builder import GraphBuilder, Tensor


def _pair(value):
    return (value, value) if np.isscalar(value) else tuple(value)


def _slide(x: Tensor, size, stride, dilation, padding):
    """The output's batch, height and width, and the options that all windows share."""
    extents = [(k - 1) * d + 1 if padding == "VALID" else 1 for k, d in zip(_pair(size), _pair(dilation), strict=True)]
    sides = [(n - extent) // s + 1 for n, extent, s in zip(x.shape[1:3], extents, _pair(stride), strict=True)]
    options = dict(zip(("stride_h", "stride_w"), _pair(stride), strict=True), padding=padding)
    if dilation != 1:
        options |= dict(zip(("dilation_h_factor", "dilation_w_factor"), _pair(dilation), strict=True))
    return (x.shape[0], *sides), options


class Builder(GraphBuilder):
    def conv(self, x, channels, size=1, stride=1, dilation=1, padding="SAME", groups=1, **layer) -> Tensor:
        """`layer` takes activation, bias, per_channel, weights, weight_dtype, weight_scale, scale and zero_point."""
        shape, options = _slide(x, size, stride, dilation, padding)
        weight_shape = (channels, *_pair(size), x.shape[3] // groups)
        return self._weighted("CONV_2D", x, weight_shape, 0, (*shape, channels), options, **layer)

    def depthwise(self, x, size=3, stride=1, dilation=1, padding="SAME", multiplier=1, **layer) -> Tensor:
        shape, options = _slide(x, size, stride, dilation, padding)
        channels, options["depth_multiplier"] = x.shape[3] * multiplier, multiplier
        weight_shape = (1, *_pair(size), channels)
        return self._weighted("DEPTHWISE_CONV_2D", x, weight_shape, 3, (*shape, channels), options, **layer)

    def dense(self, x, units, keep_dims=False, per_channel=False, **layer) -> Tensor:
        """Over the last axis with `keep_dims`, else over all axes but the first."""
        outer = x.shape[:-1] if keep_dims else x.shape[:1]
        weight_shape, options = (units, math.prod(x.shape[len(outer) :])), {"keep_num_dims": keep_dims}
        layer["per_channel"] = per_channel
        return self._weighted("FULLY_CONNECTED", x, weight_shape, 0, (*outer, units), options, **layer)

    def pool(self, x, kind="MAX", size=2, stride=None, padding="VALID", activation="NONE") -> Tensor:
        """`kind` is MAX, AVERAGE or L2. The stride defaults to the size."""
        shape, options = _slide(x, size, stride or size, 1, padding)
        options["filter_height"], options["filter_width"] = _pair(size)
        return self.op(f"{kind}_POOL_2D", [x], (*shape, x.shape[3]), fused_activation_function=activation, **options)

    def add(self, x, y, activation="NONE", op="ADD", **quantization) -> Tensor:
        """Also SUB or MUL, by `op`. The operands broadcast."""
        spread = x.spread * y.spread if op == "MUL" else math.hypot(x.spread, y.spread)
        scale = x.scale and spread / (40 * 256 if x.dtype == "int16" else 40)
        out = self._result(x, np.broadcast_shapes(x.shape, y.shape), **{"scale": scale} | quantization)
        out.spread = spread
        return self.op(op, [x, y], out, fused_activation_function=activation)

    def reshape(self, x, shape) -> Tensor:
        return self.op("RESHAPE", [x, list(shape)], np.empty(x.shape, bool).reshape(shape).shape)

    def _result(self, x, shape, scale=None, zero_point=None) -> Tensor:
        zero_point = self.random_zero_point(x.dtype) if zero_point is None else zero_point
        return self.tensor(shape, x.dtype, scale or self.random_scale(x.dtype), zero_point)

    def _weighted(self, op, x, weight_shape, axis, shape, options, activation="NONE", bias=True, **layer) -> Tensor:
        out = self._result(x, shape, layer.pop("scale", None), layer.pop("zero_point", None))
        out.spread = 1.0 if out.scale is None else out.scale * (40 * 256 if x.dtype == "int16" else 40)
        channels = weight_shape[axis]
        gain = out.spread / x.spread / math.sqrt(math.prod(weight_shape) / channels)
        weights = self._weights(x.dtype, weight_shape, axis, gain, **layer)
        offsets = self.rng.normal(0, out.spread / 4, channels)
        if bias is False:
            biases = None
        elif x.scale is None:
            biases = self.constant(offsets, "float32")
        else:
            scale = np.float32(x.scale) * np.float32(weights.scale)
            steps = np.clip(offsets / scale, -(2**30), 2**30) if bias is True else bias
            biases = self.constant(steps, "int64" if x.dtype == "int16" else "int32", scale=scale)
        return self.op(op, [x, weights, biases], out, fused_activation_function=activation, **options)

    def _weights(self, dtype, shape, axis, gain, per_channel=True, weights=None, weight_dtype=None, weight_scale=None):
        """A constant whose real values have about `gain` as their root mean square."""
        if dtype == "float32":
            return self.constant(self.rng.normal(0, gain, shape) if weights is None else weights, dtype)
        limit = 7 if weight_dtype == "int4" else 127
        values = self.rng.integers(-limit, limit + 1, shape) if weights is None else np.broadcast_to(weights, shape)
        if weight_scale is None:
            count = shape[axis] if per_channel and dtype != "uint8" else None
            weight_scale = gain * math.sqrt(3) / limit * self.rng.uniform(0.6, 1.4, count)
        if dtype == "uint8":
            return self.constant(values + 128, dtype, scale=weight_scale, zero_point=self.random_zero_point(dtype))
        return self.constant(values, weight_dtype or "int8", scale=weight_scale, axis=axis)
