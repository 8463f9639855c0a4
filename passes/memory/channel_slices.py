"""Runs a convolution, and the strided layer that shrinks its result, a slice of channels at a time.

A window of stride s waits for s new rows of the wide tensor. In slices, it waits for those of one slice only, and the
convolution's narrow input is kept instead. A tensor that squeeze-and-excite holds whole is made in two halves, so that
the spare row of its depthwise layer is half as long. Nothing is computed twice, and every output byte stays the same.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from planner.ir.graph import Graph, Node, Tensor
from planner.ops import window_along
from planner.ops.families import CONVOLUTIONS
from planner.ops.movement.concatenation import concatenation_node
from planner.ops.reducing.over_axes import reduced_axes
from planner.ops.weighted.int8_layers import output_axis
from planner.ops.window import Window

SLICE_COUNTS = (2, 3, 4, 6, 8)
CHANNEL_STEP = 4
"""Slices are multiples of this, which the fast kernels take at a time."""
GOOD_ENOUGH = 0.85
"""Each slice costs calls, so the fewest are taken that save this share of the most."""
_POOLS = ("MAX_POOL_2D", "AVERAGE_POOL_2D")


def slice_channels(graph: Graph, near: Collection[Tensor]) -> Graph | None:
    """Slices each chain that writes one of those tensors, if that should save memory. None if there is none."""
    replaced: dict[Node, list[Node]] = {}
    for head in graph.nodes:
        chain = _chain(graph, head)
        if not any(node.output in near for node in chain) or not replaced.keys().isdisjoint(chain):
            continue
        if excitation := _excitation(graph, chain):
            squeeze, scale = excitation
            *layers, join = _sliced(chain, 2)
            replaced |= {node: [] for node in chain} | {chain[-1]: layers, scale: [join, scale]}
            replaced[squeeze] = list(_squeezed_apart(squeeze, join.reads))
        elif count := _count(chain):
            replaced |= {node: [] for node in chain} | {chain[-1]: list(_sliced(chain, count))}
    nodes = tuple(new for node in graph.nodes for new in replaced.get(node, [node]))
    return replace(graph, nodes=nodes) if replaced else None


def _has_constant_weights(node: Node) -> bool:
    is_flat = all(len(bias.shape) == 1 for bias in node.reads[2:])
    return is_flat and all(tensor.is_constant for tensor in node.reads[1:]) and not node.input(0).is_variable


def _has_one_scale(tensor: Tensor) -> bool:
    return tensor.quantization is None or len(tensor.quantization.scales) == 1


def _mixes_all_channels(node: Node) -> bool:
    """Each output channel reads the whole input, so every slice can."""
    if node.op not in CONVOLUTIONS or not _has_constant_weights(node):
        return False
    return node.input(0).shape[3] == (node.input(1).shape[3] if node.op == "CONV_2D" else 1)


def _keeps_channels_apart(node: Node) -> bool:
    if node.op == "DEPTHWISE_CONV_2D":
        return _has_constant_weights(node) and node.output.shape[3] == node.input(0).shape[3]
    is_unary = len(node.reads) == len(node.outputs) == 1 and node.output.shape == node.input(0).shape
    return node.op in _POOLS or (is_unary and window_along(node, 3) == Window())


def _chain(graph: Graph, head: Node) -> list[Node]:
    """From a convolution to the first layer with fewer rows or a tensor that is held whole, with no reader between."""
    chain = [head] if _mixes_all_channels(head) else []
    while chain:
        tensor = chain[-1].output
        readers = graph.readers(tensor)
        if _excitation(graph, chain):
            return chain if all(_has_one_scale(node.output) for node in chain) else []
        if not graph.is_private(tensor) or not _keeps_channels_apart(readers[0]):
            break
        chain.append(readers[0])
        if readers[0].output.shape[1] < tensor.shape[1]:
            return chain if all(_has_one_scale(node.output) for node in chain) else []
    return []


def _excitation(graph: Graph, chain: list[Node]) -> tuple[Node, Node] | None:
    """The mean over the chain's result and the one other reader that waits for it, if halves would save a row."""
    held = chain[-1].output
    readers = graph.readers(held)
    if len(readers) != 2 or held in graph.outputs or held.shape[3] < 2 * CHANNEL_STEP:
        return None
    squeeze, scale = readers
    is_mean = squeeze.op == "AVERAGE_POOL_2D" or (squeeze.op == "MEAN" and reduced_axes(squeeze) == [1, 2])
    is_squeezed = is_mean and squeeze.output.count == held.shape[3] and _has_one_scale(squeeze.output)
    has_spare_row = any(node.op == "DEPTHWISE_CONV_2D" for node in chain[1:])
    return (squeeze, scale) if is_squeezed and has_spare_row and scale.op == "MUL" else None


def _squeezed_apart(squeeze: Node, halves: Sequence[Tensor]) -> Iterator[Node]:
    axis, means = len(squeeze.output.shape) - 1, []
    for half, edges in zip(halves, pairwise(accumulate((half.shape[3] for half in halves), initial=0)), strict=True):
        means.append(_part(squeeze.output, axis, slice(*edges)))
        yield squeeze.substitute({squeeze.input(0): half, squeeze.output: means[-1]})
    yield concatenation_node(means, squeeze.output, axis, squeeze.index)


def _count(chain: list[Node]) -> int | None:
    first, last = window_along(chain[0], 1), window_along(chain[-1], 1)
    assert first is not None
    assert last is not None
    tensors = chain[0].input(0), chain[0].output, chain[-1].input(0), chain[-1].output
    narrow, made, wide, result = (tensor.size_bytes / max(tensor.shape[0] * tensor.shape[1], 1) for tensor in tensors)
    waiting = min(last.stride, last.extent)

    def saved_bytes(count: int) -> float:
        """The concatenation holds its row twice. Rows that are narrowed at once do not wait in their wide form."""
        if wide < made:
            return made - max(made / count, result * (count - 1) / count)
        slicing = waiting * wide / count + waiting * first.stride * narrow + result * (count - 1) / count
        return waiting * wide - max(slicing, 2 * result)

    counts = [count for count in SLICE_COUNTS if count * CHANNEL_STEP <= chain[-1].output.shape[3]]
    most = max(map(saved_bytes, counts), default=0)
    return next(count for count in counts if saved_bytes(count) >= GOOD_ENOUGH * most) if most > 0 else None


def _sliced(chain: list[Node], count: int) -> Iterator[Node]:
    output, pieces = chain[-1].output, []
    channels = output.shape[3]
    edges = [channels // CHANNEL_STEP * number // count * CHANNEL_STEP for number in range(count)] + [channels]
    for part in map(slice, edges, edges[1:]):
        made = {node.output: _part(node.output, 3, part) for node in chain}
        for node in chain:
            axes = zip(node.inputs[1:], (output_axis(node), -1), strict=False)
            yield node.substitute(made | {tensor: _part(tensor, axis, part) for tensor, axis in axes if tensor})
        pieces.append(made[output])
    yield concatenation_node(pieces, output, 3, chain[-1].index)


def _part(tensor: Tensor, axis: int, part: slice) -> Tensor:
    name = f"{tensor.name} [channels {part.start}:{part.stop}]"
    return replace(tensor.channels(np.arange(part.start, part.stop), axis), name=name)
