"""Computes only what is read: where slices keep a part of a tensor, the layers before them make only that part.

Each tensor is cropped along one axis at a time, to the least range that holds all that its readers want. The range
passes back through every operator that can compute a band, until it reaches one that cannot, or an input.
"""

import math
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from passes.graph.simplify import drop_dead, has_effects
from passes.graph.walk import at_every_depth
from planner.ir.graph import Graph, Node, Tensor
from planner.ops import banding_along
from planner.ops.bands import Banding, with_rows
from planner.ops.families import RESHAPES
from planner.ops.movement.boxes import slice_node
from planner.ops.movement.concatenation import concatenation_node, joined_axis
from planner.ops.movement.reshape import reshape_node
from planner.ops.movement.slices import taken_box
from planner.ops.numeric.clamping import has_activation
from planner.ops.window import Window

LEAST_INNER_CUT = 0.2
"""A crop within rows costs a copy of an earlier, often larger tensor, so it must leave out this share."""


class _Crop(NamedTuple):
    axis: int
    rows: range


@at_every_depth
def crop_to_reads(graph: Graph) -> Graph:
    """The graph must have been simplified. A second round crops an image's other axis."""
    for _ in range(2):
        boxes = {node: box for node in graph.nodes if (box := taken_box(node))}
        cropper = _Cropper(graph, boxes) if boxes else None
        if cropper is None or not cropper.cropped:
            break
        graph = cropper.rewritten()
    return graph


class _Cropper:
    def __init__(self, graph: Graph, boxes: dict[Node, tuple[range, ...]]) -> None:
        self._graph, self._boxes = graph, boxes
        self._wanted: dict[Tensor, _Crop | None] = dict.fromkeys(graph.outputs)
        """None for all of it."""
        self.cropped: dict[Node, tuple[_Crop, dict[Tensor, _Crop]]] = {}
        """What each writes, and what it reads of the inputs that it still needs."""
        self._pieces: dict[Tensor, tuple[Tensor, _Crop]] = {}
        self._nodes: list[Node] = []
        for node in reversed(graph.nodes):
            self._pass_back(node)
        if all(node.op in RESHAPES for node in self.cropped):
            self.cropped.clear()

    def _want(self, tensor: Tensor, crop: _Crop | None) -> None:
        other = self._wanted.get(tensor, crop)
        if crop and other and crop.axis == other.axis:
            rows = range(min(crop.rows.start, other.rows.start), max(crop.rows.stop, other.rows.stop))
            self._wanted[tensor] = _Crop(crop.axis, rows) if len(rows) < tensor.shape[crop.axis] else None
        else:
            self._wanted[tensor] = None

    def _pass_back(self, node: Node) -> None:
        if self._wanted.keys().isdisjoint(node.outputs) and not has_effects(node):
            return
        crop = self._wanted.get(node.output) if len(node.outputs) == 1 else None
        if node in self._boxes:
            self._want(node.input(0), _cut(node.input(0), self._boxes[node]))
        elif crop and (found := _through(node, crop)):
            self.cropped[node] = found
            for tensor in node.reads:
                if tensor in found[1] or not _joins_along(node, crop.axis):
                    self._want(tensor, found[1].get(tensor))
        else:
            for tensor in node.reads:
                self._want(tensor, None)

    def rewritten(self) -> Graph:
        for node in self._graph.nodes:
            if node in self.cropped:
                self._compute(node, *self.cropped[node])
            elif node in self._boxes and node.input(0) in self._pieces and node.output in self._wanted:
                piece, crop = self._pieces[node.input(0)]
                box = self._boxes[node]
                corner = [side.start - (axis == crop.axis) * crop.rows.start for axis, side in enumerate(box)]
                part = replace(node.output, shape=tuple(map(len, box)), signature=None, index=None)
                self._nodes += [slice_node(piece, corner, part), reshape_node(part, node.output, node.index)]
            else:
                self._nodes.append(node)
        return drop_dead(replace(self._graph, nodes=tuple(self._nodes)))

    def _take(self, tensor: Tensor, crop: _Crop) -> Tensor:
        piece, held = self._pieces.get(tensor, (tensor, _Crop(crop.axis, range(tensor.shape[crop.axis]))))
        if held == crop:
            return piece
        part = with_rows(tensor, *crop)
        corner = [(axis == crop.axis) * (crop.rows.start - held.rows.start) for axis in range(len(part.shape))]
        self._nodes.append(slice_node(piece, corner, part))
        return part

    def _compute(self, node: Node, written: _Crop, read: dict[Tensor, _Crop]) -> None:
        result = with_rows(node.output, *written)
        self._pieces[node.output] = result, written
        parts = {tensor: self._take(tensor, crop) for tensor, crop in read.items()}
        if node.op in RESHAPES:
            self._nodes.append(reshape_node(parts[node.input(0)], result, node.index))
        elif _joins_along(node, written.axis):
            self._nodes.append(concatenation_node(list(parts.values()), result, written.axis, node.index))
        else:
            layer = _banding(node, written.axis)
            assert layer
            band = node.substitute(parts | {node.output: result})
            self._nodes.append(layer.band(band, read[layer.sources[0]].rows, written.rows))


def _cut(source: Tensor, box: tuple[range, ...]) -> _Crop | None:
    """The outermost axis along which the box is worth cropping to."""
    long_axes = [axis for axis, size in enumerate(source.shape) if size > 1]
    for axis in long_axes:
        cut = 1 - len(box[axis]) / source.shape[axis]
        if cut >= LEAST_INNER_CUT or (cut and axis == long_axes[0]):
            return _Crop(axis, box[axis])
    return None


def _through(node: Node, crop: _Crop) -> tuple[_Crop, dict[Tensor, _Crop]] | None:
    """What the node writes to give that crop, and what it then reads. None if it cannot compute a part."""
    if any(tensor.is_variable or not tensor.count for tensor in node.reads):
        return None
    if node.op in RESHAPES:
        source, shape = node.input(0), node.output.shape
        place = math.prod(shape[: crop.axis]), shape[crop.axis]
        same = (axis for axis, size in enumerate(source.shape) if (math.prod(source.shape[:axis]), size) == place)
        return next(((crop, {source: _Crop(axis, crop.rows)}) for axis in same), None)
    if _joins_along(node, crop.axis):
        starts = accumulate((tensor.shape[crop.axis] for tensor in node.reads), initial=0)
        parts = {
            tensor: range(max(crop.rows.start - start, 0), min(crop.rows.stop - start, tensor.shape[crop.axis]))
            for tensor, start in zip(node.reads, starts, strict=False)
        }
        return crop, {tensor: _Crop(crop.axis, rows) for tensor, rows in parts.items() if rows}
    layer = _banding(node, crop.axis)
    if layer is None:
        return None
    read, written = layer.rows_for(crop.rows)
    return _Crop(crop.axis, written), dict.fromkeys(layer.sources, _Crop(crop.axis, read))


def _joins_along(node: Node, axis: int) -> bool:
    is_plain = node.op == "CONCATENATION" and not has_activation(node) and len(set(node.reads)) == len(node.reads)
    return is_plain and joined_axis(node) % len(node.output.shape) == axis


def _banding(node: Node, axis: int) -> Banding | None:
    if node.op == "FULLY_CONNECTED":
        source = node.input(0)
        by_vector = source.shape[:-1] == node.output.shape[:-1] and axis < len(source.shape) - 1
        return Banding(node, axis, Window(), (source,)) if by_vector and source not in node.reads[1:] else None
    return banding_along(node, axis)
