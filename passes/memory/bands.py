"""Cuts a run of layers into bands along one axis, each of which passes through the whole run by itself.

A band slices what it needs from the run's inputs, and the bands' results are concatenated. Neighbours both compute
the indices that their windows share. Weights are shared, and every output keeps its exact values. Indices along the
axis are called rows here, whichever axis it is.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.ops import window_along
from planner.ops.families import PADS
from planner.ops.movement.padding import paddings
from planner.ops.window import Window

_RESIZES = ("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR")
_UPSAMPLINGS = (*_RESIZES, "TRANSPOSE_CONV", "DEPTH_TO_SPACE")
_MAX_RESIZE_FACTOR = 512


class Standard(NamedTuple):
    """The limits of an interpreter that runs only what a .tflite file can hold."""

    alignment: int
    max_concatenation_inputs: int


class Rows(NamedTuple):
    """A range of rows for each band. `first` depends only on where a band starts, and `end` on where it ends."""

    first: Array
    end: Array

    def hull(self, other: Rows) -> Rows:
        return Rows(np.minimum(self.first, other.first), np.maximum(self.end, other.end))

    def of(self, band: int) -> range:
        return range(int(self.first[band]), int(self.end[band]))


@dataclass(frozen=True, eq=False)
class Layer:
    """An operator that can compute some of its rows."""

    node: Node
    axis: int
    window: Window
    sources: tuple[Tensor, ...]
    """The inputs that are cut. Every band reads the others whole."""

    @property
    def spreads(self) -> bool:
        """If so, the window is the other way round: it gives the output rows that an input row reaches."""
        return self.node.op in _UPSAMPLINGS

    @staticmethod
    def of(node: Node, axis: int) -> Layer | None:
        if len(node.outputs) != 1 or len(node.output.shape) <= axis or node.output.shape[axis] < 2:
            return None
        if any(tensor.is_variable or not tensor.count for tensor in node.reads):
            return None
        if node.op in _UPSAMPLINGS:
            return _upsampling(node, axis)
        window = window_along(node, axis)
        if window is None:
            return None
        if _slides(node) or node.op in PADS:
            sees_only_padding = _slides(node) and max(window.before, window.after) >= window.extent
            return None if sees_only_padding else Layer(node, axis, window, (node.input(0),))
        sources = _aligned_operands(node, axis)
        return Layer(node, axis, window, sources) if sources and window == Window() else None

    def reach(self, wanted: Rows, standard: Standard | None) -> tuple[Rows, Rows]:
        """The rows that it reads to give the wanted ones, and all those that it then writes."""
        window, height = self.window, self.sources[0].shape[self.axis]
        if self.spreads:
            first = np.maximum((wanted.first + window.before - window.size) // window.stride + 1, 0)
            end = np.minimum((wanted.end - 1 + window.before) // window.stride + 1, height)
            return Rows(first, end), Rows(first * window.stride, end * window.stride)
        if window.extent == window.stride == 1 and window.before == window.after == 0:
            return wanted, wanted
        first = np.maximum(wanted.first * window.stride - window.before, 0)
        end = np.minimum((wanted.end - 1) * window.stride - window.before + window.extent, height)
        if self.node.op in PADS:
            read = Rows(np.minimum(first, height - 1), np.maximum(end, 1))
            return read, wanted.hull(Rows(read.first + window.before, read.end + window.before))
        if not standard or self.node.options.get("padding", "SAME") == "VALID":
            return Rows(first, end), wanted
        # SAME pads a band as it pads the whole if only whole strides are cut off. The rows at the cuts come out wrong.
        read = Rows(first - first % window.stride, end + (height - end) % window.stride)
        return read, Rows(read.first // window.stride, -(-read.end // window.stride))


def _slides(node: Node) -> bool:
    return "stride_h" in node.options


def _upsampling(node: Node, axis: int) -> Layer | None:
    """By a whole factor. Only for a power of two does a resize weigh its source rows alike in every band."""
    source = node.input(2 if node.op == "TRANSPOSE_CONV" else 0)
    factor, rest = divmod(node.output.shape[axis], source.shape[axis])
    if axis not in (1, 2) or rest:
        return None
    size, before = factor, 0
    if node.op in _RESIZES and (factor.bit_count() != 1 or factor > _MAX_RESIZE_FACTOR):
        return None
    if node.op == "RESIZE_BILINEAR" and factor > 1:
        size, before = (
            (2 * factor, factor // 2) if node.options.get("half_pixel_centers") else (2 * factor - 1, factor - 1)
        )
    if node.op == "TRANSPOSE_CONV":
        size = max(node.input(1).shape[axis], factor)
        before = (size - factor) // 2 if node.options.get("padding", "SAME") == "SAME" else 0
    if node.options.get("align_corners") or node.options.get(f"stride_{'hw'[axis - 1]}", factor) != factor:
        return None
    return Layer(node, axis, Window(size, factor, before=before), (source,))


def _aligned_operands(node: Node, axis: int) -> tuple[Tensor, ...]:
    """Those that have the output's rows; none unless all the others are broadcast along the axis."""
    shape, sources = node.output.shape, []
    for tensor in dict.fromkeys(node.reads):
        own_axis = axis + min(len(tensor.shape) - len(shape), 0)
        if own_axis < 0 or tensor.shape[own_axis] == 1:
            continue
        if own_axis != axis or tensor.shape[axis] != shape[axis] or tensor.is_constant:
            return ()
        sources.append(tensor)
    return tuple(sources)


class Spans(NamedTuple):
    read: dict[Layer, Rows]
    held: dict[Tensor, Rows]
    """What is sliced from each input, and what each layer writes."""
    shares: dict[Tensor, Rows]
    """Each band's part of the run's outputs."""


@dataclass(frozen=True, eq=False)
class Run:
    layers: tuple[Layer, ...]
    outputs: tuple[Tensor, ...]
    """What the layers write that is needed after the run."""
    standard: Standard | None = None
    """Keep to these limits. Without them windows get `explicit_padding`, and no row is computed in vain."""

    @staticmethod
    def of(graph: Graph, first: int, end: int, axis: int, standard: Standard | None = None) -> Run | None:
        """`graph.nodes[first:end]`, if they can be cut along the axis."""
        layers = [layer for node in graph.nodes[first:end] if (layer := Layer.of(node, axis))]
        if len(layers) < end - first:
            return None
        later = {*graph.outputs, *(tensor for node in graph.nodes[end:] for tensor in node.reads)}
        inner = {tensor for layer in layers for tensor in layer.sources} - later
        run = Run(tuple(layers), tuple(x.node.output for x in layers if x.node.output not in inner), standard)
        return run if run.is_separable else None

    @property
    def is_separable(self) -> bool:
        """No layer needs the whole of what another writes."""
        written = {layer.node.output for layer in self.layers}
        return all(t in layer.sources for layer in self.layers for t in layer.node.reads if t in written)

    @property
    def axis(self) -> int:
        return self.layers[0].axis

    @property
    def height(self) -> int:
        """The rows of the shortest output, in which the edges of bands are counted."""
        return min(tensor.shape[self.axis] for tensor in self.outputs)

    def even_edges(self, bands: int) -> list[int]:
        return sorted({band * self.height // bands for band in range(bands + 1)})

    def spans(self, edges: Sequence[int] | Array) -> Spans:
        """For the bands between edges that rise from 0 to `height`."""
        scaled = {t: np.asarray(edges) * t.shape[self.axis] // self.height for t in self.outputs}
        shares = {tensor: Rows(rows[:-1], rows[1:]) for tensor, rows in scaled.items()}
        read, held = {}, dict(shares)
        for layer in reversed(self.layers):
            read[layer], held[layer.node.output] = layer.reach(held[layer.node.output], self.standard)
            for source in layer.sources:
                held[source] = held[source].hull(read[layer]) if source in held else read[layer]
        return Spans(read, held, shares)


def cut_into_bands(run: Run, edges: Sequence[int], backwards: bool = False) -> tuple[Node, ...]:
    """The nodes that replace the run's: one band after another, then the concatenations that write its outputs."""
    spans, bands = run.spans(edges), [_Band(run, number) for number in range(len(edges) - 1)]
    written = {layer.node.output for layer in run.layers}
    nodes = []
    if run.standard:
        # These slices can lie within their source. Taken first, they let it die band by band.
        for source in (tensor for tensor in spans.held if tensor not in written):
            step = run.standard.alignment // math.gcd(run.standard.alignment, row_bytes(source, run.axis))
            for band in bands:
                rows = spans.held[source].of(band.number)
                band.narrow(source, range(rows.start - rows.start % step, rows.stop))
                nodes += band.drain()
    pieces: dict[Tensor, list[Tensor]] = {tensor: [] for tensor in run.outputs}
    for band in bands[:: -1 if backwards else 1]:
        for layer in run.layers:
            output = layer.node.output
            band.compute(layer, spans.read[layer].of(band.number), spans.held[output].of(band.number))
            if output in pieces:
                pieces[output].append(band.take(output, spans.shares[output].of(band.number)))
        nodes += band.drain()
    for output, parts in pieces.items():
        options = {"axis": run.axis, "fused_activation_function": "NONE"}
        join = Node("CONCATENATION", tuple(parts[:: -1 if backwards else 1]), (output,), options)
        nodes += nested_concatenation(join, run.standard) if run.standard else [join]
    return tuple(nodes)


def nested_concatenation(node: Node, standard: Standard) -> list[Node]:
    """The same result from concatenations of no more inputs than the interpreter takes."""
    most = standard.max_concatenation_inputs
    parts, nodes = list(node.reads), []
    while len(parts) > most:
        axis = node.options.get("axis", 0) % len(node.output.shape)
        group = parts[:most]
        joined = with_rows(node.output, axis, range(sum(part.shape[axis] for part in group)))
        nodes.append(replace(node, inputs=tuple(group), outputs=(joined,)))
        parts[:most] = [joined]
    return [*nodes, replace(node, inputs=tuple(parts))]


def row_bytes(tensor: Tensor, axis: int) -> int:
    return tensor.size_bytes // tensor.shape[axis]


def index_constant(name: str, values: Sequence[int] | Sequence[Sequence[int]]) -> Tensor:
    data = np.array(values, np.int32)
    return Tensor(name, DType.INT32, data.shape, data=data)


def with_rows(tensor: Tensor, axis: int, rows: range) -> Tensor:
    shape = (*tensor.shape[:axis], len(rows), *tensor.shape[axis + 1 :])
    name = f"{tensor.name[-24:]}[{rows.start}:{rows.stop}]"
    return Tensor(name, tensor.dtype, shape, tensor.quantization)


class _Band:
    def __init__(self, run: Run, number: int) -> None:
        self.number = number
        self._axis, self._standard = run.axis, run.standard
        self._nodes: list[Node] = []
        self._held: dict[Tensor, tuple[Tensor, range]] = {}
        self._taken: dict[tuple[Tensor, range], Tensor] = {}

    def drain(self) -> list[Node]:
        nodes, self._nodes = self._nodes, []
        return nodes

    def narrow(self, tensor: Tensor, rows: range) -> None:
        self._held[tensor] = self.take(tensor, rows), rows

    def take(self, tensor: Tensor, rows: range) -> Tensor:
        piece, held = self._held.get(tensor, (tensor, range(tensor.shape[self._axis])))
        if rows == held:
            return piece
        if (tensor, rows) not in self._taken:
            part = self._taken[tensor, rows] = with_rows(tensor, self._axis, rows)
            begin = [rows.start - held.start if axis == self._axis else 0 for axis in range(len(part.shape))]
            operands = piece, index_constant("begin", begin), index_constant("size", part.shape)
            self._nodes.append(Node("SLICE", operands, (part,)))
        return self._taken[tensor, rows]

    def compute(self, layer: Layer, read: range, written: range) -> None:
        node, axis = layer.node, self._axis
        result = with_rows(node.output, axis, written)
        node = node.substitute({node.output: result} | {source: self.take(source, read) for source in layer.sources})
        top, bottom = layer.window.span(written.start, written.stop)
        margins = read.start - top, bottom - read.stop
        if node.op in _RESIZES:
            node = replace(node, inputs=(node.inputs[0], index_constant("size", result.shape[1:3])))
        elif node.op == "TRANSPOSE_CONV":
            node = replace(node, inputs=(index_constant("size", result.shape), *node.inputs[1:]))
        elif node.op in PADS:
            pairs = [margins if i == axis else pair for i, pair in enumerate(paddings(layer.node))]
            if not np.any(pairs) and node.input(0).quantization == result.quantization:
                self._held[layer.node.output] = node.input(0), written
                return
            node = replace(node, inputs=(node.inputs[0], index_constant("paddings", pairs), *node.inputs[2:]))
        elif _slides(node) and not self._standard:
            pairs = [margins if i == axis else _margins(layer.node, i) for i in (1, 2)]
            node = replace(node, options={**node.options, "explicit_padding": tuple(pairs)})
        self._nodes.append(node)
        self._held[layer.node.output] = result, written


def _margins(node: Node, axis: int) -> tuple[int, int]:
    window = window_along(node, axis)
    assert window is not None
    return window.before, window.after
