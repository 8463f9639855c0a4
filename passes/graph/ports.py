"""Gives ports the order and the rows in which the model's layers take them.

Each new port has the old one's name and place. A transpose or reshape joins it to the old one, and `choose_layouts`
cancels that against the model's own.
"""

from collections.abc import Iterator
from dataclasses import replace

from passes.graph.layout_search import Layouts, Site
from passes.graph.list_updates import update_lists
from passes.graph.orderings import transposing, unmoved
from passes.graph.simplify import simplify
from passes.graph.variables import resolve_variables
from planner.ir.graph import Graph, Node, Shape, Tensor
from planner.ops import definitions, window_along
from planner.ops.elementwise.formula import Elementwise
from planner.ops.families import RESHAPES
from planner.ops.freedoms import Axes, Order, permuted
from planner.ops.movement.reshape import reshape_node
from planner.ops.movement.slices import transpose_node, transpose_order

LEAST_RANK = 3
"""A batch, channels and an axis for them to go behind."""


def channels_last(graph: Graph) -> Graph:
    """Turns each port that then needs no transpose. If there is none, it is the same graph."""
    simple = simplify(resolve_variables(update_lists(graph)))
    turned = set(_better_turned(simple))
    first, last = list[Node](), list[Node]()
    ports: dict[Tensor, Tensor] = {}
    for old, known in zip((*graph.inputs, *graph.outputs), (*simple.inputs, *simple.outputs), strict=True):
        if known in turned and old not in ports:
            order = _to_channels_last(known)
            ports[old] = replace(old, shape=permuted(known.shape, order), axes=order, signature=None, index=None)
            if known in simple.inputs:
                first.append(transpose_node(ports[old], [order.index(axis) for axis in sorted(order)], old, None))
            else:
                last.append(transpose_node(old, order, ports[old], None))
    inputs, outputs = (tuple(ports.get(old, old) for old in side) for side in (graph.inputs, graph.outputs))
    return replace(graph, nodes=(*first, *graph.nodes, *last), inputs=inputs, outputs=outputs) if ports else graph


def unturned(graph: Graph) -> Graph:
    """The graph that `channels_last` was given."""
    turned = {port for port in (*graph.inputs, *graph.outputs) if port.axes}
    added = [node for node in graph.nodes if not turned.isdisjoint((*node.reads, *node.outputs))]
    old = {node.input(0): node.output for node in added} | {node.output: node.input(0) for node in added}
    inputs, outputs = (
        tuple(old[port] if port in turned else port for port in side) for side in (graph.inputs, graph.outputs)
    )
    return replace(
        graph, nodes=tuple(node for node in graph.nodes if node not in added), inputs=inputs, outputs=outputs
    )


def _to_channels_last(port: Tensor) -> Order:
    return 0, *range(2, len(port.shape)), 1


def _better_turned(graph: Graph) -> Iterator[Tensor]:
    both = set(graph.inputs) & set(graph.outputs)
    ports = [
        port
        for port in dict.fromkeys((*graph.inputs, *graph.outputs))
        if len(port.shape) >= LEAST_RANK and port.count and port.data is None and not port.is_variable
        if port not in both
    ]
    sites = [_caller(port, port in graph.inputs) for port in ports]
    layouts = Layouts(graph, sites)
    layouts.search()
    for port, site in zip(ports, sites, strict=True):
        order = _to_channels_last(port)
        if port.shape[1] > 1 and site.choice and site.choice.order == order:
            if not layouts.member(port).family.transposed:
                yield port
        elif port.shape[1] == 1 < port.shape[-1] and permuted(port.shape, order) in _views(graph, port):
            yield port  # with one channel no byte moves, so converters write a reshape


def _caller(port: Tensor, is_input: bool) -> Site:
    """It writes an input, or reads an output, in the model's order or with the channels last."""
    every = tuple(range(len(port.shape)))
    node = Node("PORT", (), (port,)) if is_input else Node("PORT", (port,), ())

    def steer(order: Order) -> Node | None:
        return node if order in (every, _to_channels_last(port)) else None

    return Site(node, Axes(len(every), {} if is_input else {0: every}, every, steer))


def _keeps_places(node: Node, tensor: Tensor) -> bool:
    """Whether each item of its output lies where the one that it comes from does, in its input `tensor`."""
    if node.op == "TRANSPOSE":
        return transposing(node.input(0).shape, transpose_order(node)) == unmoved(tensor.count)
    is_elementwise = isinstance(definitions().get(node.op), Elementwise)
    return (node.op in RESHAPES or is_elementwise) and tensor.count == node.output.count


def _path_in(graph: Graph, port: Tensor) -> list[Tensor]:
    """An input and what it becomes, up to the tensor that its first layer reads."""
    path = [port]
    while (readers := graph.readers(path[-1])) and _keeps_places(readers[0], path[-1]):
        path.append(readers[0].output)
    return path


def _path_out(graph: Graph, port: Tensor) -> list[Tensor]:
    """An output and what it was, back to the tensor that its last layer writes."""
    path = [port]
    while (node := graph.producer(path[-1])) and node.reads and _keeps_places(node, node.reads[0]):
        path.append(node.reads[0])
    return path


def _views(graph: Graph, port: Tensor) -> list[Shape]:
    return [tensor.shape for tensor in (_path_in if port in graph.inputs else _path_out)(graph, port)]


def fed_in_rows(graph: Graph) -> Graph:
    """Where axis 1 of input 0 counts single items or a single row, it gets the rows that the first layer sees.

    The graph must have been simplified. The input's bytes keep their order.
    """
    old = graph.inputs[0] if graph.inputs else None
    if old is None or len(old.shape) < 2 or old.shape[0] != 1 or old.shape[1] not in (1, old.count) or not old.count:
        return graph
    shape = _with_rows_first(graph, _path_in(graph, old)[-1])
    if shape is None or shape[1] == old.shape[1] or old in graph.outputs:
        return graph
    port = replace(old, shape=shape, signature=None, index=None, axes=None)
    if old.axes and old.shape[1] == 1 < old.shape[-1]:  # it must still say where its channels went
        rows_first = 0, *sorted(range(1, len(old.shape)), key=lambda axis: old.shape[axis] == 1)
        port = replace(port, shape=permuted(old.shape, rows_first), axes=permuted(old.axes, rows_first))
    return replace(graph, nodes=(reshape_node(port, old, None), *graph.nodes), inputs=(port, *graph.inputs[1:]))


def _with_rows_first(graph: Graph, seen: Tensor) -> Shape | None:
    """A layer that strides over single samples sees a row in each stride."""
    axis = next((axis for axis, size in enumerate(seen.shape[:-1]) if size > 1), None)
    if axis is None:
        return None
    if seen.shape[axis] < seen.count:
        return 1, *seen.shape[axis:]
    window = next((window_along(reader, axis) for reader in graph.readers(seen)), None)
    stride = window.stride if window and seen.count % window.stride == 0 else 1
    return 1, seen.count // stride, stride
