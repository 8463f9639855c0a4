"""One ONNX node as its translator sees it: checked operands and attributes, and a builder to emit into."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from planner.frontends.onnx.builder import Builder, values_of
from planner.frontends.onnx.codes import Coded, Value, plain
from planner.frontends.onnx.file import Operator
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Tensor

T = TypeVar("T", int, float, str)
Translator = Callable[["Call"], Value | Sequence[Value | None]]
"""Gives the node's result, or its results in order. None stands for one that nothing reads."""


@dataclass(frozen=True)
class Call:
    operator: Operator
    values: tuple[Value | None, ...]
    opset: int
    b: Builder
    read: Collection[str]
    """The names that anything reads."""

    def on(self, *values: Value | None, **attributes: Any) -> Call:
        """The same node on other operands, for a translator that hands its work to another."""
        operator = replace(self.operator, attributes={**self.operator.attributes, **attributes})
        return replace(self, operator=operator, values=values)

    def wants(self, slot: int) -> bool:
        return slot < len(self.operator.outputs) and self.operator.outputs[slot] in self.read

    def value(self, slot: int) -> Value | None:
        return self.values[slot] if slot < len(self.values) else None

    def optional(self, slot: int) -> Tensor | None:
        value = self.value(slot)
        return plain(self.b, value) if isinstance(value, Coded) else value

    def input(self, slot: int) -> Tensor:
        tensor = self.optional(slot)
        if tensor is None:
            raise InputError(f"it lacks input {slot}")
        return tensor

    @property
    def inputs(self) -> list[Tensor]:
        """Of an operator that takes one or more, all of one type."""
        tensors = [self.input(slot) for slot in range(max(len(self.values), 1))]
        return same_type(*tensors)

    def real(self, slot: int, *ranks: int) -> Tensor:
        """A float input, of one of those ranks if any are given."""
        tensor = self.input(slot)
        if tensor.dtype is not DType.FLOAT32:
            raise UnsupportedError(f"it runs on floats, not on {tensor}")
        if ranks and len(tensor.shape) not in ranks:
            raise UnsupportedError(f"input {slot} must have rank {' or '.join(map(str, ranks))}, and is {tensor}")
        return tensor

    def constant(self, slot: int) -> Array:
        tensor = self.input(slot)
        if not tensor.is_constant:
            raise UnsupportedError(
                f"it needs the values of {tensor}, which are known only at run time; "
                "export the model with those as constants"
            )
        return values_of(tensor)

    def integers(self, name: str, slot: int | None = None) -> tuple[int, ...] | None:
        """A list that is an attribute, or in later opsets the input in that slot."""
        if slot is not None and self.value(slot) is not None:
            listed = tuple(self.constant(slot).ravel().tolist())
        else:
            listed = self.operator.attributes.get(name)  # type: ignore[assignment]
        if listed is not None and not (isinstance(listed, tuple) and all(type(each) is int for each in listed)):
            raise InputError(f"its {name} must be a list of integers")
        return listed

    def required(self, name: str, slot: int | None = None) -> tuple[int, ...]:
        listed = self.integers(name, slot)
        if listed is None:
            raise InputError(f"it lacks its {name}")
        return listed

    def several(self, name: str, kind: type[T]) -> tuple[T, ...]:
        listed = self.operator.attributes.get(name, ())
        if not isinstance(listed, tuple) or not all(isinstance(each, kind) for each in listed):
            raise InputError(f"its attribute {name} must be a list of {kind.__name__}")
        return listed

    def get(self, name: str, default: T) -> T:
        value = self.operator.attributes.get(name, default)
        if not isinstance(value, type(default)):
            raise InputError(f"its attribute {name} must be of type {type(default).__name__}")
        return value

    def choice(self, name: str, *choices: str) -> str:
        """The first is the default."""
        value = self.get(name, choices[0])
        if value not in choices:
            raise UnsupportedError(f"its {name} is {value!r}, and can be {', '.join(choices)}")
        return value

    def axis(self, rank: int, default: int) -> int:
        return within(self.get("axis", default), rank)


def within(axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        raise InputError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def all_within(axes: Sequence[int], rank: int) -> list[int]:
    found = [within(axis, rank) for axis in axes]
    if len(set(found)) != len(found):
        raise InputError(f"the axes {list(axes)} name one axis twice")
    return found


def same_type(*tensors: Tensor) -> list[Tensor]:
    for tensor in tensors:
        if tensor.dtype != tensors[0].dtype:
            raise InputError(f"its operands {tensors[0]} and {tensor} differ in type")
    return list(tensors)
