"""Operators whose results are always known when planning. They are folded, and have no kernel."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, show_shape
from planner.ops.arguments import index_tensor, integers, require_same_type
from planner.ops.definition import Op


def _broadcast(node: Node) -> Shape:
    for slot in (0, 1):
        require_same_type(node, index_tensor(node, slot), node.output)
    shapes = integers(node, 0), integers(node, 1)
    rank = max(map(len, shapes))
    pairs = list(zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        raise InputError(f"{node}: the shapes {' and '.join(map(show_shape, shapes))} do not broadcast")
    return tuple(b if a == 1 else a for a, b in pairs)


def _range_length(node: Node) -> int:
    if any(node.input(slot).count != 1 or node.input(slot).dtype != node.output.dtype for slot in range(3)):
        raise InputError(f"{node} needs three scalars of type {node.output.dtype}: start, limit and delta")
    start, limit, delta = (node.constant(slot).item() for slot in range(3))
    real = node.output.dtype.numpy.type if isinstance(delta, float) else float
    with np.errstate(all="ignore"):
        steps = float(np.divide(real(limit - start), real(delta)))
    if not 0 <= steps < math.inf:
        raise InputError(f"{node} never gets from {start} to {limit} in steps of {delta}")
    return math.ceil(steps)


def _range(node: Node) -> ArrayLike:
    """Floats are summed step by step, with a rounding each time."""
    steps = np.full(node.output.count, node.constant(2).item(), node.output.dtype.numpy)
    steps[:1] = node.constant(0).item()
    with np.errstate(all="ignore"):
        return np.cumsum(steps, dtype=steps.dtype)


def _known(name: str, shape_of: Callable[[Node], Shape], values_of: Callable[[Node], ArrayLike]) -> Op:
    return Op(
        name,
        infer=lambda node: [shape_of(node)],
        fold=lambda node: [np.asarray(values_of(node)).astype(node.output.dtype.numpy)],
        always_folds=True,
    )


OPS = (
    _known("SHAPE", lambda node: (len(node.input(0).shape),), lambda node: node.input(0).shape),
    _known("RANK", lambda node: (), lambda node: len(node.input(0).shape)),
    _known("BROADCAST_ARGS", lambda node: (len(_broadcast(node)),), _broadcast),
    _known("RANGE", lambda node: (_range_length(node),), _range),
)
