"""Judges from a placed schedule where a copy of rows might pay, and searches again with those copies."""

from collections.abc import Sequence

from passes.memory.relays import Relay, copier, relayed
from passes.memory.views import variants
from passes.schedule.accesses import BUFFER_BITS
from passes.schedule.flow import Flow
from passes.schedule.grouping import Schedule, smallest
from passes.schedule.tiers import Tiers, TierSearch
from planner.ir.program import Operand, Program, Space
from planner.machine.runner import MAX_STEPS
from planner.machine.traffic import traffic

ROUNDS = 3
"""Of searching with copies, and dropping the idle ones."""
LEAN_SHARE = 0.1
"""Of the work, for the lean schedule of a flow with copies. It is only a fallback."""
LEAST_RETURN = 1.3
"""A copy must save this many times what it costs, as its rows also take fast memory."""


def with_relays(flow: Flow, relays: Sequence[Relay], tiers: Tiers, work: int) -> Schedule | None:
    """The fastest schedule with those of the copies that gain anything. None if none does."""
    for _ in range(ROUNDS):
        if not relays or len(flow.jobs) + len(relays) > MAX_STEPS:
            return None
        shared, copies = relayed(flow.shared, relays)
        near = {node: next(t for t in node.reads + node.outputs if t is not copies[node].tensor) for node in copies}
        lean = smallest(Flow(shared), round(LEAN_SHARE * work))
        schedule, idle = TierSearch(lean, work, near).fastest(tiers)
        if not idle:
            break
        relays = [relay for node, relay in copies.items() if node not in idle]
    return schedule


class Waits:
    """What the operands of a program wait. It has its buffers apart, and `by_buffer` has each one's cycles."""

    def __init__(self, flow: Flow, program: Program, by_buffer: Sequence[int], least: int) -> None:
        self._flow, self._program, self._by_buffer, self._least = flow, program, by_buffer, least

    def promising(self) -> list[Relay]:
        shared = self._flow.shared
        cpu, found = shared.lowered.cpu, []
        numbers = {variant: number for number, task in enumerate(shared.tasks) for variant in variants(task)}
        for step, runs_alone in zip(self._program.steps, self._flow.runs_alone, strict=True):
            task, counted = step.task, traffic(step.task, step.band, cpu).operands
            for access, operand, count in zip(task.reads + task.writes, step.operands, counted, strict=True):
                extra = self._of(operand) - self._least
                if extra > 0 and not runs_alone and (copy := copier(shared.tasks[numbers[task]], access.tensor)):
                    cycles = cpu.price(copy.cost.in_bands(copy.units, 1)) + extra * traffic(copy, 1, cpu).operands[0]
                    found += [Relay(numbers[task], access.tensor)] * (extra * count > LEAST_RETURN * cycles)
        return list(dict.fromkeys(found))

    def _of(self, operand: Operand) -> float:
        """For each access, on average."""
        if operand.space is not Space.ARENA or not self._by_buffer:
            return 0
        rows = operand.rows if isinstance(operand.rows, tuple) else [operand.rows[0]]
        return sum(self._by_buffer[row >> BUFFER_BITS] for row in rows) / len(rows)
