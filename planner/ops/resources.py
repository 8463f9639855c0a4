"""Resource variables. `passes.graph.variables` first puts a variable tensor in place of each handle."""

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape
from planner.ir.task import Access, Copy, Task, Work
from planner.ops.definition import Lowering, Op
from planner.ops.move_kernel import BLOCK_BYTES, line_instructions, run_alignment


def stored_shapes(node: Node) -> list[Shape]:
    return [tensor.shape for tensor in node.outputs]


def _infer_handle(node: Node) -> list[Shape]:
    return stored_shapes(node)[:1] or [()]


def _infer_read(node: Node) -> list[Shape]:
    """A handle does not tell its variable's shape, so there the stored one stands."""
    variable = node.input(0)
    return [variable.shape] if variable.is_variable else _infer_handle(node)


def _infer_assign(node: Node) -> list[Shape]:
    variable, value = node.input(0), node.input(1)
    fits = variable.count == value.count or node.options.get("appends")
    if variable.is_variable and not (fits and variable.dtype == value.dtype):
        raise InputError(f"{node} is dynamic: it assigns {value} to the variable {variable}; state needs a fixed size")
    return []


def _lower_read(node: Node, lowering: Lowering) -> list[Copy]:
    return [Copy(node, node.input(0), node.output, node.output.size_bytes)]


def _lower_assign(node: Node, lowering: Lowering) -> list[Work]:
    """With the option `appends`, which only `passes.graph.delay_lines` sets, the value is shifted in at the end."""
    variable, value = node.input(0), node.input(1)
    if not value.count:
        return []
    if not node.options.get("appends"):
        return [Copy(node, value, variable, variable.size_bytes)]
    params = {"kept_bytes": variable.size_bytes - value.size_bytes, "new_bytes": value.size_bytes}
    alignment = run_alignment(variable.size_bytes, value.size_bytes)
    kept, new = (line_instructions(lowering.cpu, 1, size, alignment) for size in params.values())
    cost = 60 + new + (kept if value.size_bytes >= BLOCK_BYTES else params["kept_bytes"] * (4 if alignment == 1 else 1))
    return [Task(node, "append", params, (Access.whole(value),), (Access.whole(variable),), lambda _: cost)]


OPS = (
    Op("VAR_HANDLE", _infer_handle, lambda node, lowering: [], types="any"),
    Op("READ_VARIABLE", _infer_read, _lower_read, types="any"),
    Op("ASSIGN_VARIABLE", _infer_assign, _lower_assign, types="any", has_effects=True),
)
