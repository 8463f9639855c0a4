"""Turns resource variables into variable tensors, so that nothing about a handle is left to run time.

Each handle is traced to its VAR_HANDLE, through IF and WHILE too. READ_VARIABLE and ASSIGN_VARIABLE then take the
variable itself as input 0. What a leading CALL_ONCE assigns from constants becomes the initial values, which a reset
restores; any other CALL_ONCE gets a byte of state that tells whether it has run.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from passes.graph.delay_lines import shift_in_place
from passes.graph.simplify import simplify
from passes.graph.walk import at_every_depth, rewrite_subgraphs
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Graph, Node, Tensor
from planner.ops.control.variables import handle_name, shared_variable, sharing_handle

Name = tuple[str, str]
"""A variable's container and shared name."""
Names = list[Name | None]
"""For each of some tensors, the variable of which it is a handle."""
Visit = Callable[[Node, Name], Node]

_ACCESSES = ("READ_VARIABLE", "ASSIGN_VARIABLE")


def resolve_variables(graph: Graph) -> Graph:
    """A graph without handles. One that has no resource operators is returned as it is."""
    if not any(node.op in ("VAR_HANDLE", "CALL_ONCE", *_ACCESSES) for part in graph.walk() for node in part.nodes):
        return graph
    handles = [node for part in graph.walk() for node in part.nodes if node.op == "VAR_HANDLE"]
    graph, initial = _fold_initialisers(graph)
    variables = _variables([graph], initial)
    variables |= {handle_name(node): shared for node in handles if (shared := shared_variable(node))}

    def bind(node: Node, name: Name) -> Node:
        if name not in variables or any(output.dtype != variables[name].dtype for output in node.outputs):
            raise InputError(f"{node} does not read the variable {name[1]!r} in the type that was assigned to it")
        return replace(node, inputs=(variables[name], *node.inputs[1:]))

    resolved, returned = _trace(graph, [], bind)
    if any(returned):
        raise InputError("the model has a variable's handle among its outputs; return the variable's value instead")
    return shift_in_place(simplify(resolved))


def share_variables(signatures: Sequence[Graph]) -> list[Graph]:
    """Gives the handles of each variable that several of the graphs use one tensor, to which they then resolve."""
    folded, initials = zip(*map(_fold_initialisers, signatures), strict=True)
    variables = _variables(folded, {name: value for initial in initials for name, value in initial.items()})
    users = Counter(name for graph in folded for name in _variables([graph], {}))
    shared = {name: replace(variables[name], is_shared=True) for name, count in users.items() if count > 1}
    calls = [node for graph in folded for part in graph.walk() for node in part.nodes if node.op == "CALL_ONCE"]
    if shared and calls:
        raise UnsupportedError(
            f"{calls[0]} computes first values, which each signature would set again in the variables that they "
            "share; give the variables constant first values, or plan one signature"
        )

    @at_every_depth
    def marked(graph: Graph) -> Graph:
        handles = (node for node in graph.nodes if node.op == "VAR_HANDLE" and handle_name(node) in shared)
        changes = {node: sharing_handle(node, shared[handle_name(node)]) for node in handles}
        return replace(graph, nodes=tuple(changes.get(node, node) for node in graph.nodes))

    return list(map(marked, signatures))


def _variables(graphs: Sequence[Graph], initial: dict[Name, Tensor]) -> dict[Name, Tensor]:
    """Those that have initial values, or that the graphs read or assign."""
    values = dict(initial)
    reads: dict[Name, Tensor] = {}

    def note(node: Node, name: Name) -> Node:
        if node.op == "ASSIGN_VARIABLE":
            values.setdefault(name, replace(node.input(1), data=_default(node.input(1))))
        elif node.outputs:
            reads.setdefault(name, replace(node.output, data=None))
        return node

    for graph in graphs:
        _trace(graph, [], note)
    return {name: _variable(name, value, reads.get(name)) for name, value in (reads | values).items()}


def _default(value: Tensor) -> Array | None:
    """What TFLite Micro reads from a variable before the first assignment."""
    if value.dtype.item_bytes > 1 or not value.zero_point:
        return None
    return np.broadcast_to(np.array(value.zero_point, value.dtype.numpy), np.maximum(value.shape, 0).astype(int))


def _variable(name: Name, value: Tensor, read: Tensor | None) -> Tensor:
    """It has the shape in which it is read, if the file gives one of the right size."""
    shape = read.shape if read and read.count == value.count else value.shape
    if min(shape, default=0) < 0:
        raise InputError(f"the variable {name[1]!r} is dynamic: it holds {value}; state needs a fixed size")
    data = None if value.data is None else np.ascontiguousarray(value.data).reshape(shape)
    return Tensor(name[1], value.dtype, shape, value.quantization, data, is_variable=True)


def _fold_initialisers(graph: Graph) -> tuple[Graph, dict[Name, Tensor]]:
    """Drops each CALL_ONCE that only assigns constants, and runs before anything could see the variables unset."""
    initial: dict[Name, Tensor] = {}
    folded = []
    for node in graph.nodes:
        if node.op == "CALL_ONCE" and (constants := _assigned_constants(node)) is not None:
            initial |= constants
            folded.append(node)
        elif node.op in _ACCESSES or node.subgraphs:
            break
    return replace(graph, nodes=tuple(node for node in graph.nodes if node not in folded)), initial


def _assigned_constants(call: Node) -> dict[Name, Tensor] | None:
    constants: dict[Name, Tensor] = {}

    def note(node: Node, name: Name) -> Node:
        if node.op == "ASSIGN_VARIABLE":
            constants[name] = node.input(1)
        return node

    if len(call.subgraphs) != 1:
        return None
    nodes = _trace(simplify(call.subgraphs[0]), [], note)[0].nodes
    return constants if all(node.op == "ASSIGN_VARIABLE" and node.input(1).is_constant for node in nodes) else None


def _trace(graph: Graph, given: Names, visit: Visit) -> tuple[Graph, Names]:
    """The graph without its handles, and which of its outputs were handles. `visit` replaces each access."""
    handles = {tensor: name for tensor, name in zip(graph.inputs, given, strict=False) if name}
    nodes = []
    for node in graph.nodes:
        passed = [handles.get(tensor) for tensor in node.reads]
        if node.op == "VAR_HANDLE":
            handles |= dict.fromkeys(node.outputs, handle_name(node))
        elif node.op in _ACCESSES:
            if node.input(0) not in handles:
                raise InputError(f"{node} is dynamic: {node.input(0)} does not come from a VAR_HANDLE")
            nodes.append(visit(node, handles[node.input(0)]))
        elif node.subgraphs:
            rewritten, returned = _trace_through(node, passed, visit)
            handles |= {tensor: name for tensor, name in zip(node.outputs, returned, strict=False) if name}
            nodes.append(rewritten)
        elif any(passed):
            raise InputError(f"{node} takes a variable's handle; only reads, assignments, IF and WHILE can")
        else:
            nodes.append(node)
    returned = [handles.get(tensor) for tensor in graph.outputs]
    return Graph(tuple(nodes), _values(graph.inputs, given), _values(graph.outputs, returned), graph.index), returned


def _trace_through(node: Node, passed: Names, visit: Visit) -> tuple[Node, Names]:
    given = passed[1:] if node.op == "IF" else passed
    results: list[Names] = []

    def without_handles(subgraph: Graph) -> Graph:
        traced, returned = _trace(subgraph, given, visit)
        results.append(returned)
        return traced

    node = rewrite_subgraphs(node, without_handles)
    if node.op == "CALL_ONCE":
        has_run = Tensor("CALL_ONCE has run", DType.BOOL, (1,), is_variable=True)
        return replace(node, inputs=(has_run,)), []
    returned, other = results[-1], given if node.op == "WHILE" else results[0]
    if returned != other and (any(returned) or any(other)):
        raise InputError(f"{node} is dynamic: which variable one of its handles names is known only at run time")
    inputs, outputs = _values(node.reads, passed), _values(node.outputs, returned)
    return replace(node, inputs=inputs, outputs=outputs), returned


def _values(tensors: Sequence[Tensor], names: Names) -> tuple[Tensor, ...]:
    """Those that are no handles."""
    return tuple(tensor for slot, tensor in enumerate(tensors) if slot >= len(names) or names[slot] is None)
