"""Finds the tensors that slide with the model's window, and the part of each that recurs in later windows.

A tensor slides if time is its outermost axis, and each of its rows comes from a fixed neighbourhood of input rows. Its
*interior* is the part whose neighbourhoods touch no padding. After a hop, an interior value is the one that stood a
fixed distance later. Positions count elements in memory order, so a reshape changes none of them.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from planner.ir.graph import Graph, Node, Tensor
from planner.ops import banding_along
from planner.ops.bands import Banding, Upsampling
from planner.ops.families import RESHAPES
from planner.ops.movement.slices import transpose_order
from planner.ops.window import Window

_MAY_FAIL = ("DIV", "FLOOR_DIV", "FLOOR_MOD")
"""They can end an inference, which must not happen while a reset fills the history."""


@dataclass(frozen=True, eq=False)
class Stream:
    tensor: Tensor
    """It stands for all its reshapes."""
    row: int
    """The elements in a row as it is computed."""
    rate: Fraction
    """The elements by which it moves for each row of a hop."""
    period: int
    """It slides only at hops that are multiples of this."""
    interior: range
    layer: Banding | None = None
    """What computes it; None for the input."""

    def shift(self, hop: int) -> int:
        return int(self.rate * hop)


class Streams:
    """For a simplified graph without state, whose first input has time as its outermost axis."""

    def __init__(self, graph: Graph, axis: int) -> None:
        window = graph.inputs[0]
        row = row_elements(window, axis)
        self.graph = graph
        self.input = Stream(window, row, Fraction(row), 1, range(window.count))
        self._streams = {window: self.input}
        self._varying = set(graph.inputs)
        for node in graph.nodes:
            if not self._varying.isdisjoint(node.reads) or node.op == "CUSTOM":
                self._follow(node)
                self._varying.update(node.outputs)

    def at(self, hop: int) -> dict[Tensor, Stream]:
        """The tensors that slide at this hop, in the graph's order."""
        return {tensor: stream for tensor, stream in self._streams.items() if hop % stream.period == 0}

    @property
    def periods(self) -> list[int]:
        return sorted({stream.period for stream in self._streams.values()})

    def period_of(self, tensor: Tensor) -> int | None:
        """None if it slides at no hop."""
        return self._streams[tensor].period if tensor in self._streams else None

    def _follow(self, node: Node) -> None:
        varying = [tensor for tensor in node.reads if tensor in self._varying]
        if not varying or len(node.outputs) != 1 or any(tensor not in self._streams for tensor in varying):
            return
        if node.op in RESHAPES:
            self._streams[node.output] = self._streams[varying[0]]
        elif (layer := self._layer(node, varying[0])) and (stream := self._through(layer)):
            self._streams[layer.node.output] = self._streams[node.output] = stream

    def _layer(self, node: Node, source: Tensor) -> Banding | None:
        if node.op == "FULLY_CONNECTED":
            return self._by_vectors(node)
        axis = time_axis(source)
        if axis is None or node.op in _MAY_FAIL or time_axis(node.output) != axis:
            return None
        if node.op == "TRANSPOSE":
            return Banding(node, axis, Window(), (source,)) if transpose_order(node)[axis] == axis else None
        layer = banding_along(node, axis)
        return None if isinstance(layer, Upsampling) else layer

    def _by_vectors(self, dense: Node) -> Banding | None:
        source, (channels, depth) = dense.input(0), dense.input(1).shape
        vectors = source.count // depth
        if vectors < 2 or source not in self._streams:
            return None
        listed = replace(source, shape=(vectors, depth), index=None)
        self._streams[listed] = self._streams[source]
        results = replace(dense.output, shape=(vectors, channels), index=None)
        return Banding(dense.substitute({source: listed, dense.output: results}), 0, Window(), (listed,))

    def _through(self, layer: Banding) -> Stream | None:
        node, window = layer.node, layer.window
        read_whole = (tensor for tensor in node.reads if tensor not in layer.sources)
        if not self._varying.isdisjoint(read_whole) or any(tensor not in self._streams for tensor in layer.sources):
            return None
        sources = [(self._streams[tensor], row_elements(tensor, layer.axis)) for tensor in layer.sources]
        rates = {stream.rate / row / window.stride for stream, row in sources}
        if len(rates) != 1 or any(time_axis(tensor) != layer.axis for tensor in layer.sources):
            return None
        first = max(-(-stream.interior.start // row) for stream, row in sources)
        end = min(stream.interior.stop // row for stream, row in sources)
        first_output = -(-(first + window.before) // window.stride)
        end_output = (end + window.before - window.extent) // window.stride + 1
        rate, row = rates.pop(), row_elements(node.output, layer.axis)
        period = math.lcm(rate.denominator, *(stream.period for stream, _ in sources))
        interior = range(first_output * row, max(end_output, 0) * row)
        return Stream(node.output, row, rate * row, period, interior, layer)


def time_axis(tensor: Tensor) -> int | None:
    """The outermost axis that has several indices."""
    return next((axis for axis, size in enumerate(tensor.shape) if size > 1), None) if tensor.count else None


def row_elements(tensor: Tensor, axis: int) -> int:
    return math.prod(tensor.shape[axis + 1 :])
