"""Drops the conversions from and to float at a model's edges, so that the caller supplies and reads integers.

Each new port has the old one's name and place, and the scale and zero point of the conversion that it replaces.
"""

from dataclasses import replace

from passes.graph.simplify import drop_dead
from planner.ir.errors import InputError
from planner.ir.graph import Graph, Tensor
from planner.ops.movement.reshape import reshape_node


def int8_io(graph: Graph) -> Graph:
    """A float port that is no mere conversion stays, provided that some other one can be dropped."""
    result = _without_dequantizing(_without_quantizing(graph))
    floats = [port for port in (*graph.inputs, *graph.outputs) if _is_float(port)]
    if floats and len(floats) == sum(map(_is_float, (*result.inputs, *result.outputs))):
        raise InputError(
            f"--int8-io finds no QUANTIZE or DEQUANTIZE to drop: the model itself uses {floats[0]} as floats; "
            "leave the option out, or quantise the model fully when converting it"
        )
    return result if floats else graph


def _is_float(tensor: Tensor) -> bool:
    return tensor.dtype.numpy.kind == "f"


def _without_quantizing(graph: Graph) -> Graph:
    """For each input that is only ever quantised, and always in the same way."""
    ports: dict[Tensor, Tensor] = {}
    outputs = set(graph.outputs)
    for old in graph.inputs:
        readers = graph.readers(old)
        if not _is_float(old) or old in outputs or any(node.op != "QUANTIZE" or not node.outputs for node in readers):
            continue
        if len({(node.output.dtype, node.output.quantization) for node in readers}) == 1:
            port = replace(readers[0].output, name=old.name, shape=old.shape, signature=old.signature)
            ports.update(dict.fromkeys([old, *(node.output for node in readers)], port))
    nodes = tuple(node for node in graph.nodes if not (node.op == "QUANTIZE" and node.optional(0) in ports))
    return replace(graph, nodes=nodes).substitute(ports)


def _without_dequantizing(graph: Graph) -> Graph:
    taken = {*graph.inputs, *graph.outputs}
    ports: dict[Tensor, Tensor] = {}
    renamed: dict[Tensor, Tensor] = {}
    copies = {}
    for old in dict.fromkeys(graph.outputs):
        node = graph.producer(old)
        if node is None or node.op != "DEQUANTIZE" or node.input(0).quantization is None:
            continue
        source = node.input(0)
        if source in taken or source in renamed or source.is_variable:  # it needs a tensor of its own
            ports[old] = Tensor(old.name, source.dtype, source.shape, source.quantization)
            copies[node] = [reshape_node(source, ports[old], node.index)]
        else:
            ports[old] = renamed[source] = replace(source, name=old.name)
    nodes = tuple(each for node in graph.nodes for each in (node, *copies.get(node, ())))
    outputs = tuple(ports.get(old, old) for old in graph.outputs)
    return drop_dead(replace(graph, nodes=nodes, outputs=outputs).substitute(renamed))
