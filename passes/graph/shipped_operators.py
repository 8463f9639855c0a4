"""Gives the custom operators that TFLite Micro ships their own names, settings and state, so that they get kernels."""

from dataclasses import replace

from passes.graph.simplify import drop_dead
from passes.graph.walk import at_every_depth
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.control.custom import shipped_definition
from planner.ops.families import CIRCULAR_BUFFER, DETECTION
from planner.ops.numeric.stored import BYTES, check_quantized
from planner.ops.signal.streams import buffer_stride, with_buffer_stride

_UNSTRIDED_SLOTS = (5, 13, 25)
_UNSTRIDED_FIFTH = 5, (2, 96)


@at_every_depth
def adopt_shipped(graph: Graph) -> Graph:
    if not any(map(shipped_definition, graph.nodes)):
        return graph
    nodes = [op.adopted(node) if (op := shipped_definition(node)) else node for node in graph.nodes]
    nodes = [_on_integers(graph, node) if node.op == DETECTION else node for node in nodes]
    results: dict[Tensor, Tensor] = {
        node.output: replace(node.output, is_variable=False, data=None)
        for node in nodes
        if node.op == CIRCULAR_BUFFER and node.output.is_variable
    }
    return drop_dead(replace(graph, nodes=tuple(_with_cycles(nodes))).substitute(results))


def _on_integers(graph: Graph, detection: Node) -> Node:
    """The converter dequantises all the boxes and scores before it. Its kernel does the same to those that it reads."""
    return detection.substitute({real: _as_stored(graph, real) for real in detection.reads[:2]})


def _as_stored(graph: Graph, real: Tensor) -> Tensor:
    """The 8-bit activation that a DEQUANTIZE made it from, or else itself."""
    node = graph.producer(real)
    if node is None or node.op != "DEQUANTIZE" or real.dtype is not DType.FLOAT32:
        return real
    stored = node.input(0)
    if stored.dtype not in BYTES or stored.is_constant or stored.is_variable:
        return real
    check_quantized(node, stored)
    return stored


def _with_cycles(nodes: list[Node]) -> list[Node]:
    """Early files give a CIRCULAR_BUFFER no stride. TFLite Micro tells it from the shape and the buffers before it."""
    result, in_a_row = [], 0
    for node in nodes:
        if node.op == CIRCULAR_BUFFER and buffer_stride(node) <= 0:
            in_a_row += 1
            shape = node.output.shape
            is_unstrided = shape[1] in _UNSTRIDED_SLOTS or (in_a_row, shape[2:]) == _UNSTRIDED_FIFTH
            in_a_row *= not is_unstrided
            result.append(with_buffer_stride(node, 1 if is_unstrided else 2))
        else:
            result.append(node)
    return result
