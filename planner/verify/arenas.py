"""With named arenas, nothing may lie in the holes between them, or across one. The replay has checked all else."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from planner.ir.graph import Tensor
from planner.ir.program import Executable, Port, Program, Ring, Space
from planner.options import Options
from planner.verify.rules import fail


def variables(executables: Sequence[Executable]) -> list[Port]:
    """One that signatures share must have the same place in each, and is listed once."""
    ports = [port for executable in executables for port in executable.state]
    shared: dict[Tensor, Port] = {}
    for port in ports:
        if port.tensor.is_shared and shared.setdefault(port.tensor, port).offset != port.offset:
            fail(f"the shared variable {port.tensor} has two places")
    return [*shared.values(), *(port for port in ports if not port.tensor.is_shared)]


def verify_arenas(executables: Sequence[Executable]) -> None:
    """Work lies within the work of one arena. Each variable has bytes of its own beyond that, in one arena."""
    arenas = executables[0].arenas
    for executable in executables:
        for address, size_bytes, what in _extents(executable.program):
            number, offset = arenas.locate(address)
            if not 0 <= number < len(arenas) or offset + size_bytes > arenas.each[number].work_bytes:
                fail(f"{size_bytes} bytes of {what} at {offset} in arena {number} lie outside its working memory")
    state = sorted(variables(executables), key=lambda port: port.offset)
    for port in state:
        number, offset = arenas.locate(port.offset)
        arena = arenas.each[number] if 0 <= number < len(arenas) else None
        if not arena or not arena.work_bytes <= offset <= arena.size_bytes - port.tensor.size_bytes:
            fail(f"{port.tensor} lies outside the state of arena {number}")
    state = [port for port in state if port.tensor.count]
    for lower, upper in pairwise(state):
        if upper.offset < lower.offset + lower.tensor.size_bytes:
            fail(f"{upper.tensor} lies within {lower.tensor}")
    if any(arena.work_bytes > arena.size_bytes for arena in arenas.each):
        fail("working memory lies past the end of its arena")


def verify_ports(executable: Executable, options: Options) -> None:
    """Ports lie where the user asked, and an arena that is kept for one holds nothing else."""
    program, arenas = executable.program, executable.arenas
    for port in program.inputs[program.feeds_rows :] + program.outputs:
        if port.offset % options.line_bytes or executable.alignment % options.line_bytes:
            fail(f"{port.tensor} does not start a line")
    for pin in options.pins:
        for port in (program.inputs if pin.is_input else program.outputs)[pin.number : pin.number + 1]:
            if port.tensor.count and arenas.locate(port.offset)[0] != pin.arena:
                fail(f"{port.tensor} is not in the arena that it is pinned to")
            if not options.banks[pin.arena].budget_bytes:
                ends = (arenas.locate(address + size_bytes) for address, size_bytes, _ in _extents(program))
                if any(number == pin.arena and end > port.tensor.size_bytes for number, end in ends):
                    fail(f"{port.tensor} is not alone in its arena")


def _extents(program: Program) -> Iterator[tuple[int, int, object]]:
    """The address and size of every run of bytes that must be contiguous, and whose it is."""
    for port in program.inputs[program.feeds_rows :] + program.outputs:
        yield port.offset, port.tensor.size_bytes, port.tensor
    for step in program.steps:
        task = step.task
        yield from ((address, task.scratch_bytes, "scratch") for address in step.scratch)
        for access, operand in zip(task.reads + task.writes, step.operands, strict=True):
            rows, is_touched = operand.rows, access.first < access.end
            if operand.space is not Space.ARENA or not access.row_bytes or not is_touched.any():
                continue
            firsts, ends = access.first[is_touched], access.end[is_touched]
            if isinstance(rows, Ring):
                yield rows.offset, rows.slots * rows.row_bytes, access.tensor
            elif isinstance(rows, range):
                low = rows[int(firsts.min())]
                yield low, rows[int(ends.max()) - 1] + access.row_bytes - low, access.tensor
            else:
                spans = np.unique(np.column_stack([firsts, ends]), axis=0).tolist()
                yield from ((row, access.row_bytes, access.tensor) for first, end in spans for row in rows[first:end])
