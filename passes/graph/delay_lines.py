"""Updates the delay lines of streaming models in place.

Such a model reads a variable, joins new values to its end, computes on that window, and assigns the window's newest
part back. Here the window itself becomes the state: an ASSIGN_VARIABLE with the option `appends` shifts the new values
in, and the window's readers read the state. The history is then in memory once, and moves once.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.ops import definitions
from planner.ops.control.variables import append_node
from planner.ops.numeric.clamping import has_activation

_SELECTIONS = ("STRIDED_SLICE", "SLICE", "RESHAPE")


@dataclass(frozen=True)
class _Line:
    variable: Tensor
    join: Node
    assignment: Node
    replaced: tuple[Node, ...]
    """The nodes that served only to carry the history."""


def shift_in_place(graph: Graph) -> Graph:
    """For a simplified graph whose variables are resolved."""
    uses: dict[Tensor, list[Node]] = defaultdict(list)
    for part in graph.walk():
        for node in part.nodes:
            for tensor in node.reads:
                if tensor.is_variable and not tensor.is_shared:
                    uses[tensor].append(node)
    found = (_line(graph, *nodes) for nodes in uses.values() if _is_read_then_assigned(graph, nodes))
    lines = {line.join: line for line in found if line}
    if not lines:
        return graph
    dropped = {node for line in lines.values() for node in line.replaced}
    nodes, windows = [], {}
    for node in graph.nodes:
        if node in lines:
            line, window = lines[node], node.output
            while reshape := _only_reshape(graph, window, dropped):
                dropped.add(reshape)
                window = reshape.output
            windows[window] = _state(line.variable, window)
            # It takes the join's place and number: the window may be read before the model assigns it.
            nodes.append(append_node(windows[window], node.input(1), node.index))
        elif node not in dropped:
            nodes.append(node)
    return replace(graph, nodes=tuple(nodes)).substitute(windows)


def _is_read_then_assigned(graph: Graph, uses: list[Node]) -> bool:
    is_pair = [node.op for node in uses] == ["READ_VARIABLE", "ASSIGN_VARIABLE"]
    return is_pair and all(node in graph.network for node in uses)


def _selections(graph: Graph, tensor: Tensor) -> tuple[Node | None, list[Node]]:
    """The slices and reshapes that lead to a tensor, in order, and the node before them."""
    chain = []
    while (node := graph.producer(tensor)) and node.op in _SELECTIONS:
        chain.append(node)
        tensor = node.input(0)
    return node, chain[::-1]


def _line(graph: Graph, read: Node, assignment: Node) -> _Line | None:
    """It is a delay line if, with each value's age in its place, the window and the new state hold the youngest."""
    join, after = _selections(graph, assignment.input(1))
    if join is None or join.op != "CONCATENATION" or len(join.inputs) != 2 or not all(t.count for t in join.reads):
        return None
    source, before = _selections(graph, join.input(0))
    if (
        source is not read
        or has_activation(join)
        or any(t.quantization != join.output.quantization for t in join.reads)
    ):
        return None
    if not all(graph.is_private(node.output) for node in (read, *before)) or join.input(0) is join.input(1):
        return None
    variable, news = read.input(0), join.input(1)
    ages = np.arange(variable.count + news.count, dtype=np.int32)[::-1]
    window = _through([join], _through(before, ages[: variable.count]), ages[variable.count :])
    assigned = _through(after, window)
    if not all(part is not None and np.array_equal(part, ages[len(ages) - len(part) :]) for part in (window, assigned)):
        return None
    carriers = takewhile(lambda node: graph.is_private(node.output), reversed(after))
    return _Line(variable, join, assignment, (read, *before, *carriers, assignment))


def _through(nodes: list[Node], *values: Array | None) -> Array | None:
    """Flat values for the first node's leading inputs, as they leave the last node."""
    for node in nodes:
        fold = definitions()[node.op].fold
        if fold is None or any(value is None for value in values):
            return None
        given = zip(node.reads, values, strict=False)
        constants = [Tensor(t.name, DType.INT32, t.shape, data=v.reshape(t.shape)) for t, v in given if v is not None]
        output = Tensor(node.output.name, DType.INT32, node.output.shape)
        result = fold(replace(node, inputs=(*constants, *node.inputs[len(constants) :]), outputs=(output,)))
        values = (np.ravel(result[0]) if result else None,)
    return values[0]


def _only_reshape(graph: Graph, window: Tensor, dropped: set[Node]) -> Node | None:
    """The RESHAPE that alone reads a window: the state may as well have its shape."""
    readers = [node for node in graph.readers(window) if node not in dropped]
    is_only = [node.op for node in readers] == ["RESHAPE"] and readers[0].input(0) is window
    return readers[0] if is_only and window not in graph.outputs else None


def _state(variable: Tensor, window: Tensor) -> Tensor:
    """The window, with the variable's initial values as its newest."""
    data = None
    if variable.data is not None:
        data = np.pad(variable.data.ravel(), (window.count - variable.count, 0), "edge").reshape(window.shape)
    return Tensor(variable.name, window.dtype, window.shape, window.quantization, data, is_variable=True)
