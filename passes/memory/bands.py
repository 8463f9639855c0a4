"""Cuts a run of layers into bands along one axis, each of which passes through the whole run by itself.

A band slices what it needs from the run's inputs, and the bands' results are concatenated. Neighbours both compute
the indices that their windows share. Weights are shared, and every output keeps its exact values. Indices along the
axis are called rows here, whichever axis it is.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.ir.graph import Array, Graph, Node, Tensor
from planner.ops import banding_along
from planner.ops.bands import Banding, BandRows, with_rows
from planner.ops.movement.boxes import slice_node
from planner.ops.movement.concatenation import concatenation_node


class Spans(NamedTuple):
    read: dict[Banding, BandRows]
    held: dict[Tensor, BandRows]
    """What is sliced from each input, and what each layer writes."""
    shares: dict[Tensor, BandRows]
    """Each band's part of the run's outputs."""


@dataclass(frozen=True, eq=False)
class Run:
    layers: tuple[Banding, ...]
    outputs: tuple[Tensor, ...]
    """What the layers write that is needed after the run."""
    standard: bool = False
    """Use only what a .tflite file can state. Otherwise windows state their margins, and no row is computed in vain."""

    @staticmethod
    def of(graph: Graph, first: int, end: int, axis: int, standard: bool = False) -> Run | None:
        """`graph.nodes[first:end]`, if they can be cut along the axis."""
        layers = [layer for node in graph.nodes[first:end] if (layer := banding_along(node, axis))]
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
        shares = {tensor: BandRows(rows[:-1], rows[1:]) for tensor, rows in scaled.items()}
        read, held = {}, dict(shares)
        for layer in reversed(self.layers):
            read[layer], held[layer.node.output] = layer.reach(held[layer.node.output], self.standard)
            for source in layer.sources:
                held[source] = held[source].hull(read[layer]) if source in held else read[layer]
        return Spans(read, held, shares)


def cut_into_bands(
    run: Run, edges: Sequence[int], backwards: bool = False, source_alignment: int | None = None
) -> tuple[Node, ...]:
    """The nodes that replace the run's: one band after another, then a concatenation for each of its outputs.

    With `source_alignment`, each band's part of the inputs is sliced first, from a multiple of that many bytes.
    """
    spans, bands = run.spans(edges), [_Band(run, number) for number in range(len(edges) - 1)]
    written = {layer.node.output for layer in run.layers}
    nodes = []
    if source_alignment:
        # These slices can lie within their source. Taken first, they let it die band by band.
        for source in (tensor for tensor in spans.held if tensor not in written):
            step = source_alignment // math.gcd(source_alignment, row_bytes(source, run.axis))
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
        nodes.append(concatenation_node(parts[:: -1 if backwards else 1], output, run.axis))
    return tuple(nodes)


def row_bytes(tensor: Tensor, axis: int) -> int:
    return tensor.size_bytes // tensor.shape[axis]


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
            self._nodes.append(slice_node(piece, begin, part))
        return self._taken[tensor, rows]

    def compute(self, layer: Banding, read: range, written: range) -> None:
        output = layer.node.output
        result = with_rows(output, self._axis, written)
        parts = {source: self.take(source, read) for source in layer.sources}
        band = layer.node.substitute(parts | {output: result})
        top, bottom = layer.window.span(written.start, written.stop)
        fitted = layer.fitted(band, (read.start - top, bottom - read.stop), self._standard)
        if fitted:
            self._nodes.append(fitted)
        self._held[output] = result if fitted else band.input(0), written
