"""TOPK_V2: the largest values along the last axis, in falling order, and their indices. Of equals the first wins."""

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node, Shape
from planner.ops.arguments import integers
from planner.ops.definition import Op
from planner.ops.numeric.stored import REAL, show_types

TOP_K_TYPES = (*REAL, DType.INT32)


def _infer(node: Node) -> list[Shape]:
    source, (kept,) = node.input(0), integers(node, 1, 1)
    if not source.shape or not 0 <= kept <= source.shape[-1]:
        raise InputError(f"{node} cannot take {kept} values from the last axis of {source}")
    return [(*source.shape[:-1], kept)] * 2


OPS = (Op("TOPK_V2", _infer, types=show_types(TOP_K_TYPES)),)
