"""IF, WHILE and CALL_ONCE. Each subgraph is planned on its own, and has its arena in the task's scratch.

Values are copied in and out. A loop carries its values in its outputs, so a body may pass an input straight on.
"""

from collections.abc import Sequence

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import DType, Graph, Node, Shape, Tensor
from planner.ir.program import Port, Program
from planner.ir.task import Access, Param, Task
from planner.ops.definition import Lowering, Op

_DETOUR_INSTRUCTIONS = 80
_POSITION_BYTES = 16
"""An `ap_position`, which starts the scratch: where the runner goes on once the subgraph has run."""


def _subgraphs(node: Node, count: int) -> tuple[Graph, ...]:
    if len(node.subgraphs) != count:
        raise InputError(f"{node} needs {count} subgraphs, and names {len(node.subgraphs)}")
    return node.subgraphs


def _require_alike(node: Node, given: Sequence[Tensor | None], taken: Sequence[Tensor], shapes: bool = True) -> None:
    if len(given) != len(taken) or None in given:
        raise InputError(f"{node} passes {sum(map(bool, given))} values where {len(taken)} are expected")
    for source, target in zip(filter(None, given), taken, strict=True):
        if source.dtype != target.dtype:
            raise InputError(f"{node} passes {source} to {target}, which has another type")
        if shapes and source.shape != target.shape and (source.count, target.count) != (1, 1):
            raise InputError(
                f"{node} is dynamic: one of its values is now {source} and now {target}; "
                "give it the same shape on every path"
            )


def _require_condition(node: Node, tensors: Sequence[Tensor]) -> None:
    if [(tensor.dtype, tensor.count) for tensor in tensors] != [(DType.BOOL, 1)]:
        raise InputError(f"{node} needs one bool as its condition, not {', '.join(map(str, tensors)) or 'nothing'}")


def _infer_if(node: Node) -> list[Shape]:
    then, otherwise = _subgraphs(node, 2)
    _require_condition(node, [node.input(0)])
    for branch in (then, otherwise):
        _require_alike(node, node.inputs[1:], branch.inputs)
    _require_alike(node, then.outputs, otherwise.outputs)
    _require_alike(node, then.outputs, node.outputs, shapes=False)
    return [tensor.shape for tensor in then.outputs]


def _infer_while(node: Node) -> list[Shape]:
    condition, body = _subgraphs(node, 2)
    _require_condition(node, condition.outputs)
    for carried in (condition.inputs, body.inputs, body.outputs):
        _require_alike(node, node.inputs, carried)
    _require_alike(node, node.inputs, node.outputs, shapes=False)
    return [tensor.shape for tensor in node.reads]


def _infer_call_once(node: Node) -> list[Shape]:
    (initialiser,) = _subgraphs(node, 1)
    _require_alike(node, (), initialiser.inputs)
    return []


class Operands:
    """Numbers the operands of a task that touches whole tensors. Variables are writes; empty tensors are left out."""

    def __init__(self, node: Node) -> None:
        nested = [tensor for subgraph in node.subgraphs for graph in subgraph.walk() for tensor in graph.tensors]
        variables = [tensor for tensor in (*node.reads, *nested) if tensor.is_variable]
        reads = [tensor for tensor in dict.fromkeys(node.reads) if tensor.count and not tensor.is_variable]
        writes = [tensor for tensor in dict.fromkeys((*node.outputs, *variables)) if tensor.count]
        self.reads = tuple(map(Access.whole, reads))
        self.writes = tuple(map(Access.whole, writes))
        self.numbers = {tensor: number for number, tensor in enumerate(reads + writes)}

    def moves(self, tensors: Sequence[Tensor], places: Sequence[int]) -> dict[str, Param]:
        """An `ap_moves` between each tensor and its place: an offset in the scratch, or another operand."""
        rows = [(self.numbers[t], place, t.size_bytes) for t, place in zip(tensors, places, strict=True) if t.count]
        return {"table": np.array(rows, np.int32) if rows else None, "count": len(rows)}

    def to_ports(self, tensors: Sequence[Tensor], ports: Sequence[Port]) -> dict[str, Param]:
        return self.moves(tensors, [port.offset for port in ports])


def _programs(node: Node, lowering: Lowering) -> list[Program]:
    return [lowering.plan(subgraph) for subgraph in node.subgraphs]


def _task(node: Node, kernel: str, params: dict[str, Param], operands: Operands, instructions: float) -> list[Task]:
    programs = [param for param in params.values() if isinstance(param, Program)]
    moved = sum(60 + access.row_bytes for access in operands.reads + operands.writes)
    task = Task(
        node,
        kernel,
        params,
        operands.reads,
        operands.writes,
        lambda _: instructions + moved + _DETOUR_INSTRUCTIONS * len(programs),
        scratch_bytes=_POSITION_BYTES + max(program.work_bytes for program in programs),
        scratch_alignment=16,
    )
    return [task] if operands.writes else []


def _lower_if(node: Node, lowering: Lowering) -> list[Task]:
    operands, programs = Operands(node), _programs(node, lowering)
    params: dict[str, Param] = {"condition": operands.numbers[node.input(0)]}
    for name, program in zip(("then", "else"), programs, strict=True):
        params[f"{name}_program"] = program
        params[f"{name}_inputs"] = operands.to_ports(node.reads[1:], program.inputs)
        params[f"{name}_outputs"] = operands.to_ports(node.outputs, program.outputs)
    return _task(node, "if", params, operands, max(program.instructions for program in programs))


def _lower_while(node: Node, lowering: Lowering) -> list[Task]:
    """The number of turns is known only at run time; the estimate counts one."""
    operands, (condition, body) = Operands(node), _programs(node, lowering)
    params: dict[str, Param] = {
        "condition": condition,
        "body": body,
        "start": operands.moves(node.reads, [operands.numbers.get(tensor, 0) for tensor in node.outputs]),
        "condition_inputs": operands.to_ports(node.outputs, condition.inputs),
        "condition_offset": condition.outputs[0].offset,
        "body_inputs": operands.to_ports(node.outputs, body.inputs),
        "body_outputs": operands.to_ports(node.outputs, body.outputs),
    }
    return _task(node, "while", params, operands, 2 * condition.instructions + body.instructions)


def _lower_call_once(node: Node, lowering: Lowering) -> list[Task]:
    """Its input is the variable, from `passes.graph.variables`, that tells whether it has run."""
    operands, (program,) = Operands(node), _programs(node, lowering)
    return _task(node, "call_once", {"program": program, "has_run": operands.numbers[node.input(0)]}, operands, 0)


OPS = (
    Op("IF", _infer_if, _lower_if, types="any"),
    Op("WHILE", _infer_while, _lower_while, types="any"),
    Op("CALL_ONCE", _infer_call_once, _lower_call_once, types="any", has_effects=True),
)
