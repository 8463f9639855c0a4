"""Finds the layers that have the same weights as others, but their own bias or scales."""

import zlib

from planner.ir.graph import Graph, Node, Tensor
from planner.ops.families import WEIGHTED


def repeated_bytes(graph: Graph) -> dict[Node, int]:
    """For each such layer: what all the copies of its weights but one would take. Layers that are equal count once."""
    alike: dict[object, list[Node]] = {}
    for node in graph.nodes:
        if node.op in WEIGHTED and node.input(1).is_constant:
            alike.setdefault((node.op, node.input(1).shape), []).append(node)
    sharers: dict[object, list[Node]] = {}
    for kind, nodes in alike.items():
        for node in nodes if len(nodes) > 1 else ():
            sharers.setdefault((kind, _digest(node.input(1))), []).append(node)
    repeated: dict[Node, int] = {}
    for nodes in sharers.values():
        forms = {(node.input(0).quantization, node.output.quantization, _digest(node.optional(2))) for node in nodes}
        repeated |= dict.fromkeys(nodes, (len(forms) - 1) * nodes[0].input(1).size_bytes)
    return repeated


def _digest(constant: Tensor | None) -> int:
    """A rare collision only costs two layers some speed."""
    return 0 if constant is None or constant.data is None else zlib.crc32(constant.data.tobytes())
