"""Where a program's loads and stores go: the traffic of each step, shared out among the addresses that it touches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from passes.schedule.addressing import program_of
from passes.schedule.arena_map import ArenaMap
from planner.ir.graph import Tensor
from planner.ir.program import Program, Space, Step
from planner.machine.processor import Processor
from planner.machine.traffic import traffic
from planner.solver.problem import Placement

BUFFER_BITS = 40


class Accesses(NamedTuple):
    """Of one invocation."""

    program: Program
    """With the buffers so far apart that an address has its buffer's number above BUFFER_BITS."""
    buffers: list[float]
    variables: dict[Tensor, float]
    pins: dict[int, int]
    """The arena of each buffer that holds a pinned port."""


def accesses_of(step: Step, cpu: Processor) -> Iterator[tuple[int | Tensor, float]]:
    """Each place is the address of some row or scratch, or a variable."""
    task = step.task
    counted = traffic(task, step.band, cpu)
    for access, operand, count in zip(task.reads + task.writes, step.operands, counted.operands, strict=True):
        rows = int((access.end - access.first).sum())
        if splice := access.splice:
            own = rows / max(int((splice.end - splice.first).sum()), 1)
            yield splice.span.history.variable, count * (1 - own)
            count *= own
        if operand.space is Space.STATE:
            yield access.tensor, count
        elif operand.space is Space.ARENA and rows and access.row_bytes:
            if not isinstance(operand.rows, tuple):
                yield operand.rows[0], count
                continue
            ends = len(operand.rows) + 1
            uses = np.cumsum(np.bincount(access.first, minlength=ends) - np.bincount(access.end, minlength=ends))
            yield from ((row, count * n / rows) for row, n in zip(operand.rows, uses.tolist(), strict=False) if n)
    in_subgraphs = sum(_all_in(param, cpu) for param in task.params.values() if isinstance(param, Program))
    yield from ((address, (counted.scratch + in_subgraphs) / len(step.scratch)) for address in step.scratch)


def _all_in(subgraph: Program, cpu: Processor) -> float:
    return sum(count for step in subgraph.steps for _, count in accesses_of(step, cpu))


def accesses_by_buffer(arena_map: ArenaMap) -> Accesses:
    lowered, count = arena_map.schedule.flow.shared.lowered, len(arena_map.problem.buffers)
    apart = tuple(number << BUFFER_BITS for number in range(count))
    program = program_of(arena_map, Placement(apart, count << BUFFER_BITS, 0, "feasible", ""))
    buffers, variables = [0.0] * count, dict[Tensor, float]()
    for step in program.steps:
        for place, amount in accesses_of(step, lowered.cpu):
            if isinstance(place, Tensor):
                variables[place] = variables.get(place, 0) + amount
            elif buffers:
                buffers[place >> BUFFER_BITS] += amount
    pinned = (port for port in program.inputs + program.outputs if port.tensor in lowered.pins and port.tensor.count)
    return Accesses(
        program, buffers, variables, {port.offset >> BUFFER_BITS: lowered.pins[port.tensor] for port in pinned}
    )
