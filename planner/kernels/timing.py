"""Where a program's cycles go: to which layers, and in calls of what length. It can stop only between calls."""

from collections.abc import Sequence
from typing import NamedTuple

from planner.ir.cost import RUNNER_CALL, Counts, counts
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


def steps_by_layer(program: Program) -> list[list[int]]:
    """In the order of their first steps. A subgraph counts towards the layer that runs it."""
    numbers: dict[int | Node, list[int]] = {}
    for number, step in enumerate(program.steps):
        node = step.task.node
        numbers.setdefault(node if node.index is None else node.index, []).append(number)
    return list(numbers.values())


def layers(program: Program, cpu: Processor, step_cycles: Sequence[int] = ()) -> tuple[Layer, ...]:
    """Without each step's cycles, they are those in an arena that has no waits."""
    step_cycles = step_cycles or [round(cpu.price(step.work)) for step in program.steps]
    found = []
    for steps in steps_by_layer(program):
        cycles = {number: step_cycles[number] for number in steps}
        node = program.steps[max(steps, key=cycles.__getitem__)].task.node
        found.append(Layer(node.index, node.op, output_name(node), sum(cycles.values()), tuple(steps)))
    return tuple(found)


def call_cycles(task: Task, band: int, cpu: Processor, wait_cycles: float = 0) -> int:
    """Of one resumed call, if each access to an operand or to scratch waits that long."""
    work = _own_work(task, band) + RESUMING
    return round(cpu.price(work) + (wait_cycles and wait_cycles * _accesses(work, cpu)))


def _own_work(task: Task, band: int) -> Counts:
    """Control flow only copies its values, out and in again: a subgraph makes calls of its own."""
    if not _subgraphs(task):
        return task.cost.counts(band)
    sizes = [access.row_bytes for access in task.reads + task.writes if not access.tensor.is_variable]
    return counts("subgraph", calls=1, detours=1, operands=len(sizes), moved_bytes=sum(sizes))


def _subgraphs(task: Task) -> list[Program]:
    return [param for param in task.params.values() if isinstance(param, Program)]


def _accesses(work: Counts, cpu: Processor) -> float:
    usage = cpu.usage(work)
    return usage.source_accesses + usage.other_accesses + usage.result_accesses + usage.scratch_accesses


def longest_call(program: Program, cpu: Processor, step_cycles: Sequence[int]) -> Call:
    """`step_cycles` are those of each of the program's steps. What they hold beyond its work is waiting for memory."""
    longest = Call(0, "")
    for step, cycles in zip(program.steps, step_cycles, strict=True):
        waits = max(cycles - round(cpu.price(step.work)), 0)
        wait_cycles = waits and waits / max(_accesses(step.work, cpu), 1)
        nested = (own for subgraph in _subgraphs(step.task) for each in subgraph.walk() for own in each.steps)
        for own in (step, *nested):
            longest = max(longest, Call(call_cycles(own.task, own.band, cpu, wait_cycles), str(own.task.node)))
    return longest
