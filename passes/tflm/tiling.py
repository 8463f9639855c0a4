"""Chooses which runs of layers to cut into bands for TFLite Micro, and where.

Bands lower the peak, but each costs bookkeeping and repeats some work. For each of a ladder of peaks, every run is cut
into the fewest bands that stay under that peak, and a shortest path over the graph's narrow places picks the runs. A
rising price on repeated work gives the paths that trade memory for time. The results are estimates: the caller places
the promising ones.

A run's input and output lie at opposite ends of the arena, and its bands start at the inner edge of the input. The
room between the two then stays in one piece as one shrinks and the other grows. So runs go forwards and backwards in
turn.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from passes.memory.bands import Run, Spans, row_bytes
from passes.tflm.bands import standard_bands
from passes.tflm.sharing import Layout, overwritable
from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.ir.spans import live_profile
from planner.ops import banding_along
from planner.ops.arguments import index_constant
from planner.ops.bands import Banding, BandRows, Upsampling, with_rows
from planner.ops.families import WEIGHTED
from planner.ops.movement.boxes import slice_node
from planner.ops.movement.concatenation import concatenation_node
from planner.tflm.arena import ALIGNMENT, operator_bytes, tensor_bytes
from planner.tflm.needs import Build, needs

MAX_BANDS = 32
MAX_EDGES = 96
MAX_RUN_LAYERS = 40
MAX_RUNS = 1500
PEAKS = 128

_PRICES = np.array([0.001, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 3.0])
"""What all the allowed work is worth, as a share of the untiled peak."""
_LOWEST_PEAK = 1 / 16
_FEW_LAYERS = 24
_SLOPE = 1.3
"""A place is narrow if a neighbour holds this many times as much, or none holds less."""
_TYPES = (DType.INT8, DType.INT16, DType.FLOAT32)
_MULTIPLYING = (*WEIGHTED, "TRANSPOSE_CONV")


class Cut(NamedTuple):
    first: int
    end: int
    run: Run
    edges: tuple[int, ...]
    backwards: bool


class Tiling(NamedTuple):
    estimate_bytes: int
    """Of the head and the tail."""
    extra_macs: int
    cuts: tuple[Cut, ...]
    peak_bytes: int

    @property
    def identity(self) -> tuple[object, ...]:
        return tuple((cut.first, cut.end, cut.edges, cut.backwards) for cut in self.cuts)

    @property
    def bands(self) -> int:
        return sum(len(cut.edges) - 1 for cut in self.cuts)


def macs(nodes: Sequence[Node]) -> int:
    """The multiply-accumulates of the convolutions and dense layers."""
    walked = (
        (node, node.input(2) if node.op == "TRANSPOSE_CONV" else node.output)
        for node in nodes
        if node.op in _MULTIPLYING
    )
    return sum(node.input(1).count * math.prod(tensor.shape[:-1]) for node, tensor in walked)


def tiled(graph: Graph, tiling: Tiling) -> Graph:
    nodes = list(graph.nodes)
    for cut in reversed(tiling.cuts):
        nodes[cut.first : cut.end] = standard_bands(cut.run, cut.edges, cut.backwards)
    return replace(graph, nodes=tuple(nodes))


def anchors(tiling: Tiling) -> Iterator[tuple[Tensor, bool]]:
    """The largest input and output of each run, and whether it belongs at the top of the arena or at the bottom."""
    for cut in tiling.cuts:
        written = {layer.node.output for layer in cut.run.layers}
        inputs = [tensor for layer in cut.run.layers for tensor in layer.sources if tensor not in written]
        for tensors, on_top in ((inputs, not cut.backwards), (cut.run.outputs, cut.backwards)):
            yield max(tensors, key=lambda tensor: tensor.size_bytes), on_top


def tilings(layout: Layout, allowed_macs: int, cautious: bool = False, least_peak: int = 1) -> list[Tiling]:
    """Ways to cut the main graph that add no more than that work and promise a smaller arena, smallest first.

    Estimates count the live bytes. Cautious ones add a gap that placement often cannot avoid.
    """
    survey = _Survey(layout, cautious)
    peak = max(survey.loads, default=0)
    floor = max(survey.floor_bytes, int(peak * _LOWEST_PEAK), least_peak)
    if floor >= peak:
        return []
    peaks = np.geomspace(floor, peak, PEAKS, endpoint=False).astype(np.int64)
    prices = _PRICES * peak / max(allowed_macs, 1)
    found = {
        tiling.identity: tiling
        for tiling in _shortest_paths(survey, peaks, prices)
        if tiling.extra_macs <= allowed_macs and tiling.estimate_bytes < peak + survey.tail_bytes
    }
    return sorted(found.values(), key=lambda tiling: tiling[:2])


@dataclass(frozen=True, eq=False)
class _Choice:
    """The best bands of one run, for each peak."""

    first: int
    end: int
    run: Run
    backwards: bool
    edges: Array
    chosen: Array
    """For each peak, which of the edges are used."""
    added_bytes: Array
    """Infinite where no bands stay under the peak."""
    extra_macs: Array

    def cut(self, level: int) -> Cut:
        return Cut(self.first, self.end, self.run, tuple(self.edges[self.chosen[level]].tolist()), self.backwards)


def _shortest_paths(survey: _Survey, peaks: Array, prices: Array) -> Iterator[Tiling]:
    """From the highest peak down. Costs are by side (whether a run that starts here goes backwards), peak and price."""
    costs = [np.zeros((2, len(peaks), len(prices)))]
    came_by = [np.full(costs[0].shape, -1, np.int16)]
    choices: list[_Choice] = []
    for end, load in enumerate(survey.loads, 1):
        before = costs[-1][::-1] if survey.changes_side[end - 1] else costs[-1]
        cost, last = np.where(load <= peaks[:, None], before, np.inf), came_by[0].copy()
        for choice in survey.choices(end, peaks):
            side = int(choice.backwards)
            offer = costs[choice.first][side] + choice.added_bytes[:, None] + choice.extra_macs[:, None] * prices
            better = offer < cost[1 - side]
            cost[1 - side][better], last[1 - side][better] = offer[better], len(choices)
            choices.append(choice)
        costs.append(cost)
        came_by.append(last)
    for level, price in np.argwhere(np.isfinite(costs[-1].min(axis=0)))[::-1]:
        path, end, side = [], len(survey.loads), int(costs[-1][:, level, price].argmin())
        while end:
            number = came_by[end][side, level, price]
            if number < 0:
                end, side = end - 1, side ^ survey.changes_side[end - 1]
            else:
                path.append(choices[number])
                end, side = path[-1].first, 1 - side
        yield Tiling(
            int(peaks[level] + survey.tail_bytes + sum(choice.added_bytes[level] for choice in path)),
            int(sum(choice.extra_macs[level] for choice in path)),
            tuple(choice.cut(level) for choice in reversed(path)),
            int(peaks[level]),
        )


class _Survey:
    """What the untiled graph holds at each operator, and which runs of it can be cut."""

    def __init__(self, layout: Layout, cautious: bool) -> None:
        self._cautious, interpreter = cautious, layout.interpreter
        graph, build = interpreter.graphs[0], interpreter.build
        self.tail_bytes = interpreter.tail_bytes
        self._last_use = {t: i for i, node in enumerate(graph.nodes) for t in (*node.outputs, *node.reads)}
        self._last_use |= dict.fromkeys(graph.outputs, len(graph.nodes))
        self._born = {tensor: i + 1 for i, node in enumerate(graph.nodes) for tensor in node.outputs}
        self._born |= dict.fromkeys(graph.inputs, 0)
        self._born = {tensor: i for tensor, i in self._born.items() if tensor in interpreter.lives}
        spans = ((i, self._last_use.get(t, -1) + 1, t.size_bytes) for t, i in self._born.items())
        self._across = live_profile(spans, len(graph.nodes) + 1)
        parts = (part for buffer in layout.problem().buffers for part in buffer.parts)
        times = max((steps.stop for steps in interpreter.steps.values()), default=0) + 1
        load = live_profile(((part.lower, part.upper, part.size) for part in parts), times)
        self.loads = [max(load[time] for time in interpreter.steps[node]) for node in graph.nodes]
        home = {tensor: number for number, group in enumerate(layout.groups) for tensor in group}
        largest = [-1] * (len(graph.nodes) + 1)
        for tensor in sorted(self._born, key=lambda tensor: tensor.size_bytes):
            for place in range(self._born[tensor], self._last_use.get(tensor, -1) + 1):
                largest[place] = home[tensor]
        self.changes_side = [before != after for before, after in pairwise(largest)]
        self._layers = [_layer(node) for node in graph.nodes]
        whole = [load for load, layer in zip(self.loads, self._layers, strict=True) if layer is None]
        self.floor_bytes = max([self._across[0], self._across[-1], *whole])
        self._scratch = [interpreter.scratch_bytes(node) for node in graph.nodes]
        self._row_scratch = [_scratch_per_row(layer, build) if layer else 0 for layer in self._layers]
        self._operator_bytes = [operator_bytes(node, build) for node in graph.nodes]
        part = index_constant("", [0])
        self._slice_bytes = operator_bytes(slice_node(part, [0], part), build) + tensor_bytes(build)
        self._join_bytes = operator_bytes(concatenation_node((), part, 0), build)
        self._narrow = [self._is_narrow(i) for i in range(len(graph.nodes) + 1)]
        self._runs_per_end = max(MAX_RUNS // sum(self._narrow), 1)

    def _is_narrow(self, place: int) -> bool:
        """Runs start and end where little is live, or where they must."""
        before, after = (self._layers[i] if 0 <= i < len(self._layers) else None for i in (place - 1, place))
        if before is None or after is None or before.axis != after.axis or len(self._layers) <= _FEW_LAYERS:
            return True
        here, beside = self._across[place], (self._across[place - 1], self._across[place + 1])
        return here <= min(beside) or here * _SLOPE <= max(beside)

    def choices(self, end: int, peaks: Array) -> Iterator[_Choice]:
        """For the runs that end there."""
        layers: list[Banding] = []
        left = self._runs_per_end * self._narrow[end]
        for first in reversed(range(max(end - MAX_RUN_LAYERS, 0), end)):
            layer = self._layers[first]
            if not left or layer is None or (layers and layer.axis != layers[0].axis):
                return
            layers.insert(0, layer)
            if self._narrow[first] and max(self.loads[first:end]) > peaks[0]:
                left -= 1
                outputs = tuple(x.node.output for x in layers if self._last_use[x.node.output] >= end)
                run = Run(tuple(layers), outputs, standard=True)
                if not run.is_separable:
                    return
                if len(edges := _aligned_edges(run)) > 2:
                    yield from self._both_ways(first, run, edges, peaks)

    def _both_ways(self, first: int, run: Run, edges: Array, peaks: Array) -> Iterator[_Choice]:
        spans, end = run.spans(edges), first + len(run.layers)
        repeated, slices = np.zeros(len(edges) - 2), len(spans.held) - len(run.layers)
        for layer in run.layers:
            node, rows = layer.node, spans.held[layer.node.output]
            repeated += (rows.end[:-1] - rows.first[1:]) * (macs([node]) / node.output.shape[run.axis])
            held = [(spans.held[source], spans.read[layer]) for source in layer.sources]
            held += [(rows, spans.shares[node.output])] if node.output in spans.shares else []
            slices += sum(not _same(whole, part) for whole, part in held)
        for backwards in (False, True):
            chosen = _tallest_bands(
                self._band_bytes(first, run, _mirrored(spans, run.axis) if backwards else spans), peaks
            )
            bands = np.where(chosen[:, -1] & (chosen.sum(axis=1) > 2), chosen.sum(axis=1) - 1, np.inf)
            band_bytes = sum(self._operator_bytes[first:end])
            added = bands * (band_bytes + slices * self._slice_bytes) - band_bytes + len(run.outputs) * self._join_bytes
            chosen = chosen[:, ::-1] if backwards else chosen
            yield _Choice(first, end, run, backwards, edges, chosen, added, np.ceil(chosen[:, 1:-1] @ repeated))

    def _band_bytes(self, first: int, run: Run, spans: Spans) -> Array:
        """[a, b] is the most that is live during a band that starts where band a does, and ends where band b does."""
        end, count = first + len(run.layers), len(spans.shares[run.outputs[0]].first)
        up_to_end = np.zeros((len(run.layers), count), np.int64) + np.array(self._scratch[first:end])[:, None]
        up_to_end += self._across[first]
        up_to_first = np.zeros_like(up_to_end)

        def hold(tensor: Tensor, steps: slice, first_row: Array | int, end_row: Array | int) -> None:
            up_to_first[steps] += first_row * row_bytes(tensor, run.axis)
            up_to_end[steps] += end_row * row_bytes(tensor, run.axis)

        last_read = {source: step for step, layer in enumerate(run.layers) for source in layer.sources}
        for tensor, rows in spans.held.items():
            step, dead = self._born.get(tensor, 0) - 1 - first, last_read.get(tensor, 0) + 1
            if step < 0:
                if row_bytes(tensor, run.axis) % ALIGNMENT:
                    hold(tensor, slice(dead), *rows)
                if self._last_use[tensor] < end:
                    hold(tensor, slice(dead), rows.first, 0)
                    hold(tensor, slice(dead, None), 0, -np.append(rows.first[1:], tensor.shape[run.axis]))
                continue
            if per_row := self._row_scratch[first + step]:
                up_to_first[step] += per_row * rows.first
                up_to_end[step] += per_row * (rows.end - tensor.shape[run.axis])
            if share := spans.shares.get(tensor):
                since = _reserved_from(run, step) if self._cautious and _same(rows, share) else step
                hold(tensor, slice(since), -share.first, 0)
                hold(tensor, slice(since, None), 0, share.end)
            for source in overwritable(run.layers[step].node):
                if self._born.get(source, 0) > first and last_read[source] == step and source not in spans.shares:
                    hold(tensor, slice(step, step + 1), -rows.first, -rows.end)
                    break
            if not share or not _same(rows, share):
                hold(tensor, slice(step, max(dead, step + 1)), *rows)
        needed: Array = (up_to_end[:, None, :] - up_to_first[:, :, None]).max(axis=0)
        return needed


def _reserved_from(run: Run, step: int) -> int:
    """A band's results take the two ends of the room in turn. The last but one may then lie where the output goes."""
    turns = [i for i in range(step + 1) if not overwritable(run.layers[i].node)]
    return turns[-2] if turns and len(turns) % 2 == 0 else step


def _tallest_bands(band_bytes: Array, peaks: Array) -> Array:
    """For each peak, the edges at which bands end if each is as tall as it may be. They may not reach the last."""
    count, needed = len(band_bytes), np.maximum.accumulate(np.triu(band_bytes), axis=1)
    reach = np.array([np.searchsorted(row, peaks, "right") for row in needed] + [np.full(len(peaks), count)])
    levels, at = np.arange(len(peaks)), np.zeros(len(peaks), np.int64)
    chosen = np.zeros((len(peaks), count + 1), bool)
    for _ in range(min(count, MAX_BANDS) + 1):
        chosen[levels, at] = True
        at = reach[at, levels]
    return chosen


def _mirrored(spans: Spans, axis: int) -> Spans:
    def flipped(ranges: dict[Tensor, BandRows]) -> dict[Tensor, BandRows]:
        return {
            t: BandRows(t.shape[axis] - rows.end[::-1], t.shape[axis] - rows.first[::-1]) for t, rows in ranges.items()
        }

    return Spans({}, flipped(spans.held), flipped(spans.shares))


def _same(one: BandRows, other: BandRows) -> bool:
    return one is other or bool((one.first == other.first).all() and (one.end == other.end).all())


def _layer(node: Node) -> Banding | None:
    """Along the outermost axis that has several indices, so that a band is contiguous."""
    shape = node.output.shape if node.outputs else ()
    axis = next((axis for axis, size in enumerate(shape[:-1]) if size > 1), None)
    layer = None if axis is None or len(shape) > 4 else banding_along(node, axis)
    if layer is None or node.op == "CUSTOM":
        return None
    for tensor in (*layer.sources, node.output):
        is_per_axis = tensor.quantization is not None and len(tensor.quantization.scales) > 1
        if tensor.dtype not in _TYPES or is_per_axis or tensor.is_constant or math.prod(tensor.shape[:axis]) > 1:
            return None
    return layer


def _scratch_per_row(layer: Banding, build: Build) -> int:
    """A transposed convolution may keep a sum for each output."""
    node = layer.node
    if not isinstance(layer, Upsampling):
        return 0
    shorter = with_rows(node.output, layer.axis, range(1, node.output.shape[layer.axis]))
    return sum(needs(node, build).scratch) - sum(needs(node.substitute({node.output: shorter}), build).scratch)


def _aligned_edges(run: Run) -> Array:
    """Where bands may meet, so that each can be written straight into its place in the outputs."""
    edges = np.arange(run.height)
    for tensor in run.outputs:
        starts = edges * tensor.shape[run.axis] // run.height * row_bytes(tensor, run.axis)
        edges = edges[starts % ALIGNMENT == 0]
    return np.append(edges[:: math.ceil(len(edges) / MAX_EDGES)], run.height)
