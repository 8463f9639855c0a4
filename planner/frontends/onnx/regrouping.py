"""Takes away a reshape and its inverse, where only functions of one value lie between them.

Sub-spectral normalisation makes channels of an image's bands of rows in that way, just to give each a gain of its own.
That regrouping would need the image whole, and transposed twice. Here the gains take the image's shape instead.
"""

from dataclasses import replace

import numpy as np

from planner.frontends.onnx.builder import values_of
from planner.ir.graph import Graph, Node, Shape, Tensor
from planner.ops import definitions
from planner.ops.elementwise.formula import Elementwise

_MOST_SHARE = 1 / 8
"""Of the activation's items, that a constant may have in its new shape."""


def without_regrouping(graph: Graph) -> Graph:
    changes: dict[Node, list[Node]] = {}
    for last in (node for node in graph.nodes if node.op == "RESHAPE"):
        run = _run_before(graph, last)
        if run and changes.keys().isdisjoint(run) and (nodes := _in_outer_shape(run)):
            changes |= {node: [] for node in run} | {last: nodes}
    return replace(graph, nodes=tuple(new for node in graph.nodes for new in changes.get(node, [node])))


def _run_before(graph: Graph, last: Node) -> list[Node]:
    """From the reshape that `last` undoes to that one itself. Empty if there is none, or if anything else looks in."""
    run, tensor = [last], last.input(0)
    while graph.is_private(tensor) and (node := graph.producer(tensor)):
        run.insert(0, node)
        if node.op == "RESHAPE":
            return run if node.input(0).shape == last.output.shape else []
        varying = [each for each in node.reads if not each.is_constant]
        if not isinstance(definitions()[node.op], Elementwise) or [each.shape for each in varying] != [tensor.shape]:
            break
        (tensor,) = varying
    return []


def _in_outer_shape(run: list[Node]) -> list[Node]:
    """Empty if a constant would grow too much."""
    first, *steps, last = run
    inner, outer = first.output.shape, last.output.shape
    constants = {t: _regrouped(t, inner, outer) for node in steps for t in node.reads if t.is_constant}
    if not steps or any(new.count > max(old.count, _MOST_SHARE * last.output.count) for old, new in constants.items()):
        return []
    results = {node.output: replace(node.output, shape=outer) for node in steps[:-1]}
    ends = {first.output: first.input(0), steps[-1].output: last.output}
    return [node.substitute(constants | results | ends) for node in steps]


def _regrouped(tensor: Tensor, inner: Shape, outer: Shape) -> Tensor:
    """With a size of 1 on each axis along which it does not vary."""
    if tensor.count == 1:
        return replace(tensor, shape=(), data=values_of(tensor).reshape(()))
    values = np.broadcast_to(values_of(tensor), inner).reshape(outer)
    for axis in range(len(outer)):
        first = values.take([0], axis)
        values = first if (values == first).all() else values
    return replace(tensor, shape=values.shape, data=np.ascontiguousarray(values))
