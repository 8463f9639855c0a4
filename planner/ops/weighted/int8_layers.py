"""The arithmetic of an int8 convolution or dense layer: a sum of products and a bias, rescaled for each channel."""

import math

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node
from planner.ops.numeric.fixed_point import quantize_multipliers

MAX_MULTIPLIER = 2**30


def weights_format(node: Node) -> str:
    """DEFAULT, unless a dense layer's weights are shuffled."""
    return str(node.options.get("weights_format", "DEFAULT"))


def is_int8_layer(node: Node) -> bool:
    """Whether a weighted operator has int8 activations, and constant weights whose zero point is 0."""
    weights, bias = node.input(1), node.optional(2)
    return (
        node.input(0).dtype == node.output.dtype == DType.INT8
        and weights.dtype in (DType.INT8, DType.INT4)
        and weights.is_constant
        and weights_format(node) == "DEFAULT"
        and not (weights.quantization and any(weights.quantization.zero_points))
        and (bias is None or (bias.is_constant and bias.dtype == DType.INT32))
    )


def output_axis(node: Node) -> int:
    """The axis of the weights that counts output channels."""
    return 3 if node.op == "DEPTHWISE_CONV_2D" else 0


def filters(node: Node) -> Array:
    """The weights with the output channel first and the input channel last."""
    return node.constant(1).swapaxes(0, output_axis(node))


def biases(node: Node) -> Array:
    """int64, for each output channel."""
    if node.optional(2) is None:
        return np.zeros(node.output.shape[-1], np.int64)
    return node.constant(2).ravel().astype(np.int64)


def channel_multipliers(node: Node) -> tuple[Array, Array]:
    """The multiplier and the shift of each output channel."""
    source, weights, output = node.input(0), node.input(1), node.output
    channels = output.shape[-1]
    scales = weights.quantization.scales if weights.quantization else ()
    if len(scales) not in (1, channels):
        raise InputError(f"{node} needs 1 or {channels} quantisation scales on {weights}, which has {len(scales)}")
    for tensor in (source, output):
        if not (0 < tensor.scale < math.inf and -128 <= tensor.zero_point <= 127):
            raise InputError(f"{node}: {tensor} cannot have scale {tensor.scale} and zero point {tensor.zero_point}")
    with np.errstate(all="ignore"):
        reals = source.scale * np.broadcast_to(np.array(scales, np.float64), channels) / output.scale
    if len(beyond := reals[~(np.abs(reals) < MAX_MULTIPLIER)]):
        raise InputError(f"{node}: its quantisation scales give a multiplier of {beyond[0]}, beyond 2**30")
    return quantize_multipliers(reals)
