"""Custom operators: a function that the user links in. Their sizes are declared or in the file, and never guessed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ops import definitions
from planner.ops.arguments import stored_shapes
from planner.ops.definition import Op
from planner.ops.detection.postprocess import stored_detection_shapes
from planner.ops.families import DETECTION
from planner.ops.shipped import Shipped

Inputs = Sequence[Tensor | None]
Shapes = Sequence[Sequence[int]]
ShapeRule = Shapes | Callable[[Inputs, bytes], Shapes]
SizeRule = int | Callable[[Inputs, bytes], int]
"""A value, or a function that gives it for each use of the operator, from its inputs and its options."""

_DECLARATION = "declaration"
"""The key of a node's `CustomOp` in its options."""
ADDED_INPUTS = 2
"""A declared operator's state and the model's context pointer follow its own inputs, as variables."""


@dataclass(frozen=True)
class CustomOp:
    """What a user declares of an operator of their own. Its function is then told all about its operands."""

    output_shapes: ShapeRule | None = None
    """By default those in the file."""
    scratch_bytes: SizeRule = 0
    state_bytes: SizeRule = 0
    """For each use. It is zeros after a reset."""
    plain: bool = False
    """The function takes only the operands' addresses and the options, like that of an undeclared operator."""


def custom_code(node: Node) -> str:
    """The name that the file gives the operator."""
    return str(node.options["custom_code"])


def custom_options(node: Node) -> bytes:
    return bytes(node.options["custom_options"])


def declaration(node: Node) -> CustomOp | None:
    return node.options.get(_DECLARATION)


def with_declaration(node: Node, declared: CustomOp) -> Node:
    return replace(node, options={**node.options, _DECLARATION: declared})


def is_described(node: Node) -> bool:
    """Whether its function takes a description of the call, with scratch, state and a context."""
    declared = declaration(node)
    return declared is not None and not declared.plain


def shipped_definition(node: Node) -> Shipped | None:
    """Of a custom operator that has a kernel here, unless the user declares their own."""
    op = definitions().get(custom_code(node)) if node.op == "CUSTOM" and not declaration(node) else None
    return op if isinstance(op, Shipped) else None


def has_shape_rule(node: Node) -> bool:
    declared = declaration(node)
    return custom_code(node) == DETECTION or (declared is not None and declared.output_shapes is not None)


def _is_size(value: object) -> bool:
    return isinstance(value, Integral) and int(value) >= 0


def _declared_bytes(node: Node, rule: SizeRule) -> int:
    size_bytes = rule(node.inputs, custom_options(node)) if callable(rule) else rule
    if not _is_size(size_bytes):
        raise InputError(f"{node} is declared with {size_bytes!r} bytes of scratch or state; give a whole number")
    return int(size_bytes)


def declared_sizes(node: Node) -> tuple[int, int]:
    """The bytes of its scratch and of its state."""
    declared: CustomOp = node.options[_DECLARATION]
    return _declared_bytes(node, declared.scratch_bytes), _declared_bytes(node, declared.state_bytes)


def with_memory(node: Node, sizes: tuple[int, int], state: Tensor | None, context: Tensor) -> Node:
    options = {**node.options, "scratch_bytes": sizes[0], "state_bytes": sizes[1]}
    return replace(node, inputs=(*node.inputs, state, context), options=options)


def own_inputs(node: Node) -> tuple[Tensor | None, ...]:
    return node.inputs[:-ADDED_INPUTS] if "state_bytes" in node.options else node.inputs


def _declared_shapes(node: Node, rule: ShapeRule) -> list[Shape]:
    shapes = rule(own_inputs(node), custom_options(node)) if callable(rule) else rule
    if not isinstance(shapes, Sequence) or not all(
        isinstance(shape, Sequence) and all(_is_size(size) for size in shape) for shape in shapes
    ):
        raise InputError(f"{node} is declared with the output shapes {shapes!r}; give a list of sizes for each output")
    return [tuple(shape) for shape in shapes]


def _infer(node: Node) -> list[Shape]:
    if (declared := declaration(node)) and declared.output_shapes is not None:
        return _declared_shapes(node, declared.output_shapes)
    if custom_code(node) == DETECTION:
        return stored_detection_shapes(node)
    for tensor in node.outputs:
        if -1 in (tensor.signature or ())[1:]:
            raise InputError(
                f"{node} is dynamic: the file does not give the size of {tensor}; "
                "convert the model again with fixed shapes, or declare them with --custom-op"
            )
    return stored_shapes(node)


OPS = (Op("CUSTOM", _infer, types="any, by a function that you supply", has_effects=True),)
