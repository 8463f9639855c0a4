"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED.

With int8 activations and constant, symmetric weights, all three become one `Int8Layer`, for which the processor's
module offers tasks. Every other form goes to `general_forms`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Tensor
from planner.ir.task import Indices, Task, Work
from planner.kernels.dsp import convolution as conv_dsp
from planner.kernels.helium import convolution as conv_m55
from planner.kernels.int8.layer import Int8Layer
from planner.kernels.lowering import Lowering
from planner.kernels.portable import convolution as conv_portable
from planner.kernels.sliding import Sliding
from planner.kernels.weighted.general_forms import lower_general
from planner.machine.processor import Feature, Processor
from planner.ops.families import WEIGHTED
from planner.ops.numeric.fixed_point import quantize_multiplier
from planner.ops.window import Window

TINY_ROW_BYTES = 16
MAX_MERGED_BYTES = 2048
MAX_MERGED_GROUPS = 4
MERGED_SHARE = 0.7
"""Of the instructions. Zeros between groups must save at least the rest to be worth their flash."""


def _offers(layer: Int8Layer, cpu: Processor) -> list[Task]:
    if cpu.has(Feature.HELIUM):
        return conv_m55.tasks(layer, cpu)
    if cpu.has(Feature.DSP):
        return conv_dsp.tasks(layer)
    return conv_portable.tasks(layer, conv_portable.HOST_LANES if cpu.has(Feature.HOSTED) else conv_portable.LANES)


def _is_int8(node: Node) -> bool:
    weights, bias = node.input(1), node.optional(2)
    return (
        node.input(0).dtype == node.output.dtype == DType.INT8
        and weights.dtype in (DType.INT8, DType.INT4)
        and weights.is_constant
        and not (weights.quantization and any(weights.quantization.zero_points))
        and (bias is None or (bias.is_constant and bias.dtype == DType.INT32))
    )


def _dense_sliding(source: Tensor, depth: int, rows: int) -> Sliding:
    """A dense layer as a convolution over the rows in which its input arrives: several vectors to a row, or parts."""
    vectors = source.count // depth
    if rows > vectors and rows % vectors == 0:
        parts = rows // vectors
        return Sliding(source, 1, rows, 1, depth // parts, Window(parts, parts), Window())
    height = rows if rows > 1 and vectors % rows == 0 else vectors
    return Sliding(source, 1, height, vectors // height, depth, Window(), Window())


def _multipliers(node: Node, channels: int) -> tuple[Indices, Indices]:
    source, weights, output = node.input(0), node.input(1), node.output
    scales = weights.quantization.scales if weights.quantization else ()
    if len(scales) not in (1, channels):
        raise InputError(f"{node} needs 1 or {channels} quantisation scales on {weights}, which has {len(scales)}")
    for tensor in (source, output):
        if not (0 < tensor.scale < math.inf and -128 <= tensor.zero_point <= 127):
            raise InputError(f"{node}: {tensor} cannot have scale {tensor.scale} and zero point {tensor.zero_point}")
    reals = [source.scale * scale / output.scale for scale in scales]
    for real in reals:
        if not abs(real) < 2**30:
            raise InputError(f"{node}: its quantisation scales give a multiplier of {real}, beyond 2**30")
    pairs = np.broadcast_to(np.array([quantize_multiplier(real) for real in reals], np.int64), (channels, 2))
    return pairs[:, 0], pairs[:, 1]


def _signs(weights: Array, multipliers: Indices) -> Array:
    """-1 for each channel whose negative scale, which the fastest loops cannot take, can move into its weights."""
    moves = (multipliers < 0) & (multipliers > -(1 << 31)) & (weights.min((1, 2, 3)) > -128)
    return np.where(moves, -1, 1).astype(np.int8)


def _layer(node: Node, sliding: Sliding, weights: Array) -> Int8Layer:
    channels = len(weights)
    multipliers, shifts = _multipliers(node, channels)
    weights = weights.reshape(channels, sliding.y.size, sliding.x.size, -1)
    bias = node.constant(2).ravel() if node.optional(2) else 0
    folded = bias - sliding.source.zero_point * weights.sum((1, 2, 3), np.int64)
    if multipliers.min() < 0:
        signs = _signs(weights, multipliers)
        weights, folded, multipliers = weights * signs[:, None, None, None], folded * signs, multipliers * signs
    return Int8Layer(node, sliding, weights, folded.astype(np.int32), multipliers, shifts)


def _as_layer(node: Node, lowering: Lowering) -> Int8Layer:
    source, weights = node.input(0), node.constant(1)
    if node.op == "FULLY_CONNECTED":
        layer = _layer(node, _dense_sliding(source, weights.shape[1], lowering.rows(source)), weights)
        if layer.is_pointwise or layer.accumulates:
            return layer
        return replace(layer, sliding=_dense_sliding(source, layer.depth, 1), weights=weights[:, None, None])
    if node.op == "DEPTHWISE_CONV_2D":
        weights = weights.transpose(3, 1, 2, 0)
    layer = _layer(node, Sliding.of(node, *weights.shape[1:3]), weights)
    return layer.with_strides_as_rows() if _has_tiny_rows(layer) else layer


def _has_tiny_rows(layer: Int8Layer) -> bool:
    """As in a first layer over raw samples, which would spend its time finding rows."""
    sliding, y = layer.sliding, layer.sliding.y
    is_plain = layer.groups == sliding.width == sliding.out_width == sliding.x.size == y.dilation == 1
    is_strided = 1 < y.stride < y.size and sliding.height % y.stride == 0
    return is_plain and is_strided and sliding.channels < TINY_ROW_BYTES


def _tasks(layer: Int8Layer, cpu: Processor) -> list[Task]:
    """Fastest first. In a small layer, groups that suit no loop may run as wider ones, or as a plain convolution."""
    tasks = _offers(layer, cpu)
    for count in _mergers(layer):
        limit = MERGED_SHARE * cpu.call_price(tasks[0].cost, tasks[0].units)
        tasks = [
            *(task for task in _offers(layer.merged(count), cpu) if cpu.call_price(task.cost, task.units) < limit),
            *tasks,
        ]
    return tasks


def _mergers(layer: Int8Layer) -> list[int]:
    """How many groups to try as one: a few if each has several outputs from less than a word, and all of them."""
    outputs = layer.out_channels // layer.groups
    is_narrow = layer.group_channels < 4 and outputs > 1
    counts = [count for count in range(2, MAX_MERGED_GROUPS + 1) if is_narrow and layer.groups % count == 0]
    counts += [layer.groups] * (layer.groups > 1 and layer.groups not in counts)
    return [count for count in counts if layer.weights.size * count <= MAX_MERGED_BYTES]


def _ever_leaner(tasks: list[Task]) -> list[Task]:
    """Without those that need no less scratch, and overlap their input no further, than a faster one."""

    def is_as_lean(faster: Task, task: Task) -> bool:
        ours, theirs = task.reads[0].sweep, faster.reads[0].sweep
        overlaps = ours is not None and theirs is not None and theirs.distance_bytes <= ours.distance_bytes
        return overlaps and faster.scratch_bytes <= task.scratch_bytes

    return [task for i, task in enumerate(tasks) if not any(is_as_lean(faster, task) for faster in tasks[:i])]


def _lower(node: Node, lowering: Lowering) -> Sequence[Work]:
    if node.options.get("weights_format", "DEFAULT") != "DEFAULT":
        raise UnsupportedError(f"{node} with weights in the format {node.options['weights_format']}")
    if not _is_int8(node):
        return lower_general(node, lowering)
    *faster, task = _ever_leaner(_tasks(_as_layer(node, lowering), lowering.cpu))
    for choice in reversed(faster):
        task = replace(choice, leaner=task)
    return [task]


LOWERINGS = dict.fromkeys(WEIGHTED, _lower)
