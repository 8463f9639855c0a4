"""Writes a graph of builtin operators as a .tflite file, for the target that starts from one."""

import flatbuffers

from planner import schema
from planner.frontends.recipe.operations import options_tables
from planner.ir.graph import Graph, Node, Tensor
from planner.schema import Table

_SUBGRAPH_FIELDS = {
    "IF": ("then_subgraph_index", "else_subgraph_index"),
    "WHILE": ("cond_subgraph_index", "body_subgraph_index"),
}


def write_graph(main: Graph) -> bytes:
    graphs = {graph: number for number, graph in enumerate(main.walk())}
    codes = {op: number for number, op in enumerate(dict.fromkeys(n.op for graph in graphs for n in graph.nodes))}
    buffers = {b"": 0}

    def subgraph(graph: Graph) -> Table:
        numbers = {tensor: number for number, tensor in enumerate(graph.tensors)}
        values = {
            "tensors": [_tensor(tensor, buffers) for tensor in numbers],
            "inputs": [numbers[tensor] for tensor in graph.inputs],
            "outputs": [numbers[tensor] for tensor in graph.outputs],
            "operators": [_operator(node, codes[node.op], numbers, graphs) for node in graph.nodes],
        }
        return Table("SubGraph", values)

    model = {
        "version": schema.VERSION,
        "operator_codes": [Table("OperatorCode", {**schema.code_fields(op), "version": 1}) for op in codes],
        "subgraphs": list(map(subgraph, graphs)),
        "buffers": [Table("Buffer", {"data": data or None}) for data in buffers],
    }
    builder = flatbuffers.Builder()
    builder.Finish(schema.write(builder, Table("Model", model)), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _tensor(tensor: Tensor, buffers: dict[bytes, int]) -> Table:
    data, stated = b"" if tensor.data is None else tensor.data.tobytes(), tensor.quantization
    scales = stated and {"scale": stated.scales, "zero_point": stated.zero_points, "quantized_dimension": stated.axis}
    values = {
        "name": tensor.name,
        "type": tensor.dtype.name,
        "shape": tensor.shape,
        "buffer": buffers.setdefault(data, len(buffers)),
        "quantization": scales and Table("QuantizationParameters", scales),
    }
    return Table("Tensor", values)


def _operator(node: Node, code: int, numbers: dict[Tensor, int], graphs: dict[Graph, int]) -> Table:
    """Only a bias is ever absent, and it is the last input."""
    kind = options_tables().get(node.op)
    called = zip(_SUBGRAPH_FIELDS.get(node.op, ()), (graphs[graph] for graph in node.subgraphs), strict=True)
    values = {
        "opcode_index": code,
        "inputs": [numbers[tensor] for tensor in node.reads],
        "outputs": [numbers[tensor] for tensor in node.outputs],
        "builtin_options_type": kind,
        "builtin_options": kind and Table(kind, {**node.options, **dict(called)}),
    }
    return Table("Operator", values)
