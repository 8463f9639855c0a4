"""What it takes to define a custom operator that TFLite Micro ships.

Such an operator is CUSTOM in the file. Once adopted, it goes by its own name, its options are numbers by name, and its
state follows its inputs as variables. TFLite Micro trusts a file's options and shapes; here all are checked.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Node, Tensor, show_shape
from planner.ops.definition import Op

INT32_MAX = 2**31 - 1


class Setting(NamedTuple):
    """An option's range. It is a float if `low` is one, and required unless it has a default."""

    low: float
    high: float = INT32_MAX
    default: float | None = None


COUNT, AMOUNT, FLAG, SHIFT = Setting(1), Setting(0), Setting(0, 1), Setting(0, 31)
Types = tuple[DType, ...]


@dataclass(frozen=True)
class Shipped(Op):
    forms: Sequence[tuple[Types, Types]] = ()
    """The types of its inputs and of its outputs, in each form that it has."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    state: Callable[[Node], Sequence[Tensor]] = lambda node: ()
    unwritten: Callable[[Node, Array], Sequence[Array]] | None = None
    """From its last output: a mask for each output, of what TFLite Micro leaves as it was."""

    def adopted(self, node: Node) -> Node:
        form = tuple(t.dtype if t else None for t in node.inputs), tuple(t.dtype for t in node.outputs)
        if form not in self.forms:
            raise InputError(f"{node} has the types {_shown(*form)}, and is defined for {self.types}")
        for tensor in (*node.reads, *node.outputs):
            require(node, tensor.count, f"values in {tensor}")
        own = replace(node, op=self.name, options=read_settings(node, self.settings))
        for tensor, shape in zip(own.outputs, self.infer(own), strict=True):
            require(node, tensor.shape == tuple(shape), f"{tensor} to have the shape {show_shape(shape)}")
        return replace(own, inputs=(*own.inputs, *self.state(own)))


def _shown(inputs: Sequence[DType | None], outputs: Types) -> str:
    return f"{', '.join(map(str, inputs))} to {', '.join(outputs)}"


def shipped(name: str, infer: Any, *forms: tuple[Types, Types], **fields: Any) -> Shipped:
    return Shipped(name, infer, types="; ".join(_shown(*form) for form in forms), forms=forms, **fields)


def read_settings(node: Node, settings: Mapping[str, Setting]) -> dict[str, Any]:
    """From the FlexBuffer map of a CUSTOM node."""
    from flatbuffers import flexbuffers

    values = {}
    for name, (low, high, default) in settings.items():
        try:
            stored = flexbuffers.GetRoot(node.options["custom_options"]).AsMap[name]
            values[name] = stored.AsFloat if isinstance(low, float) else int(stored.AsInt)
        except (LookupError, TypeError, ValueError, OverflowError, struct.error):
            if default is None:
                raise InputError(f"{node}: its options give no {name}") from None
            values[name] = default
        require(node, low <= values[name] <= high, f"its {name} to be from {low} to {high}, not {values[name]}")
    return values


def require(node: Node, condition: object, need: str) -> None:
    if not condition:
        raise InputError(f"{node} needs {need}")


def new_state(node: Node, what: str, dtype: DType, count: int, values: Array | None = None) -> Tensor:
    """A variable that starts as zeros, or as those values. It is never empty."""
    tensor = Tensor(f"{node.output.name}/{what}", dtype, (max(count, 1),), data=values, is_variable=True)
    limits.check_tensor(tensor)
    return tensor
