"""Resource variables. `passes.graph.variables` first puts a variable tensor in place of each handle."""

from dataclasses import replace

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ops.arguments import stored_shapes
from planner.ops.definition import Op


def handle_name(node: Node) -> tuple[str, str]:
    """The container and the name by which VAR_HANDLEs of one variable know it."""
    return node.options.get("container") or "", node.options.get("shared_name") or ""


def sharing_handle(node: Node, variable: Tensor) -> Node:
    """A VAR_HANDLE of a variable that other signatures use too."""
    return replace(node, options={**node.options, "shared_variable": variable})


def shared_variable(node: Node) -> Tensor | None:
    return node.options.get("shared_variable")


def append_node(variable: Tensor, value: Tensor, index: int | None) -> Node:
    """An ASSIGN_VARIABLE that shifts the value in at the variable's end. No .tflite file can state it."""
    return Node("ASSIGN_VARIABLE", (variable, value), (), {"appends": True}, index=index)


def appends(node: Node) -> bool:
    return bool(node.options.get("appends"))


def _infer_handle(node: Node) -> list[Shape]:
    return stored_shapes(node)[:1] or [()]


def _infer_read(node: Node) -> list[Shape]:
    """A handle does not tell its variable's shape, so there the stored one stands."""
    variable = node.input(0)
    return [variable.shape] if variable.is_variable else _infer_handle(node)


def _infer_assign(node: Node) -> list[Shape]:
    variable, value = node.input(0), node.input(1)
    fits = variable.count == value.count or appends(node)
    if variable.is_variable and not (fits and variable.dtype == value.dtype):
        raise InputError(f"{node} is dynamic: it assigns {value} to the variable {variable}; state needs a fixed size")
    return []


OPS = (
    Op("VAR_HANDLE", _infer_handle, types="any"),
    Op("READ_VARIABLE", _infer_read, types="any"),
    Op("ASSIGN_VARIABLE", _infer_assign, types="any", has_effects=True),
)
