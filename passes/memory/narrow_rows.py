"""Lets a layer that strides across an image drop its columns first, so that the rows which wait for it are shorter.

Nothing is computed twice, and every output byte stays the same.
"""

from collections.abc import Collection
from dataclasses import replace

from planner.ir.graph import Graph, Node, Shape, Tensor
from planner.ops.movement.slices import every_nth_node
from planner.ops.reducing.pooling import pool_size, with_pool_windows
from planner.ops.weighted.convolution import convolution_windows
from planner.ops.window import Window, image_windows, with_windows


def narrow_rows(graph: Graph, near: Collection[Tensor]) -> Graph | None:
    """Rewrites each such layer that reads or writes one of those tensors. None if there is none."""
    replaced = {}
    for node in graph.nodes:
        rule = {"MAX_POOL_2D": _across_then_down, "CONV_2D": _picked_then_widened}.get(node.op)
        is_near = rule and (node.output in near or node.input(0) in near)
        if rule and is_near and not node.input(0).is_variable and (nodes := rule(node)):
            replaced[node] = nodes
    nodes = [new for node in graph.nodes for new in replaced.get(node, [node])]
    return replace(graph, nodes=tuple(nodes)) if replaced else None


def _narrowed(source: Tensor, shape: Shape) -> Tensor:
    return Tensor(f"{source.name} (narrowed)", source.dtype, shape, source.quantization)


def _across_then_down(pool: Node) -> list[Node]:
    """The maximum of a window is that of its rows' maxima."""
    source, (down, across) = pool.input(0), image_windows(pool, *pool_size(pool))
    if down.size == 1 or across.stride == 1 or pool.output.shape[1] == 1:
        return []
    rows = _narrowed(source, (*source.shape[:2], *pool.output.shape[2:]))
    return [
        with_pool_windows(replace(pool, outputs=(rows,)), Window(), across),
        with_pool_windows(replace(pool, inputs=(rows,)), down, Window()),
    ]


def _picked_then_widened(conv: Node) -> list[Node]:
    """A ResNet's shortcut waits for the main branch with its pixels picked, but not yet given more channels."""
    source, (down, across) = conv.input(0), convolution_windows(conv)
    only_picks = all(window.size == 1 and window.before == window.after == 0 for window in (down, across))
    if not only_picks or across.stride == 1 or conv.output.shape[3] <= source.shape[3]:
        return []
    picked = _narrowed(source, (*conv.output.shape[:3], source.shape[3]))
    return [
        every_nth_node(source, (1, down.stride, across.stride, 1), picked, conv.index),
        with_windows(replace(conv, inputs=(picked, *conv.inputs[1:])), Window(), Window()),
    ]
