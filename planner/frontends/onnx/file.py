"""Parses an ONNX file into plain values, within the limits that a .tflite file has.

Nothing here knows what an operator means. Weights stored outside the file are read only from the model's own folder.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Tensor

OLDEST_OPSET = 7
EXPORT_AGAIN = "export the model again"
_STANDARD_DOMAINS = ("", "ai.onnx")

PORT_TYPES: dict[int, DType] = {
    TensorProto.FLOAT: DType.FLOAT32,
    TensorProto.BOOL: DType.BOOL,
    TensorProto.INT8: DType.INT8,
    TensorProto.INT16: DType.INT16,
    TensorProto.INT32: DType.INT32,
    TensorProto.INT64: DType.INT64,
    TensorProto.UINT8: DType.UINT8,
    TensorProto.UINT16: DType.UINT16,
    TensorProto.UINT32: DType.UINT32,
}
_INNER_TYPES = PORT_TYPES | {
    TensorProto.FLOAT16: DType.FLOAT32,
    TensorProto.BFLOAT16: DType.FLOAT32,
    TensorProto.DOUBLE: DType.FLOAT32,
    TensorProto.INT4: DType.INT4,
    TensorProto.UINT4: DType.INT4,
}
"""Inside a model, every float is computed as a float32. Four-bit values are held unpacked."""


@dataclass(frozen=True, eq=False)
class Operator:
    kind: str
    """Its type, after its domain if that is not the standard one: Conv, com.microsoft.QGemm."""
    inputs: tuple[str, ...]
    """An empty name stands for an absent one, as it does among the outputs."""
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Numbers, strings, tuples of those, a `Tensor` or a `Body`."""
    number: int = 0
    name: str = ""

    @property
    def bodies(self) -> list[Body]:
        return [value for value in self.attributes.values() if isinstance(value, Body)]

    @property
    def reads(self) -> list[str]:
        """Its inputs, and the names that its bodies take from around them."""
        return [name for name in self.inputs if name] + [name for body in self.bodies for name in body.captured]

    def __str__(self) -> str:
        return f"node {self.number} {self.kind}" + (f" {self.name!r}" if self.name else "")


@dataclass(frozen=True)
class Port:
    name: str
    element_type: int
    sizes: tuple[int | str, ...] | None
    """A string names a dynamic size, and may be empty. None if the file does not state even a rank."""


@dataclass(frozen=True, eq=False)
class Body:
    """A graph: the model's own, or a branch."""

    operators: tuple[Operator, ...]
    """Those that an output depends on, in an order in which they can run."""
    constants: Mapping[str, Tensor]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    @property
    def captured(self) -> list[str]:
        own = {*self.constants, *(port.name for port in self.inputs)}
        own.update(name for operator in self.operators for name in operator.outputs)
        read = [name for operator in self.operators for name in operator.reads] + [port.name for port in self.outputs]
        return [name for name in dict.fromkeys(read) if name not in own]

    def walk(self) -> Iterator[Operator]:
        for operator in self.operators:
            yield operator
            for body in operator.bodies:
                yield from body.walk()


@dataclass(frozen=True, eq=False)
class File:
    body: Body
    opset: int
    proto: onnx.ModelProto = field(repr=False)
    """With its functions inlined and its external weights inside it."""


def parse(data: bytes, folder: Path | None) -> File:
    """`folder` is where the file lies, if it came from one."""
    try:
        proto = onnx.load_model_from_string(data)
    except DecodeError:
        raise InputError("this ONNX file is damaged or cut short; copy or export the model again") from None
    if not proto.graph.output:
        raise InputError(f"this ONNX file has no graph with an output; {EXPORT_AGAIN}")
    opset = _opset(proto)
    proto = _inlined(proto) if proto.functions else proto
    return File(_Parser(folder).body(proto.graph, 0), opset, proto)


def inner_type(element_type: int, what: str) -> DType:
    if element_type not in _INNER_TYPES:
        raise UnsupportedError(f"{what} has the type {type_name(element_type)}, for which there are no kernels")
    return _INNER_TYPES[element_type]


def type_name(element_type: int) -> str:
    is_known = element_type in TensorProto.DataType.values()
    return TensorProto.DataType.Name(element_type).lower() if is_known else f"number {element_type}"


def in_order(operators: list[Operator], outputs: list[str]) -> tuple[Operator, ...]:
    """The operators that those outputs depend on. They keep the file's order as far as it is a possible one."""
    makers: dict[str, int] = {}
    for place, operator in enumerate(operators):
        for name in filter(None, operator.outputs):
            if name in makers:
                raise InputError(f"{name!r} is made twice, the second time by {operator}; {EXPORT_AGAIN}")
            makers[name] = place
    end = len(operators)
    network: nx.DiGraph[int] = nx.DiGraph()
    network.add_nodes_from(range(end + 1))
    for place, names in enumerate([*(operator.reads for operator in operators), outputs]):
        network.add_edges_from((makers[name], place) for name in names if name in makers)
    needed = nx.ancestors(network, end)
    try:
        return tuple(operators[place] for place in nx.lexicographical_topological_sort(network) if place in needed)
    except nx.NetworkXUnfeasible:
        first = operators[nx.find_cycle(network)[0][0]]
        raise InputError(f"{first} depends on its own result; {EXPORT_AGAIN}") from None


def _opset(proto: onnx.ModelProto) -> int:
    version = next((entry.version for entry in proto.opset_import if entry.domain in _STANDARD_DOMAINS), 0)
    newest = onnx.defs.onnx_opset_version()
    if not OLDEST_OPSET <= version <= newest:
        raise UnsupportedError(
            f"the model has opset {version}, and opsets {OLDEST_OPSET} to {newest} can be read; "
            "export it again at one of those"
        )
    return int(version)


def _inlined(proto: onnx.ModelProto) -> onnx.ModelProto:
    """A few functions that call each other can stand for any number of operators, so those are counted first."""
    functions = {(function.domain, function.name, function.overload): function for function in proto.functions}
    operators = limits.Allowance(limits.MAX_OPERATORS, "operators")
    copied = limits.Allowance(limits.MAX_CONSTANT_BYTES, "bytes in its functions")
    pending = list(proto.graph.node)
    while pending:
        node = pending.pop()
        operators.spend(1)
        pending += [inner for attribute in node.attribute for inner in attribute.g.node]
        if function := functions.get((node.domain, node.op_type, node.overload)):
            copied.spend(function.ByteSize())
            pending += function.node
    try:
        return onnx.inliner.inline_local_functions(proto)
    except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"the model's functions cannot be inlined: {str(error)!r}; {EXPORT_AGAIN}") from None


class _Parser:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._operators = limits.Allowance(limits.MAX_OPERATORS, "operators")
        self._operands = limits.Allowance(limits.MAX_OPERANDS, "operands")
        self._items = limits.Allowance(limits.MAX_DESCRIPTION_ITEMS, "items in its names, shapes and attributes")
        self._constant_bytes = limits.Allowance(limits.MAX_CONSTANT_BYTES, "bytes of constants")

    def body(self, graph: onnx.GraphProto, depth: int) -> Body:
        if depth > limits.MAX_NESTING:
            raise InputError(f"the model nests graphs more than the limit of {limits.MAX_NESTING} deep")
        if graph.sparse_initializer:
            raise UnsupportedError("the model has sparse initializers; export it again with dense weights")
        self._operators.spend(len(graph.node))
        self._operands.spend(len(graph.initializer) + len(graph.input) + len(graph.output))
        constants = {tensor.name: tensor for tensor in map(self._constant, graph.initializer)}
        inputs = tuple(port for port in map(self._port, graph.input) if port.name not in constants)
        outputs = tuple(map(self._port, graph.output))
        operators = [self._operator(node, number, depth) for number, node in enumerate(graph.node)]
        return Body(in_order(operators, [port.name for port in outputs]), constants, inputs, outputs)

    def _text(self, raw: str | bytes) -> str:
        """Protobuf hands over a string that is not UTF-8 as bytes."""
        self._items.spend(len(raw))
        return raw.decode(errors="replace") if isinstance(raw, bytes) else raw

    def _port(self, value: onnx.ValueInfoProto) -> Port:
        name, stated = self._text(value.name), value.type.tensor_type
        if value.type.WhichOneof("value") not in (None, "tensor_type"):
            raise UnsupportedError(f"the port {name!r} is a sequence, a map or an optional; ports must be tensors")
        self._items.spend(len(stated.shape.dim))
        sizes = tuple(map(self._size, stated.shape.dim))
        return Port(name, stated.elem_type, sizes if stated.HasField("shape") else None)

    def _size(self, dim: onnx.TensorShapeProto.Dimension) -> int | str:
        """Some exporters write a dynamic size as -1."""
        return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else self._text(dim.dim_param)

    def _operator(self, node: onnx.NodeProto, number: int, depth: int) -> Operator:
        self._operands.spend(len(node.input) + len(node.output) + len(node.attribute))
        prefix = "" if node.domain in _STANDARD_DOMAINS else f"{self._text(node.domain)}."
        attributes = {self._text(each.name): self._attribute(each, depth) for each in node.attribute}
        inputs, outputs = tuple(map(self._text, node.input)), tuple(map(self._text, node.output))
        return Operator(prefix + self._text(node.op_type), inputs, outputs, attributes, number, self._text(node.name))

    def _attribute(self, attribute: AttributeProto, depth: int) -> Any:
        """None for a kind that no supported operator has."""
        self._items.spend(len(attribute.ints) + len(attribute.floats) + len(attribute.strings))
        match attribute.type:
            case AttributeProto.INT:
                return attribute.i
            case AttributeProto.FLOAT:
                return attribute.f
            case AttributeProto.STRING:
                return self._text(attribute.s)
            case AttributeProto.INTS:
                return tuple(attribute.ints)
            case AttributeProto.FLOATS:
                return tuple(attribute.floats)
            case AttributeProto.STRINGS:
                return tuple(map(self._text, attribute.strings))
            case AttributeProto.TENSOR:
                return self._constant(attribute.t)
            case AttributeProto.GRAPH:
                return self.body(attribute.g, depth + 1)
        return None

    def _constant(self, proto: TensorProto) -> Tensor:
        name = self._text(proto.name)
        tensor = Tensor(name, inner_type(proto.data_type, f"the constant {name!r}"), tuple(proto.dims))
        limits.check_tensor(tensor)
        self._constant_bytes.spend(tensor.size_bytes)
        if proto.data_location == TensorProto.EXTERNAL:
            self._bring_inside(proto, tensor)
        try:
            with np.errstate(all="ignore"):
                values = numpy_helper.to_array(proto).astype(tensor.dtype.numpy, copy=False)
        except (ValueError, OverflowError):
            raise InputError(f"the stored values of {tensor} do not fill its shape; {EXPORT_AGAIN}") from None
        return Tensor(name, tensor.dtype, tensor.shape, data=values)

    def _bring_inside(self, proto: TensorProto, tensor: Tensor) -> None:
        entries = {self._text(entry.key): self._text(entry.value) for entry in proto.external_data}
        item_bits = 4 if tensor.dtype is DType.INT4 else 8 * helper.tensor_dtype_to_np_dtype(proto.data_type).itemsize
        size_bytes = math.ceil(tensor.count * item_bits / 8)
        location = entries.get("location", "")
        where = f"{tensor} is stored in {location!r}"
        if self._folder is None:
            raise InputError(f"{where}; plan the model from its file, with that one beside it")
        try:
            path = (self._folder / location).resolve()
            if not path.is_relative_to(self._folder.resolve()):
                raise InputError(f"{where}, which lies outside the model's folder; keep the weights beside the model")
            if not path.is_file():
                raise InputError(f"{where}, which is missing; copy that file beside the model")
            with path.open("rb") as file:
                file.seek(int(entries.get("offset", 0)))
                proto.raw_data = file.read(size_bytes)
        except (OSError, ValueError, OverflowError, RuntimeError) as error:
            raise InputError(f"{where}, which cannot be read at that offset: {error}; {EXPORT_AGAIN}") from None
        if len(proto.raw_data) != size_bytes or entries.get("length", str(size_bytes)) != str(size_bytes):
            raise InputError(f"{where}, which does not hold its {size_bytes:,} bytes; copy or export both files again")
        proto.data_location = TensorProto.DEFAULT
        del proto.external_data[:]
