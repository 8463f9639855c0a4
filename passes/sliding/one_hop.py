"""Rewrites the graph of a whole window as that of one hop: its first input is the new rows, and its outputs the same.

The computed parts of a stream lie end to end in one flat tensor. A reader takes a slice of that, with the kept rows
spliced in, so neither costs a copy.
"""

from dataclasses import replace
from itertools import accumulate

from passes.graph.simplify import drop_dead
from passes.sliding.keeping import Division, around, elements, overlap
from passes.sliding.streams import Stream, row_elements
from planner.ir.graph import Graph, Node, Tensor
from planner.ir.history import History, Span
from planner.ops.bands import Banding, with_rows
from planner.ops.control.history import recall_node, remember_node
from planner.ops.families import RESHAPES
from planner.ops.movement.boxes import slice_node
from planner.ops.movement.concatenation import concatenation_node
from planner.ops.movement.reshape import reshape_node
from planner.ops.movement.slices import transpose_node


def time_first(graph: Graph, axis: int) -> Graph:
    """The same graph on an input whose axis 0 is that axis of the given one."""
    window = graph.inputs[0]
    order, turned = _turned(window, axis)
    back = transpose_node(turned, [order.index(each) for each in range(len(order))], window, None)
    return replace(graph, nodes=(back, *graph.nodes), inputs=(turned, *graph.inputs[1:]))


def _turned(tensor: Tensor, axis: int) -> tuple[list[int], Tensor]:
    """The order of axes that puts that one first, and the tensor in that order."""
    order = [axis, *(other for other in range(len(tensor.shape)) if other != axis)]
    return order, replace(tensor, shape=tuple(tensor.shape[each] for each in order), signature=None, index=None)


def one_hop(division: Division, port: Tensor, axis: int) -> Graph:
    """`port` holds the new rows along that axis."""
    return _Rewriter(division).rewritten(port, axis)


class _Rewriter:
    def __init__(self, division: Division) -> None:
        self._division, self._sliding = division, division.streams.at(division.hop)
        self._nodes: list[Node] = []
        self._computed: dict[Stream, Tensor] = {}
        self._histories: dict[Stream, History] = {}
        self._whole: set[Stream] = set()
        self._reshaped: set[Tensor] = set()

    def rewritten(self, port: Tensor, axis: int) -> Graph:
        graph = self._division.streams.graph
        self._hold(self._division.streams.input, [self._in_time_order(port, axis)])
        for node in graph.nodes:
            stream = self._sliding.get(node.output) if node.outputs else None
            if stream is None:
                for tensor in node.reads:
                    self._make_whole(tensor)
                self._nodes.append(node)
            elif node.op not in RESHAPES:
                parts = self._division.shares[stream].computed
                self._hold(stream, [self._band(stream, part) for part in parts])
        for tensor in graph.outputs:
            self._make_whole(tensor)
        return drop_dead(replace(graph, nodes=tuple(self._nodes), inputs=(port, *graph.inputs[1:])))

    def _add(self, node: Node) -> Tensor:
        self._nodes.append(node)
        return node.output

    def _in_time_order(self, port: Tensor, axis: int) -> Tensor:
        order, turned = _turned(port, axis)
        return self._add(transpose_node(port, order, turned, None))

    def _band(self, stream: Stream, part: range) -> Tensor:
        layer = stream.layer
        assert layer
        rows = range(part.start // stream.row, part.stop // stream.row)
        read = layer.rows_for(rows)[0]
        is_whole = len(part) == stream.tensor.count
        result = stream.tensor if is_whole else with_rows(stream.tensor, layer.axis, rows)
        if is_whole:
            self._whole.add(stream)
        band = layer.node.substitute({tensor: self._rows(layer, tensor, read) for tensor in layer.sources})
        return self._add(layer.band(replace(band, outputs=(result,)), read, rows))

    def _hold(self, stream: Stream, parts: list[Tensor]) -> None:
        """Joins the computed parts, and adds the newest to the history."""
        if not parts:
            return
        self._computed[stream] = self._joined([self._add(reshape_node(t, _flat(t, t.count), None)) for t in parts])
        share, item_bytes = self._division.shares[stream], stream.tensor.dtype.item_bytes
        if share.kept:
            shift_bytes = stream.shift(self._division.hop) * item_bytes
            history = History.of(stream.tensor.name, len(share.kept) * item_bytes, shift_bytes)
            self._histories[stream] = history
            span = _span(history, share.stored, len(share.kept), item_bytes)
            row_bytes = stream.row * item_bytes if stream.layer else 0
            self._nodes.append(remember_node(self._gathered(stream, [share.stored]), span, row_bytes))

    def _joined(self, parts: list[Tensor]) -> Tensor:
        if len(parts) == 1:
            return parts[0]
        return self._add(concatenation_node(parts, _flat(parts[0], sum(part.count for part in parts)), 0))

    def _gathered(self, stream: Stream, wanted: list[range]) -> Tensor:
        """Those computed elements of the window, end to end."""
        computed, parts = self._computed[stream], self._division.shares[stream].computed
        origins = [
            start - part.start for part, start in zip(parts, accumulate(map(len, parts), initial=0), strict=False)
        ]
        runs: list[range] = []
        for each in wanted:
            origin = next(origin for part, origin in zip(parts, origins, strict=True) if each.start in part)
            start = origin + each.start
            first = runs.pop().start if runs and runs[-1].stop == start else start
            runs.append(range(first, start + len(each)))
        return self._joined([self._add(slice_node(computed, [run.start], _flat(computed, len(run)))) for run in runs])

    def _rows(self, layer: Banding, source: Tensor, rows: range) -> Tensor:
        if len(rows) == source.shape[layer.axis]:
            self._make_whole(source)
            return source
        target = with_rows(source, layer.axis, rows)
        self._assemble(self._sliding[source], elements(rows, row_elements(source, layer.axis)), target)
        return target

    def _make_whole(self, tensor: Tensor) -> None:
        stream = self._sliding.get(tensor)
        if stream is None:
            return
        if stream not in self._whole:
            self._whole.add(stream)
            self._assemble(stream, range(tensor.count), stream.tensor)
        if tensor is not stream.tensor and tensor not in self._reshaped:
            self._reshaped.add(tensor)
            self._nodes.append(reshape_node(stream.tensor, tensor, None))

    def _assemble(self, stream: Stream, wanted: range, target: Tensor) -> None:
        kept, item_bytes = self._division.shares[stream].kept, target.dtype.item_bytes
        recalled, rest = overlap(wanted, kept), around(wanted, kept)
        computed = self._gathered(stream, rest) if rest else _flat(target, 0)
        if recalled:
            span = _span(self._histories[stream], recalled, recalled.start - kept.start, item_bytes)
            self._nodes.append(recall_node(computed, span, (recalled.start - wanted.start) * item_bytes, target))
        else:
            self._nodes.append(reshape_node(computed, target, None))


def _span(history: History, part: range, start: int, item_bytes: int) -> Span:
    return Span(history, start * item_bytes, len(part) * item_bytes, part.start * item_bytes)


def _flat(like: Tensor, count: int) -> Tensor:
    return Tensor(like.name, like.dtype, (count,), like.quantization)
