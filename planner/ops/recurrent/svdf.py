"""SVDF: the slots of its operands, and their shapes."""

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape
from planner.ops.arguments import ranked
from planner.ops.definition import Op
from planner.ops.recurrent.operands import require_shape, require_state

FEATURE, TIME, BIAS, STATE = 1, 2, 3, 4


def _infer(node: Node) -> list[Shape]:
    (batches, depth), time, rank = ranked(node, 2).shape, node.input(TIME), node.options.get("rank", 0)
    if len(time.shape) != 2 or not time.count or rank < 1 or time.shape[0] % rank:
        raise InputError(f"{node} needs a matrix of time weights whose rows make groups of rank {rank}, not {time}")
    filters = time.shape[0]
    require_shape(node, FEATURE, (filters, depth))
    if node.optional(BIAS):
        require_shape(node, BIAS, (filters // rank,))
    require_state(node, STATE, batches * time.count)
    return [(batches, filters // rank)]


OPS = (Op("SVDF", _infer, types="int8 (int8 or int16 state), float32"),)
