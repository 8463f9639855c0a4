"""An executable as the constant data that the runtime walks: a row of typed members that refer to each other by offset.

The C target prints the members as one struct, and the Python target stores their bytes. Equal members are kept once.
"""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from planner.ir.graph import Array, Tensor
from planner.ir.history import History
from planner.ir.program import Executable, Operand, Program, Ring, Rows, Space, Step
from planner.ir.task import Access, Callee, External, Param, Records, Task
from targets.c_text import c_type
from targets.library import constants, resolve
from targets.stretches import Stretch, stretches

TABLE, WEIGHTS = "tables", "weights"
"""The kinds of member, as the report labels their flash."""
WORTH_JOINING_BYTES = 512
"""Models with less in common keep images of their own, so that a linker can drop one that is not called."""


@dataclass(frozen=True)
class Reference:
    """The offset of a byte of a member."""

    member: Member
    byte: int = 0

    def plus(self, size_bytes: int) -> Reference:
        return Reference(self.member, self.byte + size_bytes)


Value: TypeAlias = "int | float | Reference | list[Value] | dict[str, Value]"


@dataclass(frozen=True, eq=False)
class Member:
    """An array of numbers, an array of structs or one struct."""

    name: str
    type: str
    value: Array | Value = field(repr=False)
    offset: int
    data: bytes = field(repr=False)
    kind: str = TABLE
    about: str = ""
    """What it belongs to, for a comment in the source."""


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
    return _Builder(()).constants_of(tasks)


def _words(value: Value) -> Iterator[bytes]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
    elif isinstance(value, Reference):
        yield struct.pack("<I", value.member.offset + value.byte)
    else:
        yield struct.pack("<f", value) if isinstance(value, float) else struct.pack("<I", value & 0xFFFFFFFF)


class _Builder:
    def __init__(self, executables: Sequence[Executable]) -> None:
        self._executables = executables
        self._state: dict[Tensor, int] = {}
        self._origin = 0
        """Where the `ap_model` of the model in hand is."""
        self._members: list[Member] = []
        self._known: dict[tuple[str, bytes], Member] = {}
        self._kernels: dict[str, int] = {}
        self._externals: dict[External, int] = {}
        self._about = ""
        self._size = 4 * len(resolve("ap_model")) * len(executables)

    def build(self) -> Image:
        """With several models, the image has the kernels and the externals of them all."""
        models, kernels, externals = [], list[str](), list[External]()
        for number, executable in enumerate(self._executables):
            self._kernels, self._externals = {}, {}
            models.append(self._model(f"model{number or ''}", executable))
            kernels += self._kernels
            externals += self._externals
        return Image(
            (*models, *self._members),
            tuple(kernels),
            tuple(externals),
            any(executable.program.histories for executable in self._executables),
        )

    def _model(self, name: str, executable: Executable) -> Member:
        self._state = {port.tensor: port.offset for port in executable.state}
        variables = [self._variable(tensor, offset) for tensor, offset in self._state.items()]
        fields = {"program": self._program(executable.program), "variable_count": len(variables)}
        fields["variables"] = self._structs("variables", "ap_variable", variables)
        fields["history"] = self._history(executable.program)
        model = self._typed("ap_model", fields, "model")
        data = b"".join(_words(model))
        self._origin += len(data)
        return Member(name, "ap_model", model, self._origin - len(data), data)

    def constants_of(self, tasks: Sequence[Task]) -> set[bytes]:
        for task in tasks:
            if task.params and not any(isinstance(param, Program) for param in task.params.values()):
                self._typed(f"ap_{task.kernel}_params", task.params, "params")
            for tensor in (read.tensor for read in task.reads if read.tensor.is_constant):
                self._array("constant", np.asarray(tensor.data))
        return {member.data for member in self._members}

    def _add(self, name: str, type_name: str, value: Array | Value, data: bytes, kind: str = TABLE) -> Reference:
        if (type_name, data) not in self._known:
            member = Member(f"{name}_{len(self._members)}", type_name, value, self._size, data, kind, self._about)
            self._members.append(member)
            self._known[type_name, data] = member
            self._size += len(data)
        return Reference(self._known[type_name, data], -self._origin)

    def _array(self, name: str, values: Array, kind: str = TABLE) -> Reference:
        flat = np.ascontiguousarray(values).ravel()
        spare = -flat.nbytes % 4 // flat.itemsize if flat.size else max(4 // flat.itemsize, 1)
        flat = np.concatenate([flat, np.zeros(spare, flat.dtype)]) if spare else flat
        if self._size % flat.itemsize and (c_type(flat.dtype), flat.tobytes()) not in self._known:
            self._members.append(Member(f"gap_{len(self._members)}", "uint32_t", 0, self._size, bytes(4)))
            self._size += 4
        return self._add(name, c_type(flat.dtype), flat, flat.tobytes(), kind)

    def _structs(self, name: str, type_name: str, items: Sequence[Mapping[str, object]]) -> Reference | int:
        value: Value = [self._typed(type_name, item, name) for item in items]
        return self._add(name, type_name, value, b"".join(_words(value))) if items else 0

    def _struct(self, name: str, type_name: str, fields: Mapping[str, object]) -> Reference:
        value = self._typed(type_name, fields, name)
        return self._add(name, type_name, value, b"".join(_words(value)))

    def _typed(self, type_name: str, value: object, name: str) -> Value:
        """A parameter as the header declares it. A value that its field cannot hold is a fault, never cut short."""
        declared = resolve(type_name)
        if isinstance(declared, tuple):
            if not isinstance(value, Mapping) or set(value) != {each.name for each in declared}:
                raise TypeError(f"{type_name} has the fields {[each.name for each in declared]}, unlike {value}")
            return {each.name: self._field(each.type, each.length, value[each.name], each.name) for each in declared}
        if isinstance(value, Reference):
            return value
        if isinstance(value, np.ndarray):
            return self._array(name, value, WEIGHTS)
        if isinstance(value, Program):
            return self._program(value)
        if isinstance(value, Records):
            return self._structs(name, value.type, value.items)
        if isinstance(value, Callee):
            return self._kernels.setdefault(value.kernel, len(self._kernels))
        if isinstance(value, External):
            return self._externals.setdefault(value, len(self._externals))
        if declared == "float" and isinstance(value, int | float | np.number):
            with np.errstate(over="ignore"):
                return float(np.float32(value))
        low = -(1 << 31) if declared == "int32_t" else 0
        if not isinstance(value, int | np.integer | np.bool | None) or not low <= int(value or 0) < low + (1 << 32):
            raise TypeError(f"the {declared} {name} cannot hold {value!r}")
        return int(value or 0)

    def _field(self, type_name: str, length: int | None, value: Param, name: str) -> Value:
        if length is None:
            return self._typed(type_name, value, name)
        if not isinstance(value, Sequence | np.ndarray) or len(value) > length:
            raise TypeError(f"{name} holds {length} values, not {value!r}")
        items = [self._typed(type_name, item, name) for item in value]
        return items + [self._zero(type_name)] * (length - len(items))

    def _zero(self, type_name: str) -> Value:
        declared = resolve(type_name)
        if isinstance(declared, str):
            return 0
        return {f.name: [self._zero(f.type)] * f.length if f.length else self._zero(f.type) for f in declared}

    def _variable(self, tensor: Tensor, offset: int) -> dict[str, object]:
        self._about = str(tensor)
        initial = b"\0" if tensor.data is None else tensor.data.tobytes() or b"\0"
        uniform = initial.count(initial[0]) == len(initial)
        values = None if uniform or tensor.data is None else self._array("initial", tensor.data, WEIGHTS)
        return {"offset": offset, "size_bytes": tensor.size_bytes, "values": values, "fill": initial[0] * uniform}

    def _history(self, program: Program) -> Reference | int:
        rings = [self._ring(history) for history in program.histories]
        if not rings:
            return 0
        port = program.inputs[0]
        zeros = np.full(port.tensor.shape, port.tensor.zero_point, port.tensor.dtype.numpy)
        fields = {
            "rings": self._structs("rings", "ap_history_ring", rings),
            "ring_count": len(rings),
            "primer": self._program(program, program.priming_steps),
            "zeros": self._variable(replace(port.tensor, data=zeros), port.offset),
        }
        return self._struct("history", "ap_history", fields)

    def _ring(self, history: History) -> dict[str, object]:
        offset = self._state[history.variable]
        sizes = {"size_bytes": history.ring_bytes, "turn_bytes": history.turn_bytes}
        return {"offset": offset, **sizes, "phase": offset + history.phase_offset}

    def _program(self, program: Program, only: Collection[int] | None = None) -> Reference | int:
        """A step that is not among `only` becomes a copy of no rows."""
        steps = [self._step(step) for step in program.steps]
        if only is not None:
            idle = {"kernel": self._kernels["copy"], "units": 0}
            steps = [step if number in only else step | idle for number, step in enumerate(steps)]
        self._about = "the schedule"
        table = self._structs("steps", "ap_step", steps)
        found = [self._stretch(table, stretch) for stretch in stretches(program)]
        end = dict.fromkeys(("steps", "paces", "entries", "entry_count", "laps"), 0)
        return self._structs("program", "ap_stretch", [*found, end])

    def _stretch(self, steps: Reference | int, stretch: Stretch) -> dict[str, object]:
        assert isinstance(steps, Reference)
        return {
            "steps": steps.plus(stretch.first_step * 4 * len(resolve("ap_step"))),
            "paces": self._structs("paces", "ap_pace", stretch.paces),
            "entries": self._array("calls", np.array(stretch.entries, np.uint16)),
            "entry_count": len(stretch.entries),
            "laps": stretch.laps,
        }

    def _step(self, step: Step) -> dict[str, object]:
        task = step.task
        self._about = str(task.node)
        params = self._struct("params", f"ap_{task.kernel}_params", task.params) if task.params else 0
        pairs = zip(task.reads + task.writes, step.operands, strict=True)
        operands = [self._spliced(access, place) for access, place in pairs]
        return {
            "kernel": self._kernels.setdefault(task.kernel, len(self._kernels)),
            "params": params,
            "operands": self._structs("operands", "ap_operand", operands),
            "scratch": self._structs("scratch", "ap_operand", [self._in_arena(step.scratch)] if step.scratch else []),
            "units": task.units,
            "band": step.band,
        }

    def _spliced(self, access: Access, operand: Operand) -> dict[str, object]:
        own = self._operand(access.tensor, operand)
        if access.splice is None:
            return own
        span = access.splice.span
        rows = {"row": access.splice.row, "rows": span.size_bytes // access.row_bytes, "start": span.start}
        splice = self._struct("splice", "ap_splice", {"own": own, "ring": self._ring(span.history), **rows})
        return _place("AP_SPLICE", splice, access.row_bytes)

    def _operand(self, tensor: Tensor, operand: Operand) -> dict[str, object]:
        if operand.space is Space.ARENA:
            return self._in_arena(operand.rows)
        assert isinstance(operand.rows, range)
        start, stride = operand.rows.start, operand.rows.step
        if operand.space is Space.STATE:
            return _place("AP_STATE", self._state[tensor] + start, stride)
        assert tensor.data is not None
        return _place("AP_IMAGE", self._array("constant", tensor.data, WEIGHTS).plus(start), stride)

    def _in_arena(self, rows: Rows) -> dict[str, object]:
        if isinstance(rows, Ring):
            ring = {"offset": rows.offset, "slots": rows.slots, "phase": rows.phase}
            return _place("AP_RING", self._struct("ring", "ap_ring", ring), rows.row_bytes)
        if isinstance(rows, range):
            return _place("AP_ARENA", rows.start, rows.step)
        strides = set(np.diff(rows).tolist())
        if len(strides) <= 1 and min(strides, default=0) >= 0:
            return _place("AP_ARENA", rows[0] if rows else 0, min(strides, default=0))
        narrow = max(rows) < 1 << 16
        table = self._array("rows", np.array(rows, np.uint16 if narrow else np.uint32))
        return _place("AP_TABLE16" if narrow else "AP_TABLE32", table, 0)


def _place(space: str, offset: Reference | int, row_stride: int) -> dict[str, object]:
    return {"space": constants()[space], "offset": offset, "row_stride": row_stride}
