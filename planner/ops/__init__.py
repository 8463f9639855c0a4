"""The operators. A module here lists those it defines in `OPS`, and needs no other registration."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from planner.ir.graph import Node
from planner.ops.definition import Op
from planner.ops.window import Window


@cache
def definitions() -> dict[str, Op]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return {op.name: op for module in modules for op in getattr(module, "OPS", ())}


def window_along(node: Node, axis: int) -> Window | None:
    """What one output index of the node reads along an axis. None if its operator has no window there."""
    op = definitions().get(node.op)
    return op.window(node, axis) if op and op.window else None
