"""What the generated `tflite` package leaves unsaid: the names of enum values and the fields of options tables.

Both are recovered from the generated code, so every builtin operator is read and written by the same few lines.
"""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from planner.ir import limits

_ENUM_OF_FIELD = {
    "algorithm": "RngAlgorithm",
    "combiner": "CombinerType",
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
    "type": "LSHProjectionType",
    "value_dtype": "TensorType",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
}

_NEWER_THAN_THE_PACKAGE = {
    "BuiltinOperator": {209: "STABLEHLO_CASE"},
    "TensorType": {19: "INT2", 20: "UINT4", 21: "FLOAT8_E4M3FN", 22: "FLOAT8_E5M2"},
}


@dataclass(frozen=True)
class Field:
    name: str
    """As in the schema: stride_w."""
    accessor: str
    """As in the generated code: StrideW."""
    is_vector: bool
    enum: str | None


def generated(name: str) -> Any:
    """The generated module of a table or an enum. The package itself binds that name to the class."""
    return importlib.import_module(f"tflite.{name}")


@cache
def enum_names(enum: str) -> dict[int, str]:
    members = vars(getattr(generated(enum), enum))
    names = {value: name for name, value in members.items() if isinstance(value, int) and not name.startswith("_")}
    return _NEWER_THAN_THE_PACKAGE.get(enum, {}) | names


@cache
def fields(table: str) -> tuple[Field, ...]:
    reader = getattr(generated(table), table)
    found = []
    for function in vars(generated(table)):
        if function.startswith(f"{table}Add"):
            accessor = function.removeprefix(f"{table}Add")
            name = re.sub(r"(?<!^)(?=[A-Z])", "_", accessor).lower()
            is_vector = hasattr(reader, f"{accessor}Length")
            found.append(Field(name, accessor, is_vector, None if is_vector else _ENUM_OF_FIELD.get(name)))
    return tuple(found)


def open_table(table: str, position: Any) -> Any:
    """The generated reader for the table that a union's accessor returned."""
    reader = getattr(generated(table), table)()
    reader.Init(position.Bytes, position.Pos)
    return reader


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
