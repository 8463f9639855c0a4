"""BATCH_MATMUL: products of matrices, either of which may be given transposed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, Tensor
from planner.ops.definition import Op


class Transposed(NamedTuple):
    """Which operands are given with their last two axes swapped."""

    left: bool
    right: bool


SUMS_LAST = Transposed(left=False, right=True)
"""The form in which both operands have the summed axis last."""


def transposed_operands(node: Node) -> Transposed:
    return Transposed(bool(node.options.get("adj_x")), bool(node.options.get("adj_y")))


def with_operands(node: Node, left: Tensor, right: Tensor, transposed: Transposed) -> Node:
    options = {**node.options, "adj_x": transposed.left, "adj_y": transposed.right}
    return replace(node, inputs=(left, right), options=options)


def _infer(node: Node) -> list[Shape]:
    left, right = node.input(0), node.input(1)
    if min(len(left.shape), len(right.shape)) < 2:
        raise InputError(f"{node} needs matrices, not {left} and {right}")
    rows, depth = left.shape[-2:][:: -1 if transposed_operands(node).left else 1]
    right_depth, columns = right.shape[-2:][:: -1 if transposed_operands(node).right else 1]
    pairs = zip(reversed(left.shape[:-2]), reversed(right.shape[:-2]), strict=False)
    if depth != right_depth or any(a != b and 1 not in (a, b) for a, b in pairs):
        raise InputError(f"{node} cannot multiply {left} by {right}")
    return [(*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), rows, columns)]


OPS = (Op("BATCH_MATMUL", _infer, types="int8, int16, float32"),)
