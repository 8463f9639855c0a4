"""Lets convolutions do their own padding and dilation, so that no padded or rearranged copy of an input is made.

A convolution reads a real 0 beyond its input. So a PAD with that value folds into it as explicit margins, and a
convolution between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND is a dilated one. A pool ignores its margins,
which for a maximum is the same as reading the lowest value. All give the same bytes. The result is for arenaplan's own
kernels: no file can hold it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from passes.graph.simplify import drop_dead
from passes.graph.walk import at_every_depth
from planner.ir.graph import Graph, Node, Shape, Tensor
from planner.ops.families import CONVOLUTIONS, PADS, RESHAPES
from planner.ops.movement.blocks import block_and_margins
from planner.ops.movement.padding import pad_value, paddings
from planner.ops.movement.pieces import zero_of
from planner.ops.movement.reshape import reshape_node
from planner.ops.reducing.pooling import pool_size
from planner.ops.weighted.convolution import convolution_windows
from planner.ops.window import Window, image_windows, with_windows


@at_every_depth
def fold_padding(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    origins: dict[Tensor, Node] = {}  # the operator that made a tensor's bytes, seen through reshapes
    nodes: list[Node] = []
    for node in graph.nodes:
        if node.op in (*CONVOLUTIONS, "MAX_POOL_2D"):
            nodes += _without_pads(node, origins, node.input(0))
        elif node.op == "BATCH_TO_SPACE_ND":
            nodes += _dilated(graph, node, origins) or [node]
        else:
            nodes.append(node)
        origin = origins.get(node.input(0), node) if node.op in RESHAPES else node
        origins.update(dict.fromkeys(node.outputs, origin))
    return drop_dead(replace(graph, nodes=tuple(nodes)))


def _without_pads(conv: Node, origins: dict[Tensor, Node], source: Tensor) -> list[Node]:
    """`source` holds the bytes of the convolution's input."""
    nodes = [conv]
    while (pad := origins.get(source)) and (folded := _with_pad(nodes[-1], pad)):
        nodes, source = folded, pad.input(0)
    return nodes


def _with_pad(conv: Node, pad: Node) -> list[Node] | None:
    is_pool = conv.op not in CONVOLUTIONS
    if pad.op not in PADS or not (_is_lowest(pad_value(pad)) if is_pool else _is_zero(pad_value(pad), conv)):
        return None
    shape = list(conv.input(0).shape)
    windows = list(image_windows(conv, *pool_size(conv)) if is_pool else convolution_windows(conv))
    for pad_axis, (before, after) in enumerate(paddings(pad)):
        if before or after:
            axis = _spatial_axis(pad.output.shape, pad_axis, conv.input(0).shape)
            if axis is None:
                return None
            shape[axis] -= before + after
            window = windows[axis - 1]
            windows[axis - 1] = replace(window, before=window.before + before, after=window.after + after)
    return _rebuilt(conv, pad.input(0), tuple(shape), windows, conv.output)


def _spatial_axis(shape: Shape, axis: int, image: Shape) -> int | None:
    """Which of an image's axes 1 and 2 is the same as that axis of another shape of its bytes."""
    place = math.prod(shape[:axis]), shape[axis]
    return next((spatial for spatial in (1, 2) if (math.prod(image[:spatial]), image[spatial]) == place), None)


def _dilated(graph: Graph, unbatch: Node, origins: dict[Tensor, Node]) -> list[Node] | None:
    conv = origins.get(unbatch.input(0))
    if conv is None or conv.op not in CONVOLUTIONS or not _feeds_only(graph, conv, unbatch):
        return None
    batch = origins.get(conv.input(0))
    if batch is None or batch.op != "SPACE_TO_BATCH_ND" or not _is_zero(zero_of(batch.output), conv):
        return None
    (block, pads), (unbatch_block, crops) = block_and_margins(batch), block_and_margins(unbatch)
    if block != unbatch_block or not len(batch.output.shape) == len(unbatch.output.shape) == len(block) + 2:
        return None
    axes = (1, 2) if len(block) == 2 else (2,) if conv.input(0).shape[1] == conv.output.shape[1] == 1 else (1,)
    if (_as_image(batch.output, axes), _as_image(unbatch.input(0), axes)) != (conv.input(0).shape, conv.output.shape):
        return None
    windows = list(convolution_windows(conv))
    for axis, side, pad, crop in zip(axes, block, pads, crops, strict=True):
        window = windows[axis - 1]
        if window.stride != 1:
            return None
        before, after = window.before * side + pad[0] - crop[0], window.after * side + pad[1] - crop[1]
        windows[axis - 1] = replace(window, dilation=window.dilation * side, before=before, after=after)
    result = replace(conv.output, shape=_as_image(unbatch.output, axes), signature=None, index=None)
    nodes = _rebuilt(conv, batch.input(0), _as_image(batch.input(0), axes), windows, result)
    if not nodes:
        return None
    folded = _without_pads(nodes[-1], origins, batch.input(0))
    return [*nodes[:-1], *folded, reshape_node(result, unbatch.output, unbatch.index)]


def _as_image(tensor: Tensor, axes: Sequence[int]) -> Shape:
    """The NHWC shape in which the tensor's one or two spatial axes are those."""
    sizes = dict(zip(axes, tensor.shape[1:-1], strict=True))
    return tensor.shape[0], sizes.get(1, 1), sizes.get(2, 1), tensor.shape[-1]


def _feeds_only(graph: Graph, node: Node, reader: Node) -> bool:
    while node is not reader:
        if not graph.is_private(node.output):
            return False
        (node,) = graph.readers(node.output)
    return True


def _is_zero(value: Tensor, conv: Node) -> bool:
    return value.is_constant and value.data is not None and value.data.item() == conv.input(0).zero_point


def _is_lowest(value: Tensor) -> bool:
    kind = value.dtype.numpy
    if not value.is_constant or value.data is None or kind.kind not in "fiu":
        return False
    return bool(value.data.item() <= (np.finfo(kind).min if kind.kind == "f" else np.iinfo(kind).min))


def _rebuilt(conv: Node, source: Tensor, shape: Shape, windows: Sequence[Window], result: Tensor) -> list[Node] | None:
    """The convolution on `source` in that shape, last. None unless every window reaches the source."""
    if source.is_variable or not source.count or source.dtype != conv.input(0).dtype:
        return None
    if not all(0 <= margin < window.extent for window in windows for margin in (window.before, window.after)):
        return None
    nodes = []
    if (source.shape, source.quantization) != (shape, conv.input(0).quantization):
        nodes.append(reshape_node(source, replace(conv.input(0), shape=shape, signature=None, index=None), conv.index))
        source = nodes[0].output
    y, x = windows
    return [*nodes, with_windows(replace(conv, inputs=(source, *conv.inputs[1:]), outputs=(result,)), y, x)]
