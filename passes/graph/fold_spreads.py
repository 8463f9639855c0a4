"""Turns an int8 TRANSPOSE_CONV with no stride between rows into a plain convolution, which has faster kernels.

Output column `q * stride + phase` reads the columns around q, with weights that depend on the phase alone. So the
phases are the channels of one pixel, which moves no byte, and zeros fill out their common window.
"""

from dataclasses import replace

import numpy as np

from passes.graph.walk import at_every_depth
from planner.ir.graph import Array, DType, Graph, Node, Quantization, Tensor
from planner.ops.movement.reshape import reshape_node
from planner.ops.weighted.transpose_conv import as_convolution, spread_window
from planner.ops.window import Window


@at_every_depth
def fold_spreads(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    nodes: list[Node] = []
    for node in graph.nodes:
        nodes += (node.op == "TRANSPOSE_CONV" and _has_plain_types(node) and _gathered(node)) or [node]
    return replace(graph, nodes=tuple(nodes))


def _has_plain_types(node: Node) -> bool:
    weights, bias, channels = node.input(1), node.optional(3), node.output.shape[3]
    if not all(t.dtype == DType.INT8 and t.count for t in (weights, node.input(2), node.output)):
        return False
    if bias and not (bias.is_constant and bias.dtype == DType.INT32 and bias.count == channels):
        return False
    scaling = weights.quantization
    return bool(
        weights.is_constant and scaling and len(scaling.scales) in (1, channels) and not any(scaling.zero_points)
    )


def _gathered(node: Node) -> list[Node] | None:
    source, bias, (batches, height, width, channels) = node.input(2), node.optional(3), node.output.shape
    down, across = spread_window(node, 1), spread_window(node, 2)
    phases = across.stride
    if down.stride > 1 or phases > across.size or width % phases:
        return None
    y, x = _gathering(down, source.shape[1], height), _gathering(across, source.shape[2], width // phases)
    if not all(0 <= margin < window.size for window in (y, x) for margin in (window.before, window.after)):
        return None
    weights = _by_phase(node.input(1), _gathered_weights(node.constant(1), across, x), phases)
    bias = bias and _by_phase(bias, np.tile(node.constant(3).ravel(), phases), phases)
    convolution = as_convolution(node, weights, bias, y, x)
    if phases == 1:
        return [convolution]
    pixels = replace(
        node.output, shape=(batches, height, width // phases, phases * channels), signature=None, index=None
    )
    return [replace(convolution, outputs=(pixels,)), reshape_node(pixels, node.output, node.index)]


def _gathering(spread: Window, inputs: int, outputs: int) -> Window:
    """The window that covers the inputs of every phase."""
    before, ahead = (spread.size - 1 - spread.before) // spread.stride, -(-spread.before // spread.stride)
    return Window(before + 1 + ahead, before=before, after=outputs + ahead - inputs)


def _gathered_weights(weights: Array, spread: Window, window: Window) -> Array:
    """[phase and output channel, kernel row, tap, input channel]"""
    taps = np.add.outer(
        np.arange(spread.stride), spread.before + (window.before - np.arange(window.size)) * spread.stride
    )
    with_zeros = np.pad(weights[:, ::-1], ((0, 0), (0, 0), (0, 1), (0, 0)))
    return np.concatenate([with_zeros[:, :, own] for own in np.where((taps >= 0) & (taps < spread.size), taps, -1)])


def _by_phase(tensor: Tensor, data: Array, phases: int) -> Tensor:
    scaling = tensor.quantization
    if scaling and len(scaling.scales) > 1:
        scaling = Quantization(scaling.scales * phases, scaling.zero_points * phases)
    return Tensor(tensor.name, tensor.dtype, data.shape, scaling, np.ascontiguousarray(data))
