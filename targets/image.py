"""An executable as the constant data that the runtime walks: its steps, operands and order of calls, as members.

The C target prints the members as one struct, and the Python target stores their bytes.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.ir.graph import Tensor
from planner.ir.history import History
from planner.ir.program import Executable, Operand, Program, Ring, Rows, Space, Step
from planner.ir.task import Access, External, Task
from targets.declarations import constants
from targets.members import WEIGHTS, Member, Members, Reference, struct_bytes
from targets.stretches import Stretch, stretches

WORTH_JOINING_BYTES = 512
"""Models with less in common keep images of their own, so that a linker can drop one that is not called."""


@dataclass(frozen=True)
class Image:
    members: tuple[Member, ...]
    """They lie end to end, each at a multiple of 4 bytes or its own alignment, and the first is the `ap_model`."""
    kernels: tuple[str, ...]
    externals: tuple[External, ...]
    slides: bool
    """It keeps the history of a sliding window."""

    @cached_property
    def data(self) -> bytes:
        return b"".join(member.data for member in self.members)

    def size_bytes(self, kind: str) -> int:
        return sum(len(member.data) for member in self.members if member.kind == kind)


def build_image(executable: Executable) -> Image:
    return _Builder([executable]).build()


def joint_image(executables: Sequence[Executable], images: Sequence[Image]) -> Image | None:
    """One image for models that have weights in common. It starts with an `ap_model` for each of them.

    Each model's offsets count from its own `ap_model`, so the runner cannot tell it from an image of its own.
    """
    weights = [member.data for image in images for member in image.members if member.kind == WEIGHTS]
    if len(images) == 1 or sum(map(len, weights)) - sum(map(len, set(weights))) < WORTH_JOINING_BYTES:
        return None
    return _Builder(executables).build()


def constants_of(tasks: Sequence[Task]) -> set[bytes]:
    """The weights and tables that an image would hold for these tasks."""
    members = Members(0, lambda subgraph: 0)
    for task in tasks:
        if task.params and not any(isinstance(param, Program) for param in task.params.values()):
            members.typed(f"ap_{task.kernel}_params", task.params, "params")
        for tensor in (read.tensor for read in task.reads if read.tensor.is_constant):
            members.array("constant", np.asarray(tensor.data))
    return {member.data for member in members.members}


class _Builder:
    def __init__(self, executables: Sequence[Executable]) -> None:
        self._executables = executables
        self._members = Members(struct_bytes("ap_model") * len(executables), self._program)
        self._state: dict[Tensor, int] = {}

    def build(self) -> Image:
        """With several models, the image has the kernels and the externals of them all."""
        models, kernels, externals = [], list[str](), list[External]()
        for number, executable in enumerate(self._executables):
            fields = self._model(executable)
            kernels += self._members.kernels
            externals += self._members.externals
            models.append(self._members.end_model(f"model{number or ''}", fields))
        slides = any(executable.program.histories for executable in self._executables)
        return Image((*models, *self._members.members), tuple(kernels), tuple(externals), slides)

    def _model(self, executable: Executable) -> dict[str, object]:
        self._state = {port.tensor: port.offset for port in executable.state}
        variables = [self._variable(tensor, offset) for tensor, offset in self._state.items()]
        return {
            "program": self._program(executable.program),
            "variables": self._members.structs("variables", "ap_variable", variables),
            "variable_count": len(variables),
            "history": self._history(executable.program),
        }

    def _variable(self, tensor: Tensor, offset: int) -> dict[str, object]:
        self._members.about = str(tensor)
        initial = b"\0" if tensor.data is None else tensor.data.tobytes() or b"\0"
        uniform = initial.count(initial[0]) == len(initial)
        values = None if uniform or tensor.data is None else self._members.array("initial", tensor.data, WEIGHTS)
        return {"offset": offset, "size_bytes": tensor.size_bytes, "values": values, "fill": initial[0] * uniform}

    def _history(self, program: Program) -> Reference | int:
        rings = [self._ring(history) for history in program.histories]
        if not rings:
            return 0
        port = program.inputs[0]
        zeros = np.full(port.tensor.shape, port.tensor.zero_point, port.tensor.dtype.numpy)
        fields = {
            "rings": self._members.structs("rings", "ap_history_ring", rings),
            "ring_count": len(rings),
            "primer": self._program(program, program.priming_steps),
            "zeros": self._variable(replace(port.tensor, data=zeros), port.offset),
        }
        return self._members.struct("history", "ap_history", fields)

    def _ring(self, history: History) -> dict[str, object]:
        offset = self._state[history.variable]
        sizes = {"size_bytes": history.ring_bytes, "turn_bytes": history.turn_bytes}
        return {"offset": offset, **sizes, "phase": offset + history.phase_offset}

    def _program(self, program: Program, only: Collection[int] | None = None) -> Reference | int:
        """A step that is not among `only` becomes a copy of no rows."""
        steps = [self._step(step) for step in program.steps]
        if only is not None:
            idle = {"kernel": self._members.kernels["copy"], "units": 0}
            steps = [step if number in only else step | idle for number, step in enumerate(steps)]
        self._members.about = "the schedule"
        table = self._members.structs("steps", "ap_step", steps)
        found = [self._stretch(table, stretch) for stretch in stretches(program)]
        end = dict.fromkeys(("steps", "paces", "entries", "entry_count", "laps"), 0)
        return self._members.structs("program", "ap_stretch", [*found, end])

    def _stretch(self, steps: Reference | int, stretch: Stretch) -> dict[str, object]:
        assert isinstance(steps, Reference)
        return {
            "steps": steps.plus(stretch.first_step * struct_bytes("ap_step")),
            "paces": self._members.structs("paces", "ap_pace", stretch.paces),
            "entries": self._members.array("calls", np.array(stretch.entries, np.uint16)),
            "entry_count": len(stretch.entries),
            "laps": stretch.laps,
        }

    def _step(self, step: Step) -> dict[str, object]:
        task = step.task
        self._members.about = str(task.node)
        params = self._members.struct("params", f"ap_{task.kernel}_params", task.params) if task.params else 0
        pairs = zip(task.reads + task.writes, step.operands, strict=True)
        operands = [self._spliced(access, place) for access, place in pairs]
        return {
            "kernel": self._members.kernel_number(task.kernel),
            "params": params,
            "operands": self._members.structs("operands", "ap_operand", operands),
            "scratch": self._members.structs(
                "scratch", "ap_operand", [self._in_arena(step.scratch)] if step.scratch else []
            ),
            "units": task.units,
            "band": step.band,
        }

    def _spliced(self, access: Access, operand: Operand) -> dict[str, object]:
        own = self._operand(access.tensor, operand)
        if access.splice is None:
            return own
        span = access.splice.span
        rows = {"row": access.splice.row, "rows": span.size_bytes // access.row_bytes, "start": span.start}
        splice = self._members.struct("splice", "ap_splice", {"own": own, "ring": self._ring(span.history), **rows})
        return _place("AP_SPLICE", splice, access.row_bytes)

    def _operand(self, tensor: Tensor, operand: Operand) -> dict[str, object]:
        if operand.space is Space.ARENA:
            return self._in_arena(operand.rows)
        assert isinstance(operand.rows, range)
        start, stride = operand.rows.start, operand.rows.step
        if operand.space is Space.STATE:
            return _place("AP_STATE", self._state[tensor] + start, stride)
        assert tensor.data is not None
        return _place("AP_IMAGE", self._members.array("constant", tensor.data, WEIGHTS).plus(start), stride)

    def _in_arena(self, rows: Rows) -> dict[str, object]:
        if isinstance(rows, Ring):
            ring = {"offset": rows.offset, "slots": rows.slots, "phase": rows.phase}
            return _place("AP_RING", self._members.struct("ring", "ap_ring", ring), rows.row_bytes)
        if isinstance(rows, range):
            return _place("AP_ARENA", rows.start, rows.step)
        strides = set(np.diff(rows).tolist())
        if len(strides) <= 1 and min(strides, default=0) >= 0:
            return _place("AP_ARENA", rows[0] if rows else 0, min(strides, default=0))
        narrow = max(rows) < 1 << 16
        table = self._members.array("rows", np.array(rows, np.uint16 if narrow else np.uint32))
        return _place("AP_TABLE16" if narrow else "AP_TABLE32", table, 0)


def _place(space: str, offset: Reference | int, row_stride: int) -> dict[str, object]:
    return {"space": constants()[space], "offset": offset, "row_stride": row_stride}
