"""Lets a transpose between planes and pixels stream, as at the ports of a channels-first model.

A row of pixels has a piece in every plane. Taken as tensors of their own, the planes are read or written side by side,
and each dies or is born row by row. The planes are views of their tensor, so no more bytes are moved than before.
"""

from dataclasses import replace
from typing import NamedTuple

from passes.graph.orderings import transposing
from passes.graph.walk import at_every_depth
from planner.ir.graph import Graph, Node, Shape, Tensor
from planner.ops.movement.boxes import slice_node
from planner.ops.movement.concatenation import concatenation_node
from planner.ops.movement.reshape import reshape_node
from planner.ops.movement.slices import transpose_order

MAX_PLANES = 32
MAX_PLANES_IN_ALL = 96
"""In a graph. The largest transposes come first."""
MAX_PIECES = 512
"""Of one transpose. Each is placed on its own, so a tall plane goes several rows at a time."""
LEAST_PIECE_BYTES = 16
LEAST_ROWS = 8
_PLANE_AXIS, _CHANNEL_AXIS = 0, 3


class _Cut(NamedTuple):
    planes: int
    rows: int
    to_pixels: bool


@at_every_depth
def split_planes(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    cuts = {node: cut for node in graph.nodes if node.op == "TRANSPOSE" and (cut := _cut(node))}
    replaced: dict[Node, list[Node]] = {}
    allowed = MAX_PLANES_IN_ALL
    for node in sorted(cuts, key=lambda node: -node.output.size_bytes):
        if cuts[node].planes <= allowed:
            allowed -= cuts[node].planes
            replaced[node] = _by_planes(node, cuts[node])
    nodes = tuple(new for node in graph.nodes for new in replaced.get(node, [node]))
    return replace(graph, nodes=nodes) if replaced else graph


def _cut(node: Node) -> _Cut | None:
    source, result = node.input(0), node.output
    loops = transposing(source.shape, transpose_order(node))
    if len(loops) != 2 or source.data is not None or source.is_variable or source.dtype != result.dtype:
        return None
    planes = min(loop.times for loop in loops)
    to_pixels = loops[1].times == planes
    height = next(size for size in (result if to_pixels else source).shape if size > 1)
    most_rows = min(MAX_PIECES, source.size_bytes // LEAST_PIECE_BYTES) // planes
    pixels = source.count // planes
    rows = max((count for count in range(1, most_rows + 1) if height % count == pixels % count == 0), default=0)
    return _Cut(planes, rows, to_pixels) if planes <= MAX_PLANES and rows >= LEAST_ROWS else None


def _by_planes(node: Node, cut: _Cut) -> list[Node]:
    source = node.input(0)
    plane_shape = 1, cut.rows, source.count // cut.planes // cut.rows, 1
    parted, joined = (_PLANE_AXIS, _CHANNEL_AXIS) if cut.to_pixels else (_CHANNEL_AXIS, _PLANE_AXIS)

    def tensor(name: str, shape: Shape) -> Tensor:
        return Tensor(name, source.dtype, shape, source.quantization)

    def stacked(axis: int) -> Shape:
        return tuple(cut.planes if own == axis else size for own, size in enumerate(plane_shape))

    before, after = tensor(source.name, stacked(parted)), tensor(node.output.name, stacked(joined))
    planes = [tensor(f"{source.name} [plane {number}]", plane_shape) for number in range(cut.planes)]
    corners = ([number * (axis == parted) for axis in range(len(plane_shape))] for number in range(cut.planes))
    return [
        reshape_node(source, before, node.index),
        *(replace(slice_node(before, *place), index=node.index) for place in zip(corners, planes, strict=True)),
        concatenation_node(planes, after, joined, node.index),
        reshape_node(after, node.output, node.index),
    ]
