"""How often a WHILE turns, if counters that start from constants and rise evenly decide it. Only estimates use this."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, Graph, Node, Tensor
from planner.ops import definitions

MAX_TURNS = 1 << 20

Scalars = Sequence[Array | None]
"""For each of some tensors, its value if it is one number and known."""


def known_turns(node: Node) -> int | None:
    condition, body = node.subgraphs
    start = [_scalar(tensor) for tensor in node.reads]
    first = _evaluated(body, start)
    steps = [_step(*values) for values in zip(start, first, _evaluated(body, first), strict=True)]

    def has_ended(turns: int) -> bool:
        pairs = zip(start, steps, strict=True)
        counters = [None if value is None or step is None else value + turns * step for value, step in pairs]
        [goes_on] = _evaluated(condition, counters)
        return goes_on is not None and not goes_on.item()

    if has_ended(0):
        return 0
    return bisect_left(range(MAX_TURNS), True, key=has_ended) if has_ended(MAX_TURNS) else None


def _scalar(tensor: Tensor) -> Array | None:
    return tensor.data if tensor.is_constant and tensor.count == 1 else None


def _step(start: Array | None, first: Array | None, second: Array | None) -> Array | None:
    """What each turn adds to a value, if the first two add the same."""
    if start is None or first is None or second is None:
        return None
    steps = np.diff([float(value.item()) for value in (start, first, second)])
    return np.asarray(steps[0]) if steps[0] == steps[1] else None


def _evaluated(graph: Graph, inputs: Scalars) -> Scalars:
    known: dict[Tensor, Tensor] = {}

    def note(tensors: Sequence[Tensor], values: Scalars) -> None:
        for tensor, value in zip(tensors, values, strict=True):
            if value is not None and tensor.count == 1:
                known[tensor] = replace(tensor, data=np.asarray(value).astype(tensor.dtype.numpy).reshape(tensor.shape))

    with np.errstate(all="ignore"):
        note(graph.inputs, inputs)
        for node in graph.nodes:
            note(node.outputs, _folded(node.substitute(known)) or [None] * len(node.outputs))
    return [_scalar(known.get(tensor, tensor)) for tensor in graph.outputs]


def _folded(node: Node) -> Sequence[Array] | None:
    op = definitions().get(node.op)
    if op is None or op.fold is None or any(tensor.count != 1 for tensor in node.outputs):
        return None
    try:
        return op.fold(node)
    except InputError:  # the loop may never reach these values
        return None
