"""Removes the channels of int8 tensors that nothing needs: those with no weight on them, and those that never change.

A layer adds a constant channel into its bias instead of reading it. At a padded edge the channel is not constant, so a
padded layer does that only for a channel that equals the padding. Every channel that stays keeps its bytes.

Tensors that are joined by operators which keep channels apart form a *strand*, and lose the same channels. Layers that
mix channels start and end strands. Any other operator, and the graph's ports, pin a strand to all of its channels.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

from passes.graph.channel_ranges import (
    SELECTING_POOLS,
    ChannelRanges,
    is_bytewise,
    keeps_channels_apart,
    mixes_channels,
)
from passes.graph.walk import at_every_depth
from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.ops import definitions
from planner.ops.elementwise.formula import Elementwise
from planner.ops.families import CONVOLUTIONS, PADS, RESHAPES, WEIGHTED
from planner.ops.movement.padding import paddings
from planner.ops.movement.reshape import reshape_node
from planner.ops.reducing.over_axes import reduced_axes
from planner.ops.weighted.convolution import convolution_windows
from planner.ops.weighted.int8_layers import biases, filters, output_axis

CHANNEL_STEP = 4
"""A strand keeps a multiple of this many channels, which the fast kernels take at a time."""
_TOTAL_BINARY = ("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "PRELU")
"""Unlike a division, they cannot end an inference."""
_REDUCERS = ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")


@dataclass(eq=False)
class _Strand:
    needed: Array
    """For each channel."""
    is_free: Array
    """For each channel, whether the layers that make it read nothing for it."""

    @property
    def shrinks(self) -> bool:
        return not self.needed.all()

    def fill_out(self) -> None:
        """Keeps more channels, free ones first, up to a multiple of the step."""
        count = int(self.needed.sum())
        spare = np.flatnonzero(~self.needed)
        cheapest = spare[np.argsort(~self.is_free[spare], kind="stable")]
        self.needed[cheapest[: -count % CHANNEL_STEP if count else CHANNEL_STEP]] = True


@at_every_depth
def prune_channels(graph: Graph) -> Graph:
    """The graph must have been simplified. The result's notes say what went."""
    pruner = _Pruner(graph)
    if not any(strand.shrinks for strand in pruner.strands.values()):
        return graph
    nodes = tuple(map(pruner.narrowed, graph.nodes))
    return replace(graph, nodes=nodes, notes=(*graph.notes, _note(graph.nodes, nodes)))


class _Pruner:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._ranges = graph, ChannelRanges(graph)
        own = [node for node in self._ranges.sums if all(len(graph.readers(t)) == 1 for t in node.reads[1:2])]
        self._mixing = dict.fromkeys(node for node in own if mixes_channels(node))
        self._depthwise = {node for node in own if node not in self._mixing}
        self.strands = dict(self._strands()) if self._mixing else {}
        self._narrow: dict[Tensor, Tensor] = {}
        self._find_needs()

    def _joined(self, node: Node) -> list[Tensor]:
        """The inputs that have the channels of the node's output, if the node keeps them apart."""
        if not is_bytewise(node):
            return []
        source, channels = node.input(0), node.output.shape[-1]
        if node.op in RESHAPES:
            flattens = channels % source.shape[-1] == 0 and self._feeds_dense_layers(node.output)
            return [source] if channels == source.shape[-1] or flattens else []
        if isinstance(definitions().get(node.op), Elementwise) and (len(node.reads) == 1 or node.op in _TOTAL_BINARY):
            if not all(map(_has_one_scale, node.reads)):
                return []
            return [tensor for tensor in node.reads if not tensor.is_constant and tensor.shape[-1:] == (channels,)]
        keeps_apart = (
            (node in self._depthwise and keeps_channels_apart(node))
            or node.op in SELECTING_POOLS
            or (node.op in PADS and paddings(node)[-1] == (0, 0))
            or (node.op in _REDUCERS and len(source.shape) - 1 not in reduced_axes(node))
        )
        return [source] if keeps_apart else []

    def _feeds_dense_layers(self, tensor: Tensor) -> bool:
        return all(node in self._mixing and node.op == "FULLY_CONNECTED" for node in self._graph.readers(tensor))

    def _strands(self) -> Iterator[tuple[Tensor, _Strand]]:
        graph = self._graph
        joins = nx.utils.UnionFind(tensor for tensor in graph.tensors if not tensor.is_constant)
        pinned = {*graph.inputs, *graph.outputs, *(tensor for tensor in graph.tensors if tensor.is_variable)}
        for node in graph.nodes:
            if node not in self._mixing:
                joined = self._joined(node)
                joins.union(*joined, *node.outputs[: bool(joined)])
                pinned.update(tensor for tensor in node.reads if tensor not in joined)
                pinned.update(() if joined else node.outputs)
        for tensors in joins.to_sets():
            if pinned.isdisjoint(tensors) and all(_has_one_scale(tensor) for tensor in tensors):
                channels = min(tensor.shape[-1] for tensor in tensors)
                strand = _Strand(np.zeros(channels, bool), np.ones(channels, bool))
                yield from ((tensor, strand) for tensor in tensors)

    def _find_needs(self) -> None:
        """The least set of channels that holds all that its own channels read. Skip connections take more rounds."""
        layers = [node for node in reversed(self._mixing) if node.input(0) in self.strands]
        reads = {node: self._reads(node) for node in layers}
        for node in self._mixing:
            if strand := self.strands.get(node.output):
                strand.is_free &= self._ranges[node.output].is_constant
        strands = list(dict.fromkeys(self.strands[t] for t in self._graph.tensors if t in self.strands))
        for fills_out in (False, True):
            count = -1
            while count < (count := sum(int(strand.needed.sum()) for strand in strands)):
                for node in layers:
                    if fills_out and node.output in self.strands:
                        self.strands[node.output].fill_out()
                    self.strands[node.input(0)].needed |= reads[node][self._needed(node.output)].any(0)
                for strand in strands if fills_out else ():
                    strand.fill_out()

    def _needed(self, tensor: Tensor) -> Array:
        """For each index of its last axis."""
        strand, size = self.strands.get(tensor), tensor.shape[-1]
        return np.ones(size, bool) if strand is None else np.tile(strand.needed, size // len(strand.needed))

    def _reads(self, layer: Node) -> Array:
        """[output channel, channel of the input's strand]: whether the first depends on the second."""
        source, weights = layer.input(0), filters(layer)
        values = self._ranges[source]
        folds = values.is_constant
        if layer.op in CONVOLUTIONS and any(window.before or window.after for window in convolution_windows(layer)):
            folds = folds & (values.low == source.zero_point)
        channels = len(self.strands[source].needed)
        weighs = weights.reshape(len(weights), -1, channels).any(1)
        return np.asarray(weighs & ~folds[:channels] & ~self._ranges[layer.output].is_constant[:, None])

    def narrowed(self, node: Node) -> Node:
        """Nodes must come in the graph's order."""
        shrinking = [t for t in (*node.reads, *node.outputs) if t in self.strands and self.strands[t].shrinks]
        if not shrinking:
            return node
        output, kept = node.output, np.flatnonzero(self._needed(node.output))
        if output in shrinking:
            self._narrow[output] = replace(
                output.channels(kept), index=output.index, kept_channels=tuple(kept.tolist())
            )
        if node in self._mixing:
            return self._narrowed_layer(node, kept).substitute(self._narrow)
        if node.op in RESHAPES:
            return reshape_node(self._narrow[node.input(0)], self._narrow[output], node.index)
        by_channel = node in self._depthwise or node.op in _TOTAL_BINARY
        constants = [t for t in node.reads if by_channel and t.is_constant and t.shape[-1:] == output.shape[-1:]]
        return node.substitute({tensor: tensor.channels(kept) for tensor in constants}).substitute(self._narrow)

    def _narrowed_layer(self, layer: Node, kept: Array) -> Node:
        source, stored = layer.input(0), layer.input(1)
        weights, bias = filters(layer), biases(layer)
        reads = np.resize(self._needed(source), weights.shape[-1])
        if not reads.all():
            offsets = np.resize(self._ranges[source].low, len(reads))[~reads] - source.zero_point
            bias = bias + (weights[..., ~reads] @ offsets).reshape(len(weights), -1).sum(1)
            is_constant = self._ranges[layer.output].is_constant
            bias = np.where(is_constant, self._ranges.sums[layer].low, bias)
            weights = weights[..., reads]
            weights[is_constant] = 0
        data = np.ascontiguousarray(weights[kept].swapaxes(0, output_axis(layer)))
        narrow = replace(stored.channels(kept, output_axis(layer)), shape=data.shape, data=data)
        folded = Tensor(f"{layer.output.name} [bias]", DType.INT32, kept.shape, data=bias[kept].astype(np.int32))
        return replace(layer, inputs=(source, narrow, folded))


def _has_one_scale(tensor: Tensor) -> bool:
    return tensor.quantization is not None and len(tensor.quantization.scales) == 1


def _note(before: tuple[Node, ...], after: tuple[Node, ...]) -> str:
    def totals(nodes: tuple[Node, ...]) -> Array:
        layers = [(node.input(1).count, node.output) for node in nodes if node.op in WEIGHTED and node.output.count]
        sizes = [(out.shape[-1], weights, weights * out.count // out.shape[-1]) for weights, out in layers]
        return np.asarray(np.sum(sizes, 0))

    old, gone = totals(before).tolist(), (totals(before) - totals(after)).tolist()
    return (
        f"{gone[0]:,} of {old[0]:,} channels are constant or unread for every input, and are left out: "
        f"{gone[1]:,} of {old[1]:,} weights and {gone[2] / old[2]:.1%} of the products."
    )
