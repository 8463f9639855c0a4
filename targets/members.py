"""The typed members of an image, laid end to end. They refer to each other by offset, and equal ones are kept once."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from planner.ir.graph import Array
from planner.ir.program import Program
from planner.ir.task import Callee, External, Param, Records
from targets.c_text import c_type
from targets.declarations import resolve

TABLE, WEIGHTS = "tables", "weights"
"""The kinds of member, as the report labels their flash."""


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


def struct_bytes(type_name: str) -> int:
    """Of a struct whose fields are all scalars."""
    return 4 * len(resolve(type_name))


def _scalars(value: Array | Value) -> Iterator[Array | int | float | Reference]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _scalars(item)
    else:
        yield value


def _references(value: Array | Value) -> Iterator[Reference]:
    return (item for item in _scalars(value) if isinstance(item, Reference))


def _word(value: Array | int | float | Reference) -> bytes:
    if isinstance(value, Reference):
        return struct.pack("<I", value.member.offset + value.byte)
    return struct.pack("<f", value) if isinstance(value, float) else struct.pack("<I", value & 0xFFFFFFFF)


def _data(value: Value) -> bytes:
    return b"".join(map(_word, _scalars(value)))


class Members:
    """They follow `head_bytes` that are left for each model's `ap_model`. `program` adds those of a subgraph."""

    def __init__(self, head_bytes: int, program: Callable[[Program], Reference | int]) -> None:
        self.members: list[Member] = []
        self.kernels: dict[str, int] = {}
        self.externals: dict[External, int] = {}
        """Both are numbered within the model in hand."""
        self.about = ""
        """What the next members belong to."""
        self._origin = 0
        """Where the `ap_model` of the model in hand is."""
        self._size_bytes = head_bytes
        self._program = program
        self._known: dict[tuple[str, bytes, tuple[Reference, ...]], Member] = {}

    def end_model(self, name: str, fields: Mapping[str, object]) -> Member:
        """Its `ap_model`. What is added from now on belongs to the next model."""
        value = self.typed("ap_model", fields, "model")
        member = Member(name, "ap_model", value, self._origin, _data(value))
        self._origin += len(member.data)
        self.kernels, self.externals = {}, {}
        return member

    def kernel_number(self, kernel: str) -> int:
        return self.kernels.setdefault(kernel, len(self.kernels))

    def _add(self, name: str, type_name: str, value: Array | Value, data: bytes, kind: str = TABLE) -> Reference:
        """Equal offsets to different members are kept apart, as a linker may move the weights away from the tables."""
        key = type_name, data, tuple(_references(value))
        if key not in self._known:
            member = Member(f"{name}_{len(self.members)}", type_name, value, self._size_bytes, data, kind, self.about)
            self.members.append(member)
            self._known[key] = member
            self._size_bytes += len(data)
        return Reference(self._known[key], -self._origin)

    def array(self, name: str, values: Array, kind: str = TABLE) -> Reference:
        flat = np.ascontiguousarray(values).ravel()
        spare = -flat.nbytes % 4 // flat.itemsize if flat.size else max(4 // flat.itemsize, 1)
        flat = np.concatenate([flat, np.zeros(spare, flat.dtype)]) if spare else flat
        if self._size_bytes % flat.itemsize and (c_type(flat.dtype), flat.tobytes(), ()) not in self._known:
            self.members.append(Member(f"gap_{len(self.members)}", "uint32_t", 0, self._size_bytes, bytes(4)))
            self._size_bytes += 4
        return self._add(name, c_type(flat.dtype), flat, flat.tobytes(), kind)

    def structs(self, name: str, type_name: str, items: Sequence[Mapping[str, object]]) -> Reference | int:
        value: Value = [self.typed(type_name, item, name) for item in items]
        return self._add(name, type_name, value, _data(value)) if items else 0

    def struct(self, name: str, type_name: str, fields: Mapping[str, object]) -> Reference:
        value = self.typed(type_name, fields, name)
        return self._add(name, type_name, value, _data(value))

    def typed(self, type_name: str, value: object, name: str) -> Value:
        """A parameter as the header declares it. A value that its field cannot hold is a fault, never cut short."""
        declared = resolve(type_name)
        if isinstance(declared, tuple):
            if not isinstance(value, Mapping) or set(value) != {each.name for each in declared}:
                raise TypeError(f"{type_name} has the fields {[each.name for each in declared]}, unlike {value}")
            return {each.name: self._field(each.type, each.length, value[each.name], each.name) for each in declared}
        if isinstance(value, Reference):
            return value
        if isinstance(value, np.ndarray):
            return self.array(name, value, WEIGHTS)
        if isinstance(value, Program):
            return self._program(value)
        if isinstance(value, Records):
            return self.structs(name, value.type, value.items)
        if isinstance(value, Callee):
            return self.kernel_number(value.kernel)
        if isinstance(value, External):
            return self.externals.setdefault(value, len(self.externals))
        if declared == "float" and isinstance(value, int | float | np.number):
            with np.errstate(over="ignore"):
                return float(np.float32(value))
        low = -(1 << 31) if declared == "int32_t" else 0
        if not isinstance(value, int | np.integer | np.bool | None) or not low <= int(value or 0) < low + (1 << 32):
            raise TypeError(f"the {declared} {name} cannot hold {value!r}")
        return int(value or 0)

    def _field(self, type_name: str, length: int | None, value: Param, name: str) -> Value:
        if length is None:
            return self.typed(type_name, value, name)
        if not isinstance(value, Sequence | np.ndarray) or len(value) > length:
            raise TypeError(f"{name} holds {length} values, not {value!r}")
        items = [self.typed(type_name, item, name) for item in value]
        return items + [self._zero(type_name)] * (length - len(items))

    def _zero(self, type_name: str) -> Value:
        declared = resolve(type_name)
        if isinstance(declared, str):
            return 0
        return {f.name: [self._zero(f.type)] * f.length if f.length else self._zero(f.type) for f in declared}
