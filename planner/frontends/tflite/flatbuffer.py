"""Read a .tflite flatbuffer into a graph.

In the result every index was in range, every tensor that is read has exactly one source (an input, a constant, state or
one operator), and the nodes are in an order that can run. Tensors that nothing mentions are never looked at, and
weights are views of the file's bytes.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import networkx as nx
from flatbuffers.number_types import Int32Flags

from planner import schema
from planner.frontends.tflite import signatures
from planner.frontends.tflite.omissions import with_omissions
from planner.frontends.tflite.rare_types import check_rare_ports, check_rare_types, flex_node
from planner.frontends.tflite.tensors import TensorReader
from planner.ir import limits
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Graph, Model, Node, PortNames, Tensor
from planner.ops.families import CIRCULAR_BUFFER, WEIGHTED

_ABSENT = -1
_BUILTIN_CODE_SLOT = 10
_CALLEE_FIELDS = {
    "IF": ("then_subgraph_index", "else_subgraph_index"),
    "WHILE": ("cond_subgraph_index", "body_subgraph_index"),
    "CALL_ONCE": ("init_subgraph_index",),
}
_HANDLE_OPERATORS = ("VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "IF", "WHILE", "CUSTOM", "HASHTABLE")
"""How the names begin of the operators that may take or give a resource."""
_PRODUCTS = (*WEIGHTED, "TRANSPOSE_CONV", "BATCH_MATMUL", "MUL")
_AGAIN = "the file is damaged, so convert the model again"


def read_model(file: bytes, name: str, signature: str | None = None) -> Model:
    """The subgraph of that signature, or else the first."""
    with _within(file):
        reader = _File(file)
        tables = signatures.signature_tables(reader.root)
        table = signatures.chosen_table(tables, signature)
        graph = reader.graph(table.SubgraphIndex() if table else 0, ())
        _check_entry(graph)
        notes = signatures.others_note(tables) if signature is None else []
        names = signatures.port_names(table, graph) if table else PortNames()
        return with_omissions(Model(name, graph, file, tuple(notes), port_names=names), file)


def _check_entry(graph: Graph) -> None:
    check_rare_ports(graph.inputs, graph.outputs)
    for port in graph.inputs + graph.outputs:
        if port.dtype is DType.RESOURCE:
            raise UnsupportedError(f"the model has a handle among its outputs or inputs, {port}; use its value")


def read_graph(file: bytes, index: int = 0) -> Graph:
    """The subgraph of that number, with those that it calls."""
    with _within(file):
        return _File(file).graph(index, ())


@contextmanager
def _within(file: bytes) -> Iterator[None]:
    try:
        yield
    except (struct.error, TypeError, ValueError, OverflowError) as error:
        # These are how the flatbuffers library and numpy report an offset that leaves the file.
        raise InputError(
            f"the model is truncated or damaged: it points outside its {len(file)} bytes; copy or convert it again"
        ) from error


class _File:
    def __init__(self, file: bytes) -> None:
        self.root = schema.open_model(file)
        self.decoder = schema.Decoder()
        self.tensors = TensorReader(file, self.root, self.decoder)
        self.operators = limits.Allowance(limits.MAX_OPERATORS, "operators")
        self.operands = limits.Allowance(limits.MAX_OPERANDS, "operands")
        self._appended_option_bytes = limits.Allowance(limits.MAX_CONSTANT_BYTES, "bytes of custom options")
        self.held: dict[tuple[int, int], Tensor] = {}
        """Constants and state by subgraph and index. Each use of a subgraph shares these, and nothing else."""
        if self.root.Version() != schema.VERSION:
            raise InputError(f"the schema version is {self.root.Version()}, not {schema.VERSION}; {_AGAIN}")

    def graph(self, index: int, callers: tuple[int, ...]) -> Graph:
        if index not in range(self.root.SubgraphsLength()):
            raise InputError(f"subgraph {index} is needed, but the file has {self.root.SubgraphsLength()}; {_AGAIN}")
        if index in callers:
            raise UnsupportedError(f"subgraph {index} calls itself; recursion has no fixed arena, so use a loop")
        if len(callers) > limits.MAX_NESTING:
            raise InputError(f"subgraphs nest deeper than the limit of {limits.MAX_NESTING}; flatten the control flow")
        try:
            return _Subgraph(self, (*callers, index)).read()
        except InputError as error:
            if not callers:
                raise
            raise type(error)(f"in subgraph {index}: {error}") from error

    def bare_node(self, table: Any, index: int) -> Node:
        """An operator's name and options, without its operands."""
        number, codes = table.OpcodeIndex(), self.root.OperatorCodesLength()
        if number >= codes:
            raise InputError(f"operator {index} has operator code {number}, but the file lists {codes}; {_AGAIN}")
        code = self.root.OperatorCodes(number)
        # The package's BuiltinCode() ignores that field below 127, and some writers fill no other.
        builtin = max(code._tab.GetSlot(_BUILTIN_CODE_SLOT, 0, Int32Flags), code.DeprecatedBuiltinCode())
        node = Node(schema.enum_names("BuiltinOperator").get(builtin, f"BUILTIN_{builtin}"), (), (), index=index)
        if node.op == "CUSTOM" and (flex := flex_node(self.decoder.text(code.CustomCode()), index)):
            return flex
        if node.op == "CUSTOM":
            return replace(node, options=self._custom_options(node, code, table))
        options = self._options(node, "BuiltinOptions", table.BuiltinOptionsType(), table.BuiltinOptions())
        options |= self._options(node, "BuiltinOptions2", table.BuiltinOptions2Type(), table.BuiltinOptions2())
        node = replace(node, options=options)
        limits.check_steps(node)
        return node

    def _custom_options(self, node: Node, code: Any, table: Any) -> dict[str, Any]:
        name = self.decoder.text(code.CustomCode())
        if name == "ethos-u":
            raise UnsupportedError(
                f"operator {node.index} is an 'ethos-u' command stream: Vela has compiled this model and fixed its "
                "memory layout; plan the model that was given to Vela"
            )
        appended = self.tensors.appended_bytes(table.LargeCustomOptionsOffset(), table.LargeCustomOptionsSize())
        self._appended_option_bytes.spend(len(appended))
        options = appended.tobytes() or bytes(self.decoder.vector(table, "CustomOptions"))
        return {"custom_code": name, "custom_options": options}

    def _options(self, node: Node, union: str, kind: int, position: Any) -> dict[str, Any]:
        table = schema.enum_names(union).get(kind, "NONE")
        if table == "NONE" or position is None:
            return {}
        reader = schema.open_table(table, position)
        return {field.name: self._option(node, reader, field) for field in schema.fields(table)}

    def _option(self, node: Node, reader: Any, field: schema.TableField) -> Any:
        if field.is_vector:
            return self.decoder.vector(reader, field.accessor)
        value = getattr(reader, field.accessor)()
        if value is None or isinstance(value, bytes):
            return self.decoder.text(value)
        if field.enum is None:
            return value
        if value not in schema.enum_names(field.enum):
            raise InputError(f"{node} has the unknown {field.name} {value}; {_AGAIN}")
        return schema.enum_names(field.enum)[value]


class _Subgraph:
    def __init__(self, file: _File, path: tuple[int, ...]) -> None:
        self._file = file
        self._path = path
        self._index = path[-1]
        self._table = file.root.Subgraphs(self._index)
        self._made: dict[int, Tensor] = {}
        """Inputs and operator outputs."""
        self._producers: dict[int, Node] = {}

    def read(self) -> Graph:
        inputs = tuple(map(self._input, self._indices(self._table, "Inputs", "the list of inputs")))
        self._file.operators.spend(self._table.OperatorsLength())
        tables = [self._table.Operators(index) for index in range(self._table.OperatorsLength())]
        bare = [self._file.bare_node(table, index) for index, table in enumerate(tables)]
        producers = [self._with_outputs(node, table) for node, table in zip(bare, tables, strict=True)]
        nodes = [self._with_inputs(node, table) for node, table in zip(producers, tables, strict=True)]
        for node in nodes:
            _check_resources(node)
            check_rare_types(node)
        output_indices = self._indices(self._table, "Outputs", "the list of outputs")
        outputs = tuple(self._source(index, "the list of outputs") for index in output_indices)
        for port in inputs + outputs:
            if port.dtype is DType.INT4:
                raise UnsupportedError(f"{port} is an input or output, but only weights can be int4; make it int8")
        return Graph(_runnable_order(nodes), inputs, outputs, self._index)

    def _indices(self, table: Any, accessor: str, user: object, lowest: int = 0) -> tuple[int, ...]:
        indices = self._file.decoder.vector(table, accessor)
        self._file.operands.spend(len(indices))
        count = self._table.TensorsLength()
        for index in indices:
            if not lowest <= index < count:
                raise InputError(f"{user} names tensor {index}, but the subgraph has {count} tensors; {_AGAIN}")
        return indices

    def _describe(self, index: int) -> Tensor:
        return self._file.tensors.describe(self._table.Tensors(index), index)

    def _input(self, index: int) -> Tensor:
        tensor = self._describe(index)
        if index in self._made:
            raise InputError(f"{tensor} is listed twice as an input; {_AGAIN}")
        if tensor.is_variable:
            raise UnsupportedError(f"{tensor} is both an input and state; take it out of the model's inputs")
        if _ABSENT not in tensor.shape:
            limits.check_tensor(tensor)
        self._made[index] = tensor
        return tensor

    def _with_outputs(self, node: Node, table: Any) -> Node:
        return replace(node, outputs=tuple(self._output(i, node) for i in self._indices(table, "Outputs", node)))

    def _output(self, index: int, node: Node) -> Tensor:
        tensor = self._describe(index)
        if index in self._producers:
            raise InputError(f"{tensor} has two producers, {self._producers[index]} and {node}; {_AGAIN}")
        if index in self._made:
            raise InputError(f"{node} writes {tensor}, which is an input; {_AGAIN}")
        if tensor.is_variable and node.options.get("custom_code") != CIRCULAR_BUFFER:
            raise UnsupportedError(f"{node} has the state {tensor} as an output; convert the model again")
        if len(self._file.tensors.stored_bytes(tensor, self._table.Tensors(index))):
            raise InputError(f"{node} writes {tensor}, which is a constant; {_AGAIN}")
        self._made[index] = tensor
        self._producers[index] = node
        return tensor

    def _with_inputs(self, node: Node, table: Any) -> Node:
        indices = self._indices(table, "Inputs", node, lowest=_ABSENT)
        return replace(
            node,
            inputs=tuple(None if index == _ABSENT else self._source(index, node) for index in indices),
            intermediates=tuple(map(self._describe, self._indices(table, "Intermediates", node))),
            subgraphs=tuple(self._callee(node, field) for field in _CALLEE_FIELDS.get(node.op, ())),
        )

    def _callee(self, node: Node, field: str) -> Graph:
        if field not in node.options:
            raise InputError(f"{node} has no {field}; {_AGAIN}")
        return self._file.graph(node.options[field], self._path)

    def _source(self, index: int, user: object) -> Tensor:
        if index in self._made:
            return self._made[index]
        if (self._index, index) not in self._file.held:
            self._file.held[self._index, index] = self._held(index, user)
        return self._file.held[self._index, index]

    def _held(self, index: int, user: object) -> Tensor:
        tensor = self._describe(index)
        if tensor.is_variable:
            return self._file.tensors.variable(tensor)
        constant = self._file.tensors.constant(tensor, self._table.Tensors(index))
        if constant is None:
            raise InputError(
                f"{user} needs {tensor}, which has no producer and no values and is not an input; "
                "convert the model again with its weights inside the file"
            )
        if constant.quantization or self._has_only_plain(constant.dtype):
            return constant
        is_factor = isinstance(user, Node) and user.op in _PRODUCTS
        return self._file.tensors.with_zero_scale(constant, self._table.Tensors(index), is_factor)

    def _has_only_plain(self, dtype: DType) -> bool:
        """Whether the subgraph computes in that type, and never with a scale. There a scale of 0 stands for none."""
        return (dtype, False) in self._kinds and (dtype, True) not in self._kinds

    @cached_property
    def _kinds(self) -> set[tuple[DType, bool]]:
        return {(tensor.dtype, tensor.quantization is not None) for tensor in self._made.values()}


def _check_resources(node: Node) -> None:
    """A resource is a variable's handle. It holds no values to compute with."""
    for tensor in () if node.op.startswith(_HANDLE_OPERATORS) else (*node.reads, *node.outputs):
        if tensor.dtype is DType.RESOURCE:
            raise InputError(f"{node} cannot take or give a resource, which {tensor} is; {_AGAIN}")
    is_read = node.op == "READ_VARIABLE"
    if is_read and any(tensor.dtype is DType.RESOURCE for tensor in node.outputs):
        raise InputError(f"{node} gives a resource in place of a value; {_AGAIN}")


def _runnable_order(nodes: list[Node]) -> tuple[Node, ...]:
    """The file's order, departing from it only where an operator comes before one that it needs."""
    producers = {tensor: index for index, node in enumerate(nodes) for tensor in node.outputs}
    needs: nx.DiGraph[int] = nx.DiGraph()
    needs.add_nodes_from(range(len(nodes)))
    for index, node in enumerate(nodes):
        for tensor in node.reads:
            if tensor in producers:
                needs.add_edge(producers[tensor], index, tensor=tensor)
    try:
        return tuple(nodes[index] for index in nx.lexicographical_topological_sort(needs))
    except nx.NetworkXUnfeasible:
        cycle = next(nx.simple_cycles(needs))
    links = list(zip(cycle, [*cycle[1:], cycle[0]], strict=True))[:4]
    steps = ", ".join(f"{nodes[a]} feeds {nodes[b]} through {needs.edges[a, b]['tensor']}" for a, b in links)
    raise InputError(f"the graph has a cycle of {len(cycle)} operators: {steps}; {_AGAIN}")
