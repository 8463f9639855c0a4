"""IF, WHILE and CALL_ONCE. Each subgraph is planned on its own, and has its arena in the task's scratch.

Values are copied in and out. A loop carries those that change in its outputs, and reads the others where they came in.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, Counts, counts
from planner.ir.graph import Graph, Node, Tensor
from planner.ir.program import Port, Program
from planner.ir.task import Access, Copy, Param, Task, Work
from planner.kernels.control.turns import known_turns
from planner.kernels.lowering import Lowering

POSITION_BYTES = 16
"""An `ap_position`, which starts the scratch: where the runner goes on once the subgraph has run."""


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
        pairs = zip(tensors, places, strict=True)
        return table_of_moves([(self.numbers[t], place, t.size_bytes) for t, place in pairs if t.count])

    def to_ports(self, tensors: Sequence[Tensor], ports: Sequence[Port]) -> dict[str, Param]:
        return self.moves(tensors, [port.offset for port in ports])


def table_of_moves(rows: Sequence[tuple[int, int, int]]) -> dict[str, Param]:
    """An `ap_moves`."""
    return {"table": np.array(rows, np.int32) if rows else None, "count": len(rows)}


def _programs(node: Node, lowering: Lowering) -> list[Program]:
    return [lowering.plan(subgraph) for subgraph in node.subgraphs]


def moving(tensors: Sequence[Tensor]) -> Counts:
    return counts("subgraph", operands=len(tensors), moved_bytes=sum(tensor.size_bytes for tensor in tensors))


def detour(program: Program, has_results: bool = True) -> Counts:
    """The work of a subgraph, with that of copying its values in and out."""
    ports = program.inputs + (program.outputs if has_results else ())
    return counts("subgraph", detours=1) + moving([port.tensor for port in ports]) + program.work


def _task(node: Node, kernel: str, params: dict[str, Param], operands: Operands, work: Counts) -> list[Task]:
    programs = [param for param in params.values() if isinstance(param, Program)]
    task = Task(
        node,
        kernel,
        params,
        operands.reads,
        operands.writes,
        Cost(counts("subgraph", calls=1) + work),
        scratch_bytes=POSITION_BYTES + max(program.work_bytes for program in programs),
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
    slower = max(map(detour, programs), key=lowering.cpu.price)
    return _task(node, "if", params, operands, slower)


def _lower_while(node: Node, lowering: Lowering) -> list[Work]:
    """If the number of turns is known only at run time, the estimate counts one."""
    tested, turned = node.subgraphs
    slots = range(len(node.outputs))
    fixed = [slot for slot in slots if turned.outputs[slot] is turned.inputs[slot] and _is_activation(node.input(slot))]
    carried = [slot for slot in slots if slot not in fixed]
    if not any(node.outputs[slot].count for slot in carried):  # a task must write something, or it would never run
        fixed, carried = [], list(slots)
    values = [node.input(slot) if slot in fixed else node.outputs[slot] for slot in slots]
    starts, results = [node.input(slot) for slot in carried], [values[slot] for slot in carried]
    turned = replace(turned, outputs=tuple(turned.outputs[slot] for slot in carried))
    condition, condition_values = _on_what_it_reads(tested, values, lowering)
    body, body_values = _on_what_it_reads(turned, values, lowering)
    operands = Operands(replace(node, outputs=tuple(results)))
    params: dict[str, Param] = {
        "condition": condition,
        "body": body,
        "start": operands.moves(starts, [operands.numbers.get(tensor, 0) for tensor in results]),
        "condition_inputs": operands.to_ports(condition_values, condition.inputs),
        "condition_offset": condition.outputs[0].offset,
        "body_inputs": operands.to_ports(body_values, body.inputs),
        "body_outputs": operands.to_ports(results, body.outputs),
    }
    known = known_turns(node)
    turns = 1 if known is None else known
    work = moving(starts) + detour(condition, has_results=False) * (turns + 1) + detour(body) * turns
    views = [Copy(node, values[slot], node.outputs[slot], values[slot].size_bytes) for slot in fixed]
    return [*_task(node, "while", params, operands, work), *views]


def _is_activation(tensor: Tensor) -> bool:
    return tensor.data is None and not tensor.is_variable


def _on_what_it_reads(subgraph: Graph, values: Sequence[Tensor], lowering: Lowering) -> tuple[Program, list[Tensor]]:
    """The subgraph's program without its unread inputs, and the values for those that are left."""
    used = {*subgraph.outputs, *(tensor for node in subgraph.nodes for tensor in node.reads)}
    pairs = [(port, value) for port, value in zip(subgraph.inputs, values, strict=True) if port in used]
    program = lowering.plan(replace(subgraph, inputs=tuple(port for port, _ in pairs)))
    return program, [value for _, value in pairs]


def _lower_call_once(node: Node, lowering: Lowering) -> list[Task]:
    """Its input is the variable, from `passes.graph.variables`, that tells whether it has run."""
    operands, (program,) = Operands(node), _programs(node, lowering)
    return _task(
        node, "call_once", {"program": program, "has_run": operands.numbers[node.input(0)]}, operands, Counts()
    )


LOWERINGS = {"IF": _lower_if, "WHILE": _lower_while, "CALL_ONCE": _lower_call_once}
