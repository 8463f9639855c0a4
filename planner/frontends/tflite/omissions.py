"""What a .tflite file holds beyond the graph that is read from it, so that none of it passes in silence.

FlatBuffers lets a reader skip fields that are newer than its schema. One in an operator's options or a tensor's
quantisation could change a result. One elsewhere has so far only described the model.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from flatbuffers.number_types import VOffsetTFlags

from planner import schema
from planner.ir.graph import Graph, Model, Node, Tensor
from planner.ops.control.custom import shipped_definition

_NEWER_VECTORS = {("FullyConnectedOptions", 5): "quant_spec"}
"""By table and slot. An empty one says nothing."""
_VTABLE_HEADER_BYTES = 4
_VTABLE_ENTRY_BYTES = 2


def with_omissions(model: Model, file: bytes) -> Model:
    root = schema.open_model(file)
    graphs = {graph.index: graph for graph in model.graph.walk()}
    unknowns: list[str] = []
    skipped: list[str] = []
    for graph in graphs.values():
        subgraph = root.Subgraphs(graph.index)
        unknowns += _unknowns(graph, subgraph)
        skipped += _skipped(graph, subgraph)
    notes = [f"{first.capitalize()}, and is ignored." for first in skipped[:1]]
    return replace(model, notes=(*model.notes, *notes), unknowns=tuple(unknowns))


def shapeless_prefix(node: Node) -> str:
    """How each unknown starts that is about the shape of this operator's outputs."""
    return f"{node} gives "


def _unknowns(graph: Graph, subgraph: Any) -> Iterator[str]:
    for node in graph.nodes:
        for field in _newer_options(subgraph.Operators(node.index)):
            yield f"{node} sets the option {field}, which arenaplan does not know; convert the model without it"
        for tensor in _shapeless_outputs(node, subgraph):
            yield (
                f"{shapeless_prefix(node)}{tensor}, whose shape the file does not store; "
                "convert the model again with that shape set, as by tf.ensure_shape, or declare it with --custom-op"
            )
    for tensor in graph.tensors:
        quantization = subgraph.Tensors(tensor.index).Quantization()
        for field in _newer_fields("QuantizationParameters", quantization._tab) if quantization else ():
            yield f"{tensor} is quantised with {field}, which arenaplan does not know; convert the model without it"


def _skipped(graph: Graph, subgraph: Any) -> Iterator[str]:
    for node in graph.nodes:
        for field in _newer_fields("Operator", subgraph.Operators(node.index)._tab):
            yield f"{field} of operator {node.index} is newer than arenaplan"
    for tensor in graph.tensors:
        for field in _newer_fields("Tensor", subgraph.Tensors(tensor.index)._tab):
            yield f"{field} of tensor {tensor.index} is newer than arenaplan"


def _newer_options(operator: Any) -> Iterator[str]:
    for union in ("BuiltinOptions", "BuiltinOptions2"):
        kind, position = getattr(operator, f"{union}Type")(), getattr(operator, union)()
        if kind and position is not None:
            table = schema.enum_names(union).get(kind)
            yield from _newer_fields(table, position) if table else [f"table {kind}"]


def _newer_fields(name: str, table: Any) -> Iterator[str]:
    """Those that are stored in slots past the schema's last."""
    vtable = table.Pos - int.from_bytes(table.Bytes[table.Pos : table.Pos + 4], "little", signed=True)
    slots = (table.Get(VOffsetTFlags, vtable) - _VTABLE_HEADER_BYTES) // _VTABLE_ENTRY_BYTES
    for slot in range(schema.slot_count(name), min(slots, schema.MAX_SLOTS)):
        place = table.Offset(_VTABLE_HEADER_BYTES + slot * _VTABLE_ENTRY_BYTES)
        vector = _NEWER_VECTORS.get((name, slot))
        if place and (vector is None or table.VectorLen(place)):
            yield vector or f"field {slot}"


def _shapeless_outputs(node: Node, subgraph: Any) -> list[Tensor]:
    """Only the file can give a custom operator's shapes. There an unknown one is empty, and a scalar `has_rank`."""
    if node.op != "CUSTOM" or shipped_definition(node):
        return []
    return [tensor for tensor in node.outputs if not tensor.shape and not subgraph.Tensors(tensor.index).HasRank()]
