"""Proves, from the weights alone, between which stored values each channel of an int8 tensor stays for every input.

A channel is an index of the last axis. Where nothing is known, the range is that of the type.
"""

from typing import NamedTuple

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.ops import definitions
from planner.ops.elementwise.formula import Elementwise, tabulate
from planner.ops.families import CONVOLUTIONS, PADS, RESHAPES, WEIGHTED
from planner.ops.movement.padding import pad_value, paddings
from planner.ops.numeric.clamping import activation_range
from planner.ops.numeric.fixed_point import rescale
from planner.ops.weighted.convolution import convolution_windows
from planner.ops.weighted.int8_layers import biases, channel_multipliers, filters, is_int8_layer
from planner.ops.window import Window

SELECTING_POOLS = ("MAX_POOL_2D", "AVERAGE_POOL_2D")
"""Their results lie between their least and greatest inputs."""
_INT32 = np.iinfo(np.int32)
_BYTES = np.arange(-128, 128)


class Range(NamedTuple):
    """For each channel, the least and the greatest value."""

    low: Array
    high: Array

    @property
    def is_constant(self) -> Array:
        return np.asarray(self.low == self.high)


class ChannelRanges:
    def __init__(self, graph: Graph) -> None:
        self._ranges: dict[Tensor, Range] = {}
        self.sums: dict[Node, Range] = {}
        """Of each layer whose arithmetic is understood: the sums before they are rescaled."""
        for node in graph.nodes:
            if is_bytewise(node):
                try:
                    found = self._through(node)
                except InputError:  # lowering refuses it, together with its like
                    continue
                if found:
                    self._ranges[node.output] = found

    def __getitem__(self, tensor: Tensor) -> Range:
        if tensor in self._ranges:
            return self._ranges[tensor]
        channels = tensor.shape[-1] if tensor.shape else 1
        if tensor.is_constant:
            values = np.reshape(np.asarray(tensor.data), (-1, channels)).astype(np.int64)
            return Range(values.min(0), values.max(0))
        return Range(np.full(channels, _BYTES[0]), np.full(channels, _BYTES[-1]))

    def _through(self, node: Node) -> Range | None:
        if node.op in WEIGHTED:
            return self._through_layer(node) if is_int8_layer(node) else None
        if self._ranges.keys().isdisjoint(node.reads):
            return None
        source = self[node.input(0)]
        repeats, spare = divmod(node.output.shape[-1], len(source.low))
        if node.op in RESHAPES and not spare:
            return Range(np.tile(source.low, repeats), np.tile(source.high, repeats))
        if node.op in SELECTING_POOLS and node.input(0).quantization == node.output.quantization:
            return Range(*np.clip(source, *activation_range(node)))
        if node.op in PADS and paddings(node)[-1] == (0, 0):
            border = self[pad_value(node)]
            return Range(np.minimum(source.low, border.low), np.maximum(source.high, border.high))
        op = definitions().get(node.op)
        return self._through_formula(node, op) if isinstance(op, Elementwise) else None

    def _through_formula(self, node: Node, op: Elementwise) -> Range | None:
        """A function of one input is tried on every byte. One of several is known only where all are constant."""
        if any(tensor.dtype is not DType.INT8 for tensor in node.reads):
            return None
        operands = {tensor: self[tensor] for tensor in node.reads}
        if len(operands) == 1:
            (tensor, source), *_ = operands.items()
            table = tabulate(node, op.formula(node), {tensor: _BYTES.astype(np.int8)})
            if table is None:
                return None
            occurs = (source.low[:, None] <= _BYTES) & (source.high[:, None] >= _BYTES)
            return Range(np.where(occurs, table, _BYTES[-1]).min(1), np.where(occurs, table, _BYTES[0]).max(1))
        known = np.logical_and.reduce(np.broadcast_arrays(*(each.is_constant for each in operands.values())))
        values = tabulate(node, op.formula(node), {t: each.low.astype(np.int8) for t, each in operands.items()})
        if values is None:
            return None
        return Range(np.where(known, values, _BYTES[0]), np.where(known, values, _BYTES[-1]))

    def _through_layer(self, node: Node) -> Range | None:
        """Rescaling is monotonic as long as nothing wraps, so the extreme sums give the extreme outputs."""
        sums = self._sums(node, filters(node))
        if sums is None:
            return None
        multipliers, shifts = channel_multipliers(node)
        widened = np.multiply(sums, 2.0 ** np.maximum(shifts, 0))
        wraps = (widened[0] <= _INT32.min) | (widened[1] > _INT32.max)
        limits = activation_range(node)
        ends = np.clip(rescale(sums, multipliers, shifts) + node.output.zero_point, *limits)
        ends[:, wraps] = np.array(limits)[:, None]
        self.sums[node] = sums
        return Range(ends.min(0), ends.max(0))

    def _sums(self, node: Node, weights: Array) -> Range | None:
        source = node.input(0)
        low, high = (end - source.zero_point for end in self[source])
        channels = len(low)
        middle, radius = (low + high) / 2, (high - low) / 2  # floats hold all that follows exactly
        real = weights.astype(np.float64)
        if mixes_channels(node):
            by_channel = real.reshape(len(real), -1, channels)
            centres, radii = by_channel @ middle, np.abs(by_channel) @ radius
        elif keeps_channels_apart(node):
            by_tap = real.reshape(channels, -1)
            centres, radii = by_tap * middle[:, None], np.abs(by_tap) * radius[:, None]
        else:
            return None
        lowest, highest = (_window_totals(node, taps) for taps in (centres - radii, centres + radii))
        return Range(biases(node) + lowest.min(1).astype(np.int64), biases(node) + highest.max(1).astype(np.int64))


def is_bytewise(node: Node) -> bool:
    """Whether it leads from an int8 tensor that has channels to one other."""
    if len(node.outputs) != 1 or node.optional(0) is None:
        return False
    return all(tensor.dtype is DType.INT8 and tensor.shape and tensor.count for tensor in (node.input(0), node.output))


def mixes_channels(layer: Node) -> bool:
    """Whether each output channel reads every channel of the input."""
    inputs, channels = filters(layer).shape[-1], layer.input(0).shape[-1]
    return bool(inputs == channels if layer.op in CONVOLUTIONS else inputs % channels == 0)


def keeps_channels_apart(layer: Node) -> bool:
    """Whether each output channel reads its namesake alone."""
    return layer.op == "DEPTHWISE_CONV_2D" and layer.output.shape[-1] == layer.input(0).shape[-1]


def _window_totals(node: Node, taps: Array) -> Array:
    """From [channel, tap] to [channel, place]: the total at each kind of place, where padding adds nothing."""
    if node.op not in CONVOLUTIONS:
        return np.asarray(taps.sum(1, keepdims=True))
    y, x = convolution_windows(node)
    rows, columns = _taps_inside(y, node.input(0).shape[1]), _taps_inside(x, node.input(0).shape[2])
    return np.asarray((rows @ taps.reshape(-1, y.size, x.size) @ columns.T).reshape(len(taps), -1))


def _taps_inside(window: Window, inputs: int) -> Array:
    """[place, tap]: 1 where the tap lies inside the input, for each different place of the window."""
    starts = np.arange(window.outputs(inputs)) * window.stride - window.before
    first = np.clip(-(starts // window.dilation), 0, window.size)
    end = np.clip(-((starts - inputs) // window.dilation), 0, window.size)
    first, end = np.divmod(np.unique(first * (window.size + 1) + end), window.size + 1)
    taps = np.arange(window.size)
    return np.asarray((first[:, None] <= taps) & (taps < end[:, None]), np.float64)
