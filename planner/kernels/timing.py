"""Where a program's cycles go: to which layers, and in calls of what length. It can stop only between calls."""

from typing import NamedTuple

from planner.ir.cost import RUNNER_CALL, counts
from planner.ir.graph import Node
from planner.ir.program import Program
from planner.ir.task import Task
from planner.machine.processor import Processor

RESUMING = RUNNER_CALL * 4
"""About what `ap_advance` does for a call: it also takes up its position, finds the call after, and saves that."""


class Layer(NamedTuple):
    """One of the model's operators, with all the steps that were made of it."""

    operator: int | None
    """Its number in the file, unless the planner added it."""
    op: str
    name: str
    cycles: int
    steps: tuple[int, ...]


class Call(NamedTuple):
    cycles: int
    owner: str


def output_name(node: Node) -> str:
    return next((tensor.name for tensor in node.outputs + node.reads), "")


def layers(program: Program, cpu: Processor) -> tuple[Layer, ...]:
    """In the order of their first steps. A subgraph counts towards the layer that runs it."""
    numbers: dict[int | Node, list[int]] = {}
    for number, step in enumerate(program.steps):
        node = step.task.node
        numbers.setdefault(node if node.index is None else node.index, []).append(number)
    found = []
    for steps in numbers.values():
        cycles = {number: round(cpu.price(program.steps[number].work)) for number in steps}
        node = program.steps[max(steps, key=cycles.__getitem__)].task.node
        found.append(Layer(node.index, node.op, output_name(node), sum(cycles.values()), tuple(steps)))
    return tuple(found)


def call_cycles(task: Task, band: int, cpu: Processor) -> int:
    """Of one resumed call. Control flow only copies its values, out and in again: a subgraph makes calls of its own."""
    if not any(isinstance(param, Program) for param in task.params.values()):
        return round(cpu.price(task.cost.counts(band) + RESUMING))
    sizes = [access.tensor.size_bytes for access in task.reads + task.writes if not access.tensor.is_variable]
    copying = counts("subgraph", calls=1, detours=1, operands=len(sizes), moved_bytes=sum(sizes))
    return round(cpu.price(copying + RESUMING))


def longest_call(program: Program, cpu: Processor) -> Call:
    steps = (step for each in program.walk() for step in each.steps)
    return max((Call(call_cycles(s.task, s.band, cpu), str(s.task.node)) for s in steps), default=Call(0, ""))
