"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED.

With int8 activations and constant, symmetric weights, all three become one `Int8Layer`, for which the processor's
module offers tasks. Every other form goes to `general_forms`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Array, Node, Tensor
from planner.ir.task import Indices, Task, Work
from planner.kernels.dsp import convolution as conv_dsp
from planner.kernels.helium import convolution as conv_m55
from planner.kernels.int8.layer import Int8Layer
from planner.kernels.lowering import Lowering
from planner.kernels.portable import convolution as conv_portable
from planner.kernels.sliding import Sliding
from planner.kernels.thumb import convolution as conv_thumb
from planner.kernels.weighted.frugal import frugal
from planner.kernels.weighted.general_forms import lower_general
from planner.machine.processor import Feature, Processor
from planner.ops.families import WEIGHTED
from planner.ops.weighted.int8_layers import biases, channel_multipliers, filters, is_int8_layer, weights_format
from planner.ops.window import Window

TINY_ROW_BYTES = 16
MAX_MERGED_BYTES = 2048
MAX_MERGED_GROUPS = 4
MERGED_SHARE = 0.7
"""Of the cycles. Zeros between groups must save at least the rest to be worth their flash."""


def _offers(layer: Int8Layer, cpu: Processor) -> list[Task]:
    if cpu.has(Feature.HELIUM):
        return conv_m55.tasks(layer, cpu)
    if cpu.has(Feature.DSP):
        return conv_dsp.tasks(layer, cpu)
    if "thumb" in cpu.instruction_sets:
        return conv_thumb.tasks(layer)
    return conv_portable.tasks(layer, conv_portable.HOST_LANES if cpu.has(Feature.HOSTED) else conv_portable.LANES)


def _dense_sliding(source: Tensor, depth: int, rows: int) -> Sliding:
    """A dense layer as a convolution over the rows in which its input arrives: several vectors to a row, or parts."""
    vectors = source.count // depth
    if rows > vectors and rows % vectors == 0:
        parts = rows // vectors
        return Sliding(source, 1, rows, 1, depth // parts, Window(parts, parts), Window())
    height = rows if rows > 1 and vectors % rows == 0 else vectors
    return Sliding(source, 1, height, vectors // height, depth, Window(), Window())


def _signs(weights: Array, multipliers: Indices) -> Array:
    """-1 for each channel whose negative scale, which the fastest loops cannot take, can move into its weights."""
    moves = (multipliers < 0) & (multipliers > -(1 << 31)) & (weights.min((1, 2, 3)) > -128)
    return np.where(moves, -1, 1).astype(np.int8)


def _layer(node: Node, sliding: Sliding, weights: Array) -> Int8Layer:
    channels = len(weights)
    multipliers, shifts = channel_multipliers(node)
    weights = weights.reshape(channels, sliding.y.size, sliding.x.size, -1)
    folded = biases(node) - sliding.source.zero_point * weights.sum((1, 2, 3), np.int64)
    if multipliers.min() < 0:
        signs = _signs(weights, multipliers)
        weights, folded, multipliers = weights * signs[:, None, None, None], folded * signs, multipliers * signs
    return Int8Layer(node, sliding, weights, folded.astype(np.int32), multipliers, shifts)


def _as_layer(node: Node, lowering: Lowering) -> Int8Layer:
    source, weights = node.input(0), filters(node)
    is_resident = lowering.is_resident(source)
    if node.op == "FULLY_CONNECTED":
        layer = _layer(node, _dense_sliding(source, weights.shape[1], lowering.rows(source)), weights)
        return layer if layer.is_pointwise or (layer.accumulates and not is_resident) else _on_whole_vectors(layer)
    layer = _layer(node, Sliding.of(node, *weights.shape[1:3]), weights)
    is_dense = weights.shape[1:] == source.shape[1:] and node.output.count == len(weights) and not layer.is_padded
    if is_resident and is_dense and layer.accumulates:
        return _on_whole_vectors(layer)
    return layer.with_strides_as_rows() if _has_tiny_rows(layer) else layer


def _on_whole_vectors(layer: Int8Layer) -> Int8Layer:
    weights = layer.weights.reshape(layer.out_channels, 1, 1, -1)
    return replace(layer, sliding=_dense_sliding(layer.sliding.source, weights.shape[3], 1), weights=weights)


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
        merged = _offers(layer.merged(count), cpu)
        tasks = [task for task in merged if cpu.call_price(task.cost, task.units) < limit] + tasks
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
    if weights_format(node) != "DEFAULT":
        raise UnsupportedError(f"{node} with weights in the format {weights_format(node)}")
    if not is_int8_layer(node):
        return lower_general(node, lowering)
    layer = replace(_as_layer(node, lowering), fast_bytes=lowering.fast_bytes)
    offers = frugal(layer, lowering, lambda: _tasks(layer, lowering.cpu))
    if not offers:
        return lower_general(node, lowering)
    *faster, task = _ever_leaner(offers)
    for choice in reversed(faster):
        task = replace(choice, leaner=task)
    return [task]


LOWERINGS = dict.fromkeys(WEIGHTED, _lower)
