"""The .tflite schema as data: the names of enum values, and each table's fields with their types.

All of it is learnt by calling the generated builders and readers of the `tflite` package, so every table of every
builtin operator is read and written by the same few lines.
"""

import importlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import flatbuffers
import numpy as np

from planner.ir import limits
from planner.ir.graph import Array

VERSION = 3
MAX_SLOTS = 256
"""Far more fields than any table has, or will have."""
_LAST_ONE_BYTE_CODE = 127

_ENUM_OF_FIELD = {
    "algorithm": "RngAlgorithm",
    "array_indices_type": "SparseIndexVector",
    "array_segments_type": "SparseIndexVector",
    "builtin_code": "BuiltinOperator",
    "builtin_options2_type": "BuiltinOptions2",
    "builtin_options_type": "BuiltinOptions",
    "combiner": "CombinerType",
    "format": "DimensionType",
    "fused_activation_function": "ActivationFunctionType",
    "idx_out_type": "TensorType",
    "in_data_type": "TensorType",
    "kernel_type": "LSTMKernelType",
    "key_dtype": "TensorType",
    "mode": "MirrorPadMode",
    "out_data_type": "TensorType",
    "out_type": "TensorType",
    "output_type": "TensorType",
    "padding": "Padding",
    "quantized_bias_type": "TensorType",
    "reduce_function": "ReduceWindowFunction",
    "value_dtype": "TensorType",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
}
_ENUM_OF_TYPE_FIELD = {"Tensor": "TensorType", "LSHProjectionOptions": "LSHProjectionType"}
_BUFFER_ALIGNMENT = 16
_NEWER_THAN_THE_PACKAGE = {
    "BuiltinOperator": {209: "STABLEHLO_CASE"},
    "TensorType": {19: "INT2", 20: "UINT4", 21: "FLOAT8_E4M3FN", 22: "FLOAT8_E5M2"},
}


@dataclass(frozen=True)
class TableField:
    name: str
    """As in the schema: stride_w."""
    accessor: str
    """As in the generated code: StrideW."""
    scalar: str | None
    """The numpy type of the value or of a vector's elements; None for strings and tables."""
    is_vector: bool
    enum: str | None
    slot: int


@dataclass(frozen=True)
class Table:
    """A table to write. Its values, by field name, are numbers, enum names, strings, tables, or sequences of numbers
    or tables. An int in place of a string, table or vector is the offset of one already written; None is left out."""

    name: str
    values: Mapping[str, Any]
    unknown: Mapping[int, bytes | int] = field(default_factory=dict)
    """By slot, fields newer than the package: a scalar's bytes, or the offset of something already written."""


def generated(name: str) -> Any:
    """The generated module of a table or an enum. The package itself binds that name to the class."""
    return importlib.import_module(f"tflite.{name}")


def open_model(file: bytes) -> Any:
    """The generated reader for a file's root table."""
    return generated("Model").Model.GetRootAs(file, 0)


@cache
def enum_names(enum: str) -> dict[int, str]:
    members = vars(getattr(generated(enum), enum))
    names = {value: name for name, value in members.items() if isinstance(value, int) and not name.startswith("_")}
    return names | _NEWER_THAN_THE_PACKAGE.get(enum, {})


@cache
def enum_values(enum: str) -> dict[str, int]:
    return {name: value for value, name in enum_names(enum).items()}


@cache
def fields(table: str) -> tuple[TableField, ...]:
    prefix = f"{table}Add"
    return tuple(_field(table, name.removeprefix(prefix)) for name in vars(generated(table)) if name.startswith(prefix))


@cache
def slot_count(table: str) -> int:
    """Any field in a later slot is newer than the package."""
    return max((known.slot + 1 for known in fields(table)), default=0)


class _SlotRecorder:
    """Stands in for a builder, to hear a call such as `PrependInt32Slot(3, value, default)`."""

    slot: int
    scalar: str | None
    """None for the offset of a string, table or vector."""

    def __getattr__(self, method: str) -> Callable[..., None]:
        def record(slot: int, *_: object) -> None:
            kind = method.removeprefix("Prepend").removesuffix("Slot")
            self.slot = slot
            self.scalar = None if kind == "UOffsetTRelative" else kind.lower()

        return record


def _field(table: str, accessor: str) -> TableField:
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", accessor).lower()
    stored = _SlotRecorder()
    getattr(generated(table), f"Add{accessor}")(stored, 0)
    if hasattr(generated(table), f"Start{accessor}Vector"):
        return TableField(name, accessor, _element_type(table, accessor), True, None, stored.slot)
    enum = _ENUM_OF_TYPE_FIELD.get(table) if name == "type" else _ENUM_OF_FIELD.get(name)
    return TableField(name, accessor, stored.scalar, False, enum, stored.slot)


def _element_type(table: str, accessor: str) -> str | None:
    """Writes an empty vector, and sees what it is read back as. None for a vector of tables."""
    module, builder = generated(table), flatbuffers.Builder()
    reader = getattr(module, table)
    if not hasattr(reader, f"{accessor}AsNumpy"):
        return None
    empty = builder.CreateByteVector(b"")
    module.Start(builder)
    getattr(module, f"Add{accessor}")(builder, empty)
    builder.Finish(module.End(builder))
    values = getattr(reader.GetRootAs(builder.Output()), f"{accessor}AsNumpy")()
    return str(values.dtype.name)


def open_table(table: str, position: Any) -> Any:
    """The generated reader for the table that a union's accessor returned."""
    reader = getattr(generated(table), table)()
    reader.Init(position.Bytes, position.Pos)
    return reader


def code_fields(op: str) -> dict[str, int]:
    """Those of an `OperatorCode` that name a builtin: the present one, and the byte that older readers look at."""
    code = enum_values("BuiltinOperator")[op]
    return {"builtin_code": code, "deprecated_builtin_code": min(code, _LAST_ONE_BYTE_CODE)}


def pack_int4(values: Array) -> bytes:
    """Two values to a byte, the first in its low half."""
    nibbles = np.pad(values.ravel().view(np.uint8) & 15, (0, values.size % 2))
    return bytes(nibbles[::2] | nibbles[1::2] << 4)


def unpack_int4(stored: Array) -> Array:
    packed = stored.view(np.int8)
    return np.stack([packed << 4 >> 4, packed >> 4], axis=1).ravel()


def write(builder: Any, table: Table) -> int:
    """Add the table and all that it holds to a flatbuffers.Builder, and return its offset."""
    by_name = {known.name: known for known in fields(table.name)}
    stored = {
        by_name[name].accessor: _store(builder, table, by_name[name], value)
        for name, value in table.values.items()
        if value is not None
    }
    module = generated(table.name)
    builder.StartObject(max([slot_count(table.name), *(slot + 1 for slot in table.unknown)]))
    for slot, raw in table.unknown.items():
        if isinstance(raw, int):
            builder.PrependUOffsetTRelative(raw)
        else:
            getattr(builder, f"PrependUint{8 * len(raw)}")(int.from_bytes(raw, "little"))
        builder.Slot(slot)
    for accessor, value in stored.items():
        getattr(module, f"Add{accessor}")(builder, value)
    return int(module.End(builder))


def _store(builder: Any, table: Table, field: TableField, value: Any) -> Any:
    if isinstance(value, Table):
        return write(builder, value)
    if isinstance(value, str) and field.enum:
        return enum_values(field.enum)[value]
    if isinstance(value, str | bytes) and not field.is_vector:
        return builder.CreateString(value)
    if not field.is_vector or isinstance(value, int):
        return value
    if field.scalar is None:
        offsets = [item if isinstance(item, int) else write(builder, item) for item in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    values = np.frombuffer(value, field.scalar) if isinstance(value, bytes) else np.asarray(value, field.scalar)
    if table.name == "Buffer":
        builder.Prep(_BUFFER_ALIGNMENT, values.nbytes)
    return builder.CreateNumpyVector(values)


class Decoder:
    """Turns vectors and strings into Python values, within one allowance for the whole file."""

    def __init__(self) -> None:
        self._allowance = limits.Allowance(limits.MAX_DESCRIPTION_ITEMS, "items in its names, shapes and options")

    def vector(self, reader: Any, accessor: str) -> tuple[Any, ...]:
        """A vector of scalars; empty if it is absent."""
        if not getattr(reader, f"{accessor}Length")():
            return ()
        values = getattr(reader, f"{accessor}AsNumpy")()
        self._allowance.spend(len(values))
        return tuple(values.tolist())

    def text(self, raw: bytes | None) -> str:
        self._allowance.spend(len(raw or b""))
        return (raw or b"").decode(errors="replace")
