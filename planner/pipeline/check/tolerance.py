"""How far a float tensor may be from its reference, whose sums may add their terms in another order."""

from collections.abc import Mapping

import numpy as np

from planner.ir.graph import Graph, Tensor
from planner.ops.families import RESHAPES
from planner.ops.weighted.compact import stepped_weights

FLOAT_SHARE = 1e-4
"""Of a tensor's largest value."""
HYBRID_SHARE = 1e-3
"""In its place, from the first layer that rounds its input to 16 bits to multiply it by int8 weights."""
_LEAST_MAGNITUDE = 1e-3
_SUMS = ("ADD", "SUB", "MEAN", "SUM")
_CANCELLED_SHARE = 1e-2
"""A sum whose terms cancel counts as this share of the largest: it still has their rounding errors."""


class Tolerance:
    def __init__(self, graph: Graph, has_state: bool) -> None:
        self._graph = graph
        self._after_hybrid = _after_hybrid_layers(graph, has_state)

    def allowed(self, expected: Mapping[Tensor, bytes]) -> dict[Tensor, float]:
        """For each float tensor of one run. `expected` has all that the reference showed of it, and the inputs."""
        largest = {tensor: _largest(tensor, data) for tensor, data in expected.items() if is_float(tensor)}
        for node in self._graph.nodes:
            if node.op in (*_SUMS, *RESHAPES):
                terms = max(largest.get(tensor, 0) for tensor in node.reads)
                inherited = terms * _CANCELLED_SHARE if node.op in _SUMS else terms
                largest[node.output] = max(largest.get(node.output, 0), inherited)
        return {
            tensor: magnitude * (HYBRID_SHARE if tensor in self._after_hybrid else FLOAT_SHARE)
            for tensor, magnitude in largest.items()
        }


def is_float(tensor: Tensor) -> bool:
    return tensor.dtype.numpy.kind in "fc"


def _largest(tensor: Tensor, data: bytes) -> float:
    values = np.frombuffer(data, tensor.dtype.numpy)
    return float(np.abs(values[np.isfinite(values)]).max(initial=_LEAST_MAGNITUDE))


def _after_hybrid_layers(graph: Graph, has_state: bool) -> set[Tensor]:
    """Their results, and all that follows from those. State can carry them to any tensor."""
    after: set[Tensor] = set()
    for node in graph.nodes:
        nested = (inner for subgraph in node.subgraphs for each in subgraph.walk() for inner in each.nodes)
        if not after.isdisjoint(node.reads) or any(map(stepped_weights, (node, *nested))):
            after.update(node.outputs)
    return set(graph.tensors) if after and has_state else after
