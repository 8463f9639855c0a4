"""What operators mean: their shapes, windows and exact values. Nothing here knows of kernels or processors.

A module in a family's folder lists the operators that it defines in `OPS`, and needs no other registration.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from planner.ir.graph import Node
from planner.ops.bands import Banding, row_for_row
from planner.ops.definition import Op
from planner.ops.window import Window

FAMILIES = ("weighted", "elementwise", "movement", "reducing", "recurrent", "control", "signal", "detection")
"""The folders here, and their namesakes in `planner.kernels`."""


def family_modules(package: str) -> Iterator[ModuleType]:
    for family in FAMILIES:
        folder = import_module(f"{package}.{family}")
        for module in iter_modules(folder.__path__):
            yield import_module(f"{folder.__name__}.{module.name}")


@cache
def definitions() -> dict[str, Op]:
    return {op.name: op for module in family_modules(__name__) for op in getattr(module, "OPS", ())}


def window_along(node: Node, axis: int) -> Window | None:
    """What one output index of the node reads along an axis. None if its operator has no window there."""
    op = definitions().get(node.op)
    return op.window(node, axis) if op and op.window else None


def banding_along(node: Node, axis: int) -> Banding | None:
    """How the node computes some of its output's indices along an axis. None if it cannot."""
    if len(node.outputs) != 1 or len(node.output.shape) <= axis or node.output.shape[axis] < 2:
        return None
    if any(tensor.is_variable or not tensor.count for tensor in node.reads):
        return None
    op = definitions().get(node.op)
    if op and op.banding:
        return op.banding(node, axis)
    return row_for_row(node, axis) if window_along(node, axis) == Window() else None
