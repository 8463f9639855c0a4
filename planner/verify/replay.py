"""Replays a program's reads and writes over its arena.

It trusts only what kernels declare and the addresses in the program: no lifetime, group or overlap. A program that
passes reads, at every call, the very bytes that the model says it should.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple, NoReturn

import numpy as np

from planner.ir.graph import Tensor
from planner.ir.history import PHASE_BYTES
from planner.ir.program import Executable, Operand, Port, Program, Rows, Space, Step
from planner.ir.task import Access, Sweep, Task
from planner.verify.arenas import variables, verify_arenas
from planner.verify.contents import Contents, Numbering, Run, Scratch
from planner.verify.loops import replay_loop
from planner.verify.rules import check_addresses, check_place, fail

_COLUMNS_AT_ONCE = 1 << 16


def verify(program: Program) -> None:
    """Raises `VerificationError` unless the program is sound. Each subgraph's program is verified when it is made."""
    _Replay(program).run()


def verify_state(executables: Sequence[Executable]) -> None:
    """Every variable must have aligned bytes of its own, which no model's work reaches."""
    for executable in executables:
        _check_alignments(executable)
    if executables[0].arenas:
        verify_arenas(executables)
        return
    spans = [(0, max(executable.program.work_bytes for executable in executables), "the working memory")]
    spans += [(port.offset, port.offset + port.tensor.size_bytes, str(port.tensor)) for port in variables(executables)]
    for executable in executables:
        spans.append((executable.arena_bytes, executable.arena_bytes, "the end of the arena"))
    for (_, end, lower), (start, _, upper) in pairwise(sorted(spans)):
        if start < end:
            fail(f"{upper} lies within {lower}")
    if max(end for _, end, _ in spans) > min(executable.arena_bytes for executable in executables):
        fail("state lies past the end of the arena")


def _check_alignments(executable: Executable) -> None:
    offsets = {port.tensor: port.offset for port in executable.state}
    for task in (step.task for program in executable.program.walk() for step in program.steps):
        for access in task.reads + task.writes:
            tensor, alignment = access.tensor, access.row_alignment
            if tensor.count and not tensor.is_constant and executable.alignment % alignment:
                fail(f"the arena is less aligned than {task.node} needs")
            if tensor.is_variable and (tensor not in offsets or offsets[tensor] % alignment):
                fail(f"the variable {tensor} has no aligned place")
            ring = access.splice.span.history.variable if access.splice else None
            if ring and (ring not in offsets or offsets[ring] % max(alignment, PHASE_BYTES)):
                fail(f"{ring} has no aligned place")


@lru_cache(4096)
def _trails(sweep: Sweep, gap_bytes: int, row_bytes: int) -> bool:
    """Whether an output row that starts this far below an input row never writes on a byte that is still to be read."""
    for start in range(0, sweep.columns, _COLUMNS_AT_ONCE):
        columns = np.arange(start, min(start + _COLUMNS_AT_ONCE, sweep.columns))
        floors = np.maximum(columns * sweep.read_bytes - sweep.behind_bytes, 0)
        if ((floors < row_bytes) & ((columns + 1) * sweep.write_bytes > gap_bytes + floors)).any():
            return False
    return True


class _Rows(NamedTuple):
    """An operand in the arena, with the runs of each of its rows."""

    access: Access
    addresses: Rows
    first: list[int]
    end: list[int]
    runs: dict[int, list[Run]]

    def touched(self, units: range) -> list[int]:
        if len(units) == 1:
            return list(range(self.first[units.start], self.end[units.start]))
        spans = dict.fromkeys((self.first[unit], self.end[unit]) for unit in units)
        return list({row: None for span in spans for row in range(*span)})


class _Replay:
    def __init__(self, program: Program) -> None:
        self.program, self.numbering, self.contents = program, Numbering(program.views), Contents()

    def run(self) -> None:
        program = self.program
        self._check_calls()
        self._check_order_of_state()
        inputs = [run for port in program.inputs[program.feeds_rows :] for run in self._whole(port)]
        self._write(inputs, "the inputs")
        operands = cache(self._operands)
        made = [0] * len(program.steps)
        for order, loop in program.stretches():
            if loop:
                replay_loop(program, loop, self.numbering, self.contents)
                continue
            for number in order:
                step = program.steps[number]
                self._call(step, made[number], *operands(step))
                made[number] += 1
        self._expect([run for port in program.outputs for run in self._whole(port)], "an output")
        if program.keeps_inputs:
            self._expect(inputs, "a kept input")

    def _check_calls(self) -> None:
        """A loop answers for all the calls of its steps."""
        program = self.program
        edges = [0, *(edge for loop in program.loops for edge in (loop.first, loop.end)), len(program.order)]
        made: Counter[int] = Counter()
        for order, loop in program.stretches():
            made.update({number: program.steps[number].calls for number in order} if loop else order)
        if edges != sorted(edges) or made != {number: step.calls for number, step in enumerate(program.steps)}:
            fail("the order does not make each call exactly once")

    def _check_order_of_state(self) -> None:
        latest: dict[Tensor, int] = {}
        for number in self.program.order:
            task = self.program.steps[number].task
            for access in task.reads + task.writes:
                if access.tensor.is_variable and task.node.index is not None:
                    if task.node.index < latest.get(access.tensor, 0):
                        fail(f"{task.node} touches {access.tensor} after a later operator has")
                    latest[access.tensor] = task.node.index

    def _whole(self, port: Port) -> list[Run]:
        tensor = port.tensor
        check_place(port.offset, tensor.size_bytes, tensor.dtype.item_bytes, self.program.work_bytes, tensor)
        return list(self.numbering.runs(tensor, 0, tensor.size_bytes, port.offset))

    def _operands(self, step: Step) -> tuple[list[_Rows], list[_Rows]]:
        task = step.task
        check_addresses(step, step.calls)
        rows = [self._rows(*pair) for pair in zip(task.reads + task.writes, step.operands, strict=True)]
        return list(filter(None, rows[: len(task.reads)])), list(filter(None, rows[len(task.reads) :]))

    def _rows(self, access: Access, operand: Operand) -> _Rows | None:
        tensor, size, space = access.tensor, access.row_bytes, operand.space
        rows = _Rows(access, operand.rows, access.first.tolist(), access.end.tolist(), {})
        for row in rows.touched(range(len(rows.first))) if size else ():
            start, address = access.offset_bytes + row * size, operand.rows[row]
            check_place(start, size, 1, tensor.size_bytes, tensor)
            if space is Space.ARENA:
                check_place(address, size, access.row_alignment, self.program.work_bytes, tensor)
                rows.runs[row] = list(self.numbering.runs(tensor, start, size, address))
            elif address != start:
                fail(f"row {row} of {tensor} is looked for at {address}")
        return rows if rows.runs else None

    def _call(self, step: Step, call: int, reads: list[_Rows], writes: list[_Rows]) -> None:
        task, units = step.task, step.units_of(call)
        scratch: list[Run] = []
        if task.scratch_bytes:
            address = step.scratch[call]
            check_place(address, task.scratch_bytes, task.scratch_alignment, self.program.work_bytes, "scratch")
            scratch.append((address, address + task.scratch_bytes, self.numbering.base(Scratch(step)) - address))
            if task.keeps_scratch and call:
                self._expect(scratch, task.node)
            self.contents.write(*scratch[0])
        read_rows = [(rows, rows.touched(units)) for rows in reads]
        self._expect([run for rows, touched in read_rows for row in touched for run in rows.runs[row]], task.node)
        self._write([run for rows in writes for row in rows.touched(units) for run in rows.runs[row]], task.node)
        self._expect(scratch, task.node)
        for rows, touched in read_rows:
            if overwritten := [row for row in touched if any(self.contents.mismatch(*run) for run in rows.runs[row])]:
                _check_overwrites(task, units, writes, rows, overwritten)

    def _write(self, runs: list[Run], writer: object) -> None:
        for run in runs:
            self.contents.write(*run)
        if len(runs) > 1:
            self._expect(runs, writer)

    def _expect(self, runs: Iterable[Run], reader: object) -> None:
        for run in runs:
            if wrong := self.contents.mismatch(*run):
                fail(self.numbering.misread(reader, run[2], *wrong))


def _check_overwrites(task: Task, units: range, writes: list[_Rows], read: _Rows, rows: list[int]) -> None:
    """A kernel promises an order only within a unit, so in a wider call a row may only be replaced where it lies."""
    sweep, size = read.access.sweep, read.access.row_bytes

    def refuse(row: int) -> NoReturn:
        fail(f"{task.node} writes on row {row} of {read.access.tensor} before it has read it")

    if sweep is None or len(task.writes) != 1:
        refuse(rows[0])
    write = writes[0]
    written = sorted(write.touched(units), key=write.addresses.__getitem__)
    starts = [write.addresses[row] for row in written]
    only_readers: dict[int, int | None] = {}
    for unit in units:
        for row in range(read.first[unit], read.end[unit]):
            only_readers[row] = None if row in only_readers else unit
    for row in rows:
        address, reader = read.addresses[row], only_readers[row]
        for at in range(bisect_right(starts, address - write.access.row_bytes), bisect_left(starts, address + size)):
            gap = address - starts[at]
            own = reader is not None and (write.first[reader], write.end[reader]) == (written[at], written[at] + 1)
            if not (own and (len(units) == 1 or not gap) and _trails(sweep, gap, size)):
                refuse(row)
