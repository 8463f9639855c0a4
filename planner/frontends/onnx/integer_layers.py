"""Builds a convolution or dense layer on int8 from its float form, with the same weights exactly.

The fast kernels take weights without a zero point. Less their zero point, asymmetric weights can pass int8's range; an
input channel that has such a weight is then read twice, and its weights are shared out between the two.
"""

import math
from dataclasses import replace

import numpy as np

from planner.frontends.onnx.builder import Builder, constant, values_of
from planner.frontends.onnx.fusion import channel_axis, layer_slots
from planner.frontends.onnx.grids import INT8_MAX, INT8_MIN, find_grid
from planner.ir.graph import Array, DType, Node, Quantization, Tensor

_MAX_BIAS_STEPS = 1 << 30


def integer_layer(b: Builder, layer: Node, x: Tensor, result: Tensor) -> Tensor | None:
    """The float layer on the int8 `x`, into a tensor like `result`. None unless its weights were quantised."""
    source_slot, weights_slot, bias_slot = layer_slots(layer)
    weights, bias = layer.input(weights_slot), layer.optional(bias_slot)
    if not weights.is_constant or (bias and not (bias.is_constant and np.isfinite(values_of(bias)).all())):
        return None
    filters = np.swapaxes(values_of(weights), 0, channel_axis(layer))
    grid = find_grid(filters.reshape(len(filters), -1))
    if grid is None:
        return None
    offsets = values_of(bias).astype(float) if bias else np.zeros(len(filters))
    # Beside a bias that would overflow, the weights are too small to matter, and may be rounded further.
    scales = np.maximum(grid.scales, np.abs(offsets) / (x.scale * _MAX_BIAS_STEPS)).astype(np.float32)
    steps = np.rint(grid.steps * (grid.scales / scales)[:, None]).reshape(filters.shape)
    if steps.min() < INT8_MIN or steps.max() > INT8_MAX:
        x, steps = _shared_out(b, x, steps)
        options = {name: value for name, value in layer.options.items() if name != "depth_multiplier"}
        layer = replace(layer, op=layer.op.removeprefix("DEPTHWISE_"), options=options)
    axis, bias_scales = channel_axis(layer), x.scale * scales.astype(float)
    inputs = list(layer.inputs)
    inputs[source_slot] = x
    inputs[weights_slot] = constant(np.swapaxes(steps, 0, axis), DType.INT8, weights.name, _symmetric(scales, axis))
    inputs[bias_slot] = constant(np.rint(offsets / bias_scales), DType.INT32, "bias", _symmetric(bias_scales, 0))
    return b.add(replace(layer, inputs=tuple(inputs), outputs=(b.like(result),)))[0]


def _symmetric(scales: Array, axis: int) -> Quantization:
    return Quantization(tuple(scales.tolist()), (0,) * len(scales), axis)


def _shared_out(b: Builder, x: Tensor, steps: Array) -> tuple[Tensor, Array]:
    """`steps` have the channels of a group last. The input gains channels at the end of each group."""
    depth = steps.shape[-1]
    shares, sources = [], []
    channels = np.arange(depth)
    while len(channels):
        shares.append(np.clip(steps, INT8_MIN, INT8_MAX))
        sources.append(channels)
        is_left = (steps != shares[-1]).reshape(-1, len(channels)).any(axis=0)
        steps, channels = (steps - shares[-1])[..., is_left], channels[is_left]
    groups = x.shape[-1] // depth
    grouped = b.reshape(x, (*x.shape[:-1], groups, depth)) if groups > 1 else x
    axis = len(grouped.shape) - 1
    parts = [grouped if 2 * len(picks) > depth else b.gather(grouped, axis, picks) for picks in sources]
    shares = [_widened(share, picks, part.shape[-1]) for share, picks, part in zip(shares, sources, parts, strict=True)]
    joined = b.concatenate(parts, axis)
    return b.reshape(joined, (*x.shape[:-1], math.prod(joined.shape[len(x.shape) - 1 :]))), np.concatenate(shares, -1)


def _widened(share: Array, picks: Array, depth: int) -> Array:
    """Where most channels are needed again, all are copied, which is quicker than picking them."""
    if depth == len(picks):
        return share
    whole = np.zeros((*share.shape[:-1], depth))
    whole[..., picks] = share
    return whole


def depthwise(x: Tensor, filters: Array, bias: Array | None, **options: object) -> Node:
    """A float layer for `integer_layer`, with [height, width, channels] filters."""
    weights = constant(filters[None], DType.FLOAT32, "weights")
    defaults = {"padding": "VALID", "stride_h": 1, "stride_w": 1, "depth_multiplier": 1}
    defaults |= {"dilation_h_factor": 1, "dilation_w_factor": 1}
    inputs = x, weights, None if bias is None else constant(bias, DType.FLOAT32)
    return Node("DEPTHWISE_CONV_2D", inputs, (x,), defaults | options)
