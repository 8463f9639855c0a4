"""How often a task loads from or stores to each of its operands: what a slow memory would make it wait for."""

from typing import NamedTuple

from planner.ir.task import Task
from planner.machine.processor import Processor


class Traffic(NamedTuple):
    operands: tuple[float, ...]
    """For the task's reads, then its writes."""
    scratch: float


def traffic(task: Task, band: int, cpu: Processor) -> Traffic:
    """Of all its calls. Operands whose accesses are counted together share them equally."""
    usage, others = cpu.usage(task.cost.in_bands(task.units, band)), task.reads[1:]
    operands = [usage.source_accesses for _ in task.reads[:1]]
    operands += [usage.other_accesses / len(others) for _ in others]
    operands += [usage.result_accesses / len(task.writes) for _ in task.writes]
    return Traffic(tuple(operands), usage.scratch_accesses if task.scratch_bytes else 0)
