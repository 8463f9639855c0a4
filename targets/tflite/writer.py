"""Writes graphs and their offline plan as a .tflite file. Whatever the graphs do not describe comes from the original.

Each buffer is stored once, inside the flatbuffer and aligned to 16 bytes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import flatbuffers
import numpy as np

from planner import schema
from planner.ir.errors import InputError
from planner.ir.graph import DType, Graph, Node, Quantization, Tensor
from planner.schema import Table
from planner.tflm.arena import ALIGNMENT, PLAN_METADATA, UNPLANNED, Interpreter
from targets.tflite.original import Original

_NEW_OPTIONS = {
    "TRANSPOSE_CONV": "TransposeConvOptions",
    "CONCATENATION": "ConcatenationOptions",
    "RESHAPE": "ReshapeOptions",
}
_AXIS_OPTIONS = {
    "CONCATENATION": ("ConcatenationOptions", ("axis",)),
    "GATHER": ("GatherOptions", ("axis",)),
    "PACK": ("PackOptions", ("axis",)),
    "UNPACK": ("UnpackOptions", ("axis",)),
    "STRIDED_SLICE": ("StridedSliceOptions", ("begin_mask", "end_mask", "shrink_axis_mask")),
}
"""The tables and fields that change with an operator's layout."""
_PLAN_VERSION = 1


def write_model(
    original: Original, interpreter: Interpreter, plan: Mapping[Tensor, int], metadata: Mapping[str, bytes]
) -> bytes:
    """The plan and the other metadata replace any entries of the same names."""
    tables = interpreter.tensor_tables
    offsets = [plan.get(tensor, UNPLANNED) for table in tables for tensor in table]
    words = np.array([_PLAN_VERSION, len(tables), len(offsets), *offsets], "<i4")
    return _Writer(original).model(interpreter.graphs, tables, {PLAN_METADATA: words.tobytes(), **metadata})


def write_unplanned(original: Original, interpreter: Interpreter) -> bytes:
    """It has an offline plan only if the original has one, and that plan then places nothing."""
    if original.metadata(PLAN_METADATA):
        return write_model(original, interpreter, {}, {})
    return _Writer(original).model(interpreter.graphs, interpreter.tensor_tables, {})


def read_plan(original: Original) -> list[list[int]] | None:
    """The file's offline plan by subgraph and tensor index, if it has one that TFLite Micro accepts."""
    raw = original.metadata(PLAN_METADATA) or b""
    words = np.frombuffer(raw, "<i4", len(raw) // 4)
    ends = np.cumsum([len(graph.values.get("tensors", ())) for graph in original.root.values["subgraphs"]])
    if len(words) < 3 + ends[-1] or words[2] != ends[-1]:
        return None
    return [part.tolist() for part in np.split(words[3:], ends)[:-1]]


def _changed(table: Table, **values: Any) -> Table:
    return replace(table, values={**table.values, **values})


def _stored_bytes(tensor: Tensor) -> bytes:
    if tensor.data is None or tensor.is_variable:
        return b""
    return schema.pack_int4(tensor.data) if tensor.dtype is DType.INT4 else tensor.data.tobytes()


def _renumbered(entries: Sequence[Table], ports: dict[int, Tensor], numbers: dict[Tensor, int]) -> Iterator[Table]:
    """One side of a signature. `ports` are by their old indices, since --int8-io replaces their tensors.

    Tools that edit models leave stale entries. Those go to the ports that no entry names, while there are any.
    """
    named = [entry.values.get("tensor_index", 0) for entry in entries]
    unnamed = (port for index, port in ports.items() if index not in named)
    inner = {tensor.index: tensor for tensor in numbers}
    for entry, index in zip(entries, named, strict=True):
        if tensor := ports.get(index) or next(unnamed, None) or inner.get(index):
            yield _changed(entry, tensor_index=numbers[tensor])


class _Writer:
    def __init__(self, original: Original) -> None:
        self._original, self._root = original, original.root.values
        self._builder = flatbuffers.Builder()
        self._builder.Prep(ALIGNMENT, len(original.ending))
        self._builder.CreateByteVector(original.ending)
        self._buffers = {b"": 0}
        self._codes: dict[tuple[object, ...], tuple[int, Table]] = {}
        self._quantizations: dict[Quantization, int] = {}

    def model(self, graphs: Sequence[Graph], tables: Sequence[Sequence[Tensor]], metadata: dict[str, bytes]) -> bytes:
        numbers = [{tensor: number for number, tensor in enumerate(table)} for table in tables]
        signatures = [self._signature(table, graphs, numbers) for table in self._root.get("signature_defs", ())]
        root = _changed(
            self._original.root,
            subgraphs=[self._subgraph(graph, numbers[graph.index]) for graph in graphs],
            operator_codes=[table for _, table in self._codes.values()],
            metadata=list(self._metadata({name.encode(): data for name, data in metadata.items()})),
            metadata_buffer=[self._copied(number) for number in self._root.get("metadata_buffer", ())] or None,
            signature_defs=signatures or None,
        )
        held = self._original.buffers_in_ending()
        old = {
            self._original.buffer(i): table for i, table in enumerate(self._root.get("buffers", ())) if table.unknown
        }
        buffers = [
            Table("Buffer", {"data": held.get(data, data) if data else None}, old[data].unknown if data in old else {})
            for data in self._buffers
        ]
        self._builder.Finish(schema.write(self._builder, _changed(root, buffers=buffers)), b"TFL3")
        flatbuffer = bytes(self._builder.Output())
        return flatbuffer + self._original.zip_at(len(flatbuffer))

    def _buffer(self, data: bytes) -> int:
        return self._buffers.setdefault(data, len(self._buffers))

    def _copied(self, number: int) -> int:
        return self._buffer(self._original.buffer(number))

    def _metadata(self, new: dict[bytes, bytes]) -> Iterator[Table]:
        """Entries keep their places, since operators can refer to them by number."""
        pending = dict(new)
        for entry in self._root.get("metadata", ()):
            name = entry.values.get("name")
            if name not in new:
                yield _changed(entry, buffer=self._copied(entry.values.get("buffer", 0)))
            elif name in pending:
                yield _changed(entry, buffer=self._buffer(pending.pop(name)))
        for name, data in pending.items():
            yield Table("Metadata", {"name": name, "buffer": self._buffer(data)})

    def _signature(self, table: Table, graphs: Sequence[Graph], numbers: Sequence[dict[Tensor, int]]) -> Table:
        index, subgraphs = table.values.get("subgraph_index", 0), self._root["subgraphs"]
        if index >= len(subgraphs):
            raise InputError(f"a signature names subgraph {index} of {len(subgraphs)}; convert the model again")
        sides = {}
        for side, ports in (("inputs", graphs[index].inputs), ("outputs", graphs[index].outputs)):
            by_index = dict(zip(subgraphs[index].values.get(side, ()), ports, strict=True))
            sides[side] = list(_renumbered(table.values.get(side, ()), by_index, numbers[index]))
        return _changed(table, **sides)

    def _subgraph(self, graph: Graph, numbers: dict[Tensor, int]) -> Table:
        old: Table = self._root["subgraphs"][graph.index]
        return _changed(
            old,
            tensors=[self._tensor(tensor, old) for tensor in numbers],
            operators=[self._operator(node, old, numbers) for node in graph.nodes],
            inputs=[numbers[tensor] for tensor in graph.inputs],
            outputs=[numbers[tensor] for tensor in graph.outputs],
        )

    def _tensor(self, tensor: Tensor, subgraph: Table) -> Table:
        old: Table = Table("Tensor", {}) if tensor.index is None else subgraph.values["tensors"][tensor.index]
        keeps_signature = tuple(old.values.get("shape", ())) == tensor.shape and not tensor.is_constant
        name = old.values.get("name", b"")
        return _changed(
            old,
            name=name if name.decode(errors="replace") == tensor.name else tensor.name,
            type=tensor.dtype.name,
            shape=tensor.shape,
            shape_signature=tensor.signature if keeps_signature else None,
            buffer=self._buffer(_stored_bytes(tensor)),
            quantization=self._quantization(tensor.quantization, old.values.get("quantization")),
            sparsity=None,
        )

    def _quantization(self, quantization: Quantization | None, old: Table | None) -> Table | int | None:
        if quantization is None:
            return old and _changed(old, scale=None, zero_point=None)
        if old and any(old.values.get("scale", ())):  # TFLite Micro's ADD aborts on a scale of 0
            return old if len(old.values.get("zero_point", ())) else _changed(old, zero_point=quantization.zero_points)
        if quantization not in self._quantizations:
            values = {"scale": quantization.scales, "zero_point": quantization.zero_points}
            table = Table("QuantizationParameters", values | {"quantized_dimension": quantization.axis})
            self._quantizations[quantization] = schema.write(self._builder, table)
        return self._quantizations[quantization]

    def _operator(self, node: Node, subgraph: Table, numbers: dict[Tensor, int]) -> Table:
        builtin = schema.enum_values("BuiltinOperator")[node.op]
        operator, code = Table("Operator", {}), Table("OperatorCode", {})
        if node.op in _NEW_OPTIONS:
            kind = _NEW_OPTIONS[node.op]
            operator = _changed(operator, builtin_options_type=kind, builtin_options=Table(kind, node.options))
        if node.op == "CUSTOM":
            code = _changed(code, custom_code=node.options["custom_code"].encode())
        if node.index is not None:
            old = subgraph.values["operators"][node.index]
            old_code = self._root["operator_codes"][old.values.get("opcode_index", 0)]
            if builtin == max(old_code.values.get(name, 0) for name in ("builtin_code", "deprecated_builtin_code")):
                operator, code = self._updated(old, node), old_code
        code = _changed(code, **schema.code_fields(node.op))
        key = builtin, code.values.get("custom_code"), code.values.get("version", 1)
        return _changed(
            operator,
            opcode_index=self._codes.setdefault(key, (len(self._codes), code))[0],
            inputs=[-1 if tensor is None else numbers[tensor] for tensor in node.inputs],
            outputs=[numbers[tensor] for tensor in node.outputs],
            intermediates=[numbers[tensor] for tensor in node.intermediates] or None,
        )

    def _updated(self, operator: Table, node: Node) -> Table:
        values = operator.values
        if node.op in _AXIS_OPTIONS and node.options:
            kind, names = _AXIS_OPTIONS[node.op]
            stated = {name: node.options[name] for name in names if name in node.options}
            options_table = _changed(values.get("builtin_options") or Table(kind, {}), **stated)
            return _changed(operator, builtin_options_type=kind, builtin_options=options_table)
        if "padding" in node.options:
            return _changed(
                operator, builtin_options=_changed(values["builtin_options"], padding=node.options["padding"])
            )
        place = {name: values.get(name, 0) for name in ("large_custom_options_offset", "large_custom_options_size")}
        if options := self._original.appended(*place.values()):
            return _changed(operator, custom_options=options, **dict.fromkeys(place))
        return operator
