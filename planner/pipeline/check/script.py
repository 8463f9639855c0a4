"""Tells the driver in `harness/` what to run and which bytes to send back, and puts tensors together from them.

Most tensors never exist whole. After each kernel call the driver sends the rows that the call has just written.
"""

import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import BinaryIO, NamedTuple

import numpy as np

from planner.ir.program import Executable, Program, Space, Step
from planner.pipeline.check.runners import Inputs, Result, RunError

GUARD_BYTES = 4096
"""On each side of the arena. They hold junk, as the arena does at first, and must keep it."""


class _Verb(IntEnum):
    """As in `driver.c`, like `_Event`."""

    STOP = 0
    LOAD = 1
    SAVE = 2
    RESET = 3
    INFER = 4
    RESUME = 5
    END = 6


class _Event(IntEnum):
    CALLED = 1
    RETURNED = 2


_COMMAND = struct.Struct("<5I")
_ANSWER = struct.Struct("<2i")


class _Write(NamedTuple):
    """A call leaves `size_bytes` of a tensor, from byte `start`, at `offset` in the arena."""

    tensor: int
    start: int
    offset: int
    size_bytes: int


def _command(verb: _Verb, offset: int = 0, size_bytes: int = 0, model: int = 0, rows_offset: int = 0) -> bytes:
    return _COMMAND.pack(verb, offset, size_bytes, model, rows_offset)


def _load(offset: int, data: bytes) -> bytes:
    return _command(_Verb.LOAD, offset, len(data)) + data


class Script:
    """For one model. The driver's memory is the arenas, last first and between guards, and an input fed by rows."""

    def __init__(self, executable: Executable, model: int) -> None:
        self._program, self._model = executable.program, model
        self._calls = [(self._program.steps[step], call) for step, call in self._program.calls()]
        writes = [_joined(_writes(step, call)) for step, call in self._calls]
        self.tensor_bytes = _whole_tensors(self._program, writes)
        """The sizes of the tensors that can be seen, by their numbers in the model's file."""
        made = (access.tensor for step in self._program.steps for access in step.task.writes)
        self.kept_channels: dict[int | None, tuple[int, ...]] = {
            t.index: t.kept_channels for t in made if t.kept_channels and t.index in self.tensor_bytes
        }
        """Of those that were pruned."""
        self._writes = [[write for write in own if write.tensor in self.tensor_bytes] for own in writes]
        self._arenas, self._guards, self._rows = executable.arenas, [], 0
        self.starts: list[int] = []
        """Of each arena."""
        for size_bytes in reversed([arena.size_bytes for arena in self._arenas.each] or [executable.arena_bytes]):
            start = (self._rows // GUARD_BYTES + 1 + bool(self._rows)) * GUARD_BYTES
            self.starts.insert(0, start + executable.alignment)  # aligned as the header asks, and no better
            self._guards.append(range(self._rows, self.starts[0]))
            self._rows = self.starts[0] + size_bytes
        self._guards.append(range(self._rows, self._rows + GUARD_BYTES))
        self._rows += GUARD_BYTES
        self.memory_bytes = self._rows + (self._program.inputs[0].tensor.size_bytes if self._program.feeds_rows else 0)

    def _place(self, address: int) -> int:
        number, offset = self._arenas.locate(address)
        return self.starts[number] + offset

    def _junk(self) -> bytes:
        return np.random.default_rng(0).bytes(self._rows)

    def text(self, runs: Sequence[Inputs]) -> Iterator[bytes]:
        yield struct.pack("<I", self.memory_bytes)
        yield _load(0, self._junk())
        yield _command(_Verb.RESET, self.starts[0], model=self._model)
        places = [self._place(port.offset) for port in self._program.inputs]
        if self._program.feeds_rows:
            places[0] = self._rows
        inference = b"".join(self._inference())
        for inputs in runs:
            for place, values in zip(places, inputs, strict=True):
                yield _load(place, values.tobytes())
            yield inference
        yield _command(_Verb.STOP)

    def _inference(self) -> Iterator[bytes]:
        row_bytes = 0
        if self._program.feeds_rows:
            fed = self._program.inputs[0].tensor
            row_bytes = fed.size_bytes // fed.shape[1]
        yield _command(_Verb.INFER, self.starts[0], row_bytes, self._model, self._rows)
        for writes in self._writes:
            yield from (_command(_Verb.SAVE, self._place(write.offset), write.size_bytes) for write in writes)
            yield _command(_Verb.RESUME)
        for port in self._program.outputs:
            yield _command(_Verb.SAVE, self._place(port.offset), port.tensor.size_bytes)
        for guard in self._guards:
            yield _command(_Verb.SAVE, guard.start, len(guard))
        yield _command(_Verb.END)

    def results(self, answers: BinaryIO, ending: str) -> Iterator[Result]:
        """One run's after another. Where the answers stop, it raises `RunError` with `ending`, which says why."""
        junk = self._junk()
        while True:
            yield self._result(answers, ending, junk)

    def _result(self, answers: BinaryIO, ending: str, junk: bytes) -> Result:
        inner = {tensor: bytearray(size_bytes) for tensor, size_bytes in self.tensor_bytes.items()}
        for (step, _), writes in zip(self._calls, self._writes, strict=True):
            stopped = f"{ending}, in kernel {step.task.kernel} of {step.task.node}"
            if status := _status(answers, _Event.CALLED, stopped):
                return Result([], {}, status)
            for tensor, start, _, size_bytes in writes:
                inner[tensor][start : start + size_bytes] = _take(answers, size_bytes, stopped)
        if status := _status(answers, _Event.RETURNED, ending):
            return Result([], {}, status)
        outputs = [_take(answers, port.tensor.size_bytes, ending) for port in self._program.outputs]
        if any(_take(answers, len(guard), ending) != junk[guard.start : guard.stop] for guard in self._guards):
            raise RunError("it wrote outside its arena")
        return Result(outputs, {tensor: bytes(data) for tensor, data in inner.items()})


def _take(answers: BinaryIO, size_bytes: int, ending: str) -> bytes:
    data = answers.read(size_bytes)
    if len(data) < size_bytes:
        raise RunError(ending)
    return data


def _status(answers: BinaryIO, expected: _Event, ending: str) -> int:
    """0 if the expected event came next, or what the inference returned instead."""
    event, status = _ANSWER.unpack(_take(answers, _ANSWER.size, ending))
    if event != expected and not status:
        raise RunError("it did not make the calls of its plan")
    return int(status)


def _writes(step: Step, call: int) -> Iterator[_Write]:
    units = step.units_of(call)
    for access, operand in zip(step.task.writes, step.operands[len(step.task.reads) :], strict=True):
        if operand.space is Space.ARENA and access.tensor.index is not None:
            rows = dict.fromkeys(row for unit in units for row in range(access.first[unit], access.end[unit]))
            for row in rows:
                start = access.offset_bytes + row * access.row_bytes
                yield _Write(access.tensor.index, int(start), int(operand.rows[row]), access.row_bytes)


def _joined(writes: Iterator[_Write]) -> list[_Write]:
    """Rows that are neighbours both in their tensor and in the arena travel together."""
    joined: list[_Write] = []
    for write in writes:
        last = joined[-1] if joined else None
        if last and write[:3] == (last.tensor, last.start + last.size_bytes, last.offset + last.size_bytes):
            joined[-1] = last._replace(size_bytes=last.size_bytes + write.size_bytes)
        else:
            joined.append(write)
    return joined


def _whole_tensors(program: Program, writes: Sequence[Sequence[_Write]]) -> dict[int, int]:
    """The sizes of those whose every byte some call writes, in the order of their steps."""
    tensors = (access.tensor for step in program.steps for access in step.task.writes)
    written = {tensor.index: np.zeros(tensor.size_bytes, bool) for tensor in tensors if tensor.index is not None}
    for write in (write for own in writes for write in own):
        written[write.tensor][write.start : write.start + write.size_bytes] = True
    return {tensor: len(marks) for tensor, marks in written.items() if marks.size and marks.all()}
