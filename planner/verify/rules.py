"""What the replays of single calls and of loops both demand, and how they refuse a plan."""

from typing import NoReturn

from planner.ir.errors import VerificationError
from planner.ir.program import Space, Step


def fail(reason: str) -> NoReturn:
    raise VerificationError(f"the plan failed its own check, which is a fault in arenaplan: {reason}")


def check_place(address: int, size_bytes: int, alignment: int, limit: int, what: object) -> None:
    if address < 0 or address + size_bytes > limit or address % alignment:
        fail(f"{size_bytes} bytes of {what} at {address} are misaligned, or outside their {limit} bytes")


def check_addresses(step: Step, scratches: int) -> None:
    """The step has that many places for its scratch, and each of its operands is looked for where its tensor lives."""
    task = step.task
    accesses = task.reads + task.writes
    if (task.scratch_bytes and len(step.scratch) != scratches) or len(step.operands) != len(accesses):
        fail(f"{task.node} lacks an address")
    for access, operand in zip(accesses, step.operands, strict=True):
        tensor = access.tensor
        space = Space.STATE if tensor.is_variable else Space.CONSTANT if tensor.is_constant else Space.ARENA
        if operand.space is not space:
            fail(f"{tensor} is looked for in the {operand.space.value}")
