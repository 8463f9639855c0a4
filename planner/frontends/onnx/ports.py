"""A model's inputs and outputs, which keep their names, order, types and layout."""

from collections import Counter
from dataclasses import replace

from planner.frontends.onnx.builder import Builder
from planner.frontends.onnx.file import EXPORT_AGAIN, PORT_TYPES, Body, Port, type_name
from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.movement.reshape import reshape_node


def port_type(port: Port) -> DType:
    if port.element_type not in PORT_TYPES:
        raise UnsupportedError(
            f"the port {port.name!r} has the type {type_name(port.element_type)}; "
            "export the model again with float32, bool or integer ports"
        )
    return PORT_TYPES[port.element_type]


def stated_inputs(body: Body) -> tuple[Tensor, ...]:
    """A dynamic size is 1, and -1 in the signature. One that is named like a batch is as good as known."""
    if twice := [name for name, count in Counter(port.name for port in body.inputs).items() if count > 1]:
        raise InputError(f"two inputs are named {twice[0]!r}; {EXPORT_AGAIN}")
    batches = {port.sizes[0] for port in body.inputs if port.sizes and port.sizes[0]}
    inputs = []
    for port in body.inputs:
        if port.sizes is None:
            raise InputError(f"the input {port.name!r} has no shape, not even a rank; {EXPORT_AGAIN} with one")
        shape = tuple(size if isinstance(size, int) else 1 for size in port.sizes)
        is_open = [isinstance(size, str) and not (axis and size in batches) for axis, size in enumerate(port.sizes)]
        signature = tuple(-1 if unknown else size for unknown, size in zip(is_open, shape, strict=True))
        inputs.append(Tensor(port.name, port_type(port), shape, signature=signature))
        limits.check_tensor(inputs[-1])
    return tuple(inputs)


def with_input_scales(graph: Graph) -> Graph:
    """An integer input that is only ever dequantised, in one way, has that scale and zero point."""
    scaled: dict[Tensor, Tensor] = {}
    for port in graph.inputs:
        readers = graph.readers(port)
        labels = {node.output.quantization if _only_labels(node) else None for node in readers}
        if len(labels) == 1 and None not in labels and port not in graph.outputs:
            labelled = replace(port, quantization=labels.pop())
            scaled |= dict.fromkeys([port, *(node.output for node in readers)], labelled)
    nodes = tuple(node for node in graph.nodes if not (_only_labels(node) and node.output in scaled))
    return replace(graph, nodes=nodes).substitute(scaled)


def _only_labels(node: Node) -> bool:
    return node.op == "CAST" and node.input(0).dtype == node.output.dtype


def with_output_names(graph: Graph, ports: tuple[Port, ...], b: Builder) -> Graph:
    """A tensor that is an input, a constant or another output as well gets a copy under the port's name."""
    named: dict[Tensor, Tensor] = {}
    outputs, copies = [], []
    for port, tensor in zip(ports, graph.outputs, strict=True):
        if port.element_type and port_type(port) != tensor.dtype:
            raise InputError(f"the output {port.name!r} is declared as {port_type(port)}, but is {tensor}")
        if tensor.is_constant or tensor in graph.inputs or tensor in named:
            outputs.append(replace(b.like(tensor), name=port.name))
            copies.append(reshape_node(tensor, outputs[-1], None))
        else:
            outputs.append(named.setdefault(tensor, replace(tensor, name=port.name)))
    return replace(graph, nodes=(*graph.nodes, *copies), outputs=tuple(outputs)).substitute(named)
