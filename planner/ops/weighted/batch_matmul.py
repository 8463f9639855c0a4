"""BATCH_MATMUL: products of matrices, either of which may be given transposed."""

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape
from planner.ops.definition import Op


def _infer(node: Node) -> list[Shape]:
    left, right = node.input(0), node.input(1)
    if min(len(left.shape), len(right.shape)) < 2:
        raise InputError(f"{node} needs matrices, not {left} and {right}")
    rows, depth = left.shape[-2:][:: -1 if node.options.get("adj_x") else 1]
    right_depth, columns = right.shape[-2:][:: -1 if node.options.get("adj_y") else 1]
    pairs = zip(reversed(left.shape[:-2]), reversed(right.shape[:-2]), strict=False)
    if depth != right_depth or any(a != b and 1 not in (a, b) for a, b in pairs):
        raise InputError(f"{node} cannot multiply {left} by {right}")
    return [(*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), rows, columns)]


OPS = (Op("BATCH_MATMUL", _infer, types="int8, int16, float32"),)
