"""Cook a tflchef recipe, Samsung ONE's protobuf text description of a model, into .tflite bytes.

The same recipe always gives the same bytes. Only names are resolved here: the .tflite reader validates the result.
"""

from typing import Any

import flatbuffers

from planner import schema
from planner.frontends.recipe import fillers, grammar, operations, sparsity
from planner.ir import limits
from planner.ir.errors import InputError
from planner.schema import Table

_ABSENT = -1


def cook(text: bytes) -> bytes:
    recipe = grammar.parse(text)
    if not recipe.output:
        raise InputError('the recipe has no output; name one with a line such as output: "result"')
    kitchen = _Kitchen()
    graphs = (recipe, *recipe.graph)
    names = [_Names(graph) for graph in graphs]
    subgraphs = list(map(kitchen.subgraph, graphs, names))
    model = {
        "version": schema.VERSION,
        "operator_codes": [_operator_code(*code) for code in kitchen.codes],
        "subgraphs": subgraphs,
        "buffers": kitchen.buffers,
        "signature_defs": [_signature(signature, names) for signature in recipe.signature_def],
    }
    builder = flatbuffers.Builder()
    builder.Finish(schema.write(builder, Table("Model", model)), file_identifier=b"TFL3")
    return bytes(builder.Output())


class _Names:
    def __init__(self, graph: Any) -> None:
        self._indices: dict[str, int] = {}
        for index, operand in enumerate(graph.operand):
            if self._indices.setdefault(operand.name, index) != index:
                raise InputError(f"two operands are named {operand.name!r}; rename one")

    def index(self, name: str, role: str) -> int:
        if name not in self._indices:
            raise InputError(f"{name!r} is {role}, but no operand has that name; declare it or correct the name")
        return self._indices[name]


class _Kitchen:
    """What the subgraphs of one recipe share."""

    def __init__(self) -> None:
        self.buffers = [Table("Buffer", {})]
        self.codes: dict[tuple[str, str | None, int], int] = {}
        self._filled_bytes = limits.Allowance(limits.MAX_FILE_BYTES, "bytes of filled operands")
        self._operators = limits.Allowance(limits.MAX_OPERATORS, "operators")
        self._operands = limits.Allowance(limits.MAX_OPERANDS, "operands")

    def subgraph(self, graph: Any, names: _Names) -> Table:
        self._operators.spend(len(graph.operation))
        self._operands.spend(len(graph.operand) + 1)
        # Recipes often list weights and state among the inputs, though nobody is to supply them.
        held = {operand.name for operand in graph.operand if operand.HasField("filler") or operand.is_variable}
        values = {
            "name": graph.name or None,
            "tensors": [self._tensor(operand) for operand in graph.operand],
            "inputs": [names.index(name, "an input") for name in graph.input if name not in held],
            "outputs": [names.index(name, "an output") for name in graph.output],
            "operators": [self._operator(operation, index, names) for index, operation in enumerate(graph.operation)],
        }
        return Table("SubGraph", values)

    def _tensor(self, operand: Any) -> Table:
        shape, buffer = tuple(operand.shape.dim), 0
        sparse = sparsity.as_written(operand.sparsity) if operand.HasField("sparsity") else None
        if operand.HasField("filler"):
            buffer = len(self.buffers)
            filled = fillers.fill(operand, buffer, self._filled_bytes)
            shape = filled.shape
            if operand.make_sparse:
                filled, sparse = sparsity.compress(filled, self._filled_bytes)
            self.buffers.append(Table("Buffer", {"data": fillers.to_bytes(operand, filled)}))
        quantization = {field.name: value for field, value in operand.quant.ListFields()}
        values = {
            "name": operand.name,
            "type": operand.type,
            "shape": shape,
            "shape_signature": tuple(operand.shape_signature.dim) or None,
            "has_rank": True if operand.HasField("shape") and not shape else None,
            "buffer": buffer,
            "is_variable": operand.is_variable,
            "quantization": Table("QuantizationParameters", quantization) if quantization else None,
            "sparsity": sparse,
        }
        return Table("Tensor", values)

    def _operator(self, operation: Any, index: int, names: _Names) -> Table:
        label = f"operation {index} {operation.type!r}"
        builtin = operations.builtin(operation, label)
        custom = (operation.custom_code or operation.type) if builtin == "CUSTOM" else None
        options = grammar.options(operation, builtin, label)
        values = {
            "opcode_index": self.codes.setdefault((builtin, custom, operation.version or 1), len(self.codes)),
            "inputs": [names.index(name, f"an input of {label}") if name else _ABSENT for name in operation.input],
            "outputs": [names.index(name, f"an output of {label}") for name in operation.output],
            "builtin_options_type": options and options.name,
            "builtin_options": options,
        }
        return Table("Operator", values)


def _operator_code(builtin: str, custom: str | None, version: int) -> Table:
    return Table("OperatorCode", {**schema.code_fields(builtin), "custom_code": custom, "version": version})


def _signature(signature: Any, names: list[_Names]) -> Table:
    role = f"in the signature {signature.signature_key!r}"
    if signature.subgraph_index >= len(names):
        raise InputError(f"there is no subgraph {signature.subgraph_index}, as {role}; correct its subgraph_index")

    def entry(port: Any) -> Table:
        index = names[signature.subgraph_index].index(port.tensor, role) if port.tensor else port.tensor_index
        return Table("TensorMap", {"name": port.name, "tensor_index": index})

    values = {
        "signature_key": signature.signature_key,
        "subgraph_index": signature.subgraph_index,
        "inputs": [entry(port) for port in signature.inputs],
        "outputs": [entry(port) for port in signature.outputs],
    }
    return Table("SignatureDef", values)
